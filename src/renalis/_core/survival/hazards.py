"""From a few terms to a risk score, its place among the training patients, and a survival curve."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from renalis._core.survival.cox import fit_cox, p_of
from renalis._core.survival.likelihood import Outcome, PartialLikelihood

# Curves are kept on a grid, so that a model holds no patient's day of death.
STEPS_PER_YEAR = 24
# Past the time at which so few are still followed, one event would move a curve by a tenth.
MIN_AT_RISK = 10
PERCENTILES = np.arange(1, 100)
# Per SD. A gene score that did no better than chance keeps its order, and moves no curve.
_LEAST_SLOPE = 0.01


def supported_days(days: np.ndarray) -> float:
    """The last time at which enough of these patients were followed; negative if there never were."""
    return float(np.sort(days)[-MIN_AT_RISK]) if len(days) >= MIN_AT_RISK else -1.0


def cumulative_hazard(outcome: Outcome, eta: np.ndarray, stratum: int, days: np.ndarray) -> np.ndarray:
    """At these `days`, of a patient whose linear predictor is 0."""
    likelihood = PartialLikelihood(outcome)
    own = outcome.strata[likelihood.events] == stratum
    steps, when = 1 / likelihood.sums(np.exp(eta))[own][::-1], outcome.days[likelihood.events][own][::-1]
    return np.append(0, steps.cumsum())[np.searchsorted(when, days, "right")]


def log_event_ratios(outcome: Outcome, eta: np.ndarray, n_strata: int) -> np.ndarray:
    """Each stratum's log of observed over expected events. Half an event on each side keeps it finite."""
    pooled = outcome._replace(strata=np.zeros_like(outcome.strata))
    expected = np.exp(eta) * cumulative_hazard(pooled, eta, 0, outcome.days)
    observed, expected = (np.bincount(outcome.strata, events, n_strata) for events in (outcome.event, expected))
    return np.log((observed + 0.5) / (expected + 0.5))


def _smoothed_percentiles(values: np.ndarray) -> np.ndarray:
    """Each is a weighted mean of the patients near it, and so no one's own value."""
    places, width = (np.arange(len(values)) + 0.5) / len(values), max(0.01, 1.5 / len(values))
    weights = np.exp(-np.square((places - PERCENTILES[:, None] / 100) / width) / 2)
    return weights @ np.sort(values) / weights.sum(axis=1)


@dataclass(frozen=True)
class HazardModel:
    """A stratified Cox model. Its risk score is the log hazard ratio against the average training patient.

    `offsets` put the strata on that one scale. `cumulative` (strata x steps of time) is the hazard at a risk of 0, and
    NaN beyond the stratum's follow-up. `p_value` is that of the likelihood ratio against no terms.
    """

    coefficients: np.ndarray
    offsets: np.ndarray
    cumulative: np.ndarray
    percentiles: np.ndarray
    p_value: float

    @classmethod
    def learn(
        cls, x: np.ndarray, outcome: Outcome, n_strata: int, days_per_year: float, score: np.ndarray | None = None
    ) -> Self:
        """From the terms `x`, after a held-out gene `score` if there is one. A higher one never lowers the risk."""
        terms = x if score is None else np.column_stack([score, x])
        coefficients, _, reached = fit_cox(terms, outcome)
        if score is not None and coefficients[0] < (least := _LEAST_SLOPE / max(score.std(), 1e-6)):
            others, _, reached = fit_cox(x, outcome, least * score)
            coefficients = np.append(least, others)
        ratio = 2 * (reached - PartialLikelihood(outcome).log(np.zeros(len(x))))
        eta = terms @ coefficients
        offsets = log_event_ratios(outcome, eta - eta.mean(), n_strata)
        offsets -= (eta + offsets[outcome.strata]).mean()
        risk = eta + offsets[outcome.strata]

        step = days_per_year / STEPS_PER_YEAR
        grid = step * np.arange(max(supported_days(outcome.days), 0) // step + 1)
        cumulative = np.full((n_strata, len(grid)), np.nan)
        for stratum in np.unique(outcome.strata[outcome.event]):
            followed = grid <= supported_days(outcome.days[outcome.strata == stratum])
            cumulative[stratum, followed] = cumulative_hazard(outcome, risk, stratum, grid[followed])
        p_value = p_of(ratio, max(len(coefficients), 1))
        return cls(coefficients, offsets, cumulative, _smoothed_percentiles(risk), p_value)

    @property
    def years(self) -> np.ndarray:
        """For each stratum, the last time that has a figure; negative if none has."""
        return (np.isfinite(self.cumulative).sum(axis=1) - 1) / STEPS_PER_YEAR

    def risk(self, terms: np.ndarray, strata: np.ndarray) -> np.ndarray:
        """Each row's risk score."""
        return terms @ self.coefficients + self.offsets[strata]

    def percentile(self, risk: np.ndarray) -> np.ndarray:
        """How many in a hundred training patients had a lower risk, from 1 to 99."""
        return np.interp(risk, self.percentiles, PERCENTILES)

    def survival(self, risk: np.ndarray, strata: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """Rows x these steps of time."""
        cumulative = np.pad(self.cumulative, ((0, 0), (0, 1)), constant_values=np.nan)
        return np.exp(-np.exp(risk)[:, None] * cumulative[strata[:, None], steps.clip(max=self.cumulative.shape[1])])
