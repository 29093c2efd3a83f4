"""Plots of how genes were chosen."""

from collections.abc import Sequence

import numpy as np
from anndata import AnnData
from matplotlib.axes import Axes

from renalis._data.results import stored_result
from renalis._util.errors import InputError, listing
from renalis.pl._style import BLUE, GREY, PALE, VERMILION, axes, colours, gene_rows, literal


def intervals(adata: AnnData, genes: Sequence[str], *, key: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw each group's confidence interval for some genes.

    Parameters
    ----------
    adata
        The samples, after `tl.stage_genes` or `tl.wilcoxon_intervals`.
    genes
        Names in ``var_names``.
    key
        ``"wilcoxon_intervals"`` to draw that tool's result, or either tool's `key_added`.
    ax
        The axes to draw on; by default those of a new figure.

    Returns
    -------
    Axes
        The axes drawn on.

    Examples
    --------
    >>> import renalis as rn
    >>> kirp = rn.datasets.kipan("TCGA-KIRP")
    >>> rn.tl.stage_genes(kirp)
    >>> ax = rn.pl.intervals(kirp, kirp.var.nsmallest(8, "stage_genes_p_stage").index)
    """
    if key in ("wilcoxon_intervals", "intervals") and key not in adata.varm.keys() & adata.uns.keys():
        result, key = stored_result(adata, "wilcoxon_intervals"), "intervals"  # that tool's two default keys
    else:
        result = stored_result(adata, "stage_genes", key)
    genes = list(genes)
    if unknown := [gene for gene in genes if gene not in adata.var_names]:
        raise InputError(f"The data have no genes {listing(unknown)}; name genes of var_names.")
    limits = adata.varm[key or "stage_genes"].loc[genes]
    colour = colours(name.removesuffix("_lower") for name in limits.columns[::2])
    ax = gene_rows(ax, genes)
    for group, shift in zip(colour, np.linspace(-0.22, 0.22, len(colour)), strict=True):
        ends = limits[f"{group}_lower"], limits[f"{group}_upper"]
        ax.hlines(np.arange(len(genes)) + shift, *ends, color=colour[group], linewidth=3, label=literal(group))
    ax.set_xlabel(f"{result['params']['level']:.0%} interval of log2 expression")
    ax.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def _top_genes(adata: AnnData, prefix: str, measure: str, n_genes: int, ax: Axes | None) -> Axes:
    top = adata.var[f"{prefix}_{measure}"].dropna().nlargest(n_genes)
    ax = gene_rows(ax, top.index)
    ax.barh(range(len(top)), top, color=np.where(adata.var[f"{prefix}_selected"][top.index], BLUE, PALE))
    return ax


def lasso_frequency(adata: AnnData, *, n_genes: int = 30, key: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw how often `tl.stability_lasso` selected its top genes; the ones it kept are blue.

    Parameters
    ----------
    adata
        The samples, after `tl.stability_lasso` or `tl.stage_panel`.
    n_genes
        How many genes to draw.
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
    >>> kirp = rn.datasets.kipan("TCGA-KIRP")[:, :100].copy()
    >>> rn.tl.stage_panel(kirp, n_subsamples=3, n_fits=3)
    >>> ax = rn.pl.lasso_frequency(kirp, n_genes=15)
    """
    stored_result(adata, "stability_lasso", key)
    ax = _top_genes(adata, key or "lasso", "frequency", n_genes, ax)
    ax.set(xlabel="Fraction of fits that select the gene (blue: kept)", xlim=(0, 1))
    return ax


def relief_weights(adata: AnnData, *, n_genes: int = 30, key: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw the highest weights of `tl.relief` or `tl.origin_panel`; the selected genes are blue.

    Parameters
    ----------
    adata
        The samples, after either tool.
    n_genes
        How many genes to draw.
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
    >>> adata = rn.datasets.kipan()[::3, :500].copy()
    >>> rn.tl.relief(adata, "project", n_genes=10)
    >>> ax = rn.pl.relief_weights(adata, n_genes=15)
    """
    method = stored_result(adata, "relief", key)["params"]["method"]
    ax = _top_genes(adata, key or "relief", "weight", n_genes, ax)
    ax.set_xlabel(f"{method} weight")
    return ax


def cv_lasso(adata: AnnData, *, key: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw the held-out error of `tl.cv_lasso` along the penalties.

    Parameters
    ----------
    adata
        The samples, after `tl.cv_lasso`.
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
    >>> kirc = rn.datasets.kipan("TCGA-KIRC")[:, :50].copy()
    >>> rn.tl.cv_lasso(kirc, "vital_status")
    >>> ax = rn.pl.cv_lasso(kirc)
    """
    result = stored_result(adata, "cv_lasso", key)
    lambdas, error, standard_error = (result["path"][name] for name in ("lambda", "cvm", "cvsd"))
    ax = axes(ax)
    ax.fill_between(lambdas, error - standard_error, error + standard_error, color=BLUE, alpha=0.2, linewidth=0)
    ax.plot(lambdas, error, color=BLUE)
    ax.axvline(result["lambda_min"], color=VERMILION, label="lambda.min")
    ax.axvline(result["lambda_1se"], color=GREY, linestyle="--", label="lambda.1se")
    ax.set(xscale="log", xlabel="lambda", ylabel=f"Held-out loss ({result['params']['loss']})")
    ax.legend(frameon=False)
    return ax


def panel_overlap(adata: AnnData, *, key: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw which genes of the panel `tl.panel_overlap` found again in each set of patients.

    Parameters
    ----------
    adata
        The samples, after `tl.panel_overlap`.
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
    >>> kirp = rn.datasets.kipan("TCGA-KIRP")[:, :100].copy()
    >>> rn.tl.stage_panel(kirp, n_subsamples=3, n_fits=3)
    >>> rn.tl.panel_overlap(kirp, n_splits=3)
    >>> ax = rn.pl.panel_overlap(kirp)
    """
    panel_key = stored_result(adata, "panel_overlap", key)["params"]["panel_key"]
    found = adata.varm[key or "panel_overlap"][adata.var[panel_key]]
    found = found.loc[found.sum(axis=1).sort_values(ascending=False, kind="stable").index]
    ax = gene_rows(ax, found.index)
    rows, sets = np.indices(found.shape).reshape(2, -1)
    ax.scatter(sets, rows, color=np.where(found.to_numpy().ravel(), BLUE, "#DDDDDD"))
    ax.set_xticks(range(found.shape[1]), [name.replace("_", " ") for name in found.columns])
    ax.set_xlabel("Set of patients (blue: gene chosen again)")
    return ax
