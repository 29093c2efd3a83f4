"""How often each cluster of a tree comes back when the genes are resampled."""

import numpy as np

from renalis._core.clustering.distances import resampled_distances
from renalis._core.clustering.multiscale import BootstrapTree, fit_edges, resample_sizes
from renalis._core.clustering.trees import Metric, build_tree, members
from renalis._core.jit import helper, kernel
from renalis._util.messages import note
from renalis._util.threads import thread_map

Index = int | np.int64

_WARD, _SINGLE, _COMPLETE, _AVERAGE, _MCQUITTY, _MEDIAN, _CENTROID = range(7)
_RULE = {
    "ward.D": _WARD, "ward.D2": _WARD, "single": _SINGLE, "complete": _COMPLETE, "average": _AVERAGE,
    "mcquitty": _MCQUITTY, "median": _MEDIAN, "centroid": _CENTROID,
}  # fmt: skip
# A batch of replicates holds at most so many distances or draws, and so many replicates.
_BATCH_VALUES, _MAX_BATCH = 2**24, 500
_MAGNITUDE = 2**31 - 1  # a float's bits without the sign, which rounding can set on a zero distance
_ONE, _HALF, _INFINITY = np.float32(1), np.float32(0.5), np.float32(np.inf)


@helper
def _merge_rows(d: np.ndarray, size: np.ndarray, a: Index, b: Index, rule: int) -> None:
    """Lance and Williams: row `a` becomes the distances to the union of `a` and `b`."""
    distance, size_a, size_b = d[a, b], size[a], size[b]
    if rule == _WARD:
        for k in range(len(size)):
            joint = (size_a + size[k]) * d[a, k] + (size_b + size[k]) * d[b, k] - size[k] * distance
            d[a, k] = joint / (size_a + size_b + size[k])
    elif rule == _SINGLE:
        for k in range(len(size)):
            d[a, k] = min(d[a, k], d[b, k])
    elif rule == _COMPLETE:
        for k in range(len(size)):
            d[a, k] = max(d[a, k], d[b, k])
    else:
        weight = size_a / (size_a + size_b) if rule in (_AVERAGE, _CENTROID) else _HALF
        shrink = weight * (_ONE - weight) * distance if rule in (_MEDIAN, _CENTROID) else np.float32(0)
        for k in range(len(size)):
            d[a, k] = weight * d[a, k] + (_ONE - weight) * d[b, k] - shrink


@helper
def _nearest(bits: np.ndarray, row: Index, merged: np.ndarray) -> np.int64:
    """The first smallest entry of a row, as one number: its bits, then its column.

    Non-negative floats order as their bits do, and an integer minimum needs no branches.
    """
    best = np.int64(2**63 - 1)
    for k in range(bits.shape[1]):
        best = min(best, np.int64((bits[row, k] | merged[k]) & _MAGNITUDE) << 32 | k)
    return best


@kernel
def _count_clusters(
    condensed: np.ndarray, rule: int, position: np.ndarray, edge_at: np.ndarray, counts: np.ndarray
) -> int:
    """Cluster each replicate and add its hits to `counts`; return how many had an undefined distance.

    A cluster of the observed tree is a run of `position`s, so its two ends and its size identify it.
    """
    n = len(position)
    width = (n + 15) // 16 * 16
    d = np.zeros((n, width), np.float32)
    bits = d.view(np.int32)
    size = np.zeros(width, np.float32)
    merged = np.zeros(width, np.int32)
    low, high, nearest = np.zeros(n, np.int64), np.zeros(n, np.int64), np.zeros(width, np.int64)
    unset = np.int64(2**63 - 1)
    skipped = 0
    for replicate in range(len(condensed)):
        total = np.float32(0)
        for pair in range(condensed.shape[1]):
            total += condensed[replicate, pair]
        if not np.isfinite(total):
            skipped += 1
            continue
        pair = 0
        for i in range(n):
            d[i, i] = _INFINITY
            for j in range(i + 1, n):
                d[i, np.uintp(j)] = d[np.uintp(j), i] = condensed[replicate, np.uintp(pair)]
                pair += 1
        for i in range(width):
            size[i], merged[i], nearest[i] = 1, 0 if i < n else _MAGNITUDE, unset
        for i in range(n):
            low[i] = high[i] = position[i]
            nearest[i] = _nearest(bits, i, merged)

        for _ in range(n - 1):
            while True:
                best = unset
                for i in range(width):
                    best = min(best, nearest[i] >> 32 << 32 | i)
                a = best & 0xFFFFFFFF
                b = nearest[a] & 0xFFFFFFFF
                # A noted neighbour may have merged since. Its distance still bounds the row from below.
                if merged[b] == 0 and bits[a, b] & _MAGNITUDE == nearest[a] >> 32:
                    break
                nearest[a] = _nearest(bits, a, merged)
            a, b = min(a, b), max(a, b)
            _merge_rows(d, size, a, b, rule)
            d[a, a], merged[b], nearest[b] = _INFINITY, _MAGNITUDE, unset
            for k in range(n):
                d[k, a] = d[a, k]
            nearest[a] = _nearest(bits, a, merged)
            size[a] += size[b]
            low[a], high[a] = min(low[a], low[b]), max(high[a], high[b])
            if high[a] - low[a] + 1 == size[a]:
                counts[edge_at[low[a], high[a]]] += 1
    return skipped


