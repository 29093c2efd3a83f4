"""The staging paper's filter and logarithm."""

import numpy as np
from anndata import AnnData

from renalis._data.matrix import expression, result_holder
from renalis._data.scale import Scale, per_million, unlogged
from renalis._data.units import settle_unit
from renalis._util.errors import InputError, check_share
from renalis._util.messages import tell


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
    x = unlogged(expression(adata, layer), unit)
    keep = np.ptp(x, axis=0) > 0
    if unit != "scaled":
        x = per_million(x) if unit.endswith("counts") and "normalized" not in unit else x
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
    if adata.isbacked and not copy and key_added is None:
        raise InputError("This would overwrite the file behind a backed AnnData; pass copy=True or key_added=.")
    scale, logged = Scale.learn(expression(adata, layer), unit, adata.var_names)
    adata = result_holder(adata, copy)
    if key_added is None:
        # Setting uns first detaches a view, whose X would otherwise write through to its parent.
        adata.uns["unit"] = scale.unit
        adata.X = logged
    else:
        adata.layers[key_added] = logged
    return adata if copy else None
