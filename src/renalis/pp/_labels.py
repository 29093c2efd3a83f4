"""Columns of `obs` that say which rows train, and as what."""

from numbers import Real

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis._core.folds import draw_fraction
from renalis._data.results import result_holder
from renalis._data.samples import check_classes, labelled_rows, patient_strata, patients
from renalis._data.slots import check_samples
from renalis._data.stages import STAGE_GROUPS, STAGE_LABEL, STAGES, stage_groups, staged_tumours
from renalis._data.survival import follow_up, horizon_labels, horizon_name
from renalis._util.errors import InputError, check_count, check_fraction
from renalis._util.messages import info


def stage_labels(
    adata: AnnData, label: str = STAGE_LABEL, *, key_added: str = "stage", copy: bool = False
) -> AnnData | None:
    """Read the stages of primary tumours, one per patient; other rows get NaN.

    Returns
    -------
    A copy if `copy`. Writes ``obs[key_added + "_number"]`` (I to IV), ``obs[key_added + "_group"]``
    (early or late) and ``uns[key_added]`` (``left_out``, ``params``).
    """
    staged = staged_tumours(adata, label)
    info(staged.describe())
    stages = staged.labels.reindex(adata.obs_names)
    adata = result_holder(adata, copy)
    adata.obs[f"{key_added}_number"] = pd.Categorical(stages.where(stages.isin(STAGES)), STAGES)
    adata.obs[f"{key_added}_group"] = pd.Categorical(stage_groups(stages), list(STAGE_GROUPS))
    adata.uns[key_added] = {"left_out": staged.left_out, "params": {"label": label}}
    return adata if copy else None


def horizon_label(adata: AnnData, years: float, *, key_added: str | None = None, copy: bool = False) -> AnnData | None:
    """Label each patient by death within `years`, from ``obs["vital_status"]`` and ``obs["survival_days"]``.

    Unlike vital status, this does not depend on how long a patient was followed. One who was last seen alive
    before the horizon gets no label.

    Returns
    -------
    A copy if `copy`. Writes ``obs[key_added]`` (Dead or Alive; by default named like ``death_within_3_years``)
    and ``uns[key_added]`` (``n_censored``, ``params``).
    """
    if not (isinstance(years, Real) and 0 < years < np.inf):
        raise InputError(f"years={years!r} cannot be used; give a number above 0.")
    check_samples(adata)
    labels, key = horizon_labels(adata, years), key_added or horizon_name(years)
    censored = len(follow_up(adata)) - len(labels)
    info(f"{(labels == 'Dead').sum()} patients died within {years:g} years; {censored} were censored before then.")
    adata = result_holder(adata, copy)
    adata.obs[key] = pd.Categorical(labels.reindex(adata.obs_names), ["Alive", "Dead"])
    adata.uns[key] = {"n_censored": censored, "params": {"years": years}}
    return adata if copy else None


def split(
    adata: AnnData,
    label: str,
    *,
    validation_share: float = 0.2,
    seed: int = 0,
    key_added: str = "split",
    copy: bool = False,
) -> AnnData | None:
    """Split patients 80:20, within each class of `label`. All of a patient's samples fall on one side.

    Returns
    -------
    A copy if `copy`. Writes ``obs[key_added]`` (``train``, ``validation``, or ``unlabelled`` for patients
    without a label) and ``uns[key_added]["params"]``.
    """
    check_fraction("validation_share", validation_share)
    check_count("seed", seed, 0)
    rows = labelled_rows(adata, label)
    check_classes(rows, label, 1)
    owner, strata = patient_strata(patient := patients(adata), rows.labels)
    held = draw_fraction(strata, validation_share, np.random.default_rng(seed))[owner]
    if min(rows.labels[held].nunique(), rows.labels[~held].nunique()) < 2:
        raise InputError(f"{label!r} has too few patients to split with two classes on each side; add patients.")
    side = dict(zip(patient[rows.labels.index], np.where(held, "validation", "train"), strict=True))
    adata = result_holder(adata, copy)
    sides = [side.get(name, "unlabelled") for name in patient]
    adata.obs[key_added] = pd.Categorical(sides, ["train", "validation", "unlabelled"])
    adata.uns[key_added] = {"params": {"label": label, "validation_share": validation_share, "seed": seed}}
    return adata if copy else None
