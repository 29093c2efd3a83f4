"""The log2 scale that a model learns on, and the way onto it for new samples."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis._data.matrix import expression
from renalis._data.units import LINEAR_UNITS, LOG, settle_unit, stated_unit
from renalis._util.errors import InputError, listing
from renalis._util.messages import note

_MIN_LIBRARY_SHARE = 0.9


def unlogged(x: np.ndarray, unit: str) -> np.ndarray:
    """Values on their linear scale. Where logarithms go below zero, the lowest stands for no expression."""
    return np.maximum(np.exp2(x) - np.exp2(min(x.min(), 0)), 0) if unit.startswith(LOG) else x


def per_million(counts: np.ndarray, library_share: float = 1.0) -> np.ndarray:
    """Counts per million, given the share of the library that these genes stand for."""
    totals = counts.sum(axis=1, keepdims=True)
    return counts * (1e6 * library_share / np.where(totals > 0, totals, 1))


def check_logged(adata: AnnData, layer: str | None) -> None:
    """Refuse values that are known not to be on a normalised log scale."""
    unit = stated_unit(adata, layer)
    if unit in (*LINEAR_UNITS, LOG + "counts"):
        raise InputError(f"This step needs normalised log values, not {unit!r}; run renalis.pp.log2 first.")


@dataclass(frozen=True)
class Scale:
    """Logarithms of values in the unit `base`.

    `floor` is the lowest training value: 0 marks log2(value + 1), and below 0 nothing was added.
    Counts become CPM over `library`, which holds each training gene's usual share of the reads.
    """

    base: str
    floor: float = 0.0
    library: pd.Series | None = None

    @property
    def unit(self) -> str:
        """The unit of the values on this scale."""
        return self.base if self.base == "scaled" else LOG + self.base

    @property
    def accepted_units(self) -> list[str]:
        """The units that can be brought onto this scale."""
        bases = [self.base] if self.library is None else ["counts", self.base]
        return bases if self.base == "scaled" else [prefix + base for base in bases for prefix in ("", LOG)]

    @classmethod
    def learn(cls, x: np.ndarray, unit: str, genes: pd.Index) -> tuple[Self, np.ndarray]:
        """The scale of training values, and those values on it."""
        base = unit.removeprefix(LOG)
        if base == "counts":
            cpm = per_million(unlogged(x, unit))
            shares = pd.Series(cpm.sum(axis=0) / max(cpm.sum(), 1), genes)
            return cls("cpm", library=shares), np.log2(cpm + 1, out=cpm)
        return (cls(base), np.log2(x + 1)) if unit in LINEAR_UNITS else (cls(base, float(x.min())), x)

    def apply(self, adata: AnnData, genes: pd.Index, unit: str | None, layer: str | None) -> np.ndarray:
        """New samples' values of `genes` on this scale, each sample on its own."""
        unit = settle_unit(adata, unit, layer)
        if unit not in self.accepted_units:
            raise InputError(
                f"The data are in {unit!r} but the model learned from {self.base!r}; give values in "
                f"{listing(self.accepted_units)}, or train a model on {unit!r}."
            )
        x = self._read(adata, genes, unit, layer)
        if self.library is not None and unit.endswith("counts"):
            present = self._library_present(self.library, adata)
            counts = unlogged(self._read(adata, present.index, unit, layer), unit)
            return np.log2(per_million(counts, present.sum())[:, present.index.get_indexer(genes)] + 1)
        if unit not in LINEAR_UNITS:
            return x
        return np.log2(np.maximum(x, 2**self.floor) if self.floor < 0 else x + 1)

    def _read(self, adata: AnnData, genes: pd.Index, unit: str, layer: str | None) -> np.ndarray:
        x = expression(adata, layer, genes=genes)
        if unit.startswith(LOG) and self.floor == 0 and x.min() < 0:
            raise InputError(
                f"Sample {adata.obs_names[x.min(axis=1).argmin()]!r} has negative logarithms, but the model "
                "learned from log2(value + 1); give the values unlogged, or logged that way."
            )
        return x

    def _library_present(self, library: pd.Series, adata: AnnData) -> pd.Series:
        present = library[library.index.isin(adata.var_names)]
        if present.sum() < _MIN_LIBRARY_SHARE:
            raise InputError(
                f"Counts are scaled over the {len(library)} training genes, and the {len(present)} given hold only "
                f"{present.sum():.0%} of the usual reads; give all genes, or give the model's genes in 'cpm'."
            )
        if len(present) < len(library):
            note(
                f"{len(library) - len(present)} training genes are absent; library sizes allow for their usual "
                f"{1 - present.sum():.1%} of the reads."
            )
        return present
