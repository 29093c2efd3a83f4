"""The default origin model: a logistic regression on the ranks of marker genes within each sample."""

from dataclasses import dataclass
from itertools import permutations
from typing import Self

import numpy as np

from renalis._core.moments import gene_sums, moments
from renalis._util.threads import thread_map

_MARKERS_PER_CLASS = 400
_MOST_NORMAL_TISSUE = 0.5
_INVERSE_PENALTY = 150
# Added to the variance of a gene's levels and of its ranks, so that quiet genes count less.
_QUIET_LEVELS, _QUIET_RANKS = 0.5, 0.004


def _ranks(x: np.ndarray) -> np.ndarray:
    """Each value's place in its row, from 0 to 1; ties share the middle of theirs."""
    # Rounded, so that values that tie in one unit also tie in another.
    x = np.round(x, 4)
    places, n = np.empty(x.shape), x.shape[1]
    for row, order, out in zip(x, np.argsort(x, axis=1), places, strict=True):
        ordered = row[order]
        edges = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1], [True]]))
        out[order] = np.repeat((edges[1:] + edges[:-1]) / (2 * n), edges[1:] - edges[:-1])
    return places


def _markers(by_class: np.ndarray) -> np.ndarray:
    """From each class's `gene_sums`: for every two, the genes that stand highest in one above the other."""
    present = [moments(sums) for sums in by_class if sums[0, 0]]
    count = min(max(10, _MARKERS_PER_CLASS // max(len(present) - 1, 4)), by_class.shape[2])
    chosen = [
        np.argpartition((low - high) / np.sqrt(high_variance + low_variance + _QUIET_LEVELS), count - 1)[:count]
        for (high, high_variance), (low, low_variance) in permutations(present, 2)
    ]
    return np.unique(chosen)


def _diluted(x: np.ndarray, codes: np.ndarray, normal: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each tumour mixed with a normal of any organ, as a biopsy of a metastasis is with its host."""
    hosts = np.flatnonzero(normal)
    chances = 1 / np.bincount(codes)[codes[hosts]]
    drawn = rng.choice(hosts, (~normal).sum(), p=chances / chances.sum())
    share = rng.uniform(0, _MOST_NORMAL_TISSUE, (len(drawn), 1)).astype(x.dtype)
    return np.log2((1 - share) * np.exp2(x[~normal]) + share * np.exp2(x[drawn]))


@dataclass(frozen=True)
class MarkerRanks:
    """Class scores that are linear in the ranks of the genes given."""

    mean: np.ndarray
    weights: np.ndarray
    intercepts: np.ndarray

    @classmethod
    def _fit(cls, x: np.ndarray, codes: np.ndarray, normal: np.ndarray, n_classes: int, seed: int) -> Self:
        from sklearn.linear_model import LogisticRegression

        if normal.any() and not normal.all():
            x = np.vstack([x, _diluted(x, codes, normal, np.random.default_rng(seed))])
            codes = np.concatenate([codes, codes[~normal]])
        ranks = _ranks(x)
        mean, scale = ranks.mean(axis=0), np.sqrt((ranks.var(axis=0) + _QUIET_RANKS) * x.shape[1])
        fit = LogisticRegression(C=_INVERSE_PENALTY, class_weight="balanced", max_iter=2000)
        fit.fit(((ranks - mean) / scale).astype(np.float32), codes)
        sides = np.array([[-0.5], [0.5]]) if len(fit.classes_) == 2 else np.eye(len(fit.classes_))
        weights, intercepts = np.zeros((x.shape[1], n_classes)), np.full(n_classes, np.nan)
        weights[:, fit.classes_], intercepts[fit.classes_] = (sides @ fit.coef_ / scale).T, sides @ fit.intercept_
        return cls(mean, weights, intercepts)

    @classmethod
    def learn(
        cls, x: np.ndarray, codes: np.ndarray, normal: np.ndarray, folds: np.ndarray, *, seed: int, n_jobs: int
    ) -> tuple[Self, np.ndarray, np.ndarray]:
        """The model, the columns of `x` that it takes, and each row's scores from a fit without its fold.

        Rows that are `normal` form classes of their own, and also dilute the tumours.
        """
        names, classes = np.unique(folds), range(codes.max() + 1)
        sums = np.array(
            thread_map(
                lambda fold: [gene_sums(x[(folds == fold) & (codes == code)]) for code in classes],
                list(names),
                n_jobs,
                "Markers",
            )
        )

        def without(fold: int) -> tuple[Self, np.ndarray]:
            kept, columns = folds != fold, _markers(sums[names != fold].sum(axis=0))
            return cls._fit(x.take(columns, axis=1)[kept], codes[kept], normal[kept], codes.max() + 1, seed), columns

        fits: list[tuple[Self, np.ndarray]] = thread_map(without, [-1, *names], n_jobs, "Origin folds")
        held_out = np.empty((len(x), codes.max() + 1))
        for fold, (model, columns) in zip(names, fits[1:], strict=True):
            held_out[folds == fold] = model.scores(x[folds == fold].take(columns, axis=1))
        return *fits[0], held_out

    def scores(self, x: np.ndarray) -> np.ndarray:
        """Rows x classes."""
        return (_ranks(x) - self.mean) @ self.weights + self.intercepts

    def contributions(self, x: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """Each gene's part in the score of each row's class."""
        return (_ranks(x) - self.mean) * self.weights.T[codes]
