"""Distances between samples in many bootstrap replicates at once.

A replicate is a count per gene. Most distances are sums over genes, so for all replicates together they
are one matrix product: the counts times each gene's term for each pair of samples.
"""

from collections.abc import Callable

import numpy as np

from renalis._core.clustering.trees import Metric, distances

Term = Callable[[np.ndarray, np.ndarray], np.ndarray]

# How many terms are computed at once, and how many are kept in memory between batches.
_BLOCK_VALUES, _KEPT_VALUES = 2**20, 2**26


class _PairSums:
    """Count-weighted sums of `term(a, b)` over genes, for each pair of rows of `x`."""

    def __init__(self, x: np.ndarray, term: Term) -> None:
        self.x, self.term = x, term
        self.first, self.second = np.triu_indices(len(x), 1)
        self.width = min(x.shape[1], max(32, _KEPT_VALUES // len(self.first)))
        self.whole = self._terms(0) if self.width == x.shape[1] else None

    def _terms(self, start: int) -> np.ndarray:
        x = self.x[:, start : start + self.width]
        terms = np.empty((len(self.first), x.shape[1]), dtype=np.float32)
        step = max(1, _BLOCK_VALUES // x.shape[1])
        for pairs in (slice(at, at + step) for at in range(0, len(terms), step)):
            terms[pairs] = self.term(x[self.first[pairs]], x[self.second[pairs]])
        return terms.T

    def __call__(self, counts: np.ndarray) -> np.ndarray:
        if self.whole is not None:
            return counts @ self.whole
        sums = np.zeros((len(counts), len(self.first)), dtype=np.float32)
        for start in range(0, self.x.shape[1], self.width):
            sums += counts[:, start : start + self.width] @ self._terms(start)
        return sums


def _squared_difference(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return (a - b) ** 2


def _canberra_term(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.abs(a - b) / np.maximum(np.abs(a) + np.abs(b), np.finfo(float).tiny)


def _correlation_distances(x: np.ndarray, metric: str) -> Callable[[np.ndarray], np.ndarray]:
    """One minus a correlation or cosine, from squared differences, which stay accurate for very alike rows."""
    centred = metric != "uncentered"
    x = x - centred * x.mean(axis=1, keepdims=True)
    x = x / np.sqrt((x * x).mean(axis=1, keepdims=True))
    differences = _PairSums(x, _squared_difference)
    squares = (x * x).T

    def measure(counts: np.ndarray) -> np.ndarray:
        size = counts[0].sum()
        mean, mean_square = centred * (counts @ x.T) / size, counts @ squares / size
        variance = mean_square - mean**2
        sd = np.sqrt(np.where(variance > 1e-12 * mean_square, variance, np.nan)).astype(np.float32)
        mean = mean.astype(np.float32)
        result = differences(counts)
        result /= size
        stop = 0
        for row in range(len(x) - 1):
            start, stop = stop, stop + len(x) - 1 - row
            own, later = sd[:, row, None], sd[:, row + 1 :]
            result[:, start:stop] -= (mean[:, row, None] - mean[:, row + 1 :]) ** 2 + (own - later) ** 2
            result[:, start:stop] /= 2 * own * later
        return np.minimum(result, 2 - result) if metric == "abscor" else result

    return measure


def resampled_distances(x: np.ndarray, metric: Metric, *, squared: bool) -> Callable[[np.ndarray], np.ndarray]:
    """A function from float32 counts (replicates of one size x genes) to condensed float32 distances."""
    if metric in ("euclidean", "minkowski"):
        squares = _PairSums(x / (np.ptp(x) or 1.0), _squared_difference)
        return squares if squared else lambda counts: np.sqrt(squares(counts))
    measure = _plain_distances(x, metric)
    return (lambda counts: measure(counts) ** 2) if squared else measure


def _plain_distances(x: np.ndarray, metric: Metric) -> Callable[[np.ndarray], np.ndarray]:
    if metric in ("correlation", "abscor", "uncentered"):
        return _correlation_distances(x, str(metric))
    if metric == "manhattan":
        return _PairSums(x, lambda a, b: np.abs(a - b))
    if metric in ("binary", "canberra"):
        present = _PairSums(x != 0, np.logical_or)
        if metric == "binary":
            unshared = _PairSums(x != 0, np.logical_xor)
            return lambda counts: unshared(counts) / np.maximum(present(counts), 1)
        ratios = _PairSums(x, _canberra_term)
        return lambda counts: ratios(counts) * counts[0].sum() / np.where((n := present(counts)) > 0, n, np.nan)

    def one_by_one(counts: np.ndarray) -> np.ndarray:
        times = (counts > 0 if metric == "maximum" else counts).astype(int)
        return np.array([distances(np.repeat(x, row, axis=1), metric) for row in times], dtype=np.float32)

    return one_by_one
