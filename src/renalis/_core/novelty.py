"""Whether a sample is unlike the training samples: another tissue, or normal tissue."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from renalis._core.low_rank import spaced_rows

# Shares of true samples that each of the two checks may flag.
_DISTANT_SHARE, _NORMAL_SHARE = 0.025, 0.01
_PER_PROTOTYPE, _LEAST_PER_PROTOTYPE, _MOST_CLUSTERED = 25, 3, 500
_MIN_MEASURED = 0.5


def _distances(x: np.ndarray, prototypes: np.ndarray) -> np.ndarray:
    """1 - correlation with the nearest prototype, over each row's measured genes."""
    measured = (~np.isnan(x)).astype(float)
    count = measured.sum(axis=1, keepdims=True).clip(1)
    x = np.nan_to_num(x - np.nansum(x, axis=1, keepdims=True) / count).astype(float)
    prototypes = prototypes.astype(float)
    spread = measured @ np.square(prototypes).T - np.square(measured @ prototypes.T) / count
    norms = np.sqrt(spread.clip(0) * np.square(x).sum(axis=1, keepdims=True))
    return 1 - (x @ prototypes.T / norms.clip(1e-12)).max(axis=1)


def _prototypes(x: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Means of clusters within each class. Stray samples get none, so that they vouch for no stranger."""
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    means = []
    for code in np.unique(codes):
        rows = spaced_rows(x[codes == code], _MOST_CLUSTERED)
        clusters = np.zeros(len(rows), dtype=int)
        if len(rows) >= 2 * _PER_PROTOTYPE:
            units = rows - rows.mean(axis=1, keepdims=True)
            units /= np.linalg.norm(units, axis=1, keepdims=True).clip(1e-12)
            apart = squareform(np.sqrt((2 - 2 * units @ units.T).clip(0)), checks=False)
            clusters = fcluster(linkage(apart, "ward"), len(rows) // _PER_PROTOTYPE, "maxclust")
        names, sizes = np.unique(clusters, return_counts=True)
        means += [rows[clusters == name].mean(axis=0) for name in names[sizes >= min(_LEAST_PER_PROTOTYPE, len(rows))]]
    return np.array(means)


def _limit(scores: np.ndarray, share: float) -> float:
    """A score that at most `share` of new true samples pass; in a small cohort, a step beyond the highest seen."""
    ordered = np.sort(scores)
    above = int(share * (len(scores) + 1))
    return float(ordered[-above] if above else ordered[-1] + (ordered[-1] - np.median(ordered)) / 4)


def _normal_scores(x: np.ndarray, markers: list[np.ndarray]) -> np.ndarray:
    """The mean level of whichever set of markers is lowest; -inf where a set was not measured."""
    means = [
        np.where(
            np.isnan(x[:, genes]).mean(axis=1) <= 1 - _MIN_MEASURED,
            np.nansum(x[:, genes], axis=1) / (~np.isnan(x[:, genes])).sum(axis=1).clip(1),
            -np.inf,
        )
        for genes in markers
    ]
    return np.min(means, axis=0) if means else np.full(len(x), -np.inf)


@dataclass(frozen=True)
class Novelty:
    """Two checks, with limits set on held-out training samples.

    A sample is unlike training if, on `columns`, it correlates poorly with every prototype; or if every set of
    normal tissue's `markers` is higher in it than in nearly all training samples.
    """

    columns: np.ndarray
    prototypes: np.ndarray
    distance_limit: float
    markers: list[np.ndarray]
    normal_limit: float

    @classmethod
    def learn(
        cls, x: np.ndarray, codes: np.ndarray, folds: np.ndarray, columns: np.ndarray, markers: list[np.ndarray]
    ) -> Self:
        """From complete training values, with prototypes for each class of `codes`."""
        compared, distances = x[:, columns], np.empty(len(x))
        for fold in np.unique(folds):
            held = folds == fold
            distances[held] = _distances(compared[held], _prototypes(compared[~held], codes[~held]))
        distance_limit = _limit(distances, _DISTANT_SHARE)
        usual = distances <= distance_limit
        normal_limit = _limit(_normal_scores(x[usual], markers), _NORMAL_SHARE) if markers else np.inf
        return cls(columns, _prototypes(compared[usual], codes[usual]), distance_limit, markers, normal_limit)

    def judged(self, x: np.ndarray) -> np.ndarray:
        """Mark the rows that hold enough genes to be compared."""
        return np.isnan(x[:, self.columns]).mean(axis=1) <= 1 - _MIN_MEASURED

    def unlike(self, x: np.ndarray) -> np.ndarray:
        """Mark the rows that fail either check."""
        distant = self.judged(x) & (_distances(x[:, self.columns], self.prototypes) > self.distance_limit)
        return distant | (_normal_scores(x, self.markers) > self.normal_limit)
