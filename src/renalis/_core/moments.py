"""Means and variances of genes, from sums that add up over any groups of samples."""

import numpy as np


def gene_sums(x: np.ndarray) -> np.ndarray:
    """Per column: the number of rows, their sum and their sum of squares."""
    x = x.astype(float, copy=False)
    return np.array([np.full(x.shape[1], len(x)), x.sum(axis=0), np.einsum("ij,ij->j", x, x)])
