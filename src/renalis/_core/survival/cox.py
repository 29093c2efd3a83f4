"""The Cox model of a few terms, as R's coxph fits it, and the test of its proportional hazards.

statsmodels' PHReg loops over the event times in Python, and its Newton steps fail where a term has no finite
coefficient. Every fold of a model fits several of these.
"""

from typing import NamedTuple

import numpy as np

from renalis._core.survival.likelihood import Outcome, PartialLikelihood

_MOST_STEPS, _MOST_HALVINGS = 40, 30
# A group without events has no finite hazard ratio. Its coefficient stops where the likelihood has levelled off.
_TOLERANCE = 1e-10


class CoxFit(NamedTuple):
    """A term that is constant, or that the others add up to, adds nothing; the first kind has no standard error."""

    coefficients: np.ndarray
    standard_errors: np.ndarray
    log_likelihood: float


def _standardised(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    sd = np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), np.inf)
    return (x - x.mean(axis=0)) / sd, sd


def _inverse(information: np.ndarray) -> np.ndarray:
    return np.linalg.pinv(information, 1e-13, hermitian=True) if information.size else information


def fit_cox(x: np.ndarray, outcome: Outcome, offset: np.ndarray | float = 0.0, ties: str = "efron") -> CoxFit:
    """Newton's method, with steps halved until they gain."""
    likelihood, (z, sd) = PartialLikelihood(outcome, ties), _standardised(x.astype(float))
    beta = np.zeros(z.shape[1])
    reached = float(likelihood.log(z @ beta + offset))
    for _ in range(_MOST_STEPS):
        score, information = (part.sum(axis=0) for part in likelihood.by_event(z, z @ beta + offset))
        step = (covariance := _inverse(information)) @ score
        if score @ step < _TOLERANCE:
            break
        for _ in range(_MOST_HALVINGS):
            with np.errstate(divide="ignore"):  # a step so long that a whole risk set underflows
                tried = float(likelihood.log(z @ (beta + step) + offset))
            if reached <= tried < np.inf:
                beta, reached = beta + step, tried
                break
            step = step / 2
        else:
            break
    errors = np.sqrt(covariance.diagonal().clip(0)) / sd
    return CoxFit(beta / sd, np.where(errors > 0, errors, np.nan), reached)


def drift_statistics(x: np.ndarray, outcome: Outcome, coefficients: np.ndarray, clock: np.ndarray) -> np.ndarray:
    """Grambsch and Therneau's score test that a coefficient drifts with each patient's `clock`, a function of time.

    Returns the chi-square of each term, on one degree of freedom, and last that of all together.
    """
    likelihood, (z, _) = PartialLikelihood(outcome), _standardised(x)
    residuals, information = likelihood.by_event(z, x @ coefficients)
    time = clock[likelihood.events] - clock[likelihood.events].mean()
    constant, mixed, drifting = (np.tensordot(time**power, information, 1) for power in range(3))
    score, variance = time @ residuals, drifting - mixed @ _inverse(constant) @ mixed
    each = np.square(score) / np.where(variance.diagonal() > 0, variance.diagonal(), np.nan)
    return np.append(each, score @ _inverse(variance) @ score)


def p_of(chi_square: float, degrees: int = 1) -> float:
    """The upper tail, which stays exact where one minus the lower would be 0."""
    from scipy.special import chdtrc

    return float(chdtrc(degrees, max(chi_square, 0)))
