"""Plots with a point per sample."""

import numpy as np
from anndata import AnnData
from matplotlib.axes import Axes

from renalis._data.results import stored_result
from renalis._data.slots import column
from renalis._util.errors import check_choice
from renalis.pl._style import GREY, PALE, axes, colours, literal, markers

_FEATURE_NAMES = {"deep": "deep features", "pca": "principal components", "lasso": "LASSO genes"}


def _points(adata: AnnData, key: str, color: str | None, ax: Axes | None) -> Axes:
    points = np.asarray(adata.obsm[key])
    ax = axes(ax)
    style = {"s": np.clip(4000 / adata.n_obs, 4, 30), "alpha": 0.8, "linewidths": 0}
    if color is None:
        ax.scatter(*points.T, color=GREY, **style)
        return ax
    classes = column(adata.obs, color, "obs").astype("category").cat.remove_unused_categories()
    ax.scatter(*points[classes.isna()].T, color=PALE, **style)
    colour, shape = colours(classes.cat.categories), markers(classes.cat.categories)
    marks = [ax.scatter(*points[classes == name].T, color=colour[name], marker=shape[name], **style) for name in colour]
    ax.legend(marks, map(literal, colour), markerscale=np.sqrt(30 / style["s"]))
    return ax


def mds(adata: AnnData, color: str | None = None, *, key: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw the samples as `tl.mds` placed them.

    Parameters
    ----------
    adata
        The samples, after `tl.mds`.
    color
        A column of `obs` whose classes colour the points; grey ones have none.
    key
        The tool's `key_added`, if it was given one.
    ax
        The axes to draw on; by default those of a new figure.

    Returns
    -------
    Axes
        The axes drawn on.

    Examples
    --------
    >>> import renalis as rn
    >>> adata = rn.datasets.kipan()
    >>> rn.tl.mds(adata)
    >>> ax = rn.pl.mds(adata, "project")
    """
    result = stored_result(adata, "mds", key)
    ax = _points(adata, key or "X_mds", color, ax)
    first, second = result["variance_ratio"]
    ax.set(xlabel=f"MDS 1 ({first:.0%})", ylabel=f"MDS 2 ({second:.0%})", title=f"{result['n_genes']:,} genes")
    return ax


def feature_map(
    adata: AnnData, features: str = "deep", color: str | None = None, *, key: str | None = None, ax: Axes | None = None
) -> Axes:
    """Draw one t-SNE map of `tl.feature_maps`.

    Parameters
    ----------
    adata
        The samples, after `tl.feature_maps`.
    features
        ``"deep"``, ``"pca"`` or ``"lasso"``.
    color
        A column of `obs` whose classes colour the points; by default the model's label.
    key
        The tool's `key_added`, if it was given one.
    ax
        The axes to draw on; by default those of a new figure.

    Returns
    -------
    Axes
        The axes drawn on.

    Examples
    --------
    >>> import renalis as rn
    >>> cohort = rn.datasets.kipan()[:, :500]
    >>> training, new = cohort[::4].copy(), cohort[1::8].copy()
    >>> model = rn.models.CostHDL(hidden=[32, 8], epochs=20).fit(training, "project")
    >>> rn.tl.feature_maps(new, model, training=training)
    >>> ax = rn.pl.feature_map(new, "deep")
    """
    result = stored_result(adata, "feature_maps", key)
    check_choice("features", features, _FEATURE_NAMES)
    label = result["params"]["label"]
    ax = _points(adata, f"X_{key or 'tsne'}_{features}", color or (label if label in adata.obs else None), ax)
    title = f"{result['n_features'][features]} {_FEATURE_NAMES[features]}"
    ax.set(xlabel="t-SNE 1", ylabel="t-SNE 2", xticks=[], yticks=[], title=title)
    return ax
