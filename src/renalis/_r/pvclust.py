"""pvclust behind the same call as `_core.bootstrap`."""

import numpy as np

from renalis._core.clustering.multiscale import EDGE_COLUMNS, BootstrapTree, fit_edges
from renalis._core.clustering.trees import Metric, from_r_merge
from renalis._r.session import call
from renalis._util.errors import InputError


def bootstrap_tree(
    x: np.ndarray, *, metric: Metric, linkage: str, n_boot: int, scales: np.ndarray, seed: int
) -> BootstrapTree:
    """Run pvclust on the rows of `x`."""
    if callable(metric):
        raise InputError("A Python function cannot be R's metric; name a metric or use backend='python'.")
    fit = call("pvclust", "cluster", x=x, metric=metric, linkage=linkage, n_boot=n_boot, scales=scales, seed=seed)
    tree = from_r_merge(fit["merge"].reshape(2, -1).T.astype(int), fit["height"])
    counts = fit["counts"].reshape(-1, len(tree)).T.astype(int)
    # With one scale pvclust writes zeros for what it could not fit, which would read as no support.
    single = len(fit["scales"]) == 1
    edges = fit_edges(counts, fit["scales"], n_boot) if single else fit["edges"].reshape(len(EDGE_COLUMNS), -1).T
    return BootstrapTree(tree, edges, counts, fit["scales"])
