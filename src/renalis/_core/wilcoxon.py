"""Wilcoxon rank-sum tests and signed-rank intervals for many genes, as R's `wilcox.test` defines them."""

import numpy as np
from scipy.special import ndtr, ndtri

from renalis._core.jit import helper, kernel
from renalis._util.threads import map_blocks

# Below this many values, and without ties, R uses exact distributions.
_EXACT_BELOW = 50


def _sorted_by_gene(x: np.ndarray) -> np.ndarray:
    rows = np.array(x.T, dtype=float, order="C")
    rows.sort(axis=1)
    return rows


@kernel
def _u_and_ties(first: np.ndarray, second: np.ndarray, u: np.ndarray, ties: np.ndarray) -> None:
    """Per gene, Mann-Whitney's U and the sum of t^3 - t over runs of t equal values."""
    m, n = first.shape[1], second.shape[1]
    for gene in range(len(first)):
        i = j = 0
        while i < m or j < n:
            value = first[gene, i] if j == n or (i < m and first[gene, i] < second[gene, j]) else second[gene, j]
            i_before, j_before = i, j
            while i < m and first[gene, i] == value:
                i += 1
            while j < n and second[gene, j] == value:
                j += 1
            run = float(i - i_before + j - j_before)
            u[gene] += (i - i_before) * (j_before + j) / 2
            ties[gene] += run * run * run - run


def _rank_sum_cdf(m: int, n: int) -> np.ndarray:
    """P(U <= u), from the Gaussian binomial coefficient, in exact integers."""
    counts = np.zeros(m * n + 1, dtype=object)
    counts[0] = 1
    for i in range(1, m + 1):
        counts[n + i :] = counts[n + i :] - counts[: -(n + i)]
        for start in range(i):
            counts[start::i] = np.cumsum(counts[start::i])
    return (np.cumsum(counts) / counts.sum()).astype(float)


def rank_sum_test(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Per column, the two-sided p and the probability that a value of `first` exceeds one of `second`.

    A column of equal values has p = 1, where R gives NaN.
    """
    m, n = len(first), len(second)
    u, ties = np.zeros((2, first.shape[1]))

    def count(genes: slice) -> None:
        _u_and_ties(_sorted_by_gene(first[:, genes]), _sorted_by_gene(second[:, genes]), u[genes], ties[genes])

    map_blocks(count, (len(u), m + n), "Rank-sum tests")
    variance = m * n / 12 * (m + n + 1 - ties / ((m + n) * (m + n - 1)))
    excess = np.maximum(np.abs(u - m * n / 2) - 0.5, 0)
    p = 2 * ndtr(-excess / np.sqrt(np.maximum(variance, 1e-12)))
    if max(m, n) < _EXACT_BELOW:
        exact = ties == 0
        p[exact] = 2 * _rank_sum_cdf(m, n)[np.minimum(u, m * n - u)[exact].astype(int)]
    return np.minimum(p, 1), u / (m * n)


@helper
def _walsh_average(x: np.ndarray, n: int, rank: int) -> float:
    """The `rank`-th smallest, from 1, of (x[i] + x[j]) / 2 with i <= j, for `n` sorted values."""
    low, high = 2 * x[0], 2 * x[n - 1]
    while low < high:
        middle = (low + high) / 2
        if middle >= high:
            middle = low
        # Count the sums up to the middle, and note the nearest on each side to jump to.
        count, below, above = 0, low, high
        i, j = 0, n - 1
        while i <= j:
            total = x[i] + x[j]
            under = total <= middle
            count += (j - i + 1) * under
            below = max(below, total if under else below)
            above = min(above, above if under else total)
            i, j = i + under, j - 1 + under
        if count >= rank:
            high = below
        else:
            low = above
    return low / 2


@helper
def _signed_rank_sd(x: np.ndarray, start: int, stop: int) -> float:
    """Standard deviation of the signed-rank statistic of sorted values, allowing for ties."""
    n = float(stop - start)
    ties, run = 0.0, 1.0
    for i in range(start + 1, stop + 1):
        if i < stop and x[i] == x[i - 1]:
            run += 1
        else:
            ties, run = ties + run * run * run - run, 1.0
    return np.sqrt(n * (n + 1) * (2 * n + 1) / 24 - ties / 48)


@helper
def _most_extreme_z(x: np.ndarray, start: int, stop: int) -> float:
    """The statistic when all of these values lie on one side of the centre."""
    n = stop - start
    return (n * (n + 1) / 4 - 0.5) / _signed_rank_sd(x, start, stop)


@kernel
def _intervals(
    rows: np.ndarray, drop_zeros: bool, exact_ranks: np.ndarray, quantiles: np.ndarray, out: np.ndarray
) -> None:
    x = np.empty(rows.shape[1])
    for gene in range(len(rows)):
        n = lowest = highest = 0
        for value in rows[gene]:
            if value != 0 or not drop_zeros:
                x[n] = value
                n += 1
        for i in range(n):
            lowest += x[i] == x[0]
            highest += x[i] == x[n - 1]
        exact = n == rows.shape[1] and n < len(exact_ranks)
        for i in range(n if exact else 0):
            for j in range(i):
                exact = exact and abs(x[i]) != abs(x[j])
        pairs = n * (n + 1) // 2

        if exact:
            rank = exact_ranks[n]
        elif lowest == n:
            out[gene, 0] = out[gene, 1] = np.nan if drop_zeros else x[0]
            continue
        else:
            # Too few distinct values cannot reach the level asked for, which then falls until they can.
            largest_z = min(_most_extreme_z(x, lowest, n), _most_extreme_z(x, 0, n - highest))
            level = 0
            while level < len(quantiles) and quantiles[level] > largest_z:
                level += 1
            if level == len(quantiles):
                out[gene, 0] = out[gene, 1] = (x[(n - 1) // 2] + x[n // 2]) / 2
                continue
            rank = max(1, int(np.ceil(pairs / 2 - 0.5 - quantiles[level] * _signed_rank_sd(x, 0, n))))
        out[gene, 0] = _walsh_average(x, n, rank)
        out[gene, 1] = _walsh_average(x, n, pairs + 1 - rank)


def _exact_ranks(tail: float) -> np.ndarray:
    """For each small n, the rank of the Walsh average that leaves `tail` below it."""
    ranks, probabilities = [1], np.ones(1)
    for n in range(1, _EXACT_BELOW):
        probabilities = (np.pad(probabilities, (0, n)) + np.pad(probabilities, (n, 0))) / 2
        ranks.append(max(1, int(np.searchsorted(np.cumsum(probabilities), tail))))
    return np.array(ranks)


def signed_rank_intervals(x: np.ndarray, level: float, *, drop_zeros: bool) -> np.ndarray:
    """Lower and upper Hodges-Lehmann limits, a row per column of `x`.

    With `drop_zeros`, as in R, zeros do not count, and a gene with one distinct value left gets NaN.
    R searches for the limits to 1e-4; they are averages of two values, which are found exactly here.
    """
    alphas = (1 - level) * 2.0 ** np.arange(64)
    limits = np.empty((x.shape[1], 2))
    settings = bool(drop_zeros), _exact_ranks(alphas[0] / 2), -ndtri(alphas[alphas < 1] / 2)
    map_blocks(
        lambda genes: _intervals(_sorted_by_gene(x[:, genes]), *settings, limits[genes]), x.shape[::-1], "Intervals"
    )
    return limits
