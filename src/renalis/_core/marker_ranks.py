"""The default origin model: a logistic regression on the ranks of marker genes within each sample."""

from dataclasses import dataclass
from itertools import permutations
from typing import Self

import numpy as np

from renalis._core.moments import gene_sums, moments
from renalis._util.threads import thread_map

# Divided among a class's comparisons with the others; each comparison takes 10 to 100 markers.
_MARKERS_PER_CLASS = 400
# A biopsy of a metastasis holds tissue of its host organ, so tumours also train mixed with up to this much.
_MAX_NORMAL_FRACTION = 0.5
# scikit-learn's C, the inverse of the L2 penalty, on features whose variances add up to at most 1.
_INVERSE_PENALTY = 150
# Added to the variance of a gene's log expression and of its ranks, so that genes that hardly vary count less.
_EXPRESSION_VARIANCE_OFFSET, _RANK_VARIANCE_OFFSET = 0.5, 0.004


def _ranks(x: np.ndarray) -> np.ndarray:
    """Each value's rank in its row, from 0 to 1; ties get their average."""
    from scipy.stats import rankdata

    ranks = np.empty(x.shape)
    for at, row in enumerate(x):  # all rows at once would take several times the memory
        ranks[at] = rankdata(np.round(row, 4))  # rounded, so that values that tie in one unit also tie in another
    return (ranks - 0.5) / x.shape[1]


def _markers(by_class: np.ndarray) -> np.ndarray:
    """From each class's `gene_sums`: for every two, the genes that stand highest in one above the other."""
    present = [moments(sums) for sums in by_class if sums[0, 0]]
    count = min(max(10, _MARKERS_PER_CLASS // max(len(present) - 1, 4)), by_class.shape[2])
    chosen = [
        np.argpartition((low - high) / np.sqrt(high_var + low_var + _EXPRESSION_VARIANCE_OFFSET), count - 1)[:count]
        for (high, high_var), (low, low_var) in permutations(present, 2)
    ]
    return np.unique(chosen)


def _mixed_with_normals(x: np.ndarray, codes: np.ndarray, normal: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each tumour mixed with a normal of any organ, as a biopsy of a metastasis is with its host."""
    normals = np.flatnonzero(normal)
    class_weights = 1 / np.bincount(codes)[codes[normals]]
    drawn = rng.choice(normals, (~normal).sum(), p=class_weights / class_weights.sum())
    fraction = rng.uniform(0, _MAX_NORMAL_FRACTION, (len(drawn), 1)).astype(x.dtype)
    return np.log2((1 - fraction) * np.exp2(x[~normal]) + fraction * np.exp2(x[drawn]))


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
            x = np.vstack([x, _mixed_with_normals(x, codes, normal, np.random.default_rng(seed))])
            codes = np.concatenate([codes, codes[~normal]])
        ranks = _ranks(x)
        mean, scale = ranks.mean(axis=0), np.sqrt((ranks.var(axis=0) + _RANK_VARIANCE_OFFSET) * x.shape[1])
        fit = LogisticRegression(C=_INVERSE_PENALTY, class_weight="balanced", max_iter=2000)
        fit.fit(((ranks - mean) / scale).astype(np.float32), codes)
        contrast = np.array([[-0.5], [0.5]]) if len(fit.classes_) == 2 else np.eye(len(fit.classes_))
        weights, intercepts = np.zeros((x.shape[1], n_classes)), np.full(n_classes, np.nan)
        weights[:, fit.classes_], intercepts[fit.classes_] = (
            (contrast @ fit.coef_ / scale).T,
            contrast @ fit.intercept_,
        )
        return cls(mean, weights, intercepts)

    @classmethod
    def learn(
        cls, x: np.ndarray, codes: np.ndarray, normal: np.ndarray, folds: np.ndarray, *, seed: int, n_jobs: int
    ) -> tuple[Self, np.ndarray, np.ndarray]:
        """The model, the columns of `x` that it takes, and each row's scores from a fit without its fold.

        Rows that are `normal` form classes of their own, and are also mixed into the tumours.
        """
        names, n_classes = np.unique(folds), codes.max() + 1

        def class_sums(fold: int) -> list[np.ndarray]:
            return [gene_sums(x[(folds == fold) & (codes == code)]) for code in range(n_classes)]

        def without(fold: int) -> tuple[Self, np.ndarray]:
            kept, columns = folds != fold, _markers(sums[names != fold].sum(axis=0))
            return cls._fit(x.take(columns, axis=1)[kept], codes[kept], normal[kept], n_classes, seed), columns

        sums = np.array(thread_map(class_sums, list(names), n_jobs, "Markers"))
        fits: list[tuple[Self, np.ndarray]] = thread_map(without, [-1, *names], n_jobs, "Origin folds")
        held_out = np.empty((len(x), n_classes))
        for fold, (model, columns) in zip(names, fits[1:], strict=True):
            held_out[folds == fold] = model.scores(x[folds == fold].take(columns, axis=1))
        return *fits[0], held_out

    def scores(self, x: np.ndarray) -> np.ndarray:
        """Rows x classes."""
        return (_ranks(x) - self.mean) @ self.weights + self.intercepts

    def contributions(self, x: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """What each gene adds to the score of each row's class."""
        return (_ranks(x) - self.mean) * self.weights.T[codes]
