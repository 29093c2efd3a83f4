"""Hierarchical trees on scipy, under the names that R's `hclust` and pvclust use."""

from collections.abc import Callable

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist

from renalis._util.errors import InputError

Metric = str | Callable[[np.ndarray], np.ndarray]

METRICS = (
    "euclidean", "correlation", "abscor", "uncentered", "manhattan", "maximum", "canberra", "binary", "minkowski",
)  # fmt: skip

# R's name -> scipy's, and whether R takes distances as they are where scipy would square them.
_SCIPY_LINKAGE = {
    "ward.D2": ("ward", False),
    "ward.D": ("ward", True),
    "single": ("single", False),
    "complete": ("complete", False),
    "average": ("average", False),
    "mcquitty": ("weighted", False),
    "median": ("median", True),
    "centroid": ("centroid", True),
}
LINKAGES = tuple(_SCIPY_LINKAGE)


def distances(x: np.ndarray, metric: Metric) -> np.ndarray:
    """Distances between the rows of `x`, condensed as by `pdist`."""
    if callable(metric):
        return np.asarray(metric(x), dtype=float)
    if metric == "abscor":
        return 1 - np.abs(1 - pdist(x, "correlation"))
    if metric == "binary":
        return pdist(x != 0, "jaccard")
    if metric == "canberra":  # R leaves out genes that are zero in both rows and scales the sum up
        zero = (x == 0).astype(float)
        used = x.shape[1] - (zero @ zero.T)[np.triu_indices(len(x), 1)]
        return pdist(x, "canberra") * x.shape[1] / np.where(used > 0, used, np.nan)
    return pdist(x, {"uncentered": "cosine", "manhattan": "cityblock", "maximum": "chebyshev"}.get(metric, metric))


def build_tree(x: np.ndarray, metric: Metric, linkage: str) -> np.ndarray:
    """Cluster the rows of `x` into a scipy linkage matrix with R's heights."""
    condensed = distances(x, metric)
    if condensed.shape != (len(x) * (len(x) - 1) // 2,):
        raise InputError("The metric must return one distance per pair of rows, as scipy's pdist does.")
    if not np.isfinite(condensed).all():
        raise InputError(
            f"Some {metric} distances are undefined, as for a sample whose values are all equal; "
            "drop such samples or use metric='euclidean'."
        )
    method, unsquared = _SCIPY_LINKAGE[linkage]
    tree = hierarchy.linkage(np.sqrt(np.maximum(condensed, 0)) if unsquared else condensed, method)
    if unsquared:
        tree[:, 2] **= 2
    return tree


def members(tree: np.ndarray) -> list[list[int]]:
    """The leaves under each merge, left to right."""
    leaves = [[leaf] for leaf in range(len(tree) + 1)]
    for left, right in tree[:, :2].astype(int):
        leaves.append(leaves[left] + leaves[right])
    return leaves[len(tree) + 1 :]


def to_r_merge(tree: np.ndarray) -> np.ndarray:
    """The `merge` matrix of R's hclust: -i is leaf i and +j is merge j, both from 1."""
    nodes = tree[:, :2].astype(int)
    return np.where(nodes <= len(tree), -nodes - 1, nodes - len(tree))


def from_r_merge(merge: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """The scipy linkage matrix of an hclust."""
    nodes = np.sort(np.where(merge < 0, -merge - 1, merge + len(merge)), axis=1)
    return np.column_stack([nodes, heights, [len(cluster) for cluster in members(nodes)]])


def nearest_leaf(tree: np.ndarray, leaf: int, distance: np.ndarray) -> int:
    """Of the leaves that join `leaf` at its first merge, the one with the least `distance`."""
    first_cluster = next(cluster for cluster in members(tree) if leaf in cluster)
    return min((other for other in first_cluster if other != leaf), key=lambda other: (distance[other], other))


def outermost(tree: np.ndarray, supported: np.ndarray) -> list[int]:
    """The supported merges that lie in no other supported one. The root never counts."""
    clusters = members(tree)
    taken: set[int] = set()
    picked = []
    for merge in reversed(range(len(tree) - 1)):
        if supported[merge] and taken.isdisjoint(clusters[merge]):
            taken.update(clusters[merge])
            picked.append(merge)
    return picked[::-1]
