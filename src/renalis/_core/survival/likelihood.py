"""Cox's partial likelihood within strata, with Breslow's or Efron's rule for ties."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

TIES = ("breslow", "efron")


class Outcome(NamedTuple):
    """Each patient's time, whether it ended in the event, and stratum from 0."""

    days: np.ndarray
    event: np.ndarray
    strata: np.ndarray

    def take(self, rows: np.ndarray) -> "Outcome":
        """Of these rows."""
        return Outcome(self.days[rows], self.event[rows], self.strata[rows])

    def order(self) -> np.ndarray:
        """By stratum and from the last time to the first, so that each risk set is a running sum."""
        return np.lexsort((self.event, -self.days, self.strata))


class RiskSets(NamedTuple):
    """Who is at risk at each event, for rows in `Outcome.order`. Stratum k has the rows between its `bounds`.

    An event's risk set is the running sum up to row `last`. Efron's rule takes a `fraction` of it only up to `above`,
    the row before its tied events; one past the last row stands for an empty sum.
    """

    bounds: np.ndarray
    row: np.ndarray
    last: np.ndarray
    above: np.ndarray
    fraction: np.ndarray
    saturated: float  # the highest log likelihood that these ties allow


def risk_sets(ordered: Outcome, fitted: np.ndarray, ties: str) -> RiskSets:
    """Of the `fitted` rows' events. The others must be given a hazard of 0."""
    days, event, strata = ordered
    bounds = np.flatnonzero(np.diff(strata, prepend=-1, append=-1))
    row = np.flatnonzero(event & fitted)
    first = np.flatnonzero((np.diff(days[row], prepend=-np.inf) != 0) | (np.diff(strata[row], prepend=-1) != 0))
    sizes = np.diff(first, append=len(row))
    start, size = np.repeat(first, sizes), np.repeat(sizes, sizes)
    fraction = (np.arange(len(row)) - start) / size * (ties == "efron")
    above = np.where(np.isin(row[start], bounds), len(days), row[start] - 1)
    return RiskSets(bounds, row, row[start + size - 1], above, fraction, -float(np.log(size * (1 - fraction)).sum()))


class PartialLikelihood:
    """Of an outcome in any order. Results by event are in the order of `events`, which lists their rows."""

    def __init__(self, outcome: Outcome, ties: str = "efron") -> None:
        self.order = outcome.order()
        self.sets = risk_sets(outcome.take(self.order), np.ones(len(self.order), dtype=bool), ties)
        self.events = self.order[self.sets.row]

    def sums(self, values: np.ndarray) -> np.ndarray:
        """For each event, the sum of the rows of `values` over its risk set."""
        running = np.zeros((len(values) + 1, *values.shape[1:]))
        for start, stop in pairwise(self.sets.bounds):
            np.cumsum(values[self.order[start:stop]], axis=0, out=running[start:stop])
        fraction = self.sets.fraction.reshape(-1, *[1] * (values.ndim - 1))
        return (1 - fraction) * running[self.sets.last] + fraction * running[self.sets.above]

    def log(self, eta: np.ndarray) -> np.ndarray:
        """The log likelihood of a linear predictor, or of each column of several."""
        eta = eta - eta.max(axis=0)
        return (eta[self.events] - np.log(self.sums(np.exp(eta)))).sum(axis=0)

    def deviance(self, eta: np.ndarray) -> np.ndarray:
        """Twice the log likelihood that a perfect predictor would add."""
        return 2 * (self.sets.saturated - self.log(eta))

    def by_event(self, x: np.ndarray, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each event's part in the score of the columns `x`, its Schoenfeld residual, and in their information."""
        hazard = np.exp(eta - eta.max())
        total, weighted = self.sums(hazard), hazard[:, None] * x
        mean = self.sums(weighted) / total[:, None]
        squares = self.sums(weighted[:, :, None] * x[:, None]) / total[:, None, None]
        return x[self.events] - mean, squares - mean[:, :, None] * mean[:, None]
