"""From held-out predictions to figures, with intervals from resampling patients."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from renalis._core.uncertainty.metrics import (
    CLASS_MEASURES,
    MEASURES,
    calibration_errors,
    mean_of_known,
    score,
    weighted_scores,
)
from renalis._data.results import probabilities_of
from renalis._data.stages import STAGE_GROUPS, STAGES

STATUSES = ("ok", "uncertain", "unlike_training", "low_coverage")
AUROC = CLASS_MEASURES.index("auroc")
_RESAMPLES, _Z = 1000, 1.959964
_FOLD = ["repeat", "fold"]


def _arrays(table: pd.DataFrame, classes: list[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[str]]:
    return table["truth"].to_numpy(), table["prediction"].to_numpy(), probabilities_of(table, classes), classes


def score_table(table: pd.DataFrame, classes: list[str]) -> dict[str, float]:
    """The measures of a table of predictions that has a ``truth`` column."""
    return score(*_arrays(table, classes))


def fold_scores(table: pd.DataFrame, classes: list[str]) -> pd.DataFrame:
    """The measures of each fold."""
    return pd.DataFrame(
        [
            {"repeat": repeat, "fold": fold, "n_samples": len(part)} | score_table(part, classes)
            for (repeat, fold), part in table.groupby(_FOLD)
        ],
        columns=[*_FOLD, "n_samples", *MEASURES],
    )


def fold_means(table: pd.DataFrame, classes: list[str]) -> dict[str, float]:
    """The measures as means over folds."""
    return fold_scores(table, classes)[list(MEASURES)].astype(float).mean().to_dict()


def resampled_weights(patients: pd.Series, seed: int) -> np.ndarray:
    """Weightings x rows: all ones, then how often each row's patient is drawn in each bootstrap sample."""
    owner, names = pd.factorize(patients, sort=True)
    draws = np.random.default_rng(seed).multinomial(len(names), np.full(len(names), 1 / len(names)), _RESAMPLES)
    return np.vstack([np.ones(len(names)), draws])[:, owner]


def with_interval(name: str, values: np.ndarray, n_patients: float = np.inf) -> dict[str, float]:
    """The figure of the first weighting, and the middle 95% of the others.

    Resampling finds no spread in a perfect or a zero score, so that gets Wilson's interval for its `n_patients`.
    """
    known = values[1:][~np.isnan(values[1:])]
    lower, upper = np.quantile(known, [0.025, 0.975]) if len(known) else (np.nan, np.nan)
    margin = _Z**2 / (n_patients + _Z**2)
    lower, upper = (1 - margin, 1) if lower > 1 - 1e-9 else (0, margin) if upper == lower == 0 else (lower, upper)
    return {name: float(values[0]), f"{name}_lower": lower, f"{name}_upper": upper}


def _with_intervals(n_patients: Mapping[str, float], values: np.ndarray) -> dict[str, float]:
    """Of each measure that `n_patients` names."""
    intervals = map(with_interval, n_patients, values, n_patients.values())
    return {key: float(figure) for interval in intervals for key, figure in interval.items()}


def _class_sizes(table: pd.DataFrame) -> pd.Series:
    """A repeat is no new patient."""
    return table["truth"].value_counts() / table["repeat"].nunique()


def _resampled(table: pd.DataFrame, classes: list[str], weights: np.ndarray) -> list[np.ndarray]:
    """`weighted_scores`, overall and by class, as means over folds."""
    folds = table.groupby(_FOLD).indices.values()
    scores = [weighted_scores(*_arrays(table.iloc[rows], classes), weights[:, rows]) for rows in folds]
    return [mean_of_known(np.array(part)) for part in zip(*scores, strict=True)]


