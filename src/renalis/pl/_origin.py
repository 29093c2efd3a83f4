"""Plots of each cancer's differentially expressed genes."""

import numpy as np
from anndata import AnnData
from matplotlib.axes import Axes

from renalis._data.results import stored_column, stored_result
from renalis._util.errors import check_choice
from renalis.pl._style import BLUE, GREY, PALE, SKY, VERMILION, axes, legend, literal


def volcano(adata: AnnData, cancer: str, *, key: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw one cancer's fold changes against their FDR, from `tl.degs`.

    Parameters
    ----------
    adata
        The samples, after `tl.degs` or `tl.origin_panel`.
    cancer
        One of the classes that were tested.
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
    >>> rn.tl.degs(adata)
    >>> ax = rn.pl.volcano(adata, "TCGA-KIRP")
    """
    check_choice("cancer", cancer, list(stored_result(adata, "degs", key)["counts"].index))
    key = key or "degs"
    name = stored_column(adata.varm[key], cancer)
    change, fdr, found = (adata.varm[key + part][name] for part in ("_log2_change", "_fdr", ""))
    own = adata.var[f"{key}_specific_to"] == cancer
    top = own & adata.var[f"{key}_top"]
    kinds = {
        "no DEG": (~found & ~own & change.notna(), PALE),
        "DEG of several cancers": (found & ~own, SKY),
        "specific": (own & ~top, BLUE),
        "top": (top, VERMILION),
    }
    ax = axes(ax)
    for kind, (genes, colour) in kinds.items():
        x, y, label = change[genes], -np.log10(fdr[genes].clip(1e-300)), f"{kind} ({genes.sum():,})"
        ax.scatter(x, y, color=colour, s=7, linewidths=0, rasterized=True, label=label)
    ax.set(xlabel="log2 fold change", ylabel="-log10 FDR", title=literal(cancer))
    return legend(ax, "best")


def deg_overlap(adata: AnnData, *, n_sets: int = 20, key: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw an UpSet plot of the cancers' DEGs: the largest sets of genes that the same cancers share.

    Parameters
    ----------
    adata
        The samples, after `tl.degs` or `tl.origin_panel`.
    n_sets
        How many sets to draw.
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
    >>> rn.tl.degs(adata)
    >>> ax = rn.pl.deg_overlap(adata)
    """
    stored_result(adata, "degs", key)
    found = adata.varm[key or "degs"]
    sizes = found[found.any(axis=1)].value_counts().head(n_sets)
    member = sizes.index.to_frame().to_numpy(dtype=bool)
    ax = axes(ax, (2.2 + 0.32 * len(sizes), 3 + 0.25 * found.shape[1]))
    # The bars take the upper part of the axes, and the grid of dots the lower.
    rows = -0.09 * (1 + np.arange(found.shape[1]))
    bars = ax.bar(range(len(sizes)), sizes / max(sizes, default=1), color=np.where(member.sum(axis=1) == 1, BLUE, GREY))
    ax.bar_label(bars, [f"{size:,}" for size in sizes], size=7, rotation=90, padding=2)
    for at, inside in enumerate(member):
        ax.plot([at] * len(rows), rows, "o", color=PALE, markersize=5)
        ax.plot([at] * inside.sum(), rows[inside], "o-", color="black", markersize=5)
    ax.set_yticks(rows, map(literal, found.columns), size=8)
    ax.set(xticks=[], ylim=(rows[-1] - 0.06, 1.2), title="Shared DEGs (blue: of one cancer only)")
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    return ax
