"""Feature weights by ReliefF, and by ReliefFk, which takes fewer hits and more misses."""

import numba
import numpy as np

from renalis._core.jit import helper, kernel
from renalis._util.threads import thread_map, worker_count

# The paper gives no k; 10 is the usual choice for ReliefF.
N_NEIGHBOURS = 10
# Rows to a task. Their distances to the rows before them are computed once and serve both.
_TILE = 128
# Below this many differences, starting threads takes longer than they save.
_MIN_WORK_FOR_THREADS = 2 * 10**8


@helper
def _distance_block(x: np.ndarray, i: int, j: int, distances: np.ndarray) -> None:
    """Eight Manhattan distances at once, so that each value loaded is used two or four times."""
    a, b, c, d, p, q = x[i], x[i + 1], x[i + 2], x[i + 3], x[j], x[j + 1]
    ap = bp = cp = dp = aq = bq = cq = dq = np.float32(0)
    for f in range(x.shape[1]):
        ap += abs(a[f] - p[f])
        bp += abs(b[f] - p[f])
        cp += abs(c[f] - p[f])
        dp += abs(d[f] - p[f])
        aq += abs(a[f] - q[f])
        bq += abs(b[f] - q[f])
        cq += abs(c[f] - q[f])
        dq += abs(d[f] - q[f])
    for step, (to_p, to_q) in enumerate(((ap, aq), (bp, bq), (cp, cq), (dp, dq))):
        distances[i + step, j] = distances[j, i + step] = to_p
        distances[i + step, j + 1] = distances[j + 1, i + step] = to_q


@kernel
def _fill_distances(x: np.ndarray, start: int, distances: np.ndarray) -> None:
    stop = min(start + _TILE, len(x))
    for j in range(0, stop, 2):
        for i in range(max(start, j - j % 4), stop, 4):
            _distance_block(x, i, j, distances)


@helper
def _nearest(distances: np.ndarray, start: int, stop: int, own: int, rows: np.ndarray, found: np.ndarray) -> None:
    """Fill `rows` with the nearest of those from `start` to `stop`, but for `own`. The earlier wins a tie."""
    found[:] = np.inf
    last = len(rows) - 1
    worst = found[last]
    for row in range(start, stop):
        distance = distances[numba.uint64(row)]
        if distance < worst and row != own:
            at = last
            while at and found[at - 1] > distance:
                found[at], rows[at] = found[at - 1], rows[at - 1]
                at -= 1
            found[at], rows[at] = distance, row
            worst = found[last]


@kernel
def _sum_diffs(
    x: np.ndarray, distances: np.ndarray, drawn: np.ndarray, bounds: np.ndarray, counts: np.ndarray, priors: np.ndarray
) -> np.ndarray:
    """Add up, over the `drawn` rows and each class, `priors` times the differences to `counts` neighbours."""
    weights, part = np.zeros(x.shape[1]), np.empty(x.shape[1], np.float32)
    rows, found = np.empty(counts.max(), np.int64), np.empty(counts.max(), np.float32)
    for row in drawn:
        own, sample = 0, x[row]
        while bounds[own + 1] <= row:
            own += 1
        part[:] = 0
        for other in range(len(counts)):
            count = counts[own, other]
            if count:
                _nearest(distances[row], bounds[other], bounds[other + 1], row, rows[:count], found[:count])
                weight = np.float32(priors[own, other] / count)
                for at in range(count):
                    neighbour = x[rows[at]]
                    for f in range(len(part)):
                        part[f] += weight * abs(sample[f] - neighbour[f])
        for f in range(len(part)):
            weights[f] += part[f]
    return weights


def _neighbour_counts(sizes: np.ndarray, k: int, uneven: bool) -> np.ndarray:
    """Class of the drawn row x class of the neighbours: how many are taken."""
    n, own = sizes.sum(), np.eye(len(sizes), dtype=bool)
    wanted = np.where(own, k * sizes[:, None] / n, k * n / (n - sizes[:, None])) if uneven else np.full(own.shape, k)
    return np.minimum(np.floor(wanted + 0.5).clip(1), sizes - own).astype(np.int64)


def relief_weights(
    x: np.ndarray, codes: np.ndarray, *, k: int, uneven: bool, drawn: np.ndarray | None = None, n_jobs: int = 1
) -> np.ndarray:
    """The paper's equation 2 or, if `uneven`, 8, over the `drawn` rows or else all. Classes count from 0."""
    order, sizes = np.argsort(codes, kind="stable"), np.bincount(codes)
    n_jobs = n_jobs if len(x) * x.size >= _MIN_WORK_FOR_THREADS else min(1, worker_count(n_jobs))
    low = x.min(axis=0)
    span = x.max(axis=0) - low
    span[span == 0] = 1
    # Padded with zeros to whole groups of rows and whole vectors of features.
    scaled = np.zeros((-(-len(x) // 4) * 4, -(-x.shape[1] // 16) * 16), np.float32)
    distances = np.empty((len(scaled), len(scaled)), np.float32)
    starts = range(0, len(x), _TILE)

    def scale(start: int) -> None:
        rows = order[start : start + _TILE]
        np.divide(x[rows] - low, span, out=scaled[start : start + len(rows), : x.shape[1]], casting="same_kind")

    thread_map(scale, starts, n_jobs, "Relief")
    thread_map(lambda start: _fill_distances(scaled, start, distances), starts[::-1], n_jobs, "Relief distances")

    counts, bounds = _neighbour_counts(sizes, k, uneven), np.concatenate([[0], np.cumsum(sizes)])
    # A hit counts against a feature, and a miss for it, by its class's prior among the other classes.
    priors = np.where(np.eye(len(sizes), dtype=bool), -1, sizes / (len(x) - sizes[:, None]))
    rows = np.arange(len(x)) if drawn is None else np.argsort(order)[drawn]
    tiles = [rows[start : start + _TILE] for start in range(0, len(rows), _TILE)]
    parts = thread_map(
        lambda tile: _sum_diffs(scaled, distances, tile, bounds, counts, priors), tiles, n_jobs, "Relief"
    )
    return np.sum(parts, axis=0)[: x.shape[1]] / len(rows)
