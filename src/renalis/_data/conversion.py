"""The arithmetic between units. Every sample is converted on its own."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis._data.genes import annotation, match_genes
from renalis._data.units import LARGEST_LOG, LENGTH_LAYER, LOG, MANY_GENES
from renalis._data.values import Change, Reader, Values, dense_rows
from renalis._util.errors import InputError
from renalis._util.threads import map_blocks

PER_LENGTH = ("fpkm", "fpkm_uq", "tpm")
# Xena's Toil hub adds this before the logarithm. Where nothing was added, taking it off does no harm.
SMALL_OFFSET = 0.001
# Rounding and batch correction leave log2(value + 1) no further below zero than this.
_NEGATIVE = -0.25


def sign_counts(x: np.ndarray) -> np.ndarray:
    """Rows x 3: how many logarithms are clearly negative, how many lie between those and 1, and how many are 0."""
    negative = (x < _NEGATIVE).sum(axis=1)
    return np.column_stack([negative, (x < 1).sum(axis=1) - negative, (x == 0).sum(axis=1)])


def has_no_offset(counts: np.ndarray) -> np.ndarray:
    """From `sign_counts`: whether no 1 was added. With it, values pile up above zero; one stray cell proves nothing."""
    return counts[..., 0] > 0.05 * counts[..., 1]


def unlogged(x: np.ndarray, unit: str, no_offset: np.ndarray | bool) -> np.ndarray:
    """Values on their linear scale. `no_offset` marks the rows to which no 1 was added."""
    if not unit.startswith(LOG):
        return x
    linear = np.exp2(x)
    linear -= np.where(no_offset, SMALL_OFFSET, 1).reshape(-1, 1).astype(linear.dtype)
    return np.multiply(linear.clip(0, out=linear), linear >= 1e-6, out=linear)  # what rounding leaves of a zero


def cohort_has_no_offset(values: Values, unit: str) -> bool:
    """`has_no_offset` for all of these samples together."""
    return unit.startswith(LOG) and bool(has_no_offset(np.vstack(values.map(sign_counts)).sum(axis=0)))


def shared_lengths(lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """From each sample's gene lengths: their mean, and themselves unless all samples agree."""
    known = lengths > 0
    mean = lengths.sum(axis=0, dtype=float, where=known) / np.where(known.any(axis=0), known.sum(axis=0), np.nan)
    return mean, None if all(np.array_equal(row, lengths[0], equal_nan=True) for row in lengths) else lengths


def length_reader(adata: AnnData, genes: pd.Index, otherwise: np.ndarray) -> Reader:
    """The lengths of `genes` in each sample: its own if it has any, and else those in `otherwise`."""
    if LENGTH_LAYER not in adata.layers:
        return lambda rows: otherwise
    own = Values(adata, LENGTH_LAYER, genes=genes, gaps=True)
    return lambda rows: np.where((lengths := own.read(rows)) > 0, lengths, otherwise)


class LinearValues:
    """New samples' values of a model's genes, unlogged each on its own and in proportion to `model_unit`.

    `lengths` are the model's, by gene. If its training logarithms had `no_offset`, so has a sample's in the same unit
    that has no zeros to say otherwise. If only the values' order counts, a doubt about that offset refuses nothing.
    """

    def __init__(
        self, adata: AnnData, unit: str, layer: str | None, lengths: pd.Series, model_unit: str,
        no_offset: bool = False, by_order: bool = False,
    ) -> None:  # fmt: skip
        self.unit, self.matched = unit, match_genes(adata.var, lengths.index)
        self._values = Values(adata, layer, genes=pd.Index(self.matched), gaps=True)
        self._no_offset = self._without_offset(adata, no_offset and unit == LOG + model_unit, by_order)
        self._power, self.convertible = length_power(unit, model_unit), self.matched.index
        if self._power:
            self._trained = lengths[self.matched.index]
            known = own_lengths(adata.var.loc[self.matched]).set_axis(self.matched.index)
            known = self._trained if LENGTH_LAYER in adata.layers else known.fillna(self._trained)
            known = known.fillna(annotation(known.index, ["length"])["length"]) if known.isna().any() else known
            self._lengths = length_reader(adata, pd.Index(self.matched), known.to_numpy())
            self.convertible = self.convertible[~np.isnan(np.atleast_2d(self._lengths(slice(1)))[0])]

    def _without_offset(self, adata: AnnData, by_default: bool, by_order: bool) -> np.ndarray:
        if not self.unit.startswith(LOG):
            return np.zeros(adata.n_obs, dtype=bool)
        # Whether 1 was added shows in a sample's silent genes, which need not be the model's.
        counts = np.vstack(map_blocks(lambda rows: sign_counts(dense_rows(self._values.stored, rows)), adata.shape))
        no_offset = has_no_offset(counts)
        if not (by_default or by_order) and adata.n_vars < MANY_GENES and no_offset.any() and not no_offset.all():
            raise InputError(
                "Some of these logarithms are negative, so they are not log2(value + 1), and there are too few "
                "genes to tell what they are; give the values unlogged."
            )
        return no_offset | (by_default & (counts[:, 2] <= 0.05 * counts[:, 1]))

    def read(self, rows: slice) -> tuple[np.ndarray, np.ndarray]:
        """The matched genes as given, and converted; NaN for a gap, or where a length is needed and unknown."""
        given = self._values.read(rows)
        linear = unlogged(
            given.clip(max=LARGEST_LOG) if self.unit.startswith(LOG) else given, self.unit, self._no_offset[rows]
        )
        if not self._power:
            return given, linear
        # The lengths of whichever side is per length come first.
        lengths = self._lengths(rows)
        return given, linear * lengths if self._power > 0 else linear / np.where(
            self._trained.isna(), lengths, self._trained
        )

    def columns(self, genes: pd.Index) -> Change:
        """What takes these genes from a block that was read, with NaN for those that are not there."""
        if genes.equals(self.matched.index):
            return lambda x: x
        at = self.matched.index.get_indexer(genes)
        return lambda x: np.pad(x, ((0, 0), (0, 1)), constant_values=np.nan).take(at, axis=1)


