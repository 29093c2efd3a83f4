"""The log2 scale that a model learns on, and the way onto it for new samples in any unit."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis._data.conversion import (
    PER_LENGTH,
    check_convertible,
    cohort_has_no_offset,
    divide_rows,
    gene_facts,
    length_factors,
    length_power,
    linear_reader,
    own_lengths,
    per_million,
    unlogged,
    upper_quartiles,
)
from renalis._data.genes import match_genes
from renalis._data.units import LINEAR_UNITS, LOG, stated_unit
from renalis._data.values import Change, Values, gather
from renalis._util.errors import InputError, listing
from renalis._util.messages import info
from renalis._util.threads import map_blocks

_MIN_LIBRARY_SHARE = 0.5
_GENE_FACTS = ("mean", "weight", "length")


def check_logged(adata: AnnData, layer: str | None) -> None:
    """Refuse values that are known not to be on a normalised log scale."""
    unit = stated_unit(adata, layer)
    if unit in (*LINEAR_UNITS, LOG + "counts"):
        raise InputError(f"This step needs normalised log values, not {unit!r}; run renalis.pp.log2 first.")


def _normaliser(values: Values, unit: str) -> tuple[Change, str]:
    """Counts as CPM, and any other unit as it is."""
    if unit.removeprefix(LOG) != "counts":
        return lambda x: x, unit
    negative = cohort_has_no_offset(values, unit)
    return lambda x: per_million(unlogged(x, unit, negative)), "cpm"


def _logged(x: np.ndarray, unit: str) -> np.ndarray:
    """In place. Nothing is logged twice."""
    return np.log2(np.add(x, 1, out=x), out=x) if unit in LINEAR_UNITS else x


def _log_unit(unit: str) -> str:
    return LOG + unit if unit in LINEAR_UNITS else unit


def log_values(values: Values, unit: str) -> tuple[np.ndarray, str]:
    """Values on a normalised log scale, and its unit."""
    normalised, unit = _normaliser(values, unit)
    return gather(values.look, values.shape, lambda x: _logged(normalised(x), unit)), _log_unit(unit)


def _sizes(x: np.ndarray, statistic: str, weight: np.ndarray) -> np.ndarray:
    """One number per sample that grows in proportion to its values."""
    if statistic == "sum":
        return x @ weight
    if statistic == "upper_quartile":
        return upper_quartiles(x)
    return np.array([np.median(row[weight > 0] * weight[weight > 0]) for row in x])


@dataclass(frozen=True)
class Library:
    """How the training samples were scaled, so that a sample in another unit can be scaled like them.

    `statistic` is whichever measure of a sample's size was steadiest in training, where it came to `size`.
    `genes` holds each training gene's `mean`, its `weight` in that measure, and its `length` if known.
    """

    statistic: str
    size: float
    genes: pd.DataFrame

    @classmethod
    def learn(cls, x: np.ndarray, base: str, var: pd.DataFrame) -> Self:
        """From linear training values."""
        mean, ones = x.mean(axis=0), np.ones(x.shape[1])
        candidates = [("sum", ones), ("upper_quartile", ones)]
        if base in PER_LENGTH:
            facts = gene_facts(var)
            candidates += [("sum", (facts["length"] * kept).fillna(0).to_numpy()) for kept in (1, facts["coding"])]
        steady = (x > 0).all(axis=0) & (mean >= np.median(mean))
        if steady.any():
            candidates.append(("median_ratio", np.where(steady, 1 / np.maximum(mean, 1e-9), 0)))
        sizes = np.hstack(map_blocks(lambda rows: [_sizes(x[rows], *one) for one in candidates], x.shape, "Scaling"))
        spread = np.where(sizes.all(axis=1), np.log(np.maximum(sizes, 1e-300)).std(axis=1), np.inf)
        best = int(np.argmin(spread.round(6)))
        genes = pd.DataFrame({"mean": mean, "weight": candidates[best][1], "length": own_lengths(var)}, var.index)
        return cls(candidates[best][0], float(np.median(sizes[best])), genes)

    def share(self, present: pd.Index) -> float:
        """How much of the measure rests on the `present` genes."""
        counts = (
            self.genes["mean"] * self.genes["weight"] if self.statistic != "upper_quartile" else self.genes["mean"] > 0
        )
        return float(counts[present].sum() / counts.sum())

    def sizer(self, present: pd.Index) -> Callable[[np.ndarray], np.ndarray]:
        """What gives the size, beside training, of samples that hold the `present` genes and lack the others."""
        whole, part = (
            _sizes(genes["mean"].to_numpy()[None], self.statistic, genes["weight"].to_numpy())
            for genes in (self.genes, self.genes.loc[present])
        )
        weight = self.genes["weight"][present].to_numpy()
        return lambda x: _sizes(x, self.statistic, weight) * whole / part / self.size


@dataclass(frozen=True)
class Scale:
    """Log values in `unit`. `floor` is the lowest in training: 0 marks log2(value + 1), below 0 no 1 was added."""

    unit: str
    floor: float
    library: Library | None

    @classmethod
    def learn(cls, values: Values, unit: str, var: pd.DataFrame) -> tuple[Self, np.ndarray]:
        """The scale of training values, and those values on it."""
        normalised, unit = _normaliser(values, unit)
        x = gather(values.look, values.shape, normalised)
        if unit == "scaled":
            return cls(unit, 0, None), x
        no_offset = cohort_has_no_offset(values, unit)
        floor = max(float(x.min()), -np.inf if no_offset else 0) if unit.startswith(LOG) else 0.0
        library = Library.learn(unlogged(x, unit, no_offset), unit.removeprefix(LOG), var)
        map_blocks(lambda rows: _logged(x[rows], unit), x.shape)
        return cls(_log_unit(unit), floor, library), x

    def to_parts(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """As JSON and arrays."""
        if self.library is None:
            return {"unit": self.unit, "floor": self.floor}, {}
        genes = self.library.genes
        header = {
            "unit": self.unit,
            "floor": self.floor,
            "statistic": self.library.statistic,
            "size": self.library.size,
        }
        return header | {"genes": list(genes.index)}, {
            f"library_{name}": genes[name].to_numpy() for name in _GENE_FACTS
        }

    @classmethod
    def from_parts(cls, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Self:
        """The inverse of `to_parts`."""
        unit = header["unit"]
        if unit == "scaled":
            return cls(unit, header["floor"], None)
        genes = pd.DataFrame({name: arrays[f"library_{name}"] for name in _GENE_FACTS}, header["genes"], dtype=float)
        return cls(unit, header["floor"], Library(header["statistic"], float(header["size"]), genes))

    def apply(self, adata: AnnData, genes: pd.Index, unit: str, layer: str | None) -> np.ndarray:
        """New samples' values of `genes` on this scale, each sample on its own, with NaN for a missing gene."""
        check_convertible(unit, self.unit)
        # FPKM-UQ has had two definitions, 19,000 times apart, so it is never taken at its word.
        own_unit = unit.removeprefix(LOG) == self.unit.removeprefix(LOG) and not unit.endswith("_uq")
        matched = match_genes(adata.var, genes if own_unit or self.library is None else self.library.genes.index)
        found = genes.isin(matched.index)
        x = np.full((adata.n_obs, len(genes)), np.nan)
        if (renamed := matched[genes[found]].ne(genes[found]).sum()) > 0:
            info(f"Matched {renamed} of the model's {len(genes)} genes under other ids.")
        if found.any():
            x[:, found] = self._found(adata, matched, genes[found], unit, layer, own_unit)
        return x

    def _found(
        self, adata: AnnData, matched: pd.Series, genes: pd.Index, unit: str, layer: str | None, own_unit: bool
    ) -> np.ndarray:
        if self.library is None or (unit == self.unit and own_unit and self.floor != 0):
            return Values(adata, layer, genes=pd.Index(matched[genes]), gaps=True).read(slice(None))
        if own_unit:
            x = gather(linear_reader(adata, matched, unit, layer), (adata.n_obs, len(genes)))
        else:
            x = self._converted(adata, matched, genes, unit, layer, self.library)
        return np.log2(np.maximum(x, 2**self.floor) if self.floor < 0 else x + 1)

    def _converted(
        self, adata: AnnData, matched: pd.Series, genes: pd.Index, unit: str, layer: str | None, library: Library
    ) -> np.ndarray:
        factors = length_factors(adata, matched, library.genes["length"], length_power(unit, self.unit))
        lacking = matched.index[np.isnan(np.atleast_2d(factors(slice(1)))[0])]
        unknown = genes.intersection(lacking)
        if (
            len(unknown)
            and (expressed := linear_reader(adata, matched[unknown], unit, layer)(slice(None)).any(axis=0)).any()
        ):
            raise InputError(
                f"Converting {unit!r} needs the length of {listing(unknown[expressed])}; give lengths in a "
                f"'length' column, or give the values in {self.unit.removeprefix(LOG)!r}."
            )
        known = ~matched.index.isin(lacking.difference(unknown))
        present = matched.index[known]
        if (share := library.share(present)) < _MIN_LIBRARY_SHARE:
            raise InputError(
                f"Values in {unit!r} are scaled over the model's {len(library.genes)} training genes, and those given "
                f"cover {share:.0%} of that; give all genes, or the model's own in {self.unit.removeprefix(LOG)!r}."
            )
        info(f"Converted {unit!r} to {self.unit!r} over {len(present)} of the {len(library.genes)} training genes.")
        read, sizes = linear_reader(adata, matched[present], unit, layer), library.sizer(present)
        wanted = present.get_indexer(genes)

        def converted(rows: slice) -> np.ndarray:
            x = read(rows) * np.nan_to_num(factors(rows)[..., known])
            return divide_rows(x[:, wanted], sizes(np.nan_to_num(x)))

        return np.vstack(map_blocks(converted, (adata.n_obs, len(present)), "Converting"))
