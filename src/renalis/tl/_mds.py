"""Classical multidimensional scaling."""

import numpy as np
from anndata import AnnData
from scipy.linalg import eigh

from renalis._data.matrix import GeneMask, result_holder
from renalis._util.errors import InputError
from renalis.tl._inputs import analysed_values, params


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
    x -= x.mean(axis=0)
    if not x.any():
        raise InputError("MDS needs at least two samples that differ; give more.")
    products = x @ x.T
    values, vectors = eigh(products, subset_by_index=(len(x) - 2, len(x) - 1))
    values, vectors = np.maximum(values[::-1], 0), vectors[:, ::-1]
    signs = np.sign(vectors[np.abs(vectors).argmax(axis=0), [0, 1]])
    adata = result_holder(adata, copy)
    adata.obsm[key_added] = vectors * signs * np.sqrt(values)
    adata.uns[key_added] = {
        "variance_ratio": values / products.trace(),
        "n_genes": len(genes),
        "params": params(layer=layer),
    }
    return adata if copy else None
