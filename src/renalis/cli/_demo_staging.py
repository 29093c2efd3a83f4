"""The second part of `renalis demo`: the staging paper's recipe on the bundled TCGA-KIRP patients."""

from pathlib import Path

import pandas as pd
from anndata import AnnData

from renalis import datasets, io, models, pp, report, tl
from renalis._data.stages import STAGE_GROUPS
from renalis._util.messages import info, quiet
from renalis.evaluation.scores import score_table


def _findings(table: pd.DataFrame, n_training: int) -> list[str]:
    held = table[table["group"] == "held out"]
    figures = score_table(held.rename(columns={"true_half": "truth"}), list(STAGE_GROUPS))
    right = held[held["prediction"] == held["true_half"]]
    unstaged = table[table["group"] == "unstaged"]
    return [
        f"The model trained on {n_training} real TCGA-KIRP patients. On {len(held)} held-out patients, early "
        f"against late: AUROC {figures['auroc']:.2f}, accuracy {figures['accuracy']:.2f} (always answering early: "
        f"{(held['true_half'] == 'early').mean():.2f}), balanced accuracy {figures['balanced_accuracy']:.2f}. "
        "One split this small is noisy; renalis evaluate averages over many.",
        f"Of the {len(right)} in the right group, {(right['substage'] == right['true_stage']).sum()} have the "
        f"right sub-stage; always answering I or III would give {right['true_stage'].isin(['I', 'III']).sum()}.",
        f"{len(unstaged)} patients have no pathological stage: {(unstaged['prediction'] == 'early').sum()} are called "
        f"early and {(unstaged['prediction'] == 'late').sum()} late. Their T category, which the model never saw, "
        "stands beside each call; T3 and T4 mean a late stage.",
    ]


def _maps(cohort: AnnData, model: models.StageClassifier) -> dict[str, AnnData]:
    panel = cohort.var_names.isin(model.genes_.index[model.genes_["panel"]])
    captions = {
        "train": "Training patients on the panel's genes. The genes were chosen to separate these very patients.",
        "validation": "Held-out patients on the same genes: the separation to expect in new ones.",
    }
    maps = {caption: cohort[cohort.obs["split"] == side, panel].copy() for side, caption in captions.items()}
    for samples in maps.values():
        tl.mds(samples)
    return maps


def write_staging(folder: Path) -> list[str]:
    """Train on 80% of the staged patients; stage the rest, and those without a stage. Returns the findings."""
    cohort = datasets.kipan("TCGA-KIRP")
    with quiet():
        pp.stage_labels(cohort)
    pp.split(cohort, "stage_group")
    training, new = cohort[cohort.obs["split"] == "train"].copy(), cohort[cohort.obs["split"] != "train"]
    new = new[new.obs.sort_values("split", kind="stable").index].copy()
    info("Running the staging paper's recipe on TCGA-KIRP. The first run also compiles renalis's kernels.")
    model = models.StageClassifier(method="paper").fit(training)

    table = model.predict(new).assign(
        group=new.obs["split"].astype(str).map({"validation": "held out", "unlabelled": "unstaged"}).to_numpy(),
        true_half=new.obs["stage_group"].to_numpy(),
        true_stage=new.obs["stage_number"].to_numpy(),
        T_category=new.obs["ajcc_pathologic_t"].to_numpy(),
    )
    findings = _findings(table, training.n_obs)
    model.save(folder / "model.renalis")
    io.write_table(table, folder / "predictions.csv")
    io.write(new, folder / "patients.h5ad")
    beside_the_truth = ["sample", "group", "prediction", "true_half", "substage", "true_stage", "T_category"]
    report.predictions(
        table[[*beside_the_truth, *table.columns.drop(beside_the_truth)]],
        model,
        folder / "staging.html",
        trees=model.dendrograms(new),
        genes=model.explain(new),
        dendrogram_folder=folder / "dendrograms",
        title="Staging papillary kidney cancer",
        summary=[*findings, cohort.uns["credit"]],
        maps=_maps(cohort, model),
    )
    return findings
