"""Plots of held-out predictions."""

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes

from renalis._data.results import evaluation_part, probabilities_of, stored_result
from renalis._util.errors import InputError, check_choice
from renalis.pl._style import BLUE, GREY, axes, colours, dashes, gene_rows, legend, literal
from renalis.pl._survival import survival_calibration

_MAX_NUMBERED = 16


def _classes(result: dict[str, Any]) -> list[str]:
    """Those that get a curve: of two, the second says it all."""
    classes = list(result["class_sizes"].index)
    return classes[1:] if len(classes) == 2 else classes


def _of_classifier(adata: AnnData, key: str | None) -> dict[str, Any]:
    if "c_index" in (result := stored_result(adata, "evaluate", key)):
        raise InputError("A survival model calls no classes; draw survival, auc_over_time or hazard_ratios.")
    return result


def roc(adata: AnnData, *, key: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw the mean ROC curve of `tl.evaluate`'s folds; with two classes, also each fold's.

    Parameters
    ----------
    adata
        The samples, after `tl.evaluate` of a classifier.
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
    >>> kirp = rn.datasets.kipan("TCGA-KIRP")[:, :500].copy()
    >>> rn.tl.evaluate(kirp, rn.models.StageClassifier(), folds=3, repeats=1, baselines=False)
    >>> ax = rn.pl.roc(kirp)
    """
    from sklearn.metrics import roc_curve

    result = _of_classifier(adata, key)
    classes, ax, grid = _classes(result), axes(ax, (4.4, 4.4)), np.linspace(0, 1, 501)
    for name, colour in colours(classes).items():
        curves = []
        for _, fold in result["predictions"].groupby(["repeat", "fold"]):
            if (truth := fold["truth"] == name).nunique() == 2:
                probability = np.nan_to_num(probabilities_of(fold, [name])[:, 0], nan=1 / len(result["class_sizes"]))
                false, true, _ = roc_curve(truth, probability)
                if len(classes) == 1:
                    ax.plot(false, true, color=colour, alpha=0.15, linewidth=0.8)
                curves.append(np.interp(grid, false, true))
        if curves:
            style = {"color": colour, "linestyle": dashes(classes)[name], "label": literal(name)}
            ax.plot([0, *grid], [0, *np.mean(curves, axis=0)], linewidth=2, **style)
    ax.plot([0, 1], [0, 1], color=GREY, linestyle=":", label="chance")
    ax.set(xlabel="False positive rate", ylabel="True positive rate", aspect="equal")
    return legend(ax, "lower right")


def calibration(adata: AnnData, *, key: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw how often a class was true against the probability that it was given, with 95% intervals.

    With more than two classes, all their probabilities are pooled. For a survival model it is the Kaplan-Meier
    survival against the predicted one, at 1, 3 and 5 years.

    Parameters
    ----------
    adata
        The samples, after `tl.evaluate`.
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
    >>> kirc = rn.datasets.kipan("TCGA-KIRC")[:, :500].copy()
    >>> rn.tl.evaluate(kirc, rn.models.StageClassifier(), folds=2, repeats=1, baselines=False)
    >>> ax = rn.pl.calibration(kirc)
    """
    from statsmodels.stats.proportion import proportion_confint

    if "c_index" in (result := stored_result(adata, "evaluate", key)):
        return survival_calibration(adata, key, ax)
    classes, table = _classes(result), result["predictions"].dropna(subset="prediction")
    actual = table["truth"].to_numpy(dtype=str)[:, None] == np.array(classes)
    pairs = pd.DataFrame({"given": probabilities_of(table, classes).ravel(), "true": actual.ravel().astype(float)})
    bins = pairs.groupby((pairs["given"] * 10).clip(upper=9).astype(int))
    given, true = bins["given"].mean(), bins["true"].mean()
    count = bins.size() / table["repeat"].nunique()  # a repeat is no new patient
    ax = axes(ax, (4.4, 4.4))
    ax.plot([0, 1], [0, 1], color=GREY, linestyle=":")
    ax.vlines(given, *proportion_confint(true * count, count, method="wilson"), color=BLUE, linewidth=1)
    ax.plot(given, true, "o-", color=BLUE, markersize=4)
    subject = literal(classes[0]) if len(classes) == 1 else "a class"
    ax.set(xlabel=f"Probability given to {subject}", ylabel="Fraction in which it was true", aspect="equal")
    return ax


def confusion(adata: AnnData, classifier: str | None = None, *, key: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw the calls of `tl.evaluate` against the truth, or those of one `classifier` of `tl.compare_origin`.

    Shades are fractions of each true class; numbers are counts over all repeats.

    Parameters
    ----------
    adata
        The samples, after `tl.evaluate` of a classifier or after `tl.compare_origin`.
    classifier
        A row of the table of `tl.compare_origin`, such as ``"ReliefFk_RFw"``.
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
    >>> adata = rn.datasets.kipan()[::2, :500].copy()
    >>> rn.tl.evaluate(adata, rn.models.OriginClassifier(method="ranks"), folds=2, repeats=1, baselines=False)
    >>> ax = rn.pl.confusion(adata)
    """
    if classifier is None:
        table = _of_classifier(adata, key)["predictions"]
    else:
        table = stored_result(adata, "compare_origin", key)["predictions"]
        check_choice("classifier", classifier, list(table["classifier"].unique()))
        table = table[table["classifier"] == classifier]
    counts = pd.crosstab(table["truth"].astype(object), table["prediction"].astype(object).fillna("no call"))
    counts = counts.reindex(columns=[*counts.index, *counts.columns.difference(counts.index)], fill_value=0)
    fractions = counts.div(counts.sum(axis=1), axis=0).to_numpy()
    ax = axes(ax, (2.6 + 0.4 * counts.shape[1], 2.2 + 0.4 * len(counts)))
    ax.imshow(fractions, cmap="Blues", vmin=0, vmax=1)
    size = 9 if len(counts) <= 6 else 8 if len(counts) <= _MAX_NUMBERED else 6
    for (row, at), count in np.ndenumerate(counts.to_numpy() * (len(counts) <= _MAX_NUMBERED)):
        if count:
            ax.text(
                at,
                row,
                count,
                ha="center",
                va="center",
                size=size,
                color="white" if fractions[row, at] > 0.6 else "black",
            )
    tilted = max(map(len, counts.columns)) > 6
    ax.set_xticks(
        range(counts.shape[1]),
        map(literal, counts.columns),
        size=size,
        rotation=45 * tilted,
        ha="right" if tilted else "center",
    )
    ax.set_yticks(range(len(counts)), map(literal, counts.index), size=size)
    ax.set(xlabel="Called", ylabel="True", title=literal(classifier or ""))
    return ax


def gene_stability(adata: AnnData, *, n_genes: int = 20, key: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw how many of `tl.evaluate`'s folds had a gene among their strongest.

    Parameters
    ----------
    adata
        The samples, after `tl.evaluate` with folds.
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
    >>> kirp = rn.datasets.kipan("TCGA-KIRP")[:, :500].copy()
    >>> rn.tl.evaluate(kirp, rn.models.StageClassifier(), folds=3, repeats=1, baselines=False)
    >>> ax = rn.pl.gene_stability(kirp)
    """
    genes = evaluation_part(adata, key, "stability", "folds of a renalis model")["genes"].head(n_genes)
    ax = gene_rows(ax, genes.index)
    ax.barh(range(len(genes)), genes["share_of_folds"], color=BLUE)
    ax.set(xlabel="Fraction of folds", xlim=(0, 1))
    return ax
