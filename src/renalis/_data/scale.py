"""Normalised logarithms, which the tools and the papers' steps work on."""

import numpy as np
from anndata import AnnData

from renalis._data.conversion import cohort_has_no_offset, per_million, unlogged
from renalis._data.units import LARGEST_LOG, LINEAR_UNITS, LOG, stated_unit
from renalis._data.values import Values, gather
from renalis._util.errors import InputError


def check_logged(adata: AnnData, layer: str | None) -> None:
    """Refuse values that are known not to be on a normalised log scale."""
    unit = stated_unit(adata, layer)
    if unit in (*LINEAR_UNITS, LOG + "counts"):
        raise InputError(f"This step needs normalised log values, not {unit!r}; run renalis.pp.log2 first.")
    if unit is None and (Values(adata, layer, gaps=True).look(slice(5)) > LARGEST_LOG).any():
        raise InputError("These values are too high for logarithms; run renalis.pp.log2 first.")


def log_values(values: Values, unit: str) -> tuple[np.ndarray, str]:
    """log2(value + 1), with counts as CPM; and that unit. Nothing is logged twice."""
    if unit.removeprefix(LOG) == "counts":
        no_offset = cohort_has_no_offset(values, unit)
        return gather(values.look, values.shape, lambda x: _log(per_million(unlogged(x, unit, no_offset)))), LOG + "cpm"
    linear = unit in LINEAR_UNITS
    return gather(values.look, values.shape, _log if linear else None), LOG * linear + unit


def _log(x: np.ndarray) -> np.ndarray:
    return np.log2(np.add(x, 1, out=x), out=x)