def _candidate_sets(table: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """Whether each sample's candidates hold its class, and how many they are."""
    called = table.dropna(subset="candidates") if "candidates" in table else table.iloc[:0].assign(candidates="")
    held = [f"|{truth}|" in f"|{names}|" for truth, names in zip(called["truth"], called["candidates"], strict=True)]
    sizes = [names.count("|") + 1 for names in called["candidates"]]
    return pd.Series(held, called["truth"].to_numpy(), dtype=float), pd.Series(sizes, dtype=float)


def class_scores(table: pd.DataFrame, classes: list[str], weights: np.ndarray) -> pd.DataFrame:
    """Each class against the rest, as means over folds like every other figure."""
    sizes, rows = _class_sizes(table), {}
    for name, values in zip(classes, _resampled(table, classes, weights)[1], strict=True):
        if size := sizes.get(name):
            of_others = {"accuracy": sizes.sum(), "specificity": sizes.sum() - size}
            rows[name] = _with_intervals(dict.fromkeys(CLASS_MEASURES, size) | of_others, values)
    return pd.DataFrame.from_dict(rows, "index")


def _calibration(table: pd.DataFrame, classes: list[str], seed: int) -> dict[str, float]:
    rng, errors = np.random.default_rng(seed), []
    for _, part in table.dropna(subset="prediction").groupby("repeat"):
        actual = part["truth"].to_numpy(dtype=str)[:, None] == np.array(classes)
        found = calibration_errors(actual, probabilities_of(part, classes), rng)
        errors.append([found[0], found[1:].mean(), np.quantile(found[1:], 0.95)])
    figures = mean_of_known(np.reshape(errors, (-1, 3))).tolist()
    return dict(zip(("error", "by_chance", "chance_limit"), figures, strict=True))


def _groups(tables: Mapping[str, pd.DataFrame], groups: pd.DataFrame, classes: list[str]) -> pd.DataFrame:
    """The figures within each project, and each kind of sample, where there are several."""
    rows = [
        {"group": group, "predictor": name, "n_samples": int(within.sum()) // table["repeat"].nunique()}
        | fold_means(table[within], classes)
        for _, values in groups.items()
        if values.nunique() > 1
        for group in sorted(values.dropna().unique())
        for within in [(values == group).to_numpy()]
        for name, table in tables.items()
    ]
    # R's rhdf5 cannot read an empty column of 64-bit integers.
    columns = {"group": "category", "predictor": "category", "n_samples": np.int32} | dict.fromkeys(MEASURES, float)
    return pd.DataFrame(rows, np.arange(len(rows), dtype=np.int32), list(columns)).astype(columns)


def substage_scores(table: pd.DataFrame, stages: pd.Series) -> pd.DataFrame:
    """How well the probabilities tell each stage group's two stages apart, given the true group."""
    rows = {}
    for pair in STAGE_GROUPS.values():
        part = table[stages.isin(pair).to_numpy()].assign(truth=stages[stages.isin(pair)].to_numpy())
        p = probabilities_of(part, list(pair))
        if part["truth"].nunique() == 2 and not np.isnan(p).all():
            p = p / p.sum(axis=1, keepdims=True).clip(1e-300)
            figures = score(part["truth"].to_numpy(), np.array(pair)[p.argmax(axis=1)], p, pair)
            rows[" or ".join(pair)] = figures | {"majority": part["truth"].value_counts(normalize=True).max()}
    known = stages.isin(STAGES).to_numpy() & table["substage"].notna().to_numpy()
    if known.any():
        part = table[known].assign(truth=stages[known].to_numpy(), prediction=table["substage"][known])
        rows["I to IV"] = score_table(part, list(STAGES)) | {
            "majority": part["truth"].value_counts(normalize=True).max()
        }
    return pd.DataFrame.from_dict(rows, orient="index")


def gene_stability(lists: Sequence[list[str]]) -> dict[str, Any]:
    """How much the folds' strongest genes agree."""
    sets = [set(genes) for genes in lists]
    overlaps = [len(first & second) / max(len(first | second), 1) for first, second in combinations(sets, 2)]
    fractions = pd.Series([gene for genes in sets for gene in sorted(genes)], dtype=object).value_counts() / len(sets)
    return {"jaccard": float(np.mean(overlaps)), "genes": fractions.rename_axis(None).to_frame("share_of_folds")}


def status_fractions(table: pd.DataFrame) -> dict[str, Any]:
    """Of the predictions with the status ok, and with each."""
    fractions = {status: float((table["status"] == status).mean()) for status in STATUSES}
    return {"ok_share": fractions["ok"], "status": fractions}


def summarise(
    tables: Mapping[str, pd.DataFrame], groups: pd.DataFrame, classes: list[str], seed: int
) -> dict[str, Any]:
    """Every figure of the ``model`` among `tables`, which all have the same rows, beside those of the others."""
    table = tables["model"]
    weights, folds = resampled_weights(table["patient"], seed), fold_scores(table, classes)
    resampled = {name: _resampled(other, classes, weights)[0] for name, other in tables.items()}
    sizes, leads = _class_sizes(table), {f"lead_{name}": np.inf for name in MEASURES}
    resting_on = dict.fromkeys(MEASURES, sizes.min()) | dict.fromkeys(["accuracy", "brier"], sizes.sum())
    comparison = {
        name: _with_intervals(resting_on, values) | _with_intervals(leads, resampled["model"] - values)
        for name, values in resampled.items()
    }
    covered, set_sizes = _candidate_sets(table)
    return {
        **folds[list(MEASURES)].mean().to_dict(),
        "sd": folds[list(MEASURES)].std().to_dict(),
        **status_fractions(table),
        "ok": fold_means(table[table["status"] == "ok"], classes),
        "folds": folds,
        "comparison": pd.DataFrame.from_dict(comparison, orient="index"),
        "per_class": class_scores(table, classes, weights).assign(coverage=covered.groupby(level=0).mean()),
        "groups": _groups(tables, groups, classes),
        "calibration": _calibration(table, classes, seed),
        "candidates": {"coverage": float(covered.mean()), "mean_size": float(set_sizes.mean())},
    }
