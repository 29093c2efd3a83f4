"""Plots of a trained model."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from renalis._util.errors import InputError
from renalis.models._load import load
from renalis.models._prognosis import CostHDL
from renalis.pl._style import BLUE, GREEN, GREY, VERMILION, axes, gene_rows, legend

_LOSSES = {
    "total": ("total", "black", "-"),
    "mse": ("reconstruction (MSE)", BLUE, "-"),
    "focal": ("focal", VERMILION, "--"),
    "held_out": ("held out", GREEN, "-."),
}


def loss_curves(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw a trained `models.CostHDL`'s losses by epoch, and mark the epoch that was kept.

    Parameters
    ----------
    model
        The trained model, or its file.
    ax
        The axes to draw on; by default those of a new figure.

    Returns
    -------
    Axes
        The axes drawn on.

    Examples
    --------
    >>> import renalis as rn
    >>> model = rn.models.CostHDL(hidden=[64, 16], epochs=30).fit(rn.datasets.kipan()[::2, :500], "project")
    >>> ax = rn.pl.loss_curves(model)
    """
    if not isinstance(model := load(model), CostHDL) or "history_" not in vars(model):
        raise InputError("Loss curves come from a trained CostHDL; give one.")
    ax = axes(ax)
    for name, losses in model.history_.dropna(axis=1, how="all").items():
        label, colour, dash = _LOSSES[name]
        ax.plot(losses.index, losses, color=colour, linestyle=dash, marker="." if len(losses) < 30 else "", label=label)
    ax.axvline(model.best_epoch_, color=GREY, linestyle=":", label="kept")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="Epoch", ylabel="Loss", yscale="log")
    return legend(ax, "best")


def gene_contributions(genes: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw the top contributing genes of one sample or one class, red if they are high and blue if low.

    Parameters
    ----------
    genes
        Rows of `models.Model.explain` or `models.Model.class_genes`.
    ax
        The axes to draw on; by default those of a new figure.

    Returns
    -------
    Axes
        The axes drawn on.

    Examples
    --------
    >>> import renalis as rn
    >>> kirp = rn.datasets.kipan("TCGA-KIRP")[:, :500]
    >>> model = rn.models.StageClassifier().fit(kirp[1:])
    >>> ax = rn.pl.gene_contributions(model.explain(kirp[:1]))
    """
    if not {"gene", "level", "contribution"} <= set(getattr(genes, "columns", ())) or genes.empty:
        raise InputError("There are no genes to draw; give rows of model.explain or model.class_genes.")
    ax = gene_rows(ax, genes["gene"])
    ax.barh(range(len(genes)), genes["contribution"], color=np.where(genes["level"] == "high", VERMILION, BLUE))
    ax.legend([Patch(color=VERMILION), Patch(color=BLUE)], ["high", "low"], frameon=False, loc="lower right")
    ax.set_xlabel("Contribution to the call")
    return ax
