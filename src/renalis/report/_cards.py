"""One model's answer for one sample, in the words and figures that a page shows."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from renalis._core.survival.hazards import STEPS_PER_YEAR
from renalis._data.stages import STAGE_GROUPS, STAGES
from renalis._data.survival import SURVIVAL_COLUMNS
from renalis._data.tissues import in_words
from renalis.models._base import Model
from renalis.models._classifier import Classifier
from renalis.models._stage import StageClassifier
from renalis.models._survival import SurvivalModel

Row = dict[str, Any]

QUESTIONS = {"origin": "Tissue of origin", "stage": "Stage", "survival": "Outlook", "prognosis": "Prognosis"}
NO_CALL, NOT_ASKED = "no call", "does not apply"
_MOST_BARS, _LEAST_BAR, _LEAST_TO_COMPARE = 5, 0.01, 5
_CURVE_YEARS, _CURVE_PERCENTILES = 10, np.array([10, 50, 90])


def percent(p: float) -> str:
    """Never 0 or 100, which no model knows."""
    return "<1%" if p < 0.005 else ">99%" if p > 0.995 else f"{p:.0%}"


class Histogram(NamedTuple):
    """Two groups of training patients by their held-out probability, and the sample's."""

    names: list[str]
    counts: list[list[int]]
    probability: float
    axis: str


@dataclass
class Card:
    """`figure` is the probability that goes with the `call`. The last of the `curves` is the sample's."""

    kind: str
    call: str
    model: Model | None = None
    status: str = ""
    reason: str = ""
    detail: str = ""
    figure: float = np.nan
    figure_name: str = ""
    bars: list[tuple[str, float]] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    standing: str = ""
    histogram: Histogram | None = None
    curves: list[list[tuple[float, float]]] = field(default_factory=list)
    genes: list[Row] = field(default_factory=list)
    pathways: list[Row] = field(default_factory=list)
    tree: bytes | None = None


def _among_training(card: Card, model: Classifier, row: Row) -> None:
    if (table := model.held_out_counts_) is None:
        return
    two, (first, second) = len(model.classes_) == 2, table.index
    p, counts = row[f"p_{second}"] if two else card.figure, table.to_numpy()
    card.histogram = Histogram([first, second], counts.tolist(), p, f"Probability of {second if two else 'the call'}")
    at = min(int(10 * p), 9)
    if (total := counts[:, at].sum()) >= _LEAST_TO_COMPARE:
        were = f"were {second}" if two else "were called rightly"
        card.standing = (
            f"Of {total:,} held-out training samples at {10 * at} to {10 * at + 10}%, {counts[1, at]:,} {were}."
        )


def _classified(card: Card, model: Classifier, row: Row) -> None:
    called, p = row["prediction"], {name: row[f"p_{name}"] for name in model.classes_}
    card.call, card.figure, card.figure_name = in_words(called), p[called], "probable"
    card.detail = called if called != card.call else ""
    shown = list(p) if len(p) < 3 else sorted(p, key=lambda name: -p[name])[:_MOST_BARS]
    card.bars = [(in_words(name), p[name]) for at, name in enumerate(shown) if at < 2 or p[name] >= _LEAST_BAR]
    _among_training(card, model, row)
    if pd.notna(row.get("group_probability")):
        card.lines.append(f"As a group, {row['group']} cancer is {percent(row['group_probability'])} probable.")
    if isinstance(row.get("host_tissue"), str):
        card.lines.append(f"Roughly {round(row['host_fraction'], 1):.0%} of the sample is normal {row['host_tissue']}.")


def _staged(card: Card, model: StageClassifier, row: Row) -> None:
    _classified(card, model, row)
    card.detail = "stage " + " or ".join(STAGE_GROUPS[card.call])
    if isinstance(row["substage"], str):
        if model.tells_apart(card.call):
            card.detail += f", more like {row['substage']}"
        card.lines.append("By stage: " + ", ".join(f"{name} {percent(row[f'p_{name}'])}" for name in STAGES) + ".")


def _outlook(card: Card, model: SurvivalModel, row: Row) -> None:
    card.call, card.detail = f"{row['risk_group']} risk", f"from {row['basis']}"
    if row["basis"] != "genes":
        names = [name.replace("ajcc_pathologic_", "") for name in model.covariates]
        card.detail = f"from genes, {' and '.join(names)}"
    known = {years: row[name] for years, name in SURVIVAL_COLUMNS.items() if pd.notna(row[name])}
    card.bars = [(f"Survival at {years} year{'s' * (years > 1)}", p) for years, p in known.items()]
    if known:
        card.figure, card.figure_name = known[max(known)], f"survival at {max(known)} year{'s' * (max(known) > 1)}"
    card.standing = f"The risk is higher than that of {row['risk_percentile']:.0f}% of the training patients."
    hazards, steps = model.hazards_[row["basis"]], np.arange(0, _CURVE_YEARS * STEPS_PER_YEAR + 1, STEPS_PER_YEAR // 2)
    risks = np.append(hazards.percentiles[_CURVE_PERCENTILES - 1], row["risk_score"])
    curves = hazards.survival(risks, np.full(len(risks), model.strata_.index(row["stratum"])), steps)
    followed = np.isfinite(curves[0])
    if followed.sum() > 1:
        card.curves = [list(zip(steps[followed] / STEPS_PER_YEAR, curve[followed], strict=True)) for curve in curves]


_FILLERS: dict[str, Callable[[Card, Any, Row], None]] = {"stage": _staged, "survival": _outlook}


def _by_sample(table: pd.DataFrame | None) -> dict[str, list[Row]]:
    rows: dict[str, list[Row]] = {}
    for row in [] if table is None else table.to_dict("records"):
        rows.setdefault(row["sample"], []).append(row)
    return rows


def cards_of(
    model: Model, table: pd.DataFrame, genes: pd.DataFrame | None = None, pathways: pd.DataFrame | None = None
) -> list[Card]:
    """A card for each row of a prediction."""
    cards, genes_of, pathways_of = [], _by_sample(genes), _by_sample(pathways)
    for row in table.to_dict("records"):
        reason = row.get("reason")
        cards.append(card := Card(model.kind, NO_CALL, model, row["status"], reason if isinstance(reason, str) else ""))
        if isinstance(row[model.call_column], str):
            _FILLERS.get(model.kind, _classified)(card, model, row)
            card.genes, card.pathways = genes_of.get(row["sample"], []), pathways_of.get(row["sample"], [])
    return cards
