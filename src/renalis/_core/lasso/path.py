"""Cross-validated lasso and elastic net for classes or survival, with glmnet's definitions."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from renalis._core.lasso.solver import OUT_OF_CAPACITY, solve_path
from renalis._core.survival.likelihood import Outcome, PartialLikelihood, RiskSets, risk_sets
from renalis._util.threads import thread_map

LOSSES = ("deviance", "class")
RULES = ("min", "1se")

# As in glmnet, which also ends the path at 1e-2 of the largest penalty if genes outnumber samples, else at 1e-4.
_PATH_LENGTH = 100
# A fold's fit only places the error curve, and needs less precision than the coefficients that are reported.
_MODEL_TOLERANCE, _FOLD_TOLERANCE = 1e-9, 1e-5
# So many repeats run in full, and a path is cut no sooner than so many steps after its lowest error.
_PILOT_REPEATS, _SAFETY_STEPS = 6, 10
_NO_ROWS = np.empty(0, np.int64)


@dataclass(frozen=True)
class ErrorCurve:
    """Held-out error and its standard error at each penalty, largest penalty first."""

    error: np.ndarray
    standard_error: np.ndarray

    @classmethod
    def of_folds(cls, totals: np.ndarray, sizes: np.ndarray) -> Self:
        """From the summed loss (penalties x folds) of so many samples or events in each fold."""
        totals, sizes = totals[:, sizes > 0], sizes[sizes > 0]
        error = totals.sum(axis=1) / sizes.sum()
        variance = (totals / sizes - error[:, None]) ** 2 @ sizes / sizes.sum()
        return cls(error, np.sqrt(variance / (len(sizes) - 1)))

    def best(self, rule: str) -> int:
        """Position of `lambda.min` or `lambda.1se`."""
        lowest = int(np.argmin(self.error))
        return lowest if rule == "min" else int(self.near_minimum()[0])

    def near_minimum(self, standard_errors: float = 1.0) -> np.ndarray:
        """Positions whose error is within some standard errors of the lowest."""
        lowest = np.argmin(self.error)
        return np.flatnonzero(self.error <= self.error[lowest] + standard_errors * self.standard_error[lowest])


@dataclass(frozen=True)
class LassoPath:
    """Models along the penalties. Two classes share one row, the log-odds of the second; survival has one too."""

    lambdas: np.ndarray
    intercepts: np.ndarray  # penalties x classes
    coefficients: np.ndarray  # penalties x classes x genes, on the scale of the input

    @property
    def selected(self) -> np.ndarray:
        """Penalties x genes: whether any class uses the gene."""
        return np.count_nonzero(self.coefficients, axis=1) > 0


class _Problem:
    """One data set, standardised once for all its folds."""

    def __init__(
        self, x: np.ndarray, codes: np.ndarray, alpha: float, lambdas: np.ndarray | None, factors: np.ndarray | None
    ) -> None:
        self.mean = x.mean(axis=0)
        self.sd = np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), np.inf)
        self.z = np.ones((x.shape[1] + 1, len(x)))
        self.z[:-1] = ((x - self.mean) / self.sd).T
        self.z32 = self.z.astype(np.float32)
        self.codes = codes
        indicators = (codes == np.arange(codes.max() + 1)[:, None]).astype(float)
        self.y = indicators[1:] if len(indicators) == 2 else indicators
        self.alpha = float(alpha)
        self.penalty = np.append(np.ones(x.shape[1]) if factors is None else factors / factors.mean(), 0)
        self.given_lambdas = lambdas
        self._fractions = {ratio: np.geomspace(1, ratio, _PATH_LENGTH) for ratio in (1e-2, 1e-4)}

    def _risk_sets(self, fitted: np.ndarray) -> RiskSets:
        return RiskSets(_NO_ROWS, _NO_ROWS, _NO_ROWS, _NO_ROWS, np.empty(0), 0.0)

    def _solve(
        self, fitted: np.ndarray, stop_below: float, tolerance: float, *, keep_models: bool
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        classes, rows, genes = len(self.y), int(fitted.sum()), len(self.sd)
        start = self._fractions[1e-2 if rows < genes else 1e-4] if self.given_lambdas is None else self.given_lambdas
        capacity = classes * (min(genes, rows) + int(np.count_nonzero(self.penalty == 0))) + 32
        while True:
            lambdas = start.copy()
            etas = np.empty((len(lambdas), *self.y.shape))
            models = np.zeros((len(lambdas) if keep_models else 0, classes, genes + 1))
            solved = solve_path(
                self.z, self.z32, self.y, fitted / rows, self._risk_sets(fitted), self.penalty, self.alpha, lambdas,
                self.given_lambdas is None, stop_below, tolerance, capacity, etas, models,
            )  # fmt: skip
            if solved != OUT_OF_CAPACITY:
                return lambdas[:solved], etas[:solved], models[:solved]
            capacity *= 2

    def path(self) -> LassoPath:
        """Fit all rows."""
        all_rows = np.ones(len(self.codes), dtype=bool)
        lambdas, _, models = self._solve(all_rows, 0.0, _MODEL_TOLERANCE, keep_models=True)
        coefficients = models[..., :-1] / self.sd
        multinomial = len(self.y) > 1
        if multinomial and self.alpha == 1:
            # With an even number of classes a range of shifts is equally good; take the middle one.
            used = coefficients.any(axis=(0, 1))
            coefficients[..., used] -= np.median(coefficients[..., used], axis=1, keepdims=True)
        if multinomial:  # any shift of an unpenalised gene is as good
            free = self.penalty[:-1] == 0
            coefficients[..., free] -= coefficients[..., free].mean(axis=1, keepdims=True)
        intercepts = models[..., -1] - coefficients @ self.mean
        if multinomial:
            intercepts -= intercepts.mean(axis=1, keepdims=True)
        return LassoPath(lambdas, intercepts, coefficients)

    def held_out(self, rows: np.ndarray, grid: np.ndarray, *, of_all: bool = False) -> np.ndarray:
        """Linear predictors of `rows`, or `of_all`, at the penalties `grid`, from the other rows' own path."""
        lambdas, etas, _ = self._solve(~rows, float(grid[-1]), _FOLD_TOLERANCE, keep_models=False)
        etas = etas if of_all else etas[..., rows]
        position = np.interp(-grid, -lambdas, np.arange(len(lambdas)))
        before = position.astype(int)
        weight = (position - before)[:, None, None]
        return (1 - weight) * etas[before] + weight * etas[np.minimum(before + 1, len(lambdas) - 1)]

    def curve(self, folds: np.ndarray, predictors: list[np.ndarray], loss: str) -> ErrorCurve:
        """Score each fold's `held_out` predictors."""
        eta = np.concatenate(predictors, axis=2)
        if len(self.y) == 1:
            eta = np.concatenate([np.zeros_like(eta), eta], axis=1)
        truth = self.codes[np.argsort(folds, kind="stable")]
        if loss == "class":
            losses = (eta.argmax(axis=1) != truth).astype(float)
        else:
            odds = np.exp(eta - eta.max(axis=1, keepdims=True))
            p_true = odds[:, truth, np.arange(len(truth))] / odds.sum(axis=1)
            losses = -2 * np.log(np.clip(p_true, 1e-5, 1 - 1e-5))
        sizes = np.bincount(folds)
        if len(folds) < 3 * len(sizes):  # folds this small are scored row by row
            sizes = np.ones(len(folds), dtype=int)
        return ErrorCurve.of_folds(np.add.reduceat(losses, np.cumsum(sizes) - sizes, axis=1), sizes)


