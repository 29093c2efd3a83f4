"""A bootstrapped tree."""

from functools import partial

from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.transforms import offset_copy

from renalis.pl._style import BLUE, VERMILION, axes, literal
from renalis.pl._tree_layout import TreeLayout

_MAX_LABELLED = 120


def dendrogram(adata: AnnData, *, key: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw the tree of `tl.bootstrap_cluster`, with AU above each branch and BP below, in percent.

    For a patient's neighbours, each leaf also shows its stage and its correlation with the patient.
    Past 120 samples, names and numbers are left out.

    Parameters
    ----------
    adata
        The samples after `tl.bootstrap_cluster`, or one of a stage model's ``dendrograms``.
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
    >>> adata = rn.datasets.kipan()[::40, :200].copy()
    >>> rn.tl.bootstrap_cluster(adata)
    >>> ax = rn.pl.dendrogram(adata)
    """
    tree = TreeLayout.of(adata, key)
    labelled = len(tree.leaves) <= _MAX_LABELLED
    ax = axes(ax, (7.5, 1.1 + 0.19 * len(tree.leaves) if labelled else 8))
    ax.add_collection(LineCollection(list(tree.branches), colors="#444444", linewidths=0.8))
    ax.set(xlim=(tree.height, 0), ylim=(len(tree.leaves) - 0.3, -0.7), yticks=[], xlabel=tree.caption)
    ax.spines["left"].set_visible(False)
    if not labelled:
        return ax

    figure = ax.figure.figure  # the whole figure, also where `ax` is in a subfigure
    for measure, colour, rise, side in (("au", VERMILION, 0.5, "bottom"), ("bp", BLUE, -1.5, "top")):
        beside = offset_copy(ax.transData, figure, -1.5, rise, units="points")
        write = partial(ax.text, color=colour, size=6.5, ha="right", va=side, transform=beside, in_layout=False)
        for support in tree.supports[measure]:
            write(*support)
    ax.annotate("AU %", (0, 1), (0, -8), "axes fraction", "offset points", color=VERMILION, size=8)
    ax.annotate("BP %", (0, 1), (0, -19), "axes fraction", "offset points", color=BLUE, size=8)

    beside = offset_copy(ax.transData, figure, 4, 0, units="points")
    for row, (text, colour, weight) in enumerate(tree.leaves):
        ax.text(0, row, literal(text), color=colour, weight=weight, size=8, va="center", transform=beside)
    return ax
