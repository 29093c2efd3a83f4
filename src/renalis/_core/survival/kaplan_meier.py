"""Kaplan-Meier curves, with the intervals of R's survfit(conf.type = "log-log"), and the log-rank test."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from renalis._core.survival.cox import p_of
from renalis._core.survival.likelihood import Outcome

Z_95 = 1.959964


@dataclass(frozen=True)
class KaplanMeier:
    """The `curve` has the rows survival, lower and upper limit: first before any event, then after each of `days`."""

    days: np.ndarray
    curve: np.ndarray

    @classmethod
    def of(cls, days: np.ndarray, event: np.ndarray) -> Self:
        """Of one group of patients."""
        from statsmodels.duration.survfunc import SurvfuncRight

        if not event.any():
            return cls(np.empty(0), np.ones((3, 1)))
        with np.errstate(divide="ignore", invalid="ignore"):  # once nobody is left there is no interval
            fit = SurvfuncRight(days, event.astype(int))
            survival = np.where(fit.surv_prob < 1e-12, 0, fit.surv_prob)
            spread = np.exp(-Z_95 * fit.surv_prob_se / (survival * np.log(survival)))
            limits = np.where(survival > 0, survival ** np.array([spread, 1 / spread]), np.nan)
        return cls(fit.surv_times, np.pad(np.vstack([survival, limits]), ((0, 0), (1, 0)), constant_values=1))

    def at(self, days: np.ndarray | float, *, before: bool = False) -> np.ndarray:
        """The three rows at these times, or just `before` them."""
        return self.curve[:, np.searchsorted(self.days, days, "left" if before else "right")]


def log_rank(outcome: Outcome, groups: np.ndarray) -> tuple[float, float]:
    """The chi-square and p of a difference between the groups, within strata; NaN if there is nothing to compare."""
    from statsmodels.duration.survfunc import survdiff

    # A stratum without events says nothing, and statsmodels cannot take one.
    rows = np.isin(outcome.strata, outcome.strata[outcome.event])
    days, event, strata = outcome.take(rows)
    if len(np.unique(groups[rows])) < 2:
        return np.nan, np.nan
    try:
        chi_square, _ = survdiff(days, event.astype(int), groups[rows], strata=strata)
    except np.linalg.LinAlgError:  # a group that is never at risk beside another
        return np.nan, np.nan
    return float(chi_square), p_of(chi_square, len(np.unique(groups[rows])) - 1)
