"""The tables of a prognostic signature: hazard ratios, risk groups and calibration.

They take one held-out prediction of each patient. A mean over the repeats would be a better model than the one fitted.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from renalis._core.survival.cox import drift_statistics, fit_cox, p_of
from renalis._core.survival.hazards import MIN_AT_RISK, supported_days
from renalis._core.survival.kaplan_meier import Z_95, KaplanMeier, log_rank
from renalis._core.survival.likelihood import Outcome
from renalis._data.covariates import complete, covariate_terms, learn_covariates
from renalis._data.results import outcome_in
from renalis._data.survival import DAYS_PER_YEAR, RISK_GROUPS, SURVIVAL_COLUMNS
from renalis._util.errors import InputError

GENE_TERM = "gene score, per SD"
_PER_BIN, _MOST_BINS = 40, 5
# Where a term has no finite coefficient, its interval would overflow.
_MOST_LOG = 50


def _cox_rows(terms: pd.DataFrame, outcome: Outcome) -> tuple[pd.DataFrame, float]:
    """Each term of one Cox model, with the p of its proportional hazards; and that p of all together."""
    x = terms.to_numpy(float)
    beta, error, _ = fit_cox(x, outcome)
    clock = 1 - KaplanMeier.of(outcome.days, outcome.event).at(outcome.days, before=True)[0]
    *drifts, overall = drift_statistics(x, outcome, beta, clock)
    ratio, lower, upper = np.exp((beta + Z_95 * error * np.array([[0], [-1], [1]])).clip(-_MOST_LOG, _MOST_LOG))
    rows = {
        "term": terms.columns, "hazard_ratio": ratio, "lower": lower, "upper": upper,
        "p": list(map(p_of, np.square(beta / error))), "p_proportional": list(map(p_of, drifts)),
        "n_patients": len(x), "n_events": int(outcome.event.sum()),
    }  # fmt: skip
    return pd.DataFrame(rows), p_of(overall, x.shape[1])


def hazard_ratios(patients: pd.DataFrame, obs: pd.DataFrame, names: Sequence[str]) -> dict[str, Any]:
    """Of the gene score and of those covariates `names` that these patients can tell: each alone, and all adjusted."""
    outcome, score = outcome_in(patients), patients["gene_score"]
    usable: list[str] = []
    for name in names:
        with suppress(InputError):  # absent or constant, as it may be in an external cohort
            learn_covariates(obs, [*usable, name], outcome)
            usable.append(name)
    spread = (score - score.groupby(outcome.strata).transform("mean")).std()
    parts = [pd.DataFrame({GENE_TERM: score.to_numpy() / max(spread, 1e-12)})]
    for covariate in learn_covariates(obs, usable, outcome):
        parts.append(pd.DataFrame(covariate_terms([covariate], obs)[0], columns=covariate.terms))
    # All rows rest on the same patients, so that only the adjustment tells alone from adjusted.
    known, tables = complete(pd.concat(parts, axis=1).to_numpy()), []
    for name, terms in [*(("alone", part) for part in parts), *[("adjusted", pd.concat(parts, axis=1))] * bool(usable)]:
        table, overall = _cox_rows(terms[known], outcome.take(known))
        tables.append(table.assign(model=name))
    return {"hazard_ratios": pd.concat(tables, ignore_index=True), "p_proportional_hazards": overall}


def _observed(outcome: Outcome, years: float) -> np.ndarray:
    """Survival with its limits; NaN if nobody was followed so long, unless all had had the event."""
    found = KaplanMeier.of(outcome.days, outcome.event).at(years * DAYS_PER_YEAR)
    found = found if found[0] < 1 else np.array([1, np.nan, np.nan])  # Greenwood's interval has no width there
    return found if outcome.days.max() >= years * DAYS_PER_YEAR or found[0] == 0 else np.full(3, np.nan)


def risk_groups(patients: pd.DataFrame) -> dict[str, Any]:
    """Each risk group's Kaplan-Meier survival, and their log-rank test."""
    outcome, rows = outcome_in(patients), {}
    for name in RISK_GROUPS:
        if (own := (patients["risk_group"] == name).to_numpy()).any():
            rows[name] = {"n_patients": own.sum(), "n_events": outcome.event[own].sum()}
            for years, column in SURVIVAL_COLUMNS.items():
                supported = years * DAYS_PER_YEAR <= supported_days(outcome.days)
                figures = _observed(outcome.take(own), years) if supported else np.full(3, np.nan)
                rows[name] |= dict(zip((column, f"{column}_lower", f"{column}_upper"), figures, strict=True))
    chi_square, p = log_rank(outcome, patients["risk_group"].to_numpy(str))
    return {"risk_groups": pd.DataFrame.from_dict(rows, "index"), "log_rank": {"chi_square": chi_square, "p": p}}


def calibration(patients: pd.DataFrame) -> dict[str, Any]:
    """Predicted beside observed survival, in all (bin 0) and in bins of the prediction; and the risk score's slope."""
    outcome, rows = outcome_in(patients), []
    for years, column in SURVIVAL_COLUMNS.items():
        given = np.flatnonzero(patients[column].notna())
        if len(given) >= MIN_AT_RISK and years * DAYS_PER_YEAR <= supported_days(outcome.days[given]):
            predicted = patients[column].to_numpy()
            ordered = given[np.argsort(predicted[given], kind="stable")]
            bins = np.array_split(ordered, np.clip(len(given) // _PER_BIN, 2, _MOST_BINS))
            for number, own in enumerate([given, *bins]):
                rows.append([years, number, len(own), predicted[own].mean(), *_observed(outcome.take(own), years)])
    (slope,), (error,), _ = fit_cox(patients[["risk_score"]].to_numpy(float), outcome)
    result: dict[str, Any] = {
        "calibration_slope": {"slope": slope, "lower": slope - Z_95 * error, "upper": slope + Z_95 * error}
    }
    columns = ["years", "bin", "n_patients", "predicted", "observed", "lower", "upper"]
    return result | ({"calibration": pd.DataFrame(rows, columns=columns)} if rows else {})
