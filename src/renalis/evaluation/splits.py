"""Patient-wise splits, shared by every tool that scores on held-out patients."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from renalis._core.folds import stratified_folds
from renalis._core.replicates import merged_groups
from renalis._data.samples import Labelled, check_classes, patient_strata
from renalis._util.errors import InputError, check_count


@dataclass(frozen=True)
class Split:
    """The rows that may train, and the samples to predict with their classes: NaN for one that has none."""

    repeat: int
    fold: int
    train: np.ndarray
    truth: pd.Series


def patient_splits(
    patient: pd.Series, rows: Labelled, label: str, *, folds: int, repeats: int, seed: int,
    also: pd.Index | None = None, each_class: bool = True,
) -> list[Split]:  # fmt: skip
    """Stratified, repeated folds that depend only on the patients, their classes and `seed`.

    `patient` names each sample's, or any other group that must stay together. The samples in `also` have no
    class; each is predicted with its patient's fold, or else dealt to one. With `each_class`, every fold must be
    able to hold two.
    """
    check_count("folds", folds, 2)
    check_count("repeats", repeats)
    check_count("seed", seed, 0)
    if each_class:
        check_classes(rows, label, 1)
    sizes = rows.labels.value_counts()
    if each_class and sizes.iloc[1] < folds:
        raise InputError(
            f"Class {sizes.index[1]!r} of {label!r} has {sizes.iloc[1]} patients, too few to split; "
            f"at least {folds} are needed, so use fewer folds or add patients."
        )
    owner, strata = patient_strata(patient, rows.labels)
    check_count("patients", len(strata), folds)
    truth = rows.labels if also is None else rows.labels.reindex(rows.labels.index.append(also))
    others = pd.Index(patient[truth.index]).difference(patient[rows.labels.index])
    splits = []
    for repeat in range(repeats):
        rng = np.random.default_rng([seed, repeat])
        fold_of = dict(zip(patient[rows.labels.index], stratified_folds(strata, folds, rng)[owner], strict=True))
        fold_of |= dict(zip(others, stratified_folds(np.zeros(len(others)), folds, rng), strict=True))
        assigned = patient.map(fold_of)
        for fold in range(folds):
            held = assigned == fold
            splits.append(Split(repeat + 1, fold + 1, ~held.to_numpy(), truth[held[truth.index]]))
    return splits


def batch_splits(
    patient: pd.Series, batches: pd.DataFrame, rows: Labelled, *, folds: int, repeats: int, seed: int, also: pd.Index
) -> list[Split]:
    """Folds of whole batches of the first kind, as even as they allow. Batches that share a patient go together."""
    check_count("folds", folds, 2)
    check_count("repeats", repeats)
    if batches.empty:
        raise InputError("There are no batches to hold out; name their column with --batch or batch=.")
    owner, batch = pd.factorize(patient)[0], batches.iloc[:, 0]
    pairs = np.column_stack([np.arange(len(owner)), np.unique(owner, return_index=True)[1][owner]])
    group = pd.Series(merged_groups(pd.factorize(batch, sort=True)[0], pairs), patient.index)
    sizes, truth = (
        group[rows.labels.index].value_counts().sort_index(),
        rows.labels.reindex(rows.labels.index.append(also)),
    )
    if len(sizes) < 2:
        raise InputError(f"The batches of {batch.name!r} all share patients, or are one; hold out patients instead.")
    splits = []
    for repeat in range(repeats if len(sizes) > folds else 1):
        filled, fold_of = np.zeros(min(folds, len(sizes))), {}
        # Large batches first, so that the small ones even the folds out; the jitter varies the repeats.
        for name in (
            (sizes * np.random.default_rng([seed, repeat]).uniform(0.5, 1, len(sizes))).sort_values().index[::-1]
        ):
            fold_of[name] = int(filled.argmin())
            filled[fold_of[name]] += sizes[name]
        for fold in range(len(filled)):
            held = group.map(fold_of).fillna(0) == fold
            splits.append(Split(repeat + 1, fold + 1, ~held.to_numpy(), truth[held[truth.index]]))
    return splits