def check_convertible(unit: str, model_unit: str) -> None:
    """Refuse to mix ``scaled`` values with any others."""
    if (unit == "scaled") != (model_unit == "scaled"):
        raise InputError(
            f"The data are in {unit!r} and the model learned from {model_unit!r}; 'scaled' converts to "
            "nothing, so give both alike."
        )


def gene_facts(var: pd.DataFrame) -> pd.DataFrame:
    """``length``, ``coding`` and ``autosomal`` per gene: from `var` where it tells, else from the bundled table."""
    facts = annotation(var.index, ["length", "coding", "autosomal"])
    length, coding, autosomal = facts["length"], facts["coding"] == 1, facts["autosomal"] != 0
    length = own_lengths(var).fillna(length)
    if "gene_type" in var:
        coding = var["gene_type"].astype(str).str.replace("-", "_") == "protein_coding"
    if "chromosome" in var:
        autosomal = var["chromosome"].astype(str).str.removeprefix("chr").str.fullmatch(r"\d+", na=False)
    return pd.DataFrame({"length": length, "coding": coding, "autosomal": autosomal})


def own_lengths(var: pd.DataFrame) -> pd.Series:
    """``var["length"]``, with NaN wherever that is no positive number."""
    length = pd.to_numeric(var.get("length", pd.Series(np.nan, var.index)), errors="coerce").astype(float)
    return length.where(length > 0)


def length_power(source: str, target: str) -> int:
    """The power of gene length by which values in one unit become proportional to values in another."""
    return (source.removeprefix(LOG) in PER_LENGTH) - (target.removeprefix(LOG) in PER_LENGTH)


def upper_quartiles(x: np.ndarray) -> np.ndarray:
    """Each row's 75th percentile of its non-zero values, or 0."""
    return np.array([np.quantile(row[row > 0], 0.75) if row.any() else 0 for row in x])


def divide_rows(x: np.ndarray, size_factors: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """An empty sample stays empty."""
    return np.divide(x, np.where(size_factors > 0, size_factors, 1)[:, None], out=out)


def per_million(x: np.ndarray) -> np.ndarray:
    """Each row, in place, as parts per million."""
    return divide_rows(x, x.sum(axis=1) / 1e6, out=x)


def rescaler(unit: str, var: pd.DataFrame) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    """What brings values that are proportional to `unit` in each sample, with their gene lengths, to its own scale."""
    if unit in ("cpm", "tpm"):
        return lambda x, _: per_million(x)
    if unit == "normalized_counts":
        return lambda x, _: divide_rows(x, upper_quartiles(x) / 1000, out=x)
    facts = gene_facts(var)
    counted = (facts["coding"] & (facts["autosomal"] | (unit == "fpkm"))).to_numpy()
    if not counted.any():
        raise InputError(
            f"{unit!r} needs the protein-coding genes; give known ids, or var['gene_type'] and var['chromosome']."
        )

    def rescaled(x: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        reads = x.compress(counted, axis=1) * np.nan_to_num(lengths[..., counted])
        sizes = reads.sum(axis=1) if unit == "fpkm" else upper_quartiles(reads) * counted.sum()
        return divide_rows(x, sizes / 1e9, out=x)

    return rescaled
