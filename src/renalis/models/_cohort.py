"""The samples that one fit learns from."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis._core.folds import deal_folds
from renalis._data.profile import Profile
from renalis._data.replicates import with_replicates
from renalis._data.samples import Labelled, only_these, patient_strata, patients, reference_normals
from renalis._data.scale import Scale
from renalis._data.values import Values
from renalis._util.errors import InputError


@dataclass(frozen=True)
class Cohort:
    """The labelled `rows`, each in one of the inner `folds`; then `others` that only help, such as normals.

    `levels` holds both, in that order, as `profile` has them. Ids are sorted, so their order changes nothing.
    """

    adata: AnnData
    label: str
    unit: str
    layer: str | None
    rows: Labelled
    classes: list[str]
    folds: np.ndarray
    others: pd.Index
    profile: Profile
    levels: np.ndarray

    @classmethod
    def of(
        cls, adata: AnnData, label: str, unit: str, layer: str | None, rows: Labelled, *, helpers: pd.Index,
        n_folds: int, seed: int, expressed_only: bool,
    ) -> Self:  # fmt: skip
        """Deal the folds and learn the profile."""
        others = reference_normals(adata).union(helpers).difference(rows.labels.index)
        profile, levels = Profile.learn(
            adata, rows.labels.index.append(others), unit, layer, expressed_only=expressed_only
        )
        patient = with_replicates(patients(adata)[rows.labels.index], levels[: len(rows.labels)])
        owner, strata = patient_strata(patient, rows.labels)
        if len(strata) < 2:
            raise InputError("All of these samples are of one patient, or have the same profile; give several.")
        folds = deal_folds(strata, n_folds, np.random.default_rng(seed))[owner]
        return cls(adata, label, unit, layer, rows, sorted(rows.labels.unique()), folds, others, profile, levels)

    @cached_property
    def samples(self) -> pd.Index:
        """The rows, and then the others."""
        return self.rows.labels.index.append(self.others)

    @cached_property
    def codes(self) -> np.ndarray:
        """Each row's place in `classes`."""
        return pd.Index(self.classes).get_indexer(self.rows.labels)

    @property
    def x(self) -> np.ndarray:
        """The levels of the rows."""
        return self.levels[: len(self.codes)]

    def rows_on(self, kept: np.ndarray) -> np.ndarray:
        """The levels of the rows, on the `kept` genes."""
        return self.x if kept.all() else self.x.compress(kept, axis=1)

    def levels_of(self, samples: pd.Index) -> np.ndarray:
        """The levels of any of `samples`."""
        return self.levels[self.samples.get_indexer(samples)]

    def on_log_scale(self) -> tuple[Scale, AnnData]:
        """All samples and genes in the logarithm of their own unit, which the papers' recipes work on."""
        genes = self.adata.var_names.sort_values()
        values = Values(self.adata, self.layer, self.samples, genes)
        scale, x = Scale.learn(values, self.unit, self.adata.var.loc[genes])
        return scale, AnnData(
            x, self.adata.obs.loc[self.samples].copy(), pd.DataFrame(index=genes), {"unit": scale.unit}
        )

    def without(self, fold: int, logged: AnnData) -> AnnData:
        """`logged`, with a fold's patients kept from every step."""
        patient = patients(logged)
        return only_these(logged, ~patient.isin(patient[self.rows.labels.index[self.folds == fold]]).to_numpy())
