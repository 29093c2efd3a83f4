"""From a learner's scores to probabilities, calls and conformal sets, as its held-out scores justify."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

COVERAGE = 0.9
# With fewer held-out patients of a class, no threshold can promise that coverage.
MIN_FOR_COVERAGE = 9
# Scores that tell nothing keep a trace of their order, so that calls are not ties.
_LEAST_SLOPE = 0.05

# Which class is called: that of the learner's "own" highest score; the most "probable"; the most probable if all
# were equally common, for "balanced" accuracy; or so that each is called at its "prevalence", which suits macro F1.
Rule = Literal["own", "probable", "balanced", "prevalence"]


def softmax(scores: np.ndarray) -> np.ndarray:
    """Probabilities along the last axis."""
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def _fit_line(scores: np.ndarray, codes: np.ndarray, shifted: bool) -> tuple[float, np.ndarray]:
    """The slope and per-class offsets of highest likelihood."""
    from scipy.optimize import minimize

    n, n_classes = scores.shape
    scores = scores - scores.mean(axis=1, keepdims=True)
    spread = float(np.sqrt(scores.var(axis=0).mean())) or 1.0
    # One imagined error keeps the slope finite where the classes separate.
    wanted = (n * np.eye(n_classes)[codes] + 2 / n_classes) / (n + 2)

    def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
        p = softmax(line[0] * scores / spread + line[1:])
        gap = p - wanted
        slopes = np.array([(gap * scores).sum() / spread, *gap.sum(axis=0)])
        return -(wanted * np.log(np.maximum(p, 1e-300))).sum(), slopes

    bounds = [(_LEAST_SLOPE, None), *[(None, None) if shifted else (0, 0)] * n_classes]
    line = minimize(loss, np.eye(1 + n_classes)[0], jac=True, bounds=bounds, options={"ftol": 1e-13}).x
    return line[0] / spread, line[1:]


def _matching_gains(p: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Factors on the probabilities with which each class wins about as many rows as it has."""
    logs = np.log(p.clip(1e-6))
    softness = 0.1 * np.sqrt(logs.var(axis=0).mean()) + 1e-9
    shifts = -np.log(sizes.clip(1)) / 2
    for _ in range(300):
        shifts += softness * np.log((sizes + 0.5) / (softmax((logs + shifts) / softness).sum(axis=0) + 0.5))
    return np.exp(shifts - shifts.max())


@dataclass(frozen=True)
class Calibration:
    """Probabilities are the softmax of `slope` times the scores, plus `offsets`.

    The call is the class of highest probability times `gains`. A class is a candidate if it is the call, or if
    its probability reaches its threshold: one that nine in ten of its own held-out patients reached.
    """

    slope: float
    offsets: np.ndarray
    gains: np.ndarray
    thresholds: np.ndarray

    @classmethod
    def none(cls, n_classes: int) -> Self:
        """The scores as they are, with no class ruled out."""
        return cls(1.0, np.zeros(n_classes), np.ones(n_classes), np.zeros(n_classes))

    @classmethod
    def learn(cls, scores: np.ndarray, codes: np.ndarray, rule: Rule = "probable") -> Self:
        """From held-out `scores`, which are NaN for rows that were never held out."""
        n_classes = scores.shape[1]
        held = np.isfinite(scores).all(axis=1)
        scores, codes = scores[held], codes[held]
        if len(np.unique(codes)) < 2:
            return cls.none(n_classes)
        slope, offsets = _fit_line(scores, codes, shifted=rule != "own")
        p = softmax(slope * scores + offsets)
        own = [np.sort(p[codes == code, code]) for code in range(n_classes)]
        ranks = [max(0, int((len(seen) + 1) * (1 - COVERAGE) + 1e-9) - 1) for seen in own]
        thresholds = np.array([seen[rank] if len(seen) else 0 for seen, rank in zip(own, ranks, strict=True)])
        sizes = np.bincount(codes, minlength=n_classes)
        # One odd patient of a tiny class would otherwise make it a candidate for everyone.
        thresholds = np.where(sizes < MIN_FOR_COVERAGE, thresholds.clip(sizes.clip(1) / len(codes) / 2), thresholds)
        gains = 1 / sizes.clip(1) if rule == "balanced" else np.ones(n_classes)
        return cls(slope, offsets, _matching_gains(p, sizes) if rule == "prevalence" else gains, thresholds)

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """A row per row of `scores`."""
        return softmax(self.slope * scores + self.offsets)

    def calls(self, p: np.ndarray) -> np.ndarray:
        """The class that each row is given."""
        return (p * self.gains).argmax(axis=1)

    def candidates(self, p: np.ndarray) -> np.ndarray:
        """Rows x classes: the conformal set."""
        return (p >= self.thresholds) | (self.calls(p)[:, None] == np.arange(p.shape[1]))
