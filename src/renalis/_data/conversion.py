"""The arithmetic between units. Every sample is converted on its own."""

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis._data.genes import annotation
from renalis._data.units import LOG, MANY_GENES
from renalis._data.values import Change, Reader, Values, dense_rows
from renalis._util.errors import InputError
from renalis._util.threads import map_blocks

PER_LENGTH = ("fpkm", "fpkm_uq", "tpm")
# Xena's Toil hub adds this before the logarithm. Where nothing was added, taking it off does no harm.
SMALL_OFFSET = 0.001


def unlogged(x: np.ndarray, unit: str, negative: np.ndarray | bool | None = None) -> np.ndarray:
    """Values on their linear scale. Where a logarithm is `negative` (by default, any here) no 1 was added."""
    if not unit.startswith(LOG):
        return x
    offset = np.where((x < 0).any() if negative is None else negative, SMALL_OFFSET, 1)
    linear = np.exp2(x)
    linear -= offset.reshape(-1, 1).astype(linear.dtype)
    return np.multiply(linear.clip(0, out=linear), linear >= 1e-6, out=linear)  # what rounding leaves of a zero


def linear_reader(adata: AnnData, genes: pd.Series, unit: str, layer: str | None, offset_free: bool = False) -> Reader:
    """New samples' values of `genes`, unlogged each on its own.

    If a model's training logarithms were `offset_free`, so is a sample's that has no zero to say otherwise.
    """
    values = Values(adata, layer, genes=pd.Index(genes))
    if not unit.startswith(LOG):
        return values.read
    # Whether 1 was added shows in a sample's silent genes, which need not be the model's.
    negative = np.concatenate(map_blocks(lambda rows: (dense_rows(values.stored, rows) < 0).any(axis=1), adata.shape))
    if not offset_free and adata.n_vars < MANY_GENES and negative.any() and not negative.all():
        raise InputError(
            "Some of these logarithms are negative, so they are not log2(value + 1), and there are too few "
            "genes to tell what they are; give the values unlogged."
        )

    def read(rows: slice) -> np.ndarray:
        x = values.read(rows)
        return unlogged(x, unit, negative[rows] | (offset_free and (x != 0).all(axis=1)))

    return read


def lowest_log(values: Values, unit: str) -> float:
    """The lowest of these values if they are logarithms, and else 0. Below 0, no 1 was added to any of them."""
    return float(min(values.map(np.min))) if unit.startswith(LOG) else 0.0


def length_factors(var: pd.DataFrame, matched: pd.Series, trained: pd.Series, power: int) -> pd.Series:
    """Gene length to this `power`, for a model's `matched` genes; NaN where no length is known.

    The lengths of whichever side is per length come first: those in `var`, or those the model was `trained` with.
    """
    theirs, ours = own_lengths(var.loc[matched]).set_axis(matched.index), trained[matched.index]
    length = theirs.fillna(ours) if power > 0 else ours.fillna(theirs)
    if length.isna().any():
        length = length.fillna(annotation(length.index, ["length"])["length"])
    return length**power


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


def divide_rows(x: np.ndarray, sizes: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """An empty sample stays empty."""
    return np.divide(x, np.where(sizes > 0, sizes, 1)[:, None], out=out)


def per_million(x: np.ndarray) -> np.ndarray:
    """Each row, in place, as shares of a million."""
    return divide_rows(x, x.sum(axis=1) / 1e6, out=x)


def rescaler(unit: str, var: pd.DataFrame) -> Change:
    """What brings values that are proportional to `unit` within each sample, in place, to that unit's own scale."""
    if unit in ("cpm", "tpm"):
        return per_million
    if unit == "normalized_counts":
        return lambda x: divide_rows(x, upper_quartiles(x) / 1000, out=x)
    facts = gene_facts(var)
    counted = (facts["coding"] & (facts["autosomal"] | (unit == "fpkm"))).to_numpy()
    if not counted.any():
        raise InputError(
            f"{unit!r} needs the protein-coding genes; give known ids, or var['gene_type'] and var['chromosome']."
        )
    lengths = facts["length"][counted].fillna(0).to_numpy()

    def rescaled(x: np.ndarray) -> np.ndarray:
        reads = x.compress(counted, axis=1) * lengths
        sizes = reads.sum(axis=1) if unit == "fpkm" else upper_quartiles(reads) * len(lengths)
        return divide_rows(x, sizes / 1e9, out=x)

    return rescaled
