"""Samples whose profiles are so alike that they must be one specimen, measured twice."""

import numpy as np

from renalis._core.low_rank import spaced_rows
from renalis._util.threads import map_blocks

_MOST_GENES, _LEAST_GENES, _LARGEST_SET = 2000, 40, 8
# Replicates are this much closer to each other than to the next sample. In 26 real cohorts no two patients were.
_GAP = 0.36
# Root mean squares of log2 differences. A few normals among tumours stand apart too, but differ by more than the first.
_MOST_DIFFERENT, _IDENTICAL = 0.55, 0.02


def _telling_genes(x: np.ndarray) -> np.ndarray:
    """The columns in which patients differ most, among those above the noise of counting."""
    some = spaced_rows(x, 200)
    some = np.nan_to_num(some) if np.isnan(some).any() else some
    level = some.mean(axis=0)
    expressed = np.flatnonzero(level >= np.quantile(level, 0.4))
    count = np.clip(x.shape[1] // 4, 4 * _LEAST_GENES, _MOST_GENES)
    return np.sort(expressed[np.argsort(-some.var(axis=0)[expressed], kind="stable")[:count]])


def replicate_pairs(x: np.ndarray) -> np.ndarray:
    """Pairs x 2: the rows of normalised log2 expression that are replicates of each other."""
    x = x.take(_telling_genes(x), axis=1).astype(np.float32)
    x -= np.nanmean(x, axis=0)
    x = np.nan_to_num(x, copy=False)
    x -= x.mean(axis=1, keepdims=True)
    squares, k = np.einsum("ij,ij->i", x, x), min(_LARGEST_SET, len(x) - 1)

    def pairs_of(rows: slice) -> np.ndarray:
        distances = np.sqrt((squares[rows, None] + squares - 2 * x[rows] @ x.T).clip(0) / x.shape[1])
        distances[np.arange(len(distances)), np.arange(len(x))[rows]] = np.inf
        nearest = np.sort(np.partition(distances, k, axis=1)[:, :k], axis=1)
        before_gap = (nearest[:, :-1] < _GAP * nearest[:, 1:]) & (nearest[:, :-1] < _MOST_DIFFERENT)
        reach = np.max(nearest[:, :-1], axis=1, initial=_IDENTICAL, where=before_gap & (x.shape[1] >= _LEAST_GENES))
        return np.argwhere(distances <= reach[:, None]) + np.array([rows.start, 0])

    return np.vstack(map_blocks(pairs_of, (len(x), len(x))))


def merged_groups(groups: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Each row's group, once the groups of every pair of rows are one. A group keeps its lowest number."""
    parent = np.arange(groups.max() + 1)
    while len(pairs) and np.ptp(linked := parent[groups[pairs]], axis=1).any():
        np.minimum.at(parent, linked.max(axis=1), linked.min(axis=1))
        while (parent != parent[parent]).any():
            parent = parent[parent]
    return parent[groups]
