"""From a learner's scores to probabilities, calls and conformal sets, as its held-out scores justify."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

COVERAGE = 0.9
# With fewer held-out patients of a class, no threshold can promise that coverage.
MIN_FOR_COVERAGE = 9
# Scores that tell nothing keep a trace of their order, so that calls are not ties.
_LEAST_SLOPE = 0.05
# As strong as some twenty patients, so that a small cohort keeps a plain temperature.
_OFF_DIAGONAL_PENALTY = 20

# Which class is called: that of the learner's "own" highest score; the most "probable"; the most probable if all
# were equally common, for "balanced" accuracy; or so that each is called at its "prevalence", which suits macro F1.
Rule = Literal["own", "probable", "balanced", "prevalence"]


def softmax(scores: np.ndarray) -> np.ndarray:
    """Probabilities along the last axis."""
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def _fit_map(scores: np.ndarray, codes: np.ndarray, shifted: bool) -> tuple[np.ndarray, np.ndarray]:
    """The weights (classes x classes) and offsets of highest likelihood.

    The weights are one number on the diagonal. If `shifted` they may depart from that, so that one class's score
    can speak for its neighbour, as among stages.
    """
    from scipy.optimize import minimize

    n, k = scores.shape
    centring = np.eye(k) - 1 / k
    spread = float(np.sqrt((scores @ centring).var(axis=0).mean())) or 1.0
    scores = scores @ centring / spread
    # One imagined error keeps the slope finite where the classes separate.
    wanted = (n * np.eye(k)[codes] + 2 / k) / (n + 2)

    def weights_of(parameters: np.ndarray) -> np.ndarray:
        return parameters[0] * np.eye(k) + parameters[1 + k :].reshape(k, k)

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        p, off_diagonal = softmax(scores @ weights_of(parameters) + parameters[1 : 1 + k]), parameters[1 + k :]
        by_weight = scores.T @ (p - wanted)
        gradient = np.array(
            [
                np.trace(by_weight),
                *(p - wanted).sum(axis=0),
                *(by_weight.ravel() + _OFF_DIAGONAL_PENALTY * off_diagonal),
            ]
        )
        return _OFF_DIAGONAL_PENALTY * off_diagonal @ off_diagonal / 2 - (
            wanted * np.log(np.maximum(p, 1e-300))
        ).sum(), gradient

    free, fixed = (None, None), (0, 0)
    bounds = [(_LEAST_SLOPE, None), *[free if shifted else fixed] * k, *[free if shifted and k > 2 else fixed] * k**2]
    parameters = minimize(loss, np.eye(1, len(bounds))[0], jac=True, bounds=bounds, options={"ftol": 1e-13}).x
    return centring @ weights_of(parameters) / spread, parameters[1 : 1 + k]


def _prevalence_weights(p: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Factors on the probabilities with which each class wins about as many rows as it has."""
    logs = np.log(p.clip(1e-6))
    softness = 0.1 * np.sqrt(logs.var(axis=0).mean()) + 1e-9
    shifts = -np.log(sizes.clip(1)) / 2
    for _ in range(300):
        shifts += softness * np.log((sizes + 0.5) / (softmax((logs + shifts) / softness).sum(axis=0) + 0.5))
    return np.exp(shifts - shifts.max())


@dataclass(frozen=True)
class Calibration:
    """Probabilities are the softmax of the scores times `weights`, plus `offsets`.

    The call is the class of highest probability times `class_weights`. A class is a candidate if it is the call, or if
    its probability reaches its threshold: one that nine in ten of its own held-out patients reached. A call of
    a class that was `too_small` for that also has the runner-up; without two larger classes, none is ruled out.
    """

    weights: np.ndarray
    offsets: np.ndarray
    class_weights: np.ndarray
    thresholds: np.ndarray
    too_small: np.ndarray | None = None

    @classmethod
    def none(cls, n_classes: int) -> Self:
        """The scores as they are, with no class ruled out."""
        return cls(np.eye(n_classes), np.zeros(n_classes), np.ones(n_classes), np.zeros(n_classes))

    @classmethod
    def learn(cls, scores: np.ndarray, codes: np.ndarray, rule: Rule = "probable") -> Self:
        """From held-out `scores`, which are NaN for rows that were never held out."""
        n_classes = scores.shape[1]
        held = np.isfinite(scores).all(axis=1)
        scores, codes = scores[held], codes[held]
        if len(np.unique(codes)) < 2:
            return cls.none(n_classes)
        weights, offsets = _fit_map(scores, codes, shifted=rule != "own")
        p = softmax(scores @ weights + offsets)
        own = [np.sort(p[codes == code, code]) for code in range(n_classes)]
        ranks = [max(0, int((len(seen) + 1) * (1 - COVERAGE) + 1e-9) - 1) for seen in own]
        thresholds = np.array([seen[rank] if len(seen) else 0 for seen, rank in zip(own, ranks, strict=True)])
        sizes = np.bincount(codes, minlength=n_classes)
        small = sizes < MIN_FOR_COVERAGE
        # One odd patient of a tiny class would otherwise make it a candidate for everyone.
        thresholds = np.where(small, thresholds.clip(sizes.clip(1) / len(codes) / 2), thresholds)
        class_weights = 1 / sizes.clip(1) if rule == "balanced" else np.ones(n_classes)
        class_weights = _prevalence_weights(p, sizes) if rule == "prevalence" else class_weights
        return cls(weights, offsets, class_weights, thresholds * (np.count_nonzero(~small) > 1), small)

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """A row per row of `scores`."""
        return softmax(scores @ self.weights + self.offsets)

    def calls(self, p: np.ndarray) -> np.ndarray:
        """The class that each row is given."""
        return (p * self.class_weights).argmax(axis=1)

    def candidates(self, p: np.ndarray) -> np.ndarray:
        """Rows x classes: the conformal set."""
        called = self.calls(p)[:, None] == np.arange(p.shape[1])
        runner_up = np.where(called, -1, p).argmax(axis=1)[:, None] == np.arange(p.shape[1])
        doubtful = False if self.too_small is None else (called & self.too_small).any(axis=1, keepdims=True)
        return (p >= self.thresholds) | called | (runner_up & doubtful)
