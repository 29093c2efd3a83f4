"""Quantile normalisation of one sample at a time, on whichever genes it has."""

from dataclasses import dataclass
from typing import Self

import numpy as np

_EDGES = np.linspace(-1, 15, 33)  # of log2(normalised expression + 0.5)
_RANK_WEIGHT = 0.5


@dataclass(frozen=True)
class QuantileNormaliser:
    """Gives a sample's measured genes, in their order, the values that those same genes have in training.

    Only the order counts, so depth, log base and any other increasing transformation change nothing.
    `cumulative` is genes x bin edges: the fraction of training samples below each edge.
    """

    cumulative: np.ndarray

    @classmethod
    def learn(cls, x: np.ndarray) -> Self:
        """From linear normalised expression with no NaN."""
        logs = np.log2(x + 0.5).clip(_EDGES[0], _EDGES[-1] - 1e-3)
        return cls(np.column_stack([(logs < edge).mean(axis=0) for edge in _EDGES]).astype(np.float32))

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """Rows x genes, on about a log2 scale; NaN stays."""
        # Part log, part rank: ranks spread out the genes that are barely on, logs those that are very high.
        scale = (1 - _RANK_WEIGHT) * _EDGES + _RANK_WEIGHT * 10 * self.cumulative.mean(axis=0)
        measured, out = np.isfinite(x), np.full(x.shape, np.nan, np.float32)
        for row, has, below, normalised in zip(x, measured, measured @ self.cumulative, out, strict=True):
            _, tie, counts = np.unique(row[has], return_inverse=True, return_counts=True)
            normalised[has] = np.interp(counts.cumsum() - counts / 2, below, scale)[tie]
        return out
