"""Draw the README's picture, from held-out patients of the bundled cohort.

python scripts/draw_overview.py
"""

from pathlib import Path

import matplotlib.pyplot as plt

import renalis as rn

if __name__ == "__main__":
    figure, (stage, prognosis, reasons) = plt.subplots(1, 3, figsize=(11, 3.4), layout="constrained")
    kirp, kidneys = rn.datasets.kipan("TCGA-KIRP"), rn.datasets.kipan()
    rn.tl.evaluate(kirp, rn.models.StageClassifier(), "ajcc_pathologic_stage", repeats=1, baselines=False)
    rn.pl.roc(kirp, ax=stage).set_title("Stage of papillary tumours")
    rn.tl.evaluate(kidneys, rn.models.CostHDL(), "vital_status", repeats=1, baselines=False)
    rn.pl.survival(kidneys, ax=prognosis).set_title("Survival by held-out call")
    genes = rn.models.OriginClassifier().fit(kidneys[1:]).explain(kidneys[:1])
    rn.pl.gene_contributions(genes, ax=reasons).set_title(f"Why one sample is called {genes['class'][0]}")
    figure.savefig(Path(__file__).parents[1] / "docs" / "overview.png", dpi=90)
