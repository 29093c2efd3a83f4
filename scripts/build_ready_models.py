"""Train the ready models on the bundled cohort, measure them, and write each with its card.

python scripts/build_ready_models.py
"""

from pathlib import Path

import renalis as rn
from renalis.models._load import READY

LABEL = "ajcc_pathologic_stage"
CANCERS = {
    "kirp-stage": ("TCGA-KIRP", "papillary renal cell carcinoma"),
    "kirc-stage": ("TCGA-KIRC", "clear cell renal cell carcinoma"),
}
PAGE = Path(__file__).parents[1] / "docs" / "ready-models.md"
INTRODUCTION = """# Ready models

Use one by its name: `renalis predict kirp-stage sample.tsv --unit tpm -o calls.csv`, or
`rn.models.load("kirp-stage")`. `renalis describe kirp-stage` prints its card. `scripts/build_ready_models.py` rebuilds
the models and this page. How they hold up across units, and on foreign samples, is in
[Accuracy](accuracy.md#knowing-when-not-to-answer).
"""


def ranged(row, measure):
    return f"{row[measure]:.2f} ({row[f'{measure}_lower']:.2f} to {row[f'{measure}_upper']:.2f})"


def card(cohort, project, cancer):
    result = cohort.uns["evaluate"]
    own, substage, sizes = result["comparison"].loc["model"], result["substage"], result["class_sizes"]["n_samples"]
    return {
        "Use": f"Early against late pathological stage of a primary {cancer}, from bulk RNA-seq in any unit. "
        "For research use only. It is not a diagnosis and must not guide treatment.",
        "Data": f"{sizes['early']} early and {sizes['late']} late {project} patients on "
        f"{cohort.n_vars:,} genes, helped by the other kidney cancers of the bundled cohort. {cohort.uns['credit']} "
        "The model has the same terms.",
        "Figures": f"Five patient-wise folds, three times, with 95% intervals: AUROC {ranged(own, 'auroc')}, balanced "
        f"accuracy {ranged(own, 'balanced_accuracy')}. {result['ok_share']:.0%} of calls have the status ok, and "
        f"{result['ok']['accuracy']:.0%} of those are right. Given the half, the AUROC is "
        f"{substage.loc['I or II', 'auroc']:.2f} for I against II, and {substage.loc['III or IV', 'auroc']:.2f} for "
        "III against IV.",
        "Limits": "It was not validated on patients from outside TCGA, whose samples are frozen, untreated and taken "
        "at surgery; FFPE tissue and needle biopsies are untested. The probabilities assume TCGA's mix of stages. It "
        "does not reliably notice another subtype of kidney cancer, so settle the subtype first.",
    }


if __name__ == "__main__":
    cohort, page = rn.datasets.kipan(), INTRODUCTION
    for name, (project, cancer) in CANCERS.items():
        model = rn.models.StageClassifier(project=project)
        rn.tl.evaluate(cohort, model, LABEL)
        model.fit(cohort).card_ = card(cohort, project, cancer)
        model.save(READY[name])
        page += f"\n## {name}\n\n" + "".join(f"- **{heading}.** {text}\n" for heading, text in model.card_.items())
    PAGE.write_text(page, encoding="utf-8")
