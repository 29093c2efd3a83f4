"""glmnet behind the same calls as `_core.lasso`."""

import numpy as np

from renalis._core.lasso.path import ErrorCurve, LassoPath
from renalis._r.session import call
from renalis._util.messages import progress

# glmnet's default of 1e-7 is loose enough to move lambda.min by a step, and with it the gene list.
# The cap on passes ends a path where classes separate, which glmnet would otherwise grind at for hours.
_FOR_SELECTION = {"thresh": 1e-11, "maxit": 1e5}
_FOR_COEFFICIENTS = {"thresh": 1e-16, "maxit": 1e6}


def cross_validate(
    x: np.ndarray, codes: np.ndarray, folds: np.ndarray, *, alpha: float, loss: str, lambdas: np.ndarray | None
) -> tuple[LassoPath, ErrorCurve]:
    """Run `cv.glmnet` on `folds`."""
    fit = call(
        "glmnet", "cross_validate",
        x=x, codes=codes, folds=folds, alpha=alpha, loss=loss, lambdas=lambdas, **_FOR_COEFFICIENTS,
    )  # fmt: skip
    steps = len(fit["lambdas"])
    coefficients = fit["coefficients"].reshape(-1, steps, x.shape[1]).swapaxes(0, 1)
    path = LassoPath(fit["lambdas"], fit["intercepts"].reshape(-1, steps).T, coefficients)
    return path, ErrorCurve(fit["error"], fit["standard_error"])


def count_selections(
    x: np.ndarray, codes: np.ndarray, repeats: np.ndarray, *, alpha: float, loss: str, rule: str
) -> np.ndarray:
    """Count per gene how many runs of `cv.glmnet`, one for each row of folds in `repeats`, select it."""
    settings = {"x": x, "codes": codes, "alpha": alpha, "loss": loss, "rule": rule, **_FOR_SELECTION}
    runs = [call("glmnet", "selected", folds=folds, **settings)["selected"] for folds in progress(repeats, "glmnet")]
    return np.sum(runs, axis=0)
