"""glmnet behind the same calls as `_core.lasso`."""

import numpy as np

from renalis._core.lasso.path import ErrorCurve, LassoPath
from renalis._core.survival.likelihood import Outcome
from renalis._r.session import call
from renalis._util.messages import progress

# glmnet's default of 1e-7 is loose enough to move lambda.min by a step, and with it the gene list.
# The cap on passes ends a path where classes separate, which glmnet would otherwise grind at for hours.
_FOR_SELECTION = {"thresh": 1e-11, "maxit": 1e5}
_FOR_COEFFICIENTS = {"thresh": 1e-16, "maxit": 1e6}
# Its Cox model creeps towards the optimum, and at that precision would end most paths early.
_FOR_COX = {"thresh": 1e-12, "maxit": 1e7}


def _path_and_curve(fit: dict[str, np.ndarray], n_genes: int) -> tuple[LassoPath, ErrorCurve]:
    steps = len(fit["lambdas"])
    coefficients = fit["coefficients"].reshape(-1, steps, n_genes).swapaxes(0, 1)
    path = LassoPath(fit["lambdas"], fit["intercepts"].reshape(-1, steps).T, coefficients)
    return path, ErrorCurve(fit["error"], fit["standard_error"])


def cross_validate(
    x: np.ndarray, codes: np.ndarray, folds: np.ndarray, *, alpha: float, loss: str, lambdas: np.ndarray | None,
    factors: np.ndarray,
) -> tuple[LassoPath, ErrorCurve]:  # fmt: skip
    """Run `cv.glmnet` on `folds`."""
    fit = call(
        "glmnet", "cross_validate",
        x=x, codes=codes, folds=folds, alpha=alpha, loss=loss, lambdas=lambdas, factors=factors, **_FOR_COEFFICIENTS,
    )  # fmt: skip
    return _path_and_curve(fit, x.shape[1])


def cross_validate_cox(
    x: np.ndarray, outcome: Outcome, folds: np.ndarray, *, alpha: float, ties: str, lambdas: np.ndarray | None,
    factors: np.ndarray,
) -> tuple[LassoPath, ErrorCurve, np.ndarray]:  # fmt: skip
    """The same for survival, with the held-out predictors."""
    # Only the order of the times counts. glmnet refuses a time of 0, and whoever is censored on the day of an event
    # must stay at risk of it.
    ranks = 2 * np.unique(outcome.days, return_inverse=True)[1] + 1 + ~outcome.event
    fit = call(
        "glmnet", "cross_validate_cox",
        x=x, time=ranks, event=outcome.event, strata=outcome.strata, folds=folds, alpha=alpha, ties=ties,
        lambdas=lambdas, factors=factors, **_FOR_COX,
    )  # fmt: skip
    return *_path_and_curve(fit, x.shape[1]), fit["held_out"].reshape(-1, len(x)).T


def count_selections(
    x: np.ndarray, codes: np.ndarray, repeats: np.ndarray, *, alpha: float, loss: str, rule: str
) -> np.ndarray:
    """Count per gene how many runs of `cv.glmnet`, one for each row of folds in `repeats`, select it."""
    settings = {"x": x, "codes": codes, "alpha": alpha, "loss": loss, "rule": rule, **_FOR_SELECTION}
    runs = [call("glmnet", "selected", folds=folds, **settings)["selected"] for folds in progress(repeats, "glmnet")]
    return np.sum(runs, axis=0)
