"""A sample's log2 levels, in a form that ignores its unit, its depth and the genes that it lacks."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis._data.conversion import (
    check_convertible,
    divide_rows,
    length_factors,
    length_power,
    linear_values,
    own_lengths,
    unlogged,
)
from renalis._data.genes import match_genes
from renalis._data.matrix import expression
from renalis._data.units import LOG, settle_unit
from renalis._util.errors import InputError

# A well-expressed gene stands at this level, so that 1 is about ten reads: below that pipelines disagree.
_WELL_EXPRESSED = 128
_MAX_ANCHORS, _MIN_ANCHORS = 1000, 10
_ALWAYS, _PADDED_SHARE = 0.95, 0.1
_GENE_FACTS = ["length", "anchor"]


def _logs(x: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """log2 of these columns, with a column's mean in place of each zero."""
    part = x.take(columns, axis=1)
    return np.log2(np.where(part > 0, part, part.mean(axis=0)))


def _anchors(x: np.ndarray, expressing: np.ndarray, counted: bool) -> np.ndarray:
    """The steadier half of the abundant genes that nearly every sample expresses.

    A small panel has none, unless its values are `counted` and so must be scaled by whatever there is.
    """
    mean, always = x.mean(axis=0), np.flatnonzero(expressing >= _ALWAYS * expressing.max())
    abundant = always[mean[always] >= np.median(mean[always])]
    if len(abundant) < 2 * _MIN_ANCHORS:
        return always if counted else always[:0]
    logs = _logs(x, abundant)
    spread = (logs - logs.mean(axis=1, keepdims=True)).std(axis=0)
    return np.sort(abundant[np.argsort(spread, kind="stable")[: min(_MAX_ANCHORS, len(abundant) // 2)]])


def _sizes(anchors: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Each sample's median ratio to the `expected` values, over the anchors that it expresses."""
    return np.array([np.median(row[row > 0] / expected[row > 0]) if (row > 0).any() else 0 for row in anchors])


@dataclass(frozen=True)
class Profile:
    """log2(1 + level), each sample being scaled so that its anchor genes match those of training.

    `genes` holds each gene's `length` if known and, for an anchor, its usual level `anchor`. A panel with too
    few genes for anchors is taken at its word: `size` is then what a value of one level is in `unit`.
    `offset_free` says that the training values were logarithms to which no 1 had been added.
    """

    unit: str
    size: float
    offset_free: bool
    genes: pd.DataFrame

    @classmethod
    def learn(
        cls, adata: AnnData, samples: pd.Index, unit: str, layer: str | None, *, expressed_only: bool = True
    ) -> tuple[Self, np.ndarray]:
        """The profile of these samples, and their values in it.

        Genes that never vary are dropped and, if `expressed_only`, those that hardly any sample has at level 2.
        """
        genes = adata.var_names.sort_values()  # so that their order changes nothing
        x = expression(adata, layer, samples=samples, genes=genes, dtype=np.float32)
        offset_free = unit.startswith(LOG) and bool(x.min() < 0)
        x = unlogged(x, unit, offset_free)
        kept = x.max(axis=0) > x.min(axis=0)
        if not kept.any():
            raise InputError("No gene varies between these samples; check that the file holds expression values.")
        facts = pd.DataFrame({"length": own_lengths(adata.var)[genes], "anchor": np.nan})
        if unit == "scaled":
            return cls(unit, 1.0, False, facts[kept]), x[:, kept]

        x, facts = x.compress(kept, axis=1), facts[kept].copy()
        expressing = (x > 0).sum(axis=0)
        anchors = _anchors(x, expressing, unit.removeprefix(LOG) == "counts")
        if len(anchors):
            usual = np.exp2(_logs(x, anchors).mean(axis=0))
            facts.iloc[anchors, facts.columns.get_loc("anchor")] = usual
            divide_rows(x, _sizes(x[:, anchors], usual).astype(x.dtype), out=x)
        mean, common = x.mean(axis=0), expressing >= len(x) / 2
        size = float(np.quantile(mean[common] if common.any() else mean, 0.75)) / _WELL_EXPRESSED
        facts["anchor"] /= size
        if expressed_only:
            kept = ((x > 2 * size).sum(axis=0) >= max(2, 0.02 * len(x))) | facts["anchor"].notna().to_numpy()
            x, facts = x.compress(kept, axis=1), facts[kept]
        x /= size
        x += 1
        return cls(unit.removeprefix(LOG), size, offset_free, facts), np.log2(x, out=x)

    @property
    def anchors(self) -> np.ndarray:
        """Marks the anchors among `genes`."""
        return self.genes["anchor"].notna().to_numpy()

    def narrowed(self, kept: np.ndarray) -> Self:
        """The same profile of only the `kept` genes, which must include the anchors."""
        return replace(self, genes=self.genes[kept])

    def to_parts(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """As JSON and arrays."""
        header = {
            "unit": self.unit,
            "size": self.size,
            "offset_free": self.offset_free,
            "genes": list(self.genes.index),
        }
        return header, {"profile": self.genes[_GENE_FACTS].to_numpy(float)}

    @classmethod
    def from_parts(cls, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Self:
        """The inverse of `to_parts`."""
        return cls(
            header["unit"],
            header["size"],
            header["offset_free"],
            pd.DataFrame(arrays["profile"], header["genes"], _GENE_FACTS),
        )

    def apply(self, adata: AnnData, unit: str | None, layer: str | None) -> np.ndarray:
        """New samples' values, each on its own, with NaN for a gene that was not measured."""
        unit = settle_unit(adata, unit, layer)
        check_convertible(unit, self.unit)
        matched = match_genes(adata.var, self.genes.index)
        x = np.full((adata.n_obs, len(self.genes)), np.nan)
        if matched.empty:
            return x
        factors: np.ndarray | int = 1
        if power := length_power(unit, self.unit):
            factors = length_factors(adata.var, matched, self.genes["length"], power).to_numpy()
        found = linear_values(adata, matched, unit, layer, self.offset_free and unit == LOG + self.unit)
        found *= factors
        x[:, self.genes.index.get_indexer(matched.index)] = found
        del found
        if unit == "scaled":
            return x

        anchors = self.anchors
        if not anchors.any():
            if unit.removeprefix(LOG) != self.unit:
                raise InputError(f"This model has too few genes to convert {unit!r}; give the values in {self.unit!r}.")
            return np.log2(x / self.size + 1)
        sizes = _sizes(x[:, anchors], self.genes["anchor"].to_numpy()[anchors])
        # No tissue silences an anchor, so a zero there was not measured. If many are, no zero can be believed.
        padded = (x[:, anchors] == 0).mean(axis=1, keepdims=True) > _PADDED_SHARE
        x[((x == 0) & (anchors | padded)) | (sizes == 0)[:, None]] = np.nan
        x = divide_rows(x, sizes, out=x)
        x += 1
        return np.log2(x, out=x)
