"""Plots of how genes were chosen."""

from collections.abc import Sequence

import numpy as np
from anndata import AnnData
from matplotlib.axes import Axes

from renalis._data.results import stored_result
from renalis._util.errors import InputError, listing
from renalis.pl._style import BLUE, GREY, PALE, VERMILION, axes, colours, gene_rows, literal


def intervals(adata: AnnData, genes: Sequence[str], *, key: str = "stage_genes", ax: Axes | None = None) -> Axes:
    """Draw each group's interval for `genes`, from `tl.stage_genes` or `tl.wilcoxon_intervals`."""
    level = stored_result(adata, "stage_genes", key)["params"]["level"]
    genes = list(genes)
    if unknown := [gene for gene in genes if gene not in adata.var_names]:
        raise InputError(f"The data have no genes {listing(unknown)}; name genes of var_names.")
    limits = adata.varm[key].loc[genes]
    colour = colours(name.removesuffix("_lower") for name in limits.columns[::2])
    ax = gene_rows(ax, genes)
    for group, shift in zip(colour, np.linspace(-0.22, 0.22, len(colour)), strict=True):
        ends = limits[f"{group}_lower"], limits[f"{group}_upper"]
        ax.hlines(np.arange(len(genes)) + shift, *ends, color=colour[group], linewidth=3, label=literal(group))
    ax.set_xlabel(f"{level:.0%} interval of log2 expression")
    ax.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def lasso_frequency(adata: AnnData, *, n_genes: int = 30, key: str = "lasso", ax: Axes | None = None) -> Axes:
    """Draw how often `tl.stability_lasso` selected its top genes; the ones it kept are blue."""
    stored_result(adata, "stability_lasso", key)
    top = adata.var.nlargest(n_genes, f"{key}_frequency")
    ax = gene_rows(ax, top.index)
    ax.barh(range(len(top)), top[f"{key}_frequency"], color=np.where(top[f"{key}_selected"], BLUE, PALE))
    ax.set(xlabel="Share of fits that select the gene (blue: kept)", xlim=(0, 1))
    return ax


def cv_lasso(adata: AnnData, *, key: str = "cv_lasso", ax: Axes | None = None) -> Axes:
    """Draw the held-out error of `tl.cv_lasso` along the penalties."""
    result = stored_result(adata, "cv_lasso", key)
    path = result["path"]
    ax = axes(ax)
    ax.fill_between(
        path["lambda"],
        path["cvm"] - path["cvsd"],
        path["cvm"] + path["cvsd"],
        color=BLUE,
        alpha=0.2,
        linewidth=0,
    )
    ax.plot(path["lambda"], path["cvm"], color=BLUE)
    ax.axvline(result["lambda_min"], color=VERMILION, label="lambda.min")
    ax.axvline(result["lambda_1se"], color=GREY, linestyle="--", label="lambda.1se")
    ax.set(xscale="log", xlabel="lambda", ylabel=f"Held-out loss ({result['params']['loss']})")
    ax.legend(frameon=False)
    return ax


def panel_overlap(adata: AnnData, *, key: str = "panel_overlap", ax: Axes | None = None) -> Axes:
    """Draw which genes of the panel `tl.panel_overlap` found again in each set of patients."""
    panel_key = stored_result(adata, "panel_overlap", key)["params"]["panel_key"]
    found = adata.varm[key][adata.var[panel_key]]
    found = found.loc[found.sum(axis=1).sort_values(ascending=False, kind="stable").index]
    ax = gene_rows(ax, found.index)
    rows, sets = np.indices(found.shape).reshape(2, -1)
    ax.scatter(sets, rows, color=np.where(found.to_numpy().ravel(), BLUE, "#DDDDDD"))
    ax.set_xticks(range(found.shape[1]), [name.replace("_", " ") for name in found.columns])
    ax.set_xlabel("Set of patients (blue: gene chosen again)")
    return ax
