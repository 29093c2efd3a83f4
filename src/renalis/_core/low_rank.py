"""The principal components of a matrix, and what they say about values that are missing."""

from dataclasses import dataclass
from itertools import combinations, pairwise, starmap
from typing import Self

import numpy as np

from renalis._util.threads import thread_map

# Components beyond forty are mostly noise in a cohort of a few hundred; more rows would only cost time.
_IMPUTER_RANK, _IMPUTER_ROWS = 40, 600
# Smaller tiles spend too much of their time on reading the rows.
_TILE_ROWS = 1500


def spaced_rows(x: np.ndarray, most: int) -> np.ndarray:
    """At most so many rows, evenly spread."""
    return x if len(x) <= most else x[np.linspace(0, len(x) - 1, most).astype(int)]


def row_products(x: np.ndarray, n_jobs: int = -1) -> np.ndarray:
    """``x @ x.T`` in tiles, as BLAS's own threads would wait for each other on a busy machine."""
    edges = np.linspace(0, len(x), 3 + len(x) // _TILE_ROWS).astype(int)
    bands, products = list(starmap(slice, pairwise(edges))), np.empty((len(x), len(x)), x.dtype)

    def fill(tile: tuple[slice, slice]) -> None:
        products[tile] = x[tile[0]] @ x[tile[1]].T
        products[tile[::-1]] = products[tile].T

    # The tiles on the diagonal take half as long, and come last to fill the gaps.
    thread_map(fill, [*combinations(bands, 2), *zip(bands, bands, strict=True)], n_jobs, None)
    return products


def row_mixtures(products: np.ndarray, rank: int) -> tuple[np.ndarray, np.ndarray]:
    """From the inner `products` of rows: the mixtures that are their principal components, and the SD of each."""
    strengths, vectors = np.linalg.eigh(products.astype(float))
    order = np.flatnonzero(strengths > 1e-6 * max(strengths[-1], 1e-30))[::-1][:rank]
    vectors, lengths = vectors[:, order], np.sqrt(strengths[order])
    vectors *= np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(len(order))])
    return (vectors / lengths).astype(products.dtype), lengths / np.sqrt(len(products))


def principal_axes(centred: np.ndarray, rank: int) -> tuple[np.ndarray, np.ndarray]:
    """Up to `rank` orthonormal axes of the row space (columns x axes), and the rows' spread along each."""
    mixtures, spread = row_mixtures(row_products(centred), rank)
    return centred.T @ mixtures, spread


@dataclass(frozen=True)
class Imputer:
    """A factor model of the training values. A missing one becomes its expectation, given the sample's others."""

    mean: np.ndarray
    loadings: np.ndarray
    noise: np.ndarray

    @classmethod
    def learn(cls, x: np.ndarray) -> Self:
        """From complete training values."""
        mean = x.mean(axis=0)
        centred = spaced_rows(x, _IMPUTER_ROWS) - mean
        axes, spread = principal_axes(centred, min(_IMPUTER_RANK, len(x) // 4, x.shape[1] // 4))
        loadings = (axes * spread).astype(np.float32)
        variance = np.square(centred).mean(axis=0)
        # New samples fit the factors less well than those that made them.
        return cls(mean, loadings, variance - 0.9 * np.square(loadings).sum(axis=1) + 1e-6)

    def fill(self, x: np.ndarray) -> np.ndarray:
        """Replace each NaN of `x`, in place and row by row."""
        missing = np.isnan(x)
        alike: dict[bytes, list[int]] = {}
        for row in np.flatnonzero(missing.any(axis=1)).tolist():
            alike.setdefault(missing[row].tobytes(), []).append(row)
        loadings = self.loadings.astype(float)
        weighted = loadings / self.noise[:, None]
        precision = weighted.T @ loadings + np.eye(loadings.shape[1])
        evidence = np.where(missing, 0, x - self.mean) @ weighted
        for rows in alike.values():
            gaps = np.flatnonzero(missing[rows[0]])
            factors = np.linalg.solve(precision - weighted[gaps].T @ loadings[gaps], evidence[rows].T)
            x[np.array(rows)[:, None], gaps] = self.mean[gaps] + (loadings[gaps] @ factors).T
        return x
