"""Classical multidimensional scaling."""

import numpy as np
from anndata import AnnData

from renalis._data.results import params, store
from renalis._data.slots import GeneMask
from renalis._util.errors import InputError
from renalis.tl._inputs import analysed_values


def mds(
    adata: AnnData,
    *,
    mask_var: GeneMask = None,
    layer: str | None = None,
    key_added: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Place the samples in the plane by their Euclidean distances, as R's ``cmdscale`` does.

    Parameters
    ----------
    adata
        Samples in rows, genes in columns.
    mask_var
        The genes to use: a boolean column of `var`, or a boolean per gene. By default all.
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

        - ``obsm["X_mds"]``: two coordinates per sample.
        - ``uns["mds"]``: each axis's ``variance_ratio``, ``n_genes`` and the ``params``.

    Examples
    --------
    >>> import renalis as rn
    >>> adata = rn.datasets.kipan()
    >>> rn.tl.mds(adata)
    >>> adata.uns["mds"]["variance_ratio"].round(2).tolist()
    [0.3, 0.23]
    """
    import scanpy as sc  # type: ignore[import-untyped, unused-ignore]

    x, genes = analysed_values(adata, layer, mask_var)
    if all((row == x[0]).all() for row in x):
        raise InputError("MDS needs at least two samples that differ; give more.")
    # On Euclidean distances, classical MDS is PCA. ARPACK needs more samples and genes than components.
    solver, n_comps = "arpack" if min(x.shape) > 2 else "full", min(2, len(genes))
    points, _, ratio, _ = sc.pp.pca(x, n_comps, svd_solver=solver, dtype="float64", return_info=True)
    # An axis has no sign of its own, so its farthest sample is made positive.
    points *= np.sign(points[np.abs(points).argmax(axis=0), range(n_comps)])
    points, ratio = np.pad(points, ((0, 0), (0, 2 - n_comps))), np.pad(ratio, (0, 2 - n_comps))
    result = {"variance_ratio": ratio, "n_genes": len(genes), "params": params(layer=layer)}
    return store(adata, copy, obsm={key_added or "X_mds": points}, uns={key_added or "mds": result})
