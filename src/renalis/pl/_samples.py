"""Plots with a point or a step per sample."""

import numpy as np
from anndata import AnnData
from matplotlib.axes import Axes

from renalis._data.matrix import column, stored_result
from renalis.pl._style import GREY, axes, colours, literal


def mds(adata: AnnData, color: str | None = None, *, key: str = "X_mds", ax: Axes | None = None) -> Axes:
    """Draw the samples as `tl.mds` placed them, by the classes of ``obs[color]``; grey ones have none."""
    result = stored_result(adata, key, "tl.mds")
    points = np.asarray(adata.obsm[key])
    ax = axes(ax)
    style = {"s": np.clip(4000 / adata.n_obs, 4, 30), "alpha": 0.8, "linewidths": 0}
    if color is None:
        ax.scatter(*points.T, color=GREY, **style)
    else:
        classes = column(adata.obs, color, "obs").astype("category").cat.remove_unused_categories()
        ax.scatter(*points[classes.isna()].T, color="#CCCCCC", **style)
        colour = colours(classes.cat.categories)
        marks = [ax.scatter(*points[classes == name].T, color=colour[name], **style) for name in colour]
        ax.legend(marks, map(literal, colour))
    first, second = result["variance_ratio"]
    ax.set(xlabel=f"MDS 1 ({first:.0%})", ylabel=f"MDS 2 ({second:.0%})", title=f"{result['n_genes']:,} genes")
    return ax


def roc(adata: AnnData, *, key: str = "evaluate", ax: Axes | None = None) -> Axes:
    """Draw each held-out fold's ROC curve from `tl.evaluate`, and their mean."""
    from sklearn.metrics import roc_curve

    result = stored_result(adata, key, "tl.evaluate")
    classes = list(result["class_sizes"].index)
    ax = axes(ax, (4.4, 4.4))
    grid = np.linspace(0, 1, 501)
    for name, colour in colours(classes[1:] if len(classes) == 2 else classes).items():
        curves = []
        for _, fold in result["predictions"].groupby(["repeat", "fold"]):
            if (truth := fold["truth"] == name).nunique() == 2:
                false, true, _ = roc_curve(truth, fold[f"p_{name}"].fillna(1 / len(classes)))
                ax.plot(false, true, color=colour, alpha=0.15, linewidth=0.8)
                curves.append(np.interp(grid, false, true))
        if curves:
            ax.plot([0, *grid], [0, *np.mean(curves, axis=0)], color=colour, linewidth=2, label=literal(name))
    ax.plot([0, 1], [0, 1], color=GREY, linestyle=":", label="chance")
    ax.set(xlabel="False positive rate", ylabel="True positive rate", aspect="equal")
    ax.legend(frameon=False, loc="lower right")
    return ax
