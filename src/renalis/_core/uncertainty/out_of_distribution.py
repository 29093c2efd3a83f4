"""Whether a sample is unlike the training samples: another tissue, or normal tissue."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from renalis._core.low_rank import spaced_rows

# Fractions of true samples that may be taken for out-of-distribution, and for normal tissue.
_REFUSED_FRACTION, _NORMAL_FRACTION = 0.025, 0.01
# A mean of 25 patients hides each of them, and still follows the cohort's subtypes.
_PER_CLUSTER, _LEAST_PER_CLUSTER, _MOST_CLUSTERED = 25, 3, 500
_MIN_MEASURED = 0.5
# Below and above the median, other labs' samples span at least 0.71 and 0.85 of the range; natural logarithms, 0.7.
_RANGE, _LEAST_RANGES, _LEAST_FOR_RANGE = np.array([0.05, 0.5, 0.98]), (0.6, 0.78), 200
# Room for another pipeline, which shifts every gene a little and a few by any amount.
_PIPELINE_VARIANCE, _MOST_PER_GENE = 1.0, 9.0


def _distances(x: np.ndarray, centroids: np.ndarray) -> np.ndarray:
    """1 - correlation with the nearest centroid, over each row's measured genes."""
    measured = (~np.isnan(x)).astype(float)
    count = measured.sum(axis=1, keepdims=True).clip(1)
    x = np.nan_to_num(x - np.nansum(x, axis=1, keepdims=True) / count).astype(float)
    centroids = centroids.astype(float)
    spread = measured @ np.square(centroids).T - np.square(measured @ centroids.T) / count
    norms = np.sqrt(spread.clip(0) * np.square(x).sum(axis=1, keepdims=True))
    return 1 - (x @ centroids.T / norms.clip(1e-12)).max(axis=1)


