"""A sample's log2 levels, in a form that ignores its unit, its depth and the genes that it lacks."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, Self

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis._core.moments import gene_sums, moments
from renalis._data.conversion import (
    check_convertible,
    divide_rows,
    length_factors,
    length_power,
    linear_reader,
    own_lengths,
)
from renalis._data.genes import match_genes
from renalis._data.training_values import TrainingValues
from renalis._data.units import LOG, settle_unit
from renalis._data.values import Reader, Values, gather
from renalis._util.errors import InputError

# A well-expressed gene stands at this level, so that 1 is about ten reads: below that pipelines disagree.
_WELL_EXPRESSED = 128
_MAX_ANCHORS, _MIN_ANCHORS = 1000, 10
_ALWAYS, _PADDED_SHARE = 0.95, 0.1
_GENE_FACTS = ["length", "anchor"]


def _logs(x: np.ndarray, means: np.ndarray) -> np.ndarray:
    """log2, with its column's mean in place of each zero."""
    return np.log2(np.where(x > 0, x, means))


def _anchors(training: TrainingValues, genes: np.ndarray, counted: bool) -> np.ndarray:
    """Of these `genes`, the steadier half of the abundant ones that nearly every sample expresses.

    A small panel has none, unless its values are `counted` and so must be scaled by whatever there is.
    """
    always = genes[training.expressing[genes] >= _ALWAYS * training.expressing[genes].max()]
    abundant = always[training.mean[always] >= np.median(training.mean[always])]
    if len(abundant) < 2 * _MIN_ANCHORS:
        return always if counted else always[:0]
    means = training.mean[abundant]

    def sums_of_ratios(x: np.ndarray, _: slice) -> np.ndarray:
        logs = _logs(x, means)
        return gene_sums(logs - logs.mean(axis=1, keepdims=True))

    _, variance = moments(reduce(np.add, training.map(sums_of_ratios, abundant)))
    return abundant[np.sort(np.argsort(variance, kind="stable")[: min(_MAX_ANCHORS, len(abundant) // 2)])]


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
        training, n = TrainingValues(Values(adata, layer, samples), unit), len(samples)
        order = adata.var_names.argsort()  # so that their order changes nothing
        kept = order[training.varies[order]]
        if not len(kept):
            raise InputError("No gene varies between these samples; check that the file holds expression values.")
        facts = pd.DataFrame({"length": own_lengths(adata.var), "anchor": np.nan})
        if unit == "scaled":
            return cls(unit, 1.0, False, facts.iloc[kept]), training.columns(kept)

        sizes: np.ndarray = np.ones(n, np.float32)
        if len(anchors := _anchors(training, kept, unit.removeprefix(LOG) == "counts")):
            on_anchors = training.columns(anchors)
            usual = np.exp2(_logs(on_anchors, training.mean[anchors]).mean(axis=0))
            facts.iloc[anchors, facts.columns.get_loc("anchor")] = usual
            sizes = _sizes(on_anchors, usual).astype(np.float32)
        common = kept[training.expressing[kept] >= n / 2]
        mean = training.total(lambda x, rows: divide_rows(x, sizes[rows], out=x)) / n
        size = float(np.quantile(mean[common if len(common) else kept], 0.75)) / _WELL_EXPRESSED
        facts["anchor"] /= size
        sizes = np.where(sizes > 0, sizes, 1) * size
        if expressed_only:
            often = training.total(lambda x, rows: x > 2 * sizes[rows, None]) >= max(2, 0.02 * n)
            kept = kept[(often | facts["anchor"].notna().to_numpy())[kept]]
        levels = np.empty((n, len(kept)), np.float32)
        training.map(lambda x, rows: np.log2(divide_rows(x, sizes[rows], out=x) + 1, out=levels[rows]), kept)
        return cls(unit.removeprefix(LOG), size, training.offset_free, facts.iloc[kept]), levels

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

    def reader(self, adata: AnnData, unit: str, layer: str | None) -> Reader:
        """New samples' levels, each on its own, with NaN for a gene that was not measured."""
        check_convertible(unit, self.unit)
        matched, anchors = match_genes(adata.var, self.genes.index), self.anchors
        if matched.empty:
            return lambda rows: np.full((len(adata.obs_names[rows]), len(self.genes)), np.nan)
        if not anchors.any() and unit.removeprefix(LOG) != self.unit:
            raise InputError(f"This model has too few genes to convert {unit!r}; give the values in {self.unit!r}.")
        factors = length_factors(adata, matched, self.genes["length"], length_power(unit, self.unit))
        read = linear_reader(adata, matched, unit, layer, self.offset_free and unit == LOG + self.unit)
        columns = self.genes.index.get_indexer(matched.index)

        def levels(rows: slice) -> np.ndarray:
            x = found = read(rows) * factors(rows)
            if len(columns) < len(self.genes):
                x = np.full((len(found), len(self.genes)), np.nan)
                x[:, columns] = found
            return self._levels(x, anchors)

        return levels

    def _levels(self, x: np.ndarray, anchors: np.ndarray) -> np.ndarray:
        if self.unit == "scaled":
            return x
        if not anchors.any():
            return np.log2(x / self.size + 1)
        on_anchors = x.compress(anchors, axis=1)
        sizes = _sizes(on_anchors, self.genes["anchor"].to_numpy()[anchors])
        # No tissue silences an anchor, so a zero there was not measured. If many are, no zero can be believed.
        x[:, anchors] = np.where(on_anchors == 0, np.nan, on_anchors)
        padded = (on_anchors == 0).mean(axis=1) > _PADDED_SHARE
        x[padded] = np.where(x[padded] == 0, np.nan, x[padded])
        x[sizes == 0] = np.nan
        return np.log2(np.add(divide_rows(x, sizes, out=x), 1, out=x), out=x)

    def standardised(self, adata: AnnData, x: np.ndarray) -> np.ndarray:
        """Standardise the training levels `x` in place, and return new samples' likewise, with 0 for a gap."""
        mean = x.mean(axis=0)
        x -= mean
        sd = np.sqrt(np.einsum("ij,ij->j", x, x) / len(x)).clip(1e-3)
        x /= sd
        read = self.reader(adata, settle_unit(adata, None), None)
        return gather(lambda rows: np.nan_to_num((read(rows) - mean) / sd), (adata.n_obs, len(mean)))
