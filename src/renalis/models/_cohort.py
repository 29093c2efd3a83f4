"""The samples that one fit learns from."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis._core.folds import stratified_folds
from renalis._data.normaliser import Normaliser
from renalis._data.replicates import with_replicates
from renalis._data.samples import Labelled, only_these, patient_strata, patients, reference_normals
from renalis._data.values import take_rows
from renalis._util.errors import InputError
from renalis.models._method import Method


@dataclass(frozen=True)
class Cohort:
    """The labelled `rows`, each in one of the inner `folds`; then `others` that only help, such as normals.

    `normalised` holds both, in that order. Ids are sorted, so their order changes nothing.
    """

    adata: AnnData
    label: str
    rows: Labelled
    folds: np.ndarray
    others: pd.Index
    normaliser: Normaliser
    normalised: np.ndarray

    @classmethod
    def of(cls, adata: AnnData, label: str, rows: Labelled, related: pd.Index, method: Method, seed: int) -> Self:
        """Normalise the rows, their normals and any `related` tumours, and deal the folds."""
        own, others = rows.labels.index, reference_normals(adata).union(related).difference(rows.labels.index)
        normaliser, normalised = Normaliser.learn(adata, own.append(others), expressed_only=method.expressed_only)
        owner, strata = patient_strata(with_replicates(patients(adata)[own], normalised[: len(own)]), rows.labels)
        if len(strata) < 2:
            raise InputError("All of these samples are of one patient, or have the same profile; give several.")
        folds = stratified_folds(strata, method.n_folds, np.random.default_rng(seed))[owner]
        return cls(adata, label, rows, folds, others, normaliser, normalised)

    @cached_property
    def samples(self) -> pd.Index:
        """The rows, and then the others."""
        return self.rows.labels.index.append(self.others)

    @cached_property
    def classes(self) -> list[str]:
        """In sort order."""
        return sorted(self.rows.labels.unique())

    @cached_property
    def codes(self) -> np.ndarray:
        """Each row's place in `classes`."""
        return pd.Index(self.classes).get_indexer(self.rows.labels)

    @property
    def genes(self) -> pd.Index:
        """The columns of `normalised`."""
        return self.normaliser.genes.index

    @property
    def x(self) -> np.ndarray:
        """The normalised expression of the rows."""
        return self.normalised[: len(self.codes)]

    def rows_on(self, kept: np.ndarray) -> np.ndarray:
        """The same, on the `kept` genes."""
        return self.x if kept.all() else self.x.compress(kept, axis=1)

    def expression_of(self, samples: pd.Index) -> np.ndarray:
        """The normalised expression of any of `samples`."""
        return take_rows(self.normalised, self.samples.get_indexer(samples))

    def without(self, fold: int, logged: AnnData) -> AnnData:
        """`logged`, with a fold's patients kept from every step."""
        patient = patients(logged)
        return only_these(logged, ~patient.isin(patient[self.rows.labels.index[self.folds == fold]]).to_numpy())
