"""One prognostic score from many genes, each measured against the patient's own stratum."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from renalis._core.cost_hdl.network import CostHDLNetwork
from renalis._core.ridge_blend import centre_groups, clipped
from renalis._util.threads import map_blocks

# Added to each gene's variance, so that genes that vary by less than twofold count less.
_VARIANCE_FLOOR = 1.0


@dataclass(frozen=True)
class GeneScore:
    """A weighted sum of clipped z-scores, or a `network` on them. `means` has a row per stratum."""

    means: np.ndarray
    scale: np.ndarray
    weights: np.ndarray
    network: CostHDLNetwork | None = None

    @classmethod
    def standardise(cls, z: np.ndarray, strata: np.ndarray) -> Self:
        """Turn these normalised values into z-scores, in place. The score has no weights yet."""
        in_strata = (strata[:, None] == np.arange(strata.max() + 1)).astype(np.float32)
        means = in_strata.T @ z / in_strata.sum(axis=0)[:, None]
        centre_groups(z, in_strata)
        squares = sum(map_blocks(lambda rows: np.square(z[rows]).sum(axis=0), z.shape))
        scale = np.sqrt(squares / len(z) + _VARIANCE_FLOOR, dtype=np.float32)
        map_blocks(lambda rows: np.copyto(z[rows], clipped(z[rows], 0, scale)), z.shape)
        return cls(means, scale, np.empty(0, np.float32))

    def on(self, columns: np.ndarray, weights: np.ndarray) -> Self:
        """The sum over these columns alone."""
        return replace(
            self, means=self.means[:, columns], scale=self.scale[columns], weights=weights.astype(np.float32)
        )

    def _score(self, x: np.ndarray, mean: np.ndarray) -> np.ndarray:
        z = clipped(x, mean, self.scale)
        return z @ self.weights.astype(float) if self.network is None else np.diff(self.network.scores(z))[:, 0]

    def scores(self, x: np.ndarray) -> np.ndarray:
        """Rows x the strata that they might be of. Higher is worse."""
        return np.column_stack(list(map(partial(self._score, x), self.means)))

    def nearest(self, x: np.ndarray) -> np.ndarray:
        """The stratum whose mean each row is closest to."""
        return np.argmin([np.square(clipped(x, mean, self.scale)).sum(axis=1) for mean in self.means], axis=0)

    def usual(self, codes: np.ndarray) -> np.ndarray:
        """The values that `contributions` measures each row against."""
        return self.means[codes // 2]

    def contributions(self, x: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """Each gene's part in the score. A code is twice the stratum, plus 1 for what raises the risk."""
        z, higher = clipped(x, self.usual(codes), self.scale), codes % 2
        if self.network is None:
            return z * self.weights * (2 * higher[:, None] - 1)
        return 2 * self.network.contributions(z, higher)
