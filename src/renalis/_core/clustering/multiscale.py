"""Shimodaira's multiscale fit: from cluster counts at several sample sizes to AU, BP and SI."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, ndtr, ndtri

# pvclust's default, 0.5 to 1.4.
DEFAULT_SCALES = tuple(0.5 + step * 0.1 for step in range(10))
EDGE_COLUMNS = ("si", "au", "bp", "se.si", "se.au", "se.bp", "v", "c", "pchi")


@dataclass(frozen=True)
class BootstrapTree:
    """A tree with the support of each merge."""

    tree: np.ndarray  # scipy's linkage matrix
    edges: np.ndarray  # merges x EDGE_COLUMNS
    counts: np.ndarray  # merges x scales
    scales: np.ndarray


def resample_sizes(n_genes: int, scales: np.ndarray) -> np.ndarray:
    """The distinct numbers of genes to draw. A single size is the ordinary bootstrap."""
    sizes = np.unique(np.floor(n_genes * scales).astype(int))
    sizes = sizes[sizes > 0]
    return sizes if len(sizes) > 1 else np.array([n_genes])


def _density(z: np.ndarray) -> np.ndarray:
    return np.exp(-z * z / 2) / np.sqrt(2 * np.pi)


def fit_edges(counts: np.ndarray, scales: np.ndarray, n_boot: int) -> np.ndarray:
    """`EDGE_COLUMNS` for each row of `counts`, which has a column per scale."""
    frequency = counts / n_boot
    informative = (frequency > 0.001) & (frequency < 0.999)
    edges = np.zeros((len(counts), len(EDGE_COLUMNS)))
    if len(scales) == 1:  # no curve to fit: only the plain frequency is known
        edges[:] = np.nan
        edges[:, 2] = frequency[:, 0]
        edges[:, 5] = np.sqrt(frequency * (1 - frequency) / n_boot)[:, 0]
        return edges
    fitted = informative.sum(axis=1) >= 3
    edges[~fitted, :3] = frequency[~fitted].mean(axis=1, keepdims=True) >= 0.5

    informative = informative[fitted]
    frequency = np.where(informative, frequency[fitted], 0.5)
    z = -ndtri(frequency)
    weights = informative * n_boot * _density(z) ** 2 / (frequency * (1 - frequency))
    design = np.column_stack([np.sqrt(scales), 1 / np.sqrt(scales)])
    covariance = np.linalg.inv(np.einsum("es,si,sj->eij", weights, design, design))
    estimate = np.einsum("eij,ej->ei", covariance, (weights * z) @ design)
    v, c = estimate.T

    def standard_error(by_v: np.ndarray, by_c: np.ndarray) -> np.ndarray:
        gradient = np.column_stack([by_v, by_c])
        return np.sqrt(np.einsum("ei,eij,ej->e", gradient, covariance, gradient))

    rejected, selection = ndtr(v - c), np.maximum(ndtr(-c), 1e-150)
    si = np.clip(1 - rejected / selection, 0, 1)
    derivative = _density(v - c) / selection
    with np.errstate(over="ignore", invalid="ignore"):  # only where si was clipped
        se_si = standard_error(-derivative, derivative - rejected * _density(c) / selection**2)
    chi_square = (weights * (z - estimate @ design.T) ** 2).sum(axis=1)
    edges[fitted] = np.column_stack(
        [
            si,
            ndtr(c - v),
            ndtr(-v - c),
            np.where((si > 0) & (si < 1), se_si, 0),
            standard_error(_density(v - c), -_density(v - c)),
            standard_error(_density(v + c), _density(v + c)),
            v,
            c,
            chdtrc(informative.sum(axis=1) - 2, chi_square),
        ]
    )
    return edges