def _centroids(x: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Means of clusters within each class. Outliers get none, so that they vouch for no other sample."""
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    means = []
    for code in np.unique(codes):
        rows = spaced_rows(x[codes == code], _MOST_CLUSTERED)
        clusters = np.zeros(len(rows), dtype=int)
        if len(rows) >= 2 * _PER_CLUSTER:
            units = rows - rows.mean(axis=1, keepdims=True)
            units /= np.linalg.norm(units, axis=1, keepdims=True).clip(1e-12)
            apart = squareform(np.sqrt((2 - 2 * units @ units.T).clip(0)), checks=False)
            clusters = fcluster(linkage(apart, "ward"), len(rows) // _PER_CLUSTER, "maxclust")
        names, sizes = np.unique(clusters, return_counts=True)
        means += [rows[clusters == name].mean(axis=0) for name in names[sizes >= min(_LEAST_PER_CLUSTER, len(rows))]]
    return np.array(means)


def _limit(scores: np.ndarray, fraction: float) -> float:
    """A score that at most `fraction` of new true samples pass; in a small cohort, a step beyond the highest seen."""
    ordered = np.sort(scores)
    above = int(fraction * (len(scores) + 1))
    return float(ordered[-above] if above else ordered[-1] + (ordered[-1] - np.median(ordered)) / 4)


def _mean_measured(values: np.ndarray) -> np.ndarray:
    """Each row's mean; NaN if too few of its values were measured."""
    count = (~np.isnan(values)).sum(axis=1)
    return np.where(count >= _MIN_MEASURED * values.shape[1], np.nansum(values, axis=1) / count.clip(1), np.nan)


@dataclass(frozen=True)
class ClusterFit:
    """For one kind of tumour: a sample is refused if it correlates poorly with every cluster of training samples."""

    n_genes: ClassVar[int] = 2000

    columns: np.ndarray
    means: np.ndarray
    limit: float

    @classmethod
    def learn(
        cls, x: np.ndarray, columns: np.ndarray, codes: np.ndarray, folds: np.ndarray, scores: np.ndarray
    ) -> tuple[Self, np.ndarray]:
        """The check on these `columns` of `x`, and a mask of the rows that passed it when held out."""
        x, distances = x[:, columns], np.empty(len(x))
        for fold in np.unique(folds):
            held = folds == fold
            distances[held] = _distances(x[held], _centroids(x[~held], codes[~held]))
        limit = _limit(distances, _REFUSED_FRACTION)
        usual = distances <= limit
        return cls(columns, _centroids(x[usual], codes[usual]), limit), usual

    def excess(self, x: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """How far past the limit each row is; NaN if it has too few genes to tell."""
        x = x[:, self.columns]
        return np.where(np.isnan(_mean_measured(x)), np.nan, _distances(x, self.means) - self.limit)


def _class_moments(x: np.ndarray, codes: np.ndarray, n_classes: int) -> tuple[np.ndarray, np.ndarray]:
    groups = [x[codes == code] if (codes == code).any() else x for code in range(n_classes)]
    means = np.array([rows.mean(axis=0) for rows in groups])
    variances = np.maximum([rows.var(axis=0) for rows in groups], (x - means[codes]).var(axis=0))
    return means, variances + _PIPELINE_VARIANCE


def _misfits(x: np.ndarray, scores: np.ndarray, means: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Rows x two signs of another tissue: genes far from those of the class called, and a weak call."""
    called = scores.argmax(axis=1)
    squares = np.minimum(np.square(x - means[called]) / variances[called], _MOST_PER_GENE)
    return np.column_stack([_mean_measured(squares), -scores.max(axis=1)])


@dataclass(frozen=True)
class ClassFit:
    """For several tissues: a sample is refused if it fits the class that it is called poorly, and weakly."""

    # Tissues differ most in a few hundred genes; in the rest, pipelines differ nearly as much.
    n_genes: ClassVar[int] = 600

    columns: np.ndarray
    means: np.ndarray
    variances: np.ndarray
    weights: np.ndarray
    limit: float

    @classmethod
    def learn(
        cls, x: np.ndarray, columns: np.ndarray, codes: np.ndarray, folds: np.ndarray, scores: np.ndarray
    ) -> tuple[Self, np.ndarray]:
        """As `ClusterFit.learn`, with the learner's held-out `scores`."""
        n_classes, scored = scores.shape[1], np.isfinite(scores).all(axis=1)
        x, misfits = x[:, columns], np.empty((len(x), 2))
        scores = np.where(scored[:, None], scores, np.eye(n_classes)[codes])
        for fold in np.unique(folds):
            held = folds == fold
            misfits[held] = _misfits(x[held], scores[held], *_class_moments(x[~held], codes[~held], n_classes))
        spread = np.ptp(np.quantile(misfits, [0.5, 0.9], axis=0), axis=0)
        weights = np.array([1, scored.all()]) / spread.clip(1e-6)
        limit = _limit(misfits @ weights, _REFUSED_FRACTION + _NORMAL_FRACTION)
        return cls(columns, *_class_moments(x, codes, n_classes), weights, limit), misfits @ weights <= limit

    def excess(self, x: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """How far past the limit each row is; NaN if it has too few genes to tell."""
        return _misfits(x[:, self.columns], scores, self.means, self.variances) @ self.weights - self.limit


@dataclass(frozen=True)
class NormalTissue:
    """A sample is normal tissue if each set of `markers`, with its `offsets`, is above what tumours reach."""

    markers: list[np.ndarray]
    offsets: np.ndarray
    limit: float

    @classmethod
    def learn(cls, x: np.ndarray, markers: list[np.ndarray], offsets: np.ndarray, lowest_limit: float) -> Self:
        """From tumours."""
        means = cls(markers, offsets, 0).excess(x)
        return cls(markers, offsets, max(_limit(means, _NORMAL_FRACTION), lowest_limit))

    def excess(self, x: np.ndarray) -> np.ndarray:
        """How far past the limit each row is; NaN if it has too few genes to tell."""
        means = np.column_stack([_mean_measured(x[:, genes]) for genes in self.markers])
        return (means + self.offsets).min(axis=1) - self.limit


@dataclass(frozen=True)
class DynamicRange:
    """Values under another logarithm, as z-scores or after vst span less than log2 does, above or below the median."""

    means: np.ndarray
    limits: np.ndarray

    @classmethod
    def learn(cls, x: np.ndarray) -> Self:
        """From training samples, some of which may be narrow themselves."""
        means = x.mean(axis=0)
        lowest = np.quantile(cls(means, np.ones(2)).ratios(spaced_rows(x, 200)).clip(max=9), 0.01, axis=0)
        return cls(means, np.fmin(_LEAST_RANGES, 0.9 * lowest))

    def ratios(self, x: np.ndarray) -> np.ndarray:
        """Rows x below and above the median: the range, beside that of the same genes' training means."""
        ratios = np.full((len(x), 2), np.inf)
        for row, measured, out in zip(x, ~np.isnan(x), ratios, strict=True):
            if (count := measured.sum()) >= _LEAST_FOR_RANGE:
                own, usual = np.diff(np.sort([row[measured], self.means[measured]])[:, (_RANGE * count).astype(int)])
                np.divide(own, usual, out=out, where=usual > 1)
        return ratios

    def too_narrow(self, x: np.ndarray) -> np.ndarray:
        """Mark those rows."""
        return np.asarray((self.ratios(x) < self.limits).any(axis=1))
