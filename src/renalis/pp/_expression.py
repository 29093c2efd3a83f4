"""Filters and changes of unit."""

import numpy as np
from anndata import AnnData

from renalis._data.conversion import gene_facts, length_power, rescaled, unlogged
from renalis._data.matrix import expression, result_holder
from renalis._data.scale import log_values
from renalis._data.units import LOG, UNITS, settle_unit
from renalis._util.errors import InputError, check_choice, check_share, listing
from renalis._util.messages import note, tell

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
    check_share("max_zero_share", max_zero_share, zero=True, one=True)
    unit = settle_unit(adata, unit, layer)
    x = expression(adata, layer)
    x = np.exp2(x) - np.exp2(min(x.min(), 0)) if unit.startswith(LOG) else x  # the lowest logarithm is a zero
    keep = np.ptp(x, axis=0) > 0
    if unit != "scaled":
        x = rescaled(x, "cpm") if unit.removeprefix(LOG) == "counts" else x
        # The margin absorbs rounding in a logarithm's round trip.
        keep &= ((x < 1e-9).mean(axis=0) <= max_zero_share) & (x.max(axis=0) >= min_peak - 1e-6)
    if not keep.any():
        raise InputError(f"No gene is expressed and varies; check that the values are in {unit!r}.")
    tell(f"{keep.sum()} of {adata.n_vars} genes pass the low-expression filter.")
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
    return _store(adata, *log_values(expression(adata, layer), unit), key_added, copy)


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
    x = expression(adata, layer)
    if unit == to:
        return _store(adata, x, to, key_added, copy)
    x = unlogged(x, unit)
    if source != target:
        if adata.n_vars < _WHOLE_GENOME:
            note(f"{to!r} is worked out over these {adata.n_vars} genes, and is not comparable with a whole genome's.")
        facts = gene_facts(adata.var)
        if target.startswith("fpkm") and not (facts["coding"] & (facts["autosomal"] | (target == "fpkm"))).any():
            raise InputError(
                f"{to!r} needs the protein-coding genes; give known ids, or var['gene_type'] and var['chromosome']."
            )
        factor = facts["length"].to_numpy() ** length_power(source, target)
        unknown = np.isnan(factor) & (x > 0)
        x = rescaled(x * np.nan_to_num(factor), target, facts)
        if unknown.any():
            lacking = adata.var_names[unknown.any(axis=0)]
            if not x.any():
                raise InputError(f"No length is known for genes such as {listing(lacking, 2)}; give var['length'].")
            note(f"{len(lacking)} genes have no known length and become NaN: {listing(lacking)}.")
            x[unknown] = np.nan
    return _store(adata, np.log2(x + 1) if to != target else x, to, key_added, copy)


def _store(adata: AnnData, x: np.ndarray, unit: str, key_added: str | None, copy: bool) -> AnnData | None:
    if adata.isbacked and not copy and key_added is None:
        raise InputError("This would overwrite the file behind a backed AnnData; pass copy=True or key_added=.")
    adata = result_holder(adata, copy)
    # Setting uns first detaches a view, whose X would otherwise write through to its parent.
    if key_added is None:
        adata.uns["unit"] = unit
        adata.X = x
    else:
        adata.uns["layer_units"] = {**adata.uns.get("layer_units", {}), key_added: unit}
        adata.layers[key_added] = x
    return adata if copy else None
