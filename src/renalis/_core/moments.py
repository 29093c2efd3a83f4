"""Means and variances of genes, from sums that add up over any groups of samples."""

import numpy as np


def gene_sums(x: np.ndarray) -> np.ndarray:
    """Per column: the number of rows, their sum and their sum of squares."""
    x = x.astype(float, copy=False)
    return np.array([np.full(x.shape[1], len(x)), x.sum(axis=0), np.einsum("ij,ij->j", x, x)])


def moments(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From `gene_sums`: each column's mean and variance, which is exactly 0 for a constant one."""
    n, total, squares = sums
    variance = squares / n - (total / n) ** 2
    return total / n, np.where(variance > 1e-12 * (1 + squares / n), variance, 0)
