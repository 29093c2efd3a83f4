"""The one way from an AnnData to checked numbers."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from renalis._data.slots import check_samples, check_unique
from renalis._util.errors import InputError, listing
from renalis._util.threads import map_blocks

R = TypeVar("R")

# So many genes at a time stay in the cache as they are turned.
_TILE = 1024

# From some rows to their values.
Reader = Callable[[slice], np.ndarray]
# From a block of samples to their new values, in its place if possible.
Change = Callable[[np.ndarray], np.ndarray]


def named_layers(adata: AnnData) -> dict[str, Any]:
    """The layers without `X`, which newer anndata lists among them under the key None."""
    return {name: layer for name, layer in adata.layers.items() if name is not None}


def stored_values(adata: AnnData, layer: str | None) -> np.ndarray | sparse.spmatrix:
    """`X` or a layer in memory, unchecked and as it is stored."""
    if layer is not None and layer not in adata.layers:
        raise InputError(f"There is no layer {layer!r}; the layers are {listing(named_layers(adata))}.")
    x = adata.X if layer is None else adata.layers[layer]
    if x is None:
        raise InputError(f"The data have no X; name one of the layers ({listing(named_layers(adata))}) with layer=.")
    x = x.to_memory() if hasattr(x, "to_memory") else x
    return x.tocsr() if sparse.issparse(x) else np.asarray(x)


def dense(x: Any) -> np.ndarray:
    """A sparse or dense matrix as an array."""
    return x.toarray() if sparse.issparse(x) else x


def lies_by_gene(x: Any) -> bool:
    """Whether each gene's values are side by side in memory, as after reading a table with genes in rows."""
    return isinstance(x, np.ndarray) and x.strides[1] > x.strides[0]


def dense_rows(x: np.ndarray | sparse.spmatrix, rows: slice | np.ndarray) -> np.ndarray:
    """Some rows of stored values, each with its values side by side."""
    if not lies_by_gene(x):
        return dense(x[rows])
    block = np.empty((len(x[rows, 0]), x.shape[1]), x.dtype)
    for start in range(0, x.shape[1], _TILE):
        block[:, start : start + _TILE] = x[rows, start : start + _TILE]
    return block


def gather(read: Reader, shape: tuple[int, int], change: Change | None = None, dtype: Any = float) -> np.ndarray:
    """All that `read` gives, as one new array, after any `change` to each block."""
    x = np.empty(shape, dtype)

    def fill(rows: slice) -> None:
        block = x[rows]
        block[:] = read(rows)
        if change and (changed := change(block)) is not block:
            block[:] = changed

    map_blocks(fill, shape, "Samples")
    return x


def take_rows(x: Any, rows: np.ndarray) -> Any:
    """``x[rows]``, on all cores."""
    if sparse.issparse(x):
        return x[rows]
    return gather(lambda block: dense_rows(x, rows[block]), (len(rows), x.shape[1]), dtype=x.dtype)


def copied_rows(adata: AnnData, rows: np.ndarray) -> AnnData:
    """The values, layers, `obs`, `var` and `uns` at these positions.

    Copying a view would copy the values twice, and the view would keep `adata` alive until the next garbage collection.
    """
    x = stored_values(adata, None)
    layers = {name: take_rows(stored_values(adata, name), rows) for name in named_layers(adata)}
    obs = adata.obs.take(rows)
    for name in obs.select_dtypes("category"):
        obs[name] = obs[name].cat.remove_unused_categories()
    return AnnData(take_rows(x, rows), obs, adata.var.copy(), deepcopy(adata.uns), layers=layers)


class Values:
    """The values of the named samples and genes, or else of all, read a block of samples at a time.

    One that is not finite is refused or, with `gaps`, becomes NaN.
    """

    def __init__(
        self,
        adata: AnnData,
        layer: str | None = None,
        samples: pd.Index | None = None,
        genes: pd.Index | None = None,
        *,
        gaps: bool = False,
    ) -> None:
        check_samples(adata)
        self.gaps, self.stored = gaps, stored_values(adata, layer)
        self.samples = adata.obs_names if samples is None else samples
        self.genes = adata.var_names if genes is None else genes
        self.shape = len(self.samples), len(self.genes)
        self._rows = None if samples is None else adata.obs_names.get_indexer(samples)
        self._columns = _gene_positions(adata.var_names, genes)

    def look(self, rows: slice) -> np.ndarray:
        """Some rows in their stored type. They may be the data themselves, and must not be changed."""
        x = dense_rows(self.stored, rows if self._rows is None else self._rows[rows])
        x = x if self._columns is None else x.take(self._columns, axis=1)
        x = x if x.dtype.kind in "iubf" else x.astype(float)
        if x.dtype.kind == "f" and not np.isfinite(x).all():
            if self.gaps:
                return np.where(np.isfinite(x), x, np.nan)
            row, column = np.argwhere(~np.isfinite(x))[0]
            raise InputError(
                f"Values are missing (NaN) or infinite, the first in sample {self.samples[rows][row]!r} at gene "
                f"{self.genes[column]!r}; fill them in, or drop those samples or genes."
            )
        return x

    def read(self, rows: slice) -> np.ndarray:
        """Some rows as a new array in double precision."""
        return self.look(rows).astype(float, order="C")

    def map(self, function: Callable[[np.ndarray], R]) -> list[R]:
        """What `function` finds in each block, which it only looks at."""
        return map_blocks(lambda rows: function(self.look(rows)), self.shape, "Samples")

    def _is_plain(self) -> bool:
        return not sparse.issparse(self.stored) and self.stored.dtype == float and self.stored.flags.c_contiguous

    def whole(self) -> np.ndarray:
        """All rows in double precision, to look at."""
        if self._rows is None and self._columns is None and self._is_plain():
            self.map(len)  # looking checks them
            return self.stored
        return gather(self.look, self.shape)


def expression(
    adata: AnnData, layer: str | None = None, *, samples: pd.Index | None = None, genes: pd.Index | None = None
) -> np.ndarray:
    """A new array of finite values, for the named samples and genes or else all."""
    values = Values(adata, layer, samples, genes)
    return gather(values.look, values.shape)


def check_present(needed: pd.Index, found: pd.Index, available: pd.Index) -> None:
    """Refuse data that lack a gene; a missing gene is never taken as zero."""
    missing = needed[~needed.isin(found)]
    if len(missing):
        raise InputError(
            f"{len(missing)} of the {len(needed)} genes needed are missing: {listing(missing)}. Give data that "
            f"hold them; these data's ids look like {listing(available[:2])}."
        )


def _gene_positions(available: pd.Index, genes: pd.Index | None) -> np.ndarray | None:
    if genes is None or genes is available:
        check_unique(available, "gene")
        return None
    positions = available.get_indexer_for(genes)
    if (positions < 0).any():
        check_present(genes, available, available)
    if len(positions) > len(genes):
        check_unique(available[np.unique(positions)], "gene")
    return positions
