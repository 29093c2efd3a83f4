"""Plots of survival: of an evaluation's held-out patients, and of new ones."""

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from renalis._core.survival.hazards import supported_days
from renalis._core.survival.kaplan_meier import KaplanMeier, log_rank
from renalis._core.survival.likelihood import Outcome
from renalis._data.results import evaluation_part, outcome_in, stored_result
from renalis._data.survival import DAYS_PER_YEAR, RISK_GROUPS
from renalis._util.errors import InputError, check_choice
from renalis.models._load import load
from renalis.models._survival import SurvivalModel
from renalis.pl._style import BLUE, GREY, PALE, axes, colours, dashes, legend, literal

_NEEDS = "a SurvivalModel, and patients with events"
# Of the lines under the axis, in points.
_FIRST_LINE, _LINE = 36, 11
_MOST_NAMED = 7
# Beyond this, an interval only says that the hazard ratio cannot be told.
_WIDEST_RATIO = 50


def _grouped(adata: AnnData, key: str | None) -> tuple[pd.DataFrame, dict[str, str]]:
    """The first repeat's patients, each in a ``group``; and what each group is called."""
    if "c_index" in (result := stored_result(adata, "evaluate", key)):
        evaluation_part(adata, key, "risk_groups", _NEEDS)
        patients = result["predictions"].rename(columns={"risk_group": "group"}).dropna(subset="group")
        names = {name: f"{name} risk" for name in RISK_GROUPS}
    else:
        needs = (
            "primary tumours with a call and a follow-up: 'vital_status' as Alive or Dead (unknown ones empty) and "
            "'survival_days' as numbers, in place before tl.evaluate runs"
        )
        patients = evaluation_part(adata, key, "survival", needs)["patients"]
        patients = patients.rename(columns={"prediction": "group", "died": "event"})
        names = {name: f"called {literal(name)}" for name in sorted(patients["group"].unique())}
    return patients[patients["repeat"] == 1], names


def _draw_group(ax: Axes, outcome: Outcome, end: float, **style: Any) -> None:
    curve, last = KaplanMeier.of(outcome.days, outcome.event), min(outcome.days.max(), end)
    days = np.array([0, *curve.days[curve.days <= last], last])
    survival, lower, upper = curve.at(days)
    ax.step(days / DAYS_PER_YEAR, survival, where="post", **style)
    ax.fill_between(days / DAYS_PER_YEAR, lower, upper, step="post", color=style["color"], alpha=0.13, linewidth=0)
    censored = outcome.days[~outcome.event & (outcome.days <= last)]
    ax.plot(censored / DAYS_PER_YEAR, curve.at(censored)[0], "|", color=style["color"], markersize=3, alpha=0.5)


def _write_under(ax: Axes, text: object, x: float, line: int, **style: Any) -> None:
    style |= {"xycoords": ("data", "axes fraction"), "textcoords": "offset points", "annotation_clip": False}
    ax.annotate(str(text), (x, 0), (0, -_FIRST_LINE - _LINE * line), va="top", size=8, **style)


