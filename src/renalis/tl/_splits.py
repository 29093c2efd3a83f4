"""Patient-wise splits, shared by every tool that scores on held-out patients."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis._core.folds import deal_folds
from renalis._data.samples import Labelled, check_classes, patient_strata, patients
from renalis._util.errors import InputError, check_count


@dataclass(frozen=True)
class Split:
    """The rows that may train, and the samples to predict with their classes: NaN for one that has none."""

    repeat: int
    fold: int
    train: np.ndarray
    truth: pd.Series


def patient_splits(
    cohort: AnnData, rows: Labelled, label: str, *, folds: int, repeats: int, seed: int, also: pd.Index | None = None
) -> list[Split]:
    """Stratified, repeated folds that depend only on the patients, their classes and `seed`.

    The samples in `also` have no class; each is predicted with its patient's fold, or else dealt to one.
    """
    check_count("folds", folds, 2)
    check_count("repeats", repeats)
    check_count("seed", seed, 0)
    check_classes(rows, label, 1)
    sizes = rows.labels.value_counts()
    if sizes.iloc[1] < folds:
        raise InputError(
            f"Class {sizes.index[1]!r} of {label!r} has {sizes.iloc[1]} patients, too few to split; "
            f"at least {folds} are needed, so use fewer folds or add patients."
        )
    patient = patients(cohort)
    owner, strata = patient_strata(cohort, rows.labels)
    check_count("patients", len(strata), folds)
    truth = rows.labels if also is None else rows.labels.reindex(rows.labels.index.append(also))
    others = pd.Index(patient[truth.index]).difference(patient[rows.labels.index])
    splits = []
    for repeat in range(repeats):
        rng = np.random.default_rng([seed, repeat])
        fold_of = dict(zip(patient[rows.labels.index], deal_folds(strata, folds, rng)[owner], strict=True))
        fold_of |= dict(zip(others, deal_folds(np.zeros(len(others)), folds, rng), strict=True))
        assigned = patient.map(fold_of)
        for fold in range(folds):
            held = assigned == fold
            splits.append(Split(repeat + 1, fold + 1, ~held.to_numpy(), truth[held[truth.index]]))
    return splits
