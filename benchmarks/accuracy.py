"""Measure the paper's recipe on real patients, with every choice made inside the folds.

python benchmarks/accuracy.py [kirp] [kirc] [leak] [zeros] [units]
"""

import sys

import numpy as np
from common import cohort, luad_320, row
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import renalis as rn
from renalis._data.genes import match_genes

LABEL = "ajcc_pathologic_stage"
MEASURES = ("auroc", "accuracy", "balanced_accuracy", "macro_f1")


def report(name, adata):
    result = adata.uns["evaluate"]
    row(name, *(f"{result[measure]:.3f} ({result['sd'][measure]:.3f})" for measure in MEASURES))


def cross_validate(project):
    adata = rn.datasets.kipan(project)
    rn.pp.stage_labels(adata)
    rn.tl.evaluate(adata, rn.models.StageClassifier(method="paper"), LABEL)
    report(f"{project}, paper's recipe", adata)
    calls = adata.uns["evaluate"]["predictions"]
    calls = calls.assign(stage=adata.obs["stage_number"][calls["sample"]].to_numpy()).astype(str)
    for half, right in calls[calls["prediction"] == calls["truth"]].groupby("truth"):
        print(
            f"Sub-stage within {half}: balanced accuracy "
            f"{balanced_accuracy_score(right['stage'], right['substage']):.3f}"
        )
    ridge = LogisticRegressionCV(
        Cs=np.logspace(-4, 0, 5),
        scoring="neg_log_loss",
        l1_ratios=[0],
        max_iter=1000,
        use_legacy_attributes=False,
    )
    rn.tl.evaluate(adata, make_pipeline(StandardScaler(), ridge), "stage_group")
    report(f"{project}, ridge on all genes", adata)


def kirp():
    cross_validate("TCGA-KIRP")


def kirc():
    cross_validate("TCGA-KIRC")


def leak():
    """What choosing the panel on all patients, before the folds, would claim."""
    adata = rn.datasets.kipan("TCGA-KIRP")
    rn.pp.stage_labels(adata)
    rn.tl.stage_panel(adata)
    adata = adata[:, adata.var["stage_panel"]].copy()
    rn.tl.evaluate(adata, rn.models.NetworkClassifier(epochs=50, batch_size=32), "stage_group")
    report("TCGA-KIRP, one network on a panel chosen first (a leak)", adata)


def zeros():
    """What R's dropping of zeros does to the gene lists."""
    adata = luad_320()
    rn.pp.log2(adata)
    rn.pp.filter_low_expression(adata)
    dropped, kept = (
        rn.tl.stage_panel(adata, mask_var="expressed", drop_zeros=drop, copy=True).var for drop in (True, False)
    )
    for step in ("stage_genes", "stage_panel"):
        print(
            f"{step}: {dropped[step].sum()} with zeros dropped, {kept[step].sum()} with zeros kept, "
            f"{(dropped[step] & kept[step]).sum()} in both"
        )


def units():
    """The same measurements of held-out patients in the model's own unit, as counts, and as TPM."""
    kipan, counts = rn.datasets.kipan(), cohort("kidney_rsem")
    counts = counts[(counts.obs["sample_type"] == "Primary Tumor") & counts.obs["patient"].isin(kipan.obs_names)]
    model = rn.models.StageClassifier().fit(kipan[~kipan.obs_names.isin(counts.obs["patient"])])
    own = kipan[counts.obs["patient"].astype(str)]
    gaps = own.X - np.log2(counts[:, match_genes(counts.var, kipan.var_names)].X + 0.01)
    same = np.subtract(*np.quantile(gaps, [0.75, 0.25], axis=1)) < 0.01  # the others were measured twice
    expected, counts, real = model.predict(own[same]), counts[same].copy(), cohort("luad").var
    counts.var["length"] = match_genes(real, counts.var_names).map(real["length"])
    tpm = rn.pp.convert_unit(counts, "tpm", copy=True)
    tpm = tpm[:, np.isfinite(tpm.X).all(axis=0)].copy()
    bare = tpm.copy()
    del bare.var["length"]
    for name, adata in {"counts": counts, "TPM with its lengths": tpm, "TPM with bundled lengths": bare}.items():
        calls = model.predict(adata)
        agreeing, gap = calls["prediction"] == expected["prediction"], calls["p_late"] - expected["p_late"]
        print(f"{name}: {agreeing.sum()} of {len(calls)} calls agree; p_late differs by {gap.abs().mean():.3f}")


if __name__ == "__main__":
    row("5 folds x 3, mean (SD)", *MEASURES)
    for benchmark in (units, zeros, leak, kirp, kirc):
        if benchmark.__name__ in sys.argv or len(sys.argv) == 1:
            benchmark()