class _CoxProblem(_Problem):
    """The same for survival. The rows must be in `Outcome.order`."""

    def __init__(
        self, x: np.ndarray, outcome: Outcome, ties: str, alpha: float, lambdas: np.ndarray | None,
        factors: np.ndarray | None,
    ) -> None:  # fmt: skip
        super().__init__(x, outcome.event.astype(int), alpha, lambdas, factors)
        self.outcome, self.ties = outcome, ties

    def _risk_sets(self, fitted: np.ndarray) -> RiskSets:
        return risk_sets(self.outcome, fitted, self.ties)

    def added_deviance(self, rows: np.ndarray, etas: np.ndarray) -> np.ndarray:
        """What `rows` add to the deviance of the others. A small fold's own risk sets would say too little."""
        whole, others = (PartialLikelihood(part, self.ties) for part in (self.outcome, self.outcome.take(~rows)))
        return whole.deviance(etas) - others.deviance(etas[~rows])


def cross_validate(
    x: np.ndarray,
    codes: np.ndarray,
    folds: np.ndarray,
    *,
    alpha: float,
    loss: str,
    lambdas: np.ndarray | None,
    n_jobs: int,
    factors: np.ndarray | None = None,
) -> tuple[LassoPath, ErrorCurve]:
    """Fit the path on all rows and measure its error on `folds`. Classes and folds count from 0.

    The penalty `factors` of the columns are scaled to a mean of 1.
    """
    problem = _Problem(x, codes, alpha, lambdas, factors)
    path = problem.path()
    held_rows = [folds == fold for fold in range(folds.max() + 1)]
    predictors = thread_map(lambda rows: problem.held_out(rows, path.lambdas), held_rows, n_jobs, "Lasso folds")
    return path, problem.curve(folds, predictors, loss)


