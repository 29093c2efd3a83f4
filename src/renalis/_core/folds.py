"""Stratified folds and subsamples of independent units, such as patients."""

import numpy as np


def stratified_folds(strata: np.ndarray, n_folds: int, rng: np.random.Generator) -> np.ndarray:
    """Give each unit a fold from 0, so that fold sizes, and each stratum's counts, differ by one at most."""
    order = np.lexsort((rng.random(len(strata)), strata))
    folds = np.empty(len(strata), dtype=np.int64)
    folds[order] = np.arange(len(strata)) % n_folds
    return folds


def stratified_sample(strata: np.ndarray, fraction: float, rng: np.random.Generator) -> np.ndarray:
    """Mark a random `fraction` of the units, and as near that fraction of each stratum as whole numbers allow."""
    order = np.lexsort((rng.random(len(strata)), strata))
    drawn = np.empty(len(strata), dtype=bool)
    drawn[order] = np.diff(np.floor(np.arange(len(strata) + 1) * fraction + 0.5)) > 0
    return drawn
