"""The papers' recipes learn on the logarithm of their training unit. This scales a sample in another unit like it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis._data.conversion import (
    PER_LENGTH,
    LinearValues,
    cohort_has_no_offset,
    divide_rows,
    gene_facts,
    own_lengths,
    unlogged,
    upper_quartiles,
)  # fmt: skip
from renalis._data.scale import log_values
from renalis._data.units import LOG
from renalis._data.values import Values
from renalis._util.errors import InputError, listing
from renalis._util.threads import map_blocks

# Below this, a sample's size would rest on too few of the training genes.
_LEAST_COVERED = 0.5


def _sizes(x: np.ndarray, statistic: str, weight: np.ndarray) -> np.ndarray:
    """One number per sample that grows in proportion to its values."""
    if statistic == "sum":
        return x @ weight
    if statistic == "upper_quartile":
        return upper_quartiles(x)
    return np.array([np.median(row[weight > 0] * weight[weight > 0]) for row in x])


@dataclass(frozen=True)
class LibrarySize:
    """Log values of the `inputs` in `unit`. `floor` is 0 for log2(value + 1), and else the lowest in training.

    `statistic` is whichever measure of a library's size was steadiest in training, where it came to `size`.
    `genes` holds each training gene's `mean`, its `weight` in that measure, and its `length` if known.
    """

    unit: str
    floor: float
    statistic: str
    size: float
    genes: pd.DataFrame
    inputs: list[str]

    @classmethod
    def learn(cls, adata: AnnData, samples: pd.Index) -> tuple[Self, AnnData]:
        """From these samples; and they themselves on the log scale, with their genes sorted."""
        var = adata.var.sort_index()
        values = Values(adata, None, samples, var.index)
        logs, unit = log_values(values, adata.uns["unit"])
        no_offset = unit == adata.uns["unit"] and cohort_has_no_offset(values, unit)
        floor = float(logs.min()) if no_offset else max(0.0, float(logs.min())) * (unit == adata.uns["unit"])
        x = unlogged(logs, unit, no_offset)
        mean, ones = x.mean(axis=0), np.ones(x.shape[1])
        candidates = [("sum", ones), ("upper_quartile", ones)]
        if unit.removeprefix(LOG) in PER_LENGTH:
            facts = gene_facts(var)
            candidates += [("sum", (facts["length"] * kept).fillna(0).to_numpy()) for kept in (1, facts["coding"])]
        if (steady := (x > 0).all(axis=0) & (mean >= np.median(mean))).any():
            candidates.append(("median_ratio", np.where(steady, 1 / np.maximum(mean, 1e-9), 0)))
        sizes = np.hstack(map_blocks(lambda rows: [_sizes(x[rows], *one) for one in candidates], x.shape, "Scaling"))
        spread = np.where(sizes.all(axis=1), np.log(np.maximum(sizes, 1e-300)).std(axis=1), np.inf)
        statistic, weight = candidates[best := int(np.argmin(spread.round(6)))]
        genes = pd.DataFrame({"mean": mean, "weight": weight, "length": own_lengths(var)}, var.index)
        logged = AnnData(logs, adata.obs.loc[samples].copy(), var[[]], {"unit": unit})
        return cls(unit, floor, statistic, float(np.median(sizes[best])), genes, list(var.index)), logged

    def narrowed(self, inputs: pd.Index) -> Self:
        """The same for a learner that reads only these genes."""
        return replace(self, inputs=list(inputs))

    def _takes_as_given(self, unit: str) -> bool:
        # FPKM-UQ has had two definitions, 19,000 times apart, so it is never taken at its word.
        return unit.removeprefix(LOG) == self.unit.removeprefix(LOG) and not unit.endswith("_uq")

    def needed(self, unit: str) -> pd.DataFrame:
        """The genes to read of samples in `unit`."""
        return self.genes.loc[self.inputs] if self._takes_as_given(unit) else self.genes

    def reader(self, values: LinearValues) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
        """From a block of `values`, as given and linear, to the inputs."""
        inputs, as_given = values.columns(pd.Index(self.inputs)), self._takes_as_given(values.unit)
        if values.unit == "scaled" or (as_given and values.unit == self.unit and self.floor != 0):
            return lambda given, _: inputs(given)
        sizes = None if as_given or values.matched.empty else self._sizer(values)

        def read(given: np.ndarray, linear: np.ndarray) -> np.ndarray:
            x = np.where(inputs(given) == 0, np.nan_to_num(inputs(linear)), inputs(linear))  # of any length
            if (unknown := (np.isnan(x) & ~np.isnan(inputs(given))).any(axis=0)).any():
                raise InputError(
                    f"Converting {values.unit!r} needs the length of {listing(np.compress(unknown, self.inputs))}; "
                    f"give lengths in a 'length' column, or give the values in {self.unit.removeprefix(LOG)!r}."
                )
            x = divide_rows(x, sizes(linear)) if sizes else x
            return np.log2(np.maximum(x, 2**self.floor) if self.floor < 0 else x + 1)

        return read

    def _sizer(self, values: LinearValues) -> Callable[[np.ndarray], np.ndarray]:
        """What gives the size, beside training, of samples that lack some of the genes."""
        present = self.genes[self.genes.index.isin(values.convertible)]
        whole, part = (
            _sizes(genes["mean"].to_numpy()[None], self.statistic, genes["weight"].to_numpy())
            for genes in (self.genes, present)
        )
        counts = self.genes["mean"] > 0 if self.statistic == "upper_quartile" else self.genes.eval("mean * weight")
        if len(present) and (covered := counts[present.index].sum() / counts.sum()) < _LEAST_COVERED:
            raise InputError(
                f"Values in {values.unit!r} are scaled over the model's {len(self.genes)} training genes, and those "
                f"given cover {covered:.0%} of that; give all genes, or the model's own in "
                f"{self.unit.removeprefix(LOG)!r}."
            )
        own, weight = values.columns(present.index), present["weight"].to_numpy()
        return lambda x: _sizes(np.nan_to_num(own(x)), self.statistic, weight) * whole / part / self.size
