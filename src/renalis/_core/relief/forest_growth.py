"""Grow the origin paper's forest: each tree on a bootstrap sample, and on features from three tiers of weight."""

from collections.abc import Callable

import numpy as np

from renalis._core.jit import helper, kernel
from renalis._core.relief.forest import Forest
from renalis._util.threads import thread_map

# The paper's high, middle and low weights.
_TIERS = 3
_TREES_PER_TASK = 10


@helper
def _best_split(
    values: np.ndarray, rows: np.ndarray, codes: np.ndarray, copies: np.ndarray, sizes: np.ndarray, left: np.ndarray
) -> tuple[float, int]:
    """Along `rows`, sorted by `values`: the highest purity by Gini, and how many rows then go left."""
    left[:] = 0
    total = squares_left = squares_right = n_left = 0
    for size in sizes:
        total += size
        squares_right += size * size
    best, best_at = -1.0, 0
    for at in range(len(rows) - 1):
        row = rows[at]
        code, count = codes[row], copies[row]
        squares_left += count * (2 * left[code] + count)
        squares_right -= count * (2 * (sizes[code] - left[code]) - count)
        left[code] += count
        n_left += count
        n_right = total - n_left
        # purity = squares_left / n_left + squares_right / n_right, compared without dividing
        purity, parts = float(squares_left * n_right + squares_right * n_left), float(n_left * n_right)
        if purity > best * parts and values[row] < values[rows[at + 1]]:
            best, best_at = purity / parts, at + 1
    return best, best_at


@helper
def _partition(rows: np.ndarray, goes_left: np.ndarray, buffer: np.ndarray) -> None:
    """Move the rows that go left to the front, keeping the order on each side."""
    n_left = n_right = 0
    for row in rows:
        rows[n_left] = buffer[n_right] = row
        n_left += goes_left[row]
        n_right += 1 - goes_left[row]
    for at in range(n_right):
        rows[n_left + at] = buffer[at]


