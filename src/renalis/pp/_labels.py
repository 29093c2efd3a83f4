"""Columns of `obs` that say which rows train, and as what."""

from numbers import Real

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis._core.folds import stratified_sample
from renalis._data.results import store
from renalis._data.samples import check_classes, labelled_rows, patient_strata, patients
from renalis._data.slots import check_samples
from renalis._data.stages import STAGE_GROUPS, STAGE_LABEL, STAGES, stage_groups, staged_tumours
from renalis._data.survival import follow_up, horizon_labels, horizon_name
from renalis._util.errors import InputError, check_count, check_fraction
from renalis._util.messages import info


def stage_labels(
    adata: AnnData, label: str = STAGE_LABEL, *, key_added: str | None = None, copy: bool = False
) -> AnnData | None:
    """Read the stages of primary tumours, one per patient; other rows get NaN.

    Parameters
    ----------
    adata
        Samples in rows.
    label
        The column of `obs` with the pathological stage, such as ``Stage IIIA``.
    key_added
        A name for the results, in place of the default names below.
    copy
        Write to a copy and return it, instead of changing `adata`.

    Returns
    -------
    AnnData or None
        A copy if `copy`. Writes:

        - ``obs["stage_number"]``: I to IV.
        - ``obs["stage_group"]``: early (I, II) or late (III, IV).
        - ``uns["stage_labels"]``: the number ``left_out`` for each reason, and the ``params``.

    Examples
    --------
    >>> import renalis as rn
    >>> kirp = rn.datasets.kipan("TCGA-KIRP")
    >>> rn.pp.stage_labels(kirp)
    >>> kirp.obs["stage_group"].value_counts().to_dict()
    {'early': 185, 'late': 65}
    """
    staged = staged_tumours(adata, label)
    info(staged.describe())
    stages, prefix = staged.labels.reindex(adata.obs_names), key_added or "stage"
    obs = {
        f"{prefix}_number": pd.Categorical(stages.where(stages.isin(STAGES)), STAGES),
        f"{prefix}_group": pd.Categorical(stage_groups(stages), list(STAGE_GROUPS)),
    }
    result = {"left_out": staged.left_out, "params": {"label": label}}
    return store(adata, copy, obs=obs, uns={key_added or "stage_labels": result})


def horizon_label(adata: AnnData, years: float, *, key_added: str | None = None, copy: bool = False) -> AnnData | None:
    """Label each patient by death within `years`, from ``obs["vital_status"]`` and ``obs["survival_days"]``.

    Unlike vital status, this does not depend on how long a patient was followed. One who was last seen alive
    before the horizon gets no label.

    Parameters
    ----------
    adata
        Samples in rows.
    years
        The horizon.
    key_added
        A name for the results, in place of the default names below.
    copy
        Write to a copy and return it, instead of changing `adata`.

    Returns
    -------
    AnnData or None
        A copy if `copy`. Writes:

        - A column like ``obs["death_within_3_years"]``: Dead, Alive or NaN.
        - ``uns["horizon_label"]``: ``n_censored`` and the ``params``.

    Examples
    --------
    >>> import renalis as rn
    >>> kirc = rn.datasets.kipan("TCGA-KIRC")
    >>> rn.pp.horizon_label(kirc, 3)
    >>> kirc.obs["death_within_3_years"].value_counts().to_dict()
    {'Alive': 156, 'Dead': 71}
    """
    if not (isinstance(years, Real) and 0 < years < np.inf):
        raise InputError(f"years={years!r} cannot be used; give a number above 0.")
    check_samples(adata)
    labels = horizon_labels(adata, years)
    censored = len(follow_up(adata)) - len(labels)
    info(f"{(labels == 'Dead').sum()} patients died within {years:g} years; {censored} were censored before then.")
    obs = {key_added or horizon_name(years): pd.Categorical(labels.reindex(adata.obs_names), ["Alive", "Dead"])}
    result = {"n_censored": censored, "params": {"years": years}}
    return store(adata, copy, obs=obs, uns={key_added or "horizon_label": result})


def split(
    adata: AnnData,
    label: str,
    *,
    validation_share: float = 0.2,
    seed: int = 0,
    key_added: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Split patients into training and validation. All of a patient's samples fall on one side.

    Parameters
    ----------
    adata
        Samples in rows.
    label
        The column of `obs` within whose classes patients are drawn.
    validation_share
        The fraction of patients to set aside.
    seed
        Of the draw.
    key_added
        A name for the results, in place of the default names below.
    copy
        Write to a copy and return it, instead of changing `adata`.

    Returns
    -------
    AnnData or None
        A copy if `copy`. Writes:

        - ``obs["split"]``: ``train``, ``validation``, or ``unlabelled`` for patients without a label.
        - ``uns["split"]``: the ``params``.

    Examples
    --------
    >>> import renalis as rn
    >>> kirp = rn.datasets.kipan("TCGA-KIRP")
    >>> rn.pp.split(kirp, "vital_status")
    >>> kirp.obs["split"].value_counts().to_dict()
    {'train': 219, 'validation': 55, 'unlabelled': 0}
    """
    check_fraction("validation_share", validation_share)
    check_count("seed", seed, 0)
    rows = labelled_rows(adata, label)
    check_classes(rows, label, 1)
    patient_number, strata = patient_strata(patient := patients(adata), rows.labels)
    held = stratified_sample(strata, validation_share, np.random.default_rng(seed))[patient_number]
    if min(rows.labels[held].nunique(), rows.labels[~held].nunique()) < 2:
        raise InputError(f"{label!r} has too few patients to split with two classes on each side; add patients.")
    side = dict(zip(patient[rows.labels.index], np.where(held, "validation", "train"), strict=True))
    sides = pd.Categorical([side.get(name, "unlabelled") for name in patient], ["train", "validation", "unlabelled"])
    key, settings = key_added or "split", {"label": label, "validation_share": validation_share, "seed": seed}
    return store(adata, copy, obs={key: sides}, uns={key: {"params": settings}})
