"""The one way from an AnnData to a checked array, and back to an object that takes results."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from renalis._util.errors import InputError, listing

_ROWS_AT_ONCE = 64

GeneMask = str | Sequence[bool] | np.ndarray | None


def check_unique(ids: pd.Index, what: str) -> None:
    """Refuse repeated sample or gene ids."""
    if not ids.is_unique:
        repeated = listing(ids[ids.duplicated()].unique())
        raise InputError(f"These {what} ids are repeated: {repeated}. Keep one of each, or rename them.")


def check_samples(adata: AnnData) -> None:
    """Refuse anything but an AnnData with samples that can be told apart."""
    if not isinstance(adata, AnnData):
        raise InputError(f"Expected an AnnData, not {type(adata).__name__}; renalis.io.read makes one from a file.")
    if 0 in adata.shape:
        raise InputError(f"The data have {adata.n_obs} samples and {adata.n_vars} genes; give at least one of each.")
    check_unique(adata.obs_names, "sample")


def stored_values(adata: AnnData, layer: str | None) -> np.ndarray | sparse.spmatrix:
    """`X` or a layer in memory, unchecked and as it is stored."""
    if layer is not None and layer not in adata.layers:
        raise InputError(f"There is no layer {layer!r}; the layers are {listing(adata.layers)}.")
    x = adata.X if layer is None else adata.layers[layer]
    if x is None:
        raise InputError(f"The data have no X; name one of the layers ({listing(adata.layers)}) with layer=.")
    x = x.to_memory() if hasattr(x, "to_memory") else x
    return x.tocsr() if sparse.issparse(x) else np.asarray(x)


def dense(x: Any) -> np.ndarray:
    """A sparse or dense matrix as an array."""
    return x.toarray() if sparse.issparse(x) else x


def expression(
    adata: AnnData,
    layer: str | None = None,
    *,
    samples: pd.Index | None = None,
    genes: pd.Index | None = None,
    dtype: type = float,
) -> np.ndarray:
    """A new array of finite values, for the named samples and genes or else all."""
    check_samples(adata)
    x = stored_values(adata, layer)
    rows = np.arange(adata.n_obs) if samples is None else adata.obs_names.get_indexer(samples)
    columns = _gene_positions(adata.var_names, adata.var_names if genes is None else genes)
    stored, x = x, np.empty((len(rows), len(columns)), dtype)
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        part = slice(start, start + _ROWS_AT_ONCE)
        x[part] = dense(stored[rows[part]]).take(columns, axis=1)
    if not np.isfinite(x).all():
        rows, columns = np.nonzero(~np.isfinite(x))
        sample = (adata.obs_names if samples is None else samples)[rows[0]]
        gene = (adata.var_names if genes is None else genes)[columns[0]]
        raise InputError(
            f"{len(rows)} values are missing (NaN) or infinite, the first in sample {sample!r} at gene {gene!r}; "
            "fill them in, or drop those samples or genes."
        )
    return x


def check_present(needed: pd.Index, found: pd.Index, available: pd.Index) -> None:
    """Refuse data that lack a gene; a missing gene is never taken as zero."""
    missing = needed[~needed.isin(found)]
    if len(missing):
        raise InputError(
            f"{len(missing)} of the {len(needed)} genes needed are missing: {listing(missing)}. Give data that "
            f"hold them; these data's ids look like {listing(available[:2])}."
        )


def _gene_positions(available: pd.Index, genes: pd.Index) -> np.ndarray:
    if genes is available:
        check_unique(available, "gene")
        return np.arange(len(genes))
    check_present(genes, genes[genes.isin(available)], available)
    positions = np.flatnonzero(available.isin(genes))
    check_unique(available[positions], "gene")
    return positions[available[positions].get_indexer(genes)]


def column(table: pd.DataFrame, name: str, slot: str) -> pd.Series:
    """A column of `obs` or `var`."""
    if name not in table:
        raise InputError(
            f"There is no column {name!r} in {slot}; it has {listing(table.columns, 12)}. Name one of those, or add it."
        )
    return table[name]


def masked_genes(adata: AnnData, mask_var: GeneMask) -> pd.Index:
    """The genes that a boolean column of `var`, or a boolean array, marks."""
    if mask_var is None:
        return adata.var_names
    mask = np.asarray(column(adata.var, mask_var, "var") if isinstance(mask_var, str) else mask_var)
    if mask.dtype != bool or mask.shape != (adata.n_vars,) or not mask.any():
        raise InputError("mask_var must hold True or False for every gene, and True for at least one.")
    return adata.var_names[mask]


def result_holder(adata: AnnData, copy: bool) -> AnnData:
    """Where a tool writes: the data themselves, or a copy in memory."""
    check_samples(adata)
    if copy:
        return adata.to_memory(copy=True) if adata.isbacked else adata.copy()
    if adata.isbacked and adata.is_view:
        raise InputError("A view of a backed AnnData cannot hold results; pass copy=True.")
    return adata


def stored_result(adata: AnnData, key: str, tool: str) -> dict:
    """What `tool` left in `uns`."""
    if key not in adata.uns:
        raise InputError(f"There is no result in uns[{key!r}]; run renalis.{tool} first.")
    return adata.uns[key]
