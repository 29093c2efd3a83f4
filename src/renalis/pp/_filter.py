"""The filter for genes of low expression."""

from functools import reduce

import numpy as np
from anndata import AnnData

from renalis._data.conversion import cohort_has_no_offset, per_million
from renalis._data.results import params, store
from renalis._data.units import LOG, settle_unit
from renalis._data.values import Values
from renalis._util.errors import InputError, check_fraction
from renalis._util.messages import info


def filter_low_expression(
    adata: AnnData,
    *,
    max_zero_share: float = 0.75,
    min_peak: float = 1.0,
    unit: str | None = None,
    layer: str | None = None,
    key_added: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Mark the genes that are expressed well enough to test.

    A gene fails if it is zero in more than `max_zero_share` of the samples, never reaches `min_peak`, or
    is constant. Logged values are judged unlogged, counts as CPM, and ``scaled`` values by constancy alone.
    Nothing is removed, so library sizes stay whole; later steps take the column as their `mask_var`.

    Parameters
    ----------
    adata
        Samples in rows, genes in columns.
    max_zero_share
        The largest fraction of samples in which a gene may be zero.
    min_peak
        The value that a gene must reach in at least one sample.
    unit
        The unit of the values, such as ``"counts"`` or ``"log2_tpm"``, unless the data state it.
    layer
        The layer that holds the values, if not ``X``.
    key_added
        A name for the results, in place of the default names below.
    copy
        Write to a copy and return it, instead of changing `adata`.

    Returns
    -------
    AnnData or None
        A copy if `copy`. Writes:

        - ``var["expressed"]``: whether the gene passes.
        - ``uns["filter_low_expression"]``: the ``params``.

    Examples
    --------
    >>> import renalis as rn
    >>> adata = rn.datasets.simulate(20, 0, 100)
    >>> adata.X[2:, :5] = 0  # five genes are seen in two samples only
    >>> rn.pp.filter_low_expression(adata)
    >>> adata.var["expressed"].value_counts().to_dict()
    {True: 95, False: 5}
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
    result = {"params": params(max_zero_share=max_zero_share, min_peak=min_peak, unit=unit)}
    return store(adata, copy, var={key_added or "expressed": keep}, uns={key_added or "filter_low_expression": result})
