"""A bootstrapped tree."""

from functools import partial

import numpy as np
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.transforms import offset_copy

from renalis._core.clustering.trees import members
from renalis._data.results import stored_result
from renalis.pl._style import BLUE, GREY, VERMILION, axes, colours, literal

_MAX_LABELLED = 120


def dendrogram_size(n_leaves: int) -> tuple[float, float]:
    """Inches in which a tree's labels do not collide."""
    return 7.5, 1.1 + 0.19 * n_leaves if n_leaves <= _MAX_LABELLED else 8


def dendrogram(adata: AnnData, *, key: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw the tree of `tl.bootstrap_cluster`, with AU above each branch and BP below, in percent.

    For a patient's neighbours, each leaf also shows its stage and its correlation with the patient.
    Past 120 samples, names and numbers are left out.
    """
    result = stored_result(adata, "bootstrap_cluster", key)
    tree, samples = np.asarray(result["linkage"]), list(result["samples"])
    ax = axes(ax, dendrogram_size(len(samples)))
    position = np.concatenate([np.argsort(members(tree)[-1]), np.zeros(len(tree))])
    height = np.concatenate([np.zeros(len(samples)), tree[:, 2]])
    branches = []
    for node, (a, b) in enumerate(tree[:, :2].astype(int), start=len(samples)):
        position[node] = (position[a] + position[b]) / 2
        branches.append(np.column_stack([height[[a, node, node, b]], position[[a, a, b, b]]]))
    ax.add_collection(LineCollection(branches, colors="#444444", linewidths=0.8))
    ax.set(xlim=(1.06 * height.max() or 1, 0), ylim=(len(samples) - 0.3, -0.7), yticks=[])
    ax.set_xlabel(f"Height ({result['params']['metric']}, {result['params']['linkage']})")
    ax.spines["left"].set_visible(False)
    if len(samples) > _MAX_LABELLED:
        return ax

    figure = ax.figure.figure  # the whole figure, also where `ax` is in a subfigure
    for measure, colour, rise, side in (("au", VERMILION, 0.5, "bottom"), ("bp", BLUE, -1.5, "top")):
        beside = offset_copy(ax.transData, figure, -1.5, rise, units="points")
        write = partial(ax.text, color=colour, size=6.5, ha="right", va=side, transform=beside, in_layout=False)
        for node, value in enumerate(result["edges"][measure].iloc[:-1], start=len(samples)):
            if np.isfinite(value):
                write(height[node], position[node], f"{100 * value:.0f}")
    ax.annotate("AU %", (0, 1), (0, -8), "axes fraction", "offset points", color=VERMILION, size=8)
    ax.annotate("BP %", (0, 1), (0, -19), "axes fraction", "offset points", color=BLUE, size=8)

    beside = offset_copy(ax.transData, figure, 4, 0, units="points")
    for leaf, (text, colour, weight) in enumerate(_leaf_labels(adata, samples)):
        ax.text(0, position[leaf], literal(text), color=colour, weight=weight, size=8, va="center", transform=beside)
    return ax


def _leaf_labels(adata: AnnData, samples: list[str]) -> list[tuple[str, str, str]]:
    if not {"stage", "correlation", "role"} <= set(adata.obs.columns):
        return [(name, "black", "normal") for name in samples]
    obs = adata.obs.loc[samples]
    colour = colours(obs["stage"].dropna().unique())
    labels = []
    for name, stage, correlation, role in obs[["stage", "correlation", "role"]].itertuples():
        if role == "patient":
            labels.append((name, "black", "bold"))
        else:
            text = f"Stage {stage}, r = {correlation:.2f} ({name}{', nearest' if role == 'nearest' else ''})"
            labels.append((text, colour.get(stage, GREY), "bold" if role == "nearest" else "normal"))
    return labels
