"""A trained forest as plain arrays, and prediction with it."""

from dataclasses import dataclass

import numpy as np

from renalis._core.occlusion import occlusion

# Samples x trees, which bounds the memory of a prediction.
_VOTES_PER_BATCH = 2**18


@dataclass(frozen=True)
class Forest:
    """The nodes of all trees in a row.

    A sample goes to node `left` if its `feature` is at most `threshold`, else to the next one. A leaf has
    feature -1, and `left` is its row in `leaves`, the class probabilities. `mean` is that of the training rows.
    """

    roots: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    left: np.ndarray
    leaves: np.ndarray
    tree_weights: np.ndarray
    mean: np.ndarray

    def __post_init__(self) -> None:
        inner = np.flatnonzero(self.feature >= 0)
        if (self.left[inner] <= inner).any():
            raise ValueError("a tree leads back on itself")

    def _leaves_of(self, x: np.ndarray) -> np.ndarray:
        node = np.tile(self.roots, len(x))
        descending = np.flatnonzero(self.feature[node] >= 0)
        while len(descending):
            at = node[descending]
            node[descending] = self.left[at] + (x[descending // len(self.roots), self.feature[at]] > self.threshold[at])
            descending = descending[self.feature[node[descending]] >= 0]
        return self.left[node].reshape(len(x), -1)

    def probabilities(self, x: np.ndarray) -> np.ndarray:
        """The weighted mean of the trees' class probabilities."""
        parts = np.array_split(x, -(-len(x) * len(self.roots) // _VOTES_PER_BATCH))
        return np.vstack([self.tree_weights @ self.leaves[self._leaves_of(part)] for part in parts])

    def scores(self, x: np.ndarray) -> np.ndarray:
        """Log probabilities, with one tree's vote added to each class."""
        return np.log(self.probabilities(x) + 1 / len(self.roots))

    def contributions(self, x: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """What each gene adds to the probability of each row's class."""
        return occlusion(self.probabilities, x, codes, self.mean)
