"""Classical multidimensional scaling."""

from functools import reduce

import numpy as np
from anndata import AnnData
from scipy.sparse.linalg import LinearOperator, eigsh

from renalis._data.results import params, result_holder
from renalis._data.slots import GeneMask
from renalis._util.errors import InputError
from renalis._util.threads import map_blocks
from renalis.tl._inputs import analysed_values

# Past this many samples, a few passes over the values cost less than all their products.
_MOST_FOR_PRODUCTS = 600


def _centred(values: np.ndarray) -> np.ndarray:
    return values - values.mean(axis=0)


def _main_axes(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The two highest eigenvalues, rising, of the centred rows' products; and their vectors."""
    n = len(x)
    if n <= _MOST_FOR_PRODUCTS:
        values, vectors = np.linalg.eigh(_centred(_centred(x @ x.T).T))
        return values[-2:], vectors[:, -2:]

    def times(vector: np.ndarray) -> np.ndarray:
        centred = _centred(vector)
        return _centred(reduce(np.add, map_blocks(lambda genes: x[:, genes] @ (centred @ x[:, genes]), x.shape[::-1])))

    products = LinearOperator((n, n), times, dtype=float)
    return eigsh(products, 2, ncv=8, tol=1e-10, v0=np.random.default_rng(0).normal(size=n))


def mds(
    adata: AnnData,
    *,
    mask_var: GeneMask = None,
    layer: str | None = None,
    key_added: str = "X_mds",
    copy: bool = False,
) -> AnnData | None:
    """Place the samples in the plane by their Euclidean distances, as R's ``cmdscale`` does.

    Returns
    -------
    A copy if `copy`. Writes ``obsm[key_added]`` and ``uns[key_added]`` (``variance_ratio``, ``n_genes``, ``params``).
    """
    x, genes = analysed_values(adata, layer, mask_var)
    if all((row == x[0]).all() for row in x):
        raise InputError("MDS needs at least two samples that differ; give more.")
    values, vectors = _main_axes(x)
    sums = np.ones(len(x)) @ x
    total = np.vdot(x, x) - sums @ sums / len(x)
    values, vectors = np.maximum(values[::-1], 0), vectors[:, ::-1]
    signs = np.sign(vectors[np.abs(vectors).argmax(axis=0), [0, 1]])
    adata = result_holder(adata, copy)
    adata.obsm[key_added] = vectors * signs * np.sqrt(values)
    adata.uns[key_added] = {
        "variance_ratio": values / total,
        "n_genes": len(genes),
        "params": params(layer=layer),
    }
    return adata if copy else None
