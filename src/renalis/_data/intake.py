"""Samples as models take them: in memory, with any other logarithm than log2(value + 1) changed to it."""

import numpy as np
from anndata import AnnData

from renalis._data.slots import check_samples, check_unique
from renalis._data.units import LENGTH_LAYER, LINEAR_UNITS, LOG, checked_unit, stated_unit
from renalis._data.values import Values, gather, stored_values
from renalis._util.errors import InputError

_BASES = {"log10_": 10, "ln_": np.e}
# Each with the unit that it becomes.
OTHER_LOGS = {prefix + unit: LOG + unit for prefix in _BASES for unit in LINEAR_UNITS}
OTHER_LOGS |= {"vst": LOG + "normalized_counts", "voom": LOG + "cpm"}


def as_log2(x: np.ndarray, unit: str) -> np.ndarray:
    """Rows of values in one of the `OTHER_LOGS` as log2(value + 1)."""
    if unit == "voom":
        return np.logaddexp2(x, 0)
    if unit != "vst":
        return x * np.log2(_BASES[unit.partition("_")[0] + "_"])
    # DESeq2's parametric vst has a closed inverse, whose one constant is the value that it gives a count of zero.
    zero = np.fmin.reduce(x, axis=1, keepdims=True)
    if ((x <= zero + 1e-4).sum(axis=1) < 2).any():
        raise InputError("vst values can be undone only if some genes have no reads; give all genes, or the counts.")
    return np.log2(np.square(np.exp2(x) - np.exp2(zero)) / np.exp2(x) + 1)


def in_usual_unit(adata: AnnData, unit: str | None, layer: str | None) -> tuple[AnnData, str | None, str | None]:
    """The samples, their unit and their layer as they are or, if in one of the `OTHER_LOGS`, as log2."""
    check_samples(adata)
    stated = stated_unit(adata, layer)
    if (own := unit or stated) not in OTHER_LOGS or (stated not in (None, own) and "log1p" not in adata.uns):
        return adata, unit, layer
    values = Values(adata, layer, gaps=True)
    x = gather(lambda rows: as_log2(values.read(rows), str(own)), values.shape, dtype=np.float32)
    lengths = {name: adata.layers[name] for name in [LENGTH_LAYER] if name in adata.layers}
    uns = {"unit": OTHER_LOGS[str(own)], "read": adata.uns.get("read", {})}
    return AnnData(x, adata.obs.copy(), adata.var.copy(), uns, layers=lengths), None, None


def in_memory(adata: AnnData, unit: str | None, layer: str | None, *, strict: bool = True) -> AnnData:
    """Only what a model reads, with the values as `X` and not copied."""
    adata, unit, layer = in_usual_unit(adata, unit, layer)
    uns = {"unit": checked_unit(adata, unit, layer, strict=strict)[0], "read": adata.uns.get("read", {})}
    if strict:
        check_unique(adata.var_names, "gene")
    lengths = {name: adata.layers[name] for name in [LENGTH_LAYER] if name in adata.layers}
    return AnnData(stored_values(adata, layer), adata.obs.copy(), adata.var.copy(), uns, layers=lengths)
