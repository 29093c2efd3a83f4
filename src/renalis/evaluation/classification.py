"""A classifier's baselines, and all figures of its held-out predictions."""

from typing import Any

import pandas as pd
from anndata import AnnData

from renalis._data.results import storable_names, storable_table
from renalis._data.sample_types import NORMAL, OTHER, PRIMARY
from renalis._data.samples import Labelled, as_text, check_classes, sample_kinds
from renalis._data.stages import STAGE_GROUPS, read_stages
from renalis._data.survival import has_follow_up
from renalis.evaluation.baselines import baseline_calls, by_category, majority
from renalis.evaluation.batches import batch_scores
from renalis.evaluation.scores import substage_scores, summarise
from renalis.evaluation.survival import survival_scores
from renalis.models._base import Model
from renalis.models._stage import StageClassifier

_KIND_NAMES = {PRIMARY: "primary tumours", NORMAL: "normal tissue", OTHER: "metastases and other tumours"}


def check_rows(model: Model, cohort: AnnData, rows: Labelled, label: str) -> None:
    """Refuse a cohort with nothing to tell apart."""
    check_classes(rows, label, 1)


def baselines(
    model: Model, train: AnnData | None, test: AnnData, label: str, batches: pd.DataFrame
) -> dict[str, pd.DataFrame]:
    """Each baseline's calls on `test`. A model that is scored as it is has only the majority to beat."""
    if train is None:
        return {"majority": majority(pd.Series(model.provenance_.class_sizes), test.n_obs)}
    labels = model.training_rows(train, label).labels
    by_batch = {f"{name} only": by_category(batch, batch[test.obs_names], labels) for name, batch in batches.items()}
    return baseline_calls(train, test, labels, label, model.steps.rule) | by_batch


def scores(
    model: Model, held_out: dict[str, pd.DataFrame], tested: AnnData, label: str, batches: pd.DataFrame, seed: int
) -> dict[str, Any]:
    """From the predictions of the ``model`` and its baselines, which include patients without a label."""
    tables = {name: table[table["truth"].notna()].reset_index(drop=True) for name, table in held_out.items()}
    table, staging = tables["model"], isinstance(model, StageClassifier)
    columns = [f"p_{name}" for name in STAGE_GROUPS] if staging else list(table.filter(regex="^p_"))
    classes = sorted({*table["truth"], *(name.removeprefix("p_") for name in columns)})
    for one in tables.values():  # a class that only some folds learned has no probability in the others
        own, called = one.columns.intersection(columns), one["prediction"].notna()
        one.loc[called, own] = one.loc[called, own].fillna(0)

    groups = pd.DataFrame({"kind": sample_kinds(tested).map(_KIND_NAMES)})
    if "project" in tested.obs and label != "project":
        groups.insert(0, "project", as_text(tested.obs["project"]))
    result = summarise(tables, groups.loc[table["sample"]], classes, seed)
    result["predictions"] = storable_table(table.set_axis(storable_names(table.columns), axis=1))
    if batches.shape[1]:
        alone = result["comparison"]["auroc"].reindex(batches.columns + " only").to_numpy()
        result["batches"] = batch_scores(table, batches, classes, seed).assign(auroc_alone=alone)
    if staging and len(by_stage := substage_scores(table, read_stages(tested, label)[table["sample"]])):
        result["substage"] = by_stage
    if has_follow_up(tested) and len(
        (survival := survival_scores(held_out["model"], tested, classes, seed))["patients"]
    ):
        result["survival"] = survival | {"patients": storable_table(survival["patients"])}
    return result
