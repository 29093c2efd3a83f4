"""Measure the stagers on real patients, with every choice made inside the folds.

python benchmarks/stage_accuracy.py [default] [sites] [paper] [leak] [zeros] [units]
"""

import numpy as np
from common import STAR, cohort, luad_320, report, run, with_real_lengths

import renalis as rn
from renalis._data.genes import match_genes

LABEL = "ajcc_pathologic_stage"
PROJECTS = ("TCGA-KIRP", "TCGA-KIRC")


def cross_validate(name, adata, model):
    rn.tl.evaluate(adata, model, LABEL)
    report(name, adata)
    print(adata.uns["evaluate"]["substage"][["auroc", "balanced_accuracy", "accuracy", "majority"]].round(3))


def default():
    for project in PROJECTS:
        cross_validate(project, rn.datasets.kipan(project), rn.models.StageClassifier())
        cross_validate(f"{project}, helped", rn.datasets.kipan(), rn.models.StageClassifier(project=project))


def sites():
    """The ready recipes within TCGA's sites, and with whole sites held out."""
    for project in PROJECTS:
        for whole in (False, True):
            adata = rn.datasets.kipan()
            rn.tl.evaluate(adata, rn.models.StageClassifier(project=project), hold_out_batches=whole, baselines=False)
            print(
                project, f"sites held out: {whole}", adata.uns["evaluate"]["auroc"], *adata.uns["evaluate"]["findings"]
            )


def paper():
    for project in PROJECTS:
        cross_validate(f"{project}, paper", rn.datasets.kipan(project), rn.models.StageClassifier(method="paper"))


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


def agreement(name, calls, expected):
    agreeing, gap = (
        calls["prediction"].fillna("") == expected["prediction"].fillna(""),
        (calls["p_late"] - expected["p_late"]).abs(),
    )
    print(f"{name}: {agreeing.sum()} of {len(calls)} calls agree; p_late differs by {gap.mean():.3f}")


def units():
    """The ready recipes, without kidney_rsem's patients, on those patients in each unit; and on a STAR file."""
    kipan, counts = rn.datasets.kipan(), cohort("kidney_rsem")
    counts = counts[counts.obs["sample_type"] == "Primary Tumor"].copy()
    bundled = counts[counts.obs["patient"].isin(kipan.obs_names)]
    own = kipan[bundled.obs["patient"].astype(str)]
    gaps = own.X - np.log2(bundled[:, match_genes(counts.var, kipan.var_names)].X + 0.01)
    same = np.subtract(*np.quantile(gaps, [0.75, 0.25], axis=1)) < 0.01  # the others were measured twice
    for project in PROJECTS:
        model = rn.models.StageClassifier(project=project).fit(kipan[~kipan.obs_names.isin(counts.obs["patient"])])
        agreement(f"{project}, as bundled", model.predict(own[same]), model.predict(bundled[same]))
        patients = counts[counts.obs["project"] == project].copy()
        for unit in ("tpm", "fpkm"):
            agreement(f"{project}, {unit}", model.predict(with_real_lengths(patients, unit)), model.predict(patients))
        ready = rn.models.load(f"{project[5:].lower()}-stage")
        for unit in ("counts", "tpm", "fpkm", "fpkm_uq"):
            sample = rn.io.read(STAR, unit)
            column = sample.copy()
            del column.var["length"]
            p_late = [ready.predict(given)["p_late"].item() for given in (sample, column)]
            print(
                f"{project}, STAR {unit}: p_late {p_late[0]:.3f} from the file, {p_late[1]:.3f} from its column alone"
            )


if __name__ == "__main__":
    run(units, default, sites, zeros, leak, paper)
