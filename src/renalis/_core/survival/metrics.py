"""The measures of a survival prediction. Each takes many weightings of the patients at once, for the bootstrap.

Only patients of one stratum are compared, so that no model scores by recognising the stratum.
"""

import numpy as np

from renalis._core.survival.kaplan_meier import KaplanMeier
from renalis._core.survival.likelihood import Outcome
from renalis._core.uncertainty.metrics import concordant_pairs, ratio


def uncensored(outcome: Outcome, horizons: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The probability in each patient's stratum of still being followed: up to their time, and past each horizon."""
    own, past = np.ones(len(outcome.days)), np.ones((len(outcome.days), len(horizons)))
    for stratum in np.unique(outcome.strata):
        days, event, _ = outcome.take(rows := outcome.strata == stratum)
        # On a shared day, the events come first.
        curve = KaplanMeier.of(np.where(event, days, np.nextafter(days, np.inf)), ~event)
        own[rows], past[rows] = curve.at(days)[0], curve.at(np.nextafter(horizons, np.inf))[0]
    return own, past


def censoring_weights(outcome: Outcome, horizons: np.ndarray) -> np.ndarray:
    """Patients x horizons: how many each stands for, where those censored before the horizon count for nothing."""
    own, past = uncensored(outcome, horizons)
    beyond = outcome.days[:, None] > horizons
    return ratio(1.0 * (beyond | outcome.event[:, None]), np.where(beyond, past, own[:, None]), 0)


def c_index(
    outcome: Outcome, risk: np.ndarray, weights: np.ndarray, event_weights: np.ndarray | None = None
) -> np.ndarray:
    """Harrell's C. It is Uno's if the `event_weights` are one over the square of `uncensored`, up to some time."""
    counts = np.zeros((2, len(weights)))
    for stratum in np.unique(outcome.strata[outcome.event]):
        days, event, _ = outcome.take(rows := outcome.strata == stratum)
        counts += concordant_pairs(
            days, event, risk[rows], weights[:, rows], None if event_weights is None else event_weights[rows]
        )
    return ratio(*counts)


def auc(outcome: Outcome, risk: np.ndarray, weights: np.ndarray, horizon: float) -> np.ndarray:
    """Of the events up to the horizon against the patients followed past it. `weights` hold `censoring_weights`."""
    beyond = outcome.days > horizon
    return c_index(Outcome(beyond, ~beyond, outcome.strata), risk, weights)


def brier(outcome: Outcome, survival: np.ndarray, weights: np.ndarray, horizon: float) -> np.ndarray:
    """The mean squared error of the `survival` at the horizon, where there is one. `weights` are as for `auc`."""
    known = ~np.isnan(survival)
    errors = np.square((outcome.days > horizon) - survival)
    return ratio(weights[:, known] @ errors[known], weights[:, known].sum(axis=1))
