"""Filters and changes of unit."""

from collections.abc import Callable
from functools import reduce

import numpy as np
from anndata import AnnData

from renalis._data.conversion import (
    cohort_has_no_offset,
    gene_facts,
    length_power,
    length_reader,
    per_million,
    rescaler,
    unlogged,
)
from renalis._data.results import result_holder
from renalis._data.scale import log_values
from renalis._data.units import LOG, UNITS, settle_unit
from renalis._data.values import Values, expression, gather
from renalis._util.errors import InputError, check_choice, check_fraction, listing
from renalis._util.messages import info, note

_WHOLE_GENOME = 10_000


def filter_low_expression(
    adata: AnnData,
    *,
    max_zero_share: float = 0.75,
    min_peak: float = 1.0,
    unit: str | None = None,
    layer: str | None = None,
    key_added: str = "expressed",
    copy: bool = False,
) -> AnnData | None:
    """Mark the genes that are expressed well enough to test.

    A gene fails if it is zero in more than `max_zero_share` of the samples, never reaches `min_peak`, or
    is constant. Logged values are judged unlogged, counts as CPM, and ``scaled`` values by constancy alone.
    Nothing is removed, so library sizes stay whole; later steps take the column as their `mask_var`.

    Returns
    -------
    A copy if `copy`. Writes ``var[key_added]`` and ``uns[key_added]["params"]``.
    """
    check_fraction("max_zero_share", max_zero_share, zero=True, one=True)
    unit = settle_unit(adata, unit, layer)
    values = Values(adata, layer)
    lowest = float(min(values.map(np.min))) if cohort_has_no_offset(values, unit) else 0
    # The margin absorbs rounding in a logarithm's round trip, and the lowest logarithm is a zero.
    limits = np.array([1e-9, min_peak - 1e-6])
    counted = unit.removeprefix(LOG) == "counts"
    zero, peak = np.log2(limits.clip(0) + 2**lowest + 1e-300) if unit.startswith(LOG) and not counted else limits

    def summary(x: np.ndarray) -> tuple[np.ndarray, ...]:
        low, high = x.min(axis=0), x.max(axis=0)
        if counted:
            x = per_million(np.exp2(x, dtype=float) - 2**lowest if unit.startswith(LOG) else x.astype(float))
        return low, high, x.max(axis=0) if counted else high, (x < zero).sum(axis=0, dtype=np.int32)

    lows, highs, peaks, zeros = zip(*values.map(summary), strict=True)
    keep = reduce(np.maximum, highs) > reduce(np.minimum, lows)
    if unit != "scaled":
        keep &= (sum(zeros) / adata.n_obs <= max_zero_share) & (reduce(np.maximum, peaks) >= peak)
    if not keep.any():
        raise InputError(f"No gene is expressed and varies; check that the values are in {unit!r}.")
    info(f"{keep.sum()} of {adata.n_vars} genes pass the low-expression filter.")
    adata = result_holder(adata, copy)
    adata.var[key_added] = keep
    adata.uns[key_added] = {"params": {"max_zero_share": max_zero_share, "min_peak": min_peak, "unit": unit}}
    return adata if copy else None


def log2(
    adata: AnnData,
    *,
    unit: str | None = None,
    layer: str | None = None,
    key_added: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Put values on the scale log2(value + 1). Counts become CPM first; nothing is logged twice.

    Returns
    -------
    A copy if `copy`. Writes ``X`` and ``uns["unit"]``, or ``layers[key_added]`` if that is given.
    """
    unit = settle_unit(adata, unit, layer)
    return _store(adata, *log_values(Values(adata, layer), unit), key_added, copy)


def convert_unit(
    adata: AnnData,
    to: str,
    *,
    unit: str | None = None,
    layer: str | None = None,
    key_added: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Convert whole-genome values to the unit `to`, by the GDC's formulas, each sample on its own.

    Lengths come from ``var["length"]``, else from the bundled table; an expressed gene with neither becomes
    NaN. ``normalized_counts`` have an upper quartile of 1,000. Only ``log2_counts`` can become ``counts``.

    Returns
    -------
    A copy if `copy`. Writes ``X`` and ``uns["unit"]``, or ``layers[key_added]`` if that is given.
    """
    check_choice("to", to, UNITS)
    unit = settle_unit(adata, unit, layer)
    source, target = unit.removeprefix(LOG), to.removeprefix(LOG)
    if source != target and ("scaled" in (source, target) or target == "counts"):
        raise InputError(f"Values in {unit!r} cannot be converted to {to!r}; choose another unit, such as 'cpm'.")
    if unit == to:
        return _store(adata, expression(adata, layer), to, key_added, copy)
    values = Values(adata, layer, gaps=True)
    no_offset = cohort_has_no_offset(values, unit)
    convert = _converter(adata, source, target) if source != target else lambda x, rows: x
    gaps = []

    def converted(rows: slice) -> np.ndarray:
        x = unlogged(values.read(rows), unit, no_offset)
        missing = np.isnan(x)
        x = convert(np.nan_to_num(x, copy=False) if missing.any() else x, rows)
        gaps.append(np.isnan(x.sum(axis=0)))
        x[missing] = np.nan
        return np.log2(x + 1) if to != target else x

    x = gather(converted, values.shape)
    if len(lacking := adata.var_names[np.any(gaps, axis=0)]):
        if not any((row > 0).any() for row in x):
            raise InputError(f"No length is known for genes such as {listing(lacking, 2)}; give var['length'].")
        note(f"{len(lacking)} genes have no known length and become NaN: {listing(lacking)}.")
    return _store(adata, x, to, key_added, copy)


def _converter(adata: AnnData, source: str, target: str) -> Callable[[np.ndarray, slice], np.ndarray]:
    """From one linear unit to another, in place. An expressed gene without a length becomes NaN."""
    if adata.n_vars < _WHOLE_GENOME:
        note(f"{target!r} is worked out over these {adata.n_vars} genes, and is not comparable with a whole genome's.")
    rescaled, power = rescaler(target, adata.var), length_power(source, target)
    usual = gene_facts(adata.var)["length"].to_numpy() if power or "fpkm" in target else np.ones(adata.n_vars)
    lengths = length_reader(adata, adata.var_names, usual)

    def convert(x: np.ndarray, rows: slice) -> np.ndarray:
        factors = (own := lengths(rows)) ** power
        gaps = np.isnan(factors) & (x > 0)
        x *= np.nan_to_num(factors)
        rescaled(x, own)[gaps] = np.nan
        return x

    return convert


def _store(adata: AnnData, x: np.ndarray, unit: str, key_added: str | None, copy: bool) -> AnnData | None:
    if adata.isbacked and not copy and key_added is None:
        raise InputError("This would overwrite the file behind a backed AnnData; pass copy=True or key_added=.")
    adata = result_holder(adata, copy)
    # Setting uns first detaches a view, whose X would otherwise write through to its parent.
    if key_added is None:
        adata.uns["unit"] = unit
        adata.uns.pop("log1p", None)  # scanpy's note on the values that these replace
        adata.X = x
    else:
        adata.uns["layer_units"] = {**adata.uns.get("layer_units", {}), key_added: unit}
        adata.layers[key_added] = x
    return adata if copy else None