def draw_counts(n_genes: int, size: int, replicates: int, rng: np.random.Generator) -> np.ndarray:
    """How often each gene is drawn in each replicate of `size` draws with replacement."""
    drawn = rng.integers(n_genes, size=(replicates, size)) + n_genes * np.arange(replicates)[:, None]
    return np.bincount(drawn.ravel(), minlength=replicates * n_genes).reshape(-1, n_genes).astype(np.float32)


class ClusterCounter:
    """Counts the merges of `tree` among trees of resampled genes."""

    def __init__(self, x: np.ndarray, tree: np.ndarray, metric: Metric, linkage: str) -> None:
        clusters = members(tree)
        self.position = np.argsort(clusters[-1])
        # Runs that are no cluster of the tree are counted in a spare slot at the end.
        self.edge_at = np.full((len(x), len(x)), len(tree))
        for edge, cluster in enumerate(clusters):
            self.edge_at[self.position[cluster[0]], self.position[cluster[-1]]] = edge
        self.distances = resampled_distances(x, metric, squared=linkage == "ward.D2")
        self.rule = _RULE[linkage]

    def __call__(self, gene_counts: np.ndarray) -> tuple[np.ndarray, int]:
        """Hits per merge, and the number of replicates skipped."""
        hits = np.zeros(len(self.position), dtype=np.int64)
        skipped = _count_clusters(self.distances(gene_counts), self.rule, self.position, self.edge_at, hits)
        return hits[:-1], skipped


def bootstrap_tree(
    x: np.ndarray, *, metric: Metric, linkage: str, n_boot: int, scales: np.ndarray, seed: int, n_jobs: int
) -> BootstrapTree:
    """Cluster the rows of `x` and resample its columns `n_boot` times at each scale."""
    n_samples, n_genes = x.shape
    tree = build_tree(x, metric, linkage)
    counter = ClusterCounter(x, tree, metric, linkage)
    sizes = resample_sizes(n_genes, scales)
    batch = int(np.clip(_BATCH_VALUES // max(n_samples**2 // 2, 4 * sizes[-1]), 1, _MAX_BATCH))
    jobs = [(scale, start) for scale in range(len(sizes)) for start in range(0, n_boot, batch)]

    def run(job: tuple[int, int]) -> tuple[np.ndarray, int]:
        scale, start = job
        rng = np.random.default_rng([seed, scale, start])
        return counter(draw_counts(n_genes, sizes[scale], min(batch, n_boot - start), rng))

    hits, skipped = zip(*thread_map(run, jobs, n_jobs, "Bootstrap"), strict=True)
    counts = np.reshape(hits, (len(sizes), -1, len(tree))).sum(axis=1).T
    if sum(skipped):
        note(f"{sum(skipped)} replicates had an undefined distance and count against every cluster.")
    return BootstrapTree(tree, fit_edges(counts, sizes / n_genes, n_boot), counts, sizes / n_genes)