def survival(adata: AnnData, *, project: str | None = None, key: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw Kaplan-Meier curves of `tl.evaluate`'s first repeat, by held-out risk group or by the class called.

    They have 95% bands, the numbers at risk and the log-rank p within projects, and end where ten patients are left.

    Parameters
    ----------
    adata
        The samples, after `tl.evaluate`, with ``survival_days`` and ``vital_status`` in `obs`.
    project
        Draw only this one's patients.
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
    >>> rn.tl.evaluate(kirc, rn.models.SurvivalModel(), folds=2, repeats=1, baselines=False)
    >>> ax = rn.pl.survival(kirc)
    """
    patients, names = _grouped(adata, key)
    if project is not None:
        check_choice("project", project, list(patients["project"].unique()))
        patients = patients[patients["project"] == project]
    outcome, groups, ax = outcome_in(patients), patients["group"].to_numpy(str), axes(ax, (5, 4.6))
    end = max(supported if (supported := supported_days(outcome.days)) > 0 else outcome.days.max(), 1)
    ticks = np.array(MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(0, end / DAYS_PER_YEAR))
    ticks, present = ticks[(ticks >= 0) & (ticks * DAYS_PER_YEAR <= end)], [name for name in names if name in groups]
    _write_under(ax, "Number at risk", 0, 0, color=GREY)
    for line, (name, colour) in enumerate(colours(present).items(), start=1):
        own = outcome.take(groups == name)
        _draw_group(
            ax, own, end, color=colour, linestyle=dashes(present)[name], label=f"{names[name]} ({len(own.days)})"
        )
        for years in ticks:
            _write_under(ax, (own.days >= years * DAYS_PER_YEAR).sum(), years, line, color=colour, ha="center")
    if np.isfinite(p := log_rank(outcome, groups)[1]):
        ax.set_title(f"log-rank p = {p:.2g}", loc="right", size=9)
    ax.set_title(literal(project or ""), loc="left", size=10)
    ax.set(xlabel="Years", ylabel="Fraction without the event", ylim=(0, 1.02), xticks=ticks)
    return legend(ax, "lower left")


def survival_calibration(adata: AnnData, key: str | None, ax: Axes | None) -> Axes:
    """What `pl.calibration` draws for a survival model."""
    table = evaluation_part(adata, key, "calibration", "ten patients who were followed for a year")
    ax, horizons = axes(ax, (4.4, 4.4)), table["years"].unique()
    ax.plot([0, 1], [0, 1], color=GREY, linestyle=":")
    for years, colour, marker in zip(horizons, colours(map(str, horizons)).values(), "os^", strict=False):
        bins = table[(table["years"] == years) & (table["bin"] > 0)]
        ax.vlines(bins["predicted"], bins["lower"], bins["upper"], color=colour, linewidth=1)
        label = f"{years} year{'s' * int(years > 1)}"
        ax.plot(bins["predicted"], bins["observed"], color=colour, marker=marker, markersize=4, label=label)
    ax.set(xlabel="Predicted survival", ylabel="Kaplan-Meier survival", aspect="equal")
    return legend(ax, "upper left")


def hazard_ratios(adata: AnnData, *, key: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw a forest plot of the held-out gene score and the covariates, alone and adjusted for each other.

    Parameters
    ----------
    adata
        The samples, after `tl.evaluate` of a `models.SurvivalModel`.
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
    >>> model = rn.models.SurvivalModel(covariates=["stage", "age"])
    >>> rn.tl.evaluate(kirc, model, folds=2, repeats=1, baselines=False)
    >>> ax = rn.pl.hazard_ratios(kirc)
    """
    table = evaluation_part(adata, key, "hazard_ratios", _NEEDS)
    terms, both = list(table["term"].unique()), table["model"].nunique() > 1
    ax = axes(ax, (6.4, 1.4 + 0.55 * len(terms)))
    ax.axvline(1, color=GREY, linestyle=":")
    for name, colour, marker, shift in (("alone", GREY, "o", -0.18 * both), ("adjusted", BLUE, "s", 0.18)):
        rows = table[table["model"] == name]
        places = pd.Index(terms).get_indexer(rows["term"]) + shift
        ratio, lower, upper = (
            rows[["hazard_ratio", "lower", "upper"]].clip(1 / _WIDEST_RATIO, _WIDEST_RATIO).T.to_numpy()
        )
        ax.hlines(places, lower, upper, color=colour)
        ax.plot(ratio, places, marker, color=colour, markersize=5, label=name if len(rows) else None)
        for place, row in zip(places, rows.itertuples(), strict=True):
            text = f"{row.hazard_ratio:#.3g} ({row.lower:#.3g} to {row.upper:#.3g})"
            ax.text(1.02, place, text, transform=ax.get_yaxis_transform(), va="center", size=8, color=colour)
    ax.set_yticks(range(len(terms)), map(literal, terms), size=9)
    ax.set(xscale="log", xlabel="Hazard ratio, with its 95% interval", ylim=(len(terms) - 0.5, -0.5))
    wide = np.divide(*ax.get_xlim()[::-1]) > 30
    ax.xaxis.set_major_locator(LogLocator(subs=[1] if wide else [1, 1.5, 2, 3, 5, 7]))
    ax.xaxis.set(major_formatter=FuncFormatter(lambda ratio, _: f"{ratio:g}"), minor_formatter=NullFormatter())
    ax.legend(frameon=False, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, fontsize=9)
    return ax


def auc_over_time(adata: AnnData, *, key: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw the held-out time-dependent AUC of a survival model, with its 95% band, beside its baselines'.

    Parameters
    ----------
    adata
        The samples, after `tl.evaluate` of a `models.SurvivalModel`.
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
    >>> rn.tl.evaluate(kirp, rn.models.SurvivalModel(), folds=2, repeats=1)
    >>> ax = rn.pl.auc_over_time(kirp)
    """
    table, ax = evaluation_part(adata, key, "auc_over_time", _NEEDS), axes(ax)
    ax.axhline(0.5, color=GREY, linestyle=":")
    for (name, colour), dash in zip(colours(table["predictor"].unique()).items(), ["-", "--", "-.", ":"], strict=False):
        rows = table[table["predictor"] == name]
        ax.plot(rows["years"], rows["auc"], color=colour, linestyle=dash, marker=".", markersize=4, label=name)
        if name == "model":
            ax.fill_between(rows["years"], rows["auc_lower"], rows["auc_upper"], color=colour, alpha=0.13, linewidth=0)
    ax.set(xlabel="Years", ylabel="AUC for an event by then", xlim=(0, None), ylim=(None, 1))
    return legend(ax, "best")


def panel_sizes(adata: AnnData, *, key: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw the held-out C-index of the genes alone against the size of the panel, with 95% intervals.

    Parameters
    ----------
    adata
        The samples, after `tl.evaluate` of a `models.SurvivalModel` with ``n_genes``.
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
    >>> rn.tl.evaluate(kirp, rn.models.SurvivalModel(n_genes=20), folds=2, repeats=1)
    >>> ax = rn.pl.panel_sizes(kirp)
    """
    table, ax = evaluation_part(adata, key, "panel_sizes", "a SurvivalModel with n_genes, refitted"), axes(ax)
    panels, whole = table.dropna(subset="n_genes"), table.iloc[-1]
    ax.axhspan(whole["c_index_lower"], whole["c_index_upper"], color=PALE, alpha=0.4, linewidth=0)
    ax.axhline(whole["c_index"], color=GREY, linestyle="--", label="all genes")
    ax.vlines(panels["n_genes"], panels["c_index_lower"], panels["c_index_upper"], color=BLUE, linewidth=1)
    ax.plot(panels["n_genes"], panels["c_index"], "o-", color=BLUE, markersize=4, label="panel")
    ax.set(xscale="log", xlabel="Genes in the panel", ylabel="C-index of the genes alone")
    ax.set_xticks(panels["n_genes"], [f"{size:.0f}" for size in panels["n_genes"]])
    ax.minorticks_off()
    return legend(ax, "lower right")


def survival_curves(table: pd.DataFrame, model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the predicted curve of each sample that has a call. A single one is drawn among the training patients'.

    Parameters
    ----------
    table
        Rows of the model's ``predict``.
    model
        That `models.SurvivalModel`, its file or its name.
    ax
        The axes to draw on.

    Returns
    -------
    Axes
        The axes drawn on.

    Examples
    --------
    >>> import renalis as rn
    >>> kirc = rn.datasets.kipan("TCGA-KIRC")[:, :500]
    >>> model = rn.models.SurvivalModel().fit(kirc[1:])
    >>> ax = rn.pl.survival_curves(model.predict(kirc[:1]), model)
    """
    if not isinstance(model := load(model), SurvivalModel) or "risk_group" not in getattr(table, "columns", ()):
        raise InputError("Survival curves come from a SurvivalModel and rows of its predictions; give both.")
    if (curves := model.survival_curves(table)).empty:
        raise InputError("None of these samples has a survival curve; see their status and reason.")
    ax, called = axes(ax), table.dropna(subset="risk_group")
    if len(called) <= _MOST_NAMED:
        for sample, colour in colours(curves.columns).items():
            ax.plot(curves.index, curves[sample], color=colour, linewidth=2, label=literal(sample))
    else:
        for name, colour in colours(RISK_GROUPS).items():
            own = curves.loc[:, (called["risk_group"] == name).to_numpy()]
            for line in ax.plot(curves.index, own, color=colour, linewidth=0.6, alpha=0.5)[:1] if own.size else ():
                line.set_label(f"{name} risk")
    if len(called) == 1:
        risks = model.hazards_[called["basis"].iloc[0]].percentiles[[9, 49, 89]]
        low, median, high = model.survival_curves(called.iloc[[0] * 3].assign(risk_score=risks)).T.to_numpy()
        ax.plot(curves.index, median, color=GREY, linestyle="--", label="median training patient")
        ax.fill_between(curves.index, high, low, color=PALE, alpha=0.5, linewidth=0, label="10th to 90th percentile")
    ax.set(xlabel="Years", ylabel="Probability of no event", xlim=(0, None), ylim=(0, 1.02))
    return legend(ax, "lower left")