@kernel
def _grow(
    columns: np.ndarray, orders: np.ndarray, features: np.ndarray, codes: np.ndarray, copies: np.ndarray, n_classes: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """One unpruned tree: its nodes' feature, threshold, left child and class counts, and each row's leaf.

    Each feature's rows are sorted once for the whole forest, and only partitioned from then on.
    """
    n = len(codes)
    rows, n_drawn = np.empty((len(features), n + 1), np.uint32), 0
    for slot, feature in enumerate(features):
        n_drawn = 0
        for row in orders[feature]:
            rows[slot, n_drawn] = row
            n_drawn += copies[row] > 0
    max_nodes = 2 * n_drawn
    split_on, left, threshold = np.full(max_nodes, -1, np.int32), np.zeros(max_nodes, np.int32), np.zeros(max_nodes)
    sizes, bounds = np.zeros((max_nodes, n_classes), np.int64), np.empty((max_nodes, 2), np.int64)
    goes_left, buffer, scratch = np.zeros(n, np.int64), np.empty(n + 1, np.uint32), np.empty(n_classes, np.int64)
    bounds[0, 0], bounds[0, 1] = 0, n_drawn
    node, n_nodes = 0, 1
    while node < n_nodes:
        start, stop = bounds[node, 0], bounds[node, 1]
        impure = False
        for row in rows[0, start:stop]:
            sizes[node, codes[row]] += copies[row]
            impure |= codes[row] != codes[rows[0, start]]
        best, best_slot, best_at = -1.0, -1, 0
        for slot in range(len(features) if impure else 0):
            purity, at = _best_split(
                columns[features[slot]], rows[slot, start:stop], codes, copies, sizes[node], scratch
            )
            if purity > best:
                best, best_slot, best_at = purity, slot, start + at
        if best_slot >= 0:
            values = columns[features[best_slot]]
            below, above = values[rows[best_slot, best_at - 1]], values[rows[best_slot, best_at]]
            middle = (below + above) / 2
            split_on[node], left[node] = features[best_slot], n_nodes
            threshold[node] = middle if middle < above else below
            for at in range(start, stop):
                goes_left[rows[best_slot, at]] = at < best_at
            for slot in range(len(features)):
                _partition(rows[slot, start:stop], goes_left, buffer)
            bounds[n_nodes, 0], bounds[n_nodes, 1] = start, best_at
            bounds[n_nodes + 1, 0], bounds[n_nodes + 1, 1] = best_at, stop
            n_nodes += 2
        node += 1

    leaf = np.zeros(n, np.int64)
    for row in range(n):
        while split_on[leaf[row]] >= 0:
            node = leaf[row]
            leaf[row] = left[node] + (columns[split_on[node], row] > threshold[node])
    return split_on[:n_nodes], threshold[:n_nodes], left[:n_nodes], sizes[:n_nodes], leaf


def tiers(weights: np.ndarray) -> list[np.ndarray]:
    """The features of positive weight, or all if there is none, as thirds from high to low."""
    ranked = np.argsort(-weights, kind="stable")
    return np.array_split(ranked[: (weights > 0).sum() or None], _TIERS)


def grow_forest(
    x: np.ndarray,
    codes: np.ndarray,
    feature_weights: np.ndarray | Callable[[np.ndarray], np.ndarray],
    *,
    n_trees: int,
    n_features: int | None,
    error_floor: float | None,
    seed: int,
    n_jobs: int,
) -> Forest:
    """Grow the trees, each on `n_features` features: by default the square root of those in the tiers.

    `feature_weights` may be a function of each tree's bootstrap rows. With an `error_floor`, a tree's weight is
    the inverse variance of its errors out of bag, that variance being at least the floor.
    """
    columns, n_classes = np.ascontiguousarray(x.T, dtype=float), int(codes.max()) + 1
    orders, codes = np.argsort(columns, axis=1).astype(np.uint32), codes.astype(np.uint32)
    shared = None if callable(feature_weights) else tiers(feature_weights)

    def tree(number: int) -> tuple:
        rng = np.random.default_rng([seed, number])
        drawn = rng.integers(len(x), size=len(x))
        thirds = tiers(feature_weights(drawn)) if callable(feature_weights) else shared or []
        each = int(np.ceil((n_features or np.sqrt(sum(map(len, thirds)))) / _TIERS))
        features = rng.permutation(np.concatenate([rng.permutation(third)[:each] for third in thirds]))
        copies = np.bincount(drawn, minlength=len(x))
        split_on, threshold, left, sizes, leaf = _grow(columns, orders, features, codes, copies, n_classes)
        probabilities, oob = sizes / sizes.sum(axis=1, keepdims=True), copies == 0
        variance = (np.eye(n_classes)[codes[oob]] - probabilities[leaf[oob]]).var() if oob.any() else np.nan
        return split_on.copy(), threshold.copy(), left.copy(), probabilities[split_on < 0], variance

    batches = np.array_split(np.arange(n_trees), -(-n_trees // _TREES_PER_TASK))
    grown = thread_map(lambda numbers: [tree(number) for number in numbers], batches, n_jobs, "Trees")
    split_on, threshold, left, leaves, variances = zip(*(one for batch in grown for one in batch), strict=True)
    counts = [len(nodes) for nodes in split_on]
    roots, feature = np.cumsum([0, *counts[:-1]]), np.concatenate(split_on)
    child = np.where(feature < 0, np.cumsum(feature < 0) - 1, np.concatenate(left) + np.repeat(roots, counts))
    weights = np.ones(n_trees) if error_floor is None else 1 / np.nan_to_num(variances, nan=1).clip(error_floor)
    return Forest(
        roots, feature, np.concatenate(threshold), child.astype(np.int32), np.vstack(leaves), weights / weights.sum(),
        x.mean(axis=0),
    )  # fmt: skip