def cox_lambdas(x: np.ndarray, outcome: Outcome, alpha: float) -> np.ndarray:
    """The automatic penalties of a Cox model in which every column is penalised alike, with Breslow's ties."""
    likelihood = PartialLikelihood(outcome, "breslow")
    score = (x[likelihood.events] - likelihood.sums(x) / likelihood.sums(np.ones((len(x), 1)))).sum(axis=0)
    largest = max((np.abs(score) / x.std(axis=0).clip(1e-9)).max() / len(x), 1e-9) / alpha
    return largest * np.geomspace(1, 1e-2 if len(x) < x.shape[1] else 1e-4, _PATH_LENGTH)


def cross_validate_cox(
    x: np.ndarray,
    outcome: Outcome,
    folds: np.ndarray,
    *,
    alpha: float,
    ties: str,
    lambdas: np.ndarray | None,
    n_jobs: int,
    factors: np.ndarray | None = None,
) -> tuple[LassoPath, ErrorCurve, np.ndarray]:
    """The same for survival, whose error is the deviance per event; and the held-out predictors, rows x penalties."""
    order = outcome.order()
    problem, folds = _CoxProblem(x[order], outcome.take(order), ties, alpha, lambdas, factors), folds[order]
    path = problem.path()
    held_out = np.empty((len(x), len(path.lambdas)))

    def deviance_of(fold: int) -> np.ndarray:
        etas = problem.held_out(rows := folds == fold, path.lambdas, of_all=True)[:, 0].T
        held_out[order[rows]] = etas[rows]
        return problem.added_deviance(rows, etas)

    totals = np.transpose(thread_map(deviance_of, range(folds.max() + 1), n_jobs, "Lasso folds"))
    curve = ErrorCurve.of_folds(totals, np.bincount(folds, problem.outcome.event))
    return LassoPath(path.lambdas, 0 * path.intercepts, path.coefficients), curve, held_out


def count_selections(
    x: np.ndarray,
    codes: np.ndarray,
    repeats: np.ndarray,
    *,
    alpha: float,
    loss: str,
    rule: str,
    full_paths: bool,
    n_jobs: int,
) -> np.ndarray:
    """Count per gene how many cross-validations, one for each row of folds in `repeats`, select it.

    The model on all rows is the same in every repeat, so only the choice of penalty is repeated. Unless
    `full_paths`, the first repeats show where the error has risen for good and the rest stop there; a
    repeat whose own error has not clearly risen by then is run in full.
    """
    problem = _Problem(x, codes, alpha, None, None)
    path = problem.path()
    length = len(path.lambdas)

    def curve(folds: np.ndarray, depth: int) -> ErrorCurve:
        grid = path.lambdas[:depth]
        result = problem.curve(folds, [problem.held_out(folds == k, grid) for k in range(folds.max() + 1)], loss)
        risen = result.near_minimum(0.25)[-1] < depth - 1 and result.best("min") < depth - _SAFETY_STEPS
        return result if risen or depth == length else curve(folds, length)

    # Misclassification jumps about too much for its curve to be cut short.
    pilots = len(repeats) if full_paths or loss == "class" else _PILOT_REPEATS
    curves = thread_map(lambda folds: curve(folds, length), list(repeats[:pilots]), n_jobs, "Lasso fits")
    last_needed = max(max(pilot.near_minimum()[-1], pilot.best("min") + _SAFETY_STEPS) for pilot in curves)
    depth = min(length, last_needed + 2)
    curves += thread_map(lambda folds: curve(folds, depth), list(repeats[pilots:]), n_jobs, "Lasso fits")
    return path.selected[[result.best(rule) for result in curves]].sum(axis=0)
