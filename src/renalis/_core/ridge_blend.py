"""Blends of ridge regressions, from dense to sparse, each fitted on all rows and without each fold."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from renalis._core.low_rank import row_mixtures, row_products
from renalis._util.threads import map_blocks, thread_map

# Z-scores are clipped, so that no one gene decides a call.
CLIP = 3.0
# A patient of a related cancer counts half, in the members that use them.
_SHARING = 0.5
# Members are weighted by this power of their held-out likelihood, so that only a clear winner dominates.
_LIKELIHOOD_POWER = 0.25
_MOST_STEPS = 1000
# With more landmarks, the preconditioner costs more than the steps that it saves.
_ROWS_PER_LANDMARK = 32

_Operator = Callable[[np.ndarray], np.ndarray]


class Member(NamedTuple):
    """A ridge regression on all genes or the `n_genes` most associated, each weighted by a `power` of that."""

    n_genes: int | None
    power: float
    penalty: float


def clipped(x: np.ndarray, mean: np.ndarray | float, scale: np.ndarray) -> np.ndarray:
    """Z-scores within the limit."""
    return np.clip((x - mean) / scale, -CLIP, CLIP)


def largest(values: np.ndarray, count: int) -> np.ndarray:
    """Marks the `count` largest values of each row; among equals, the first."""
    least = np.sort(values, axis=1)[:, -count:][:, :1]
    above, tied = values > least, values == least
    return above | (tied & (tied.cumsum(axis=1) <= count - above.sum(axis=1, keepdims=True)))


def subtract_product(z: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
    """``z -= left @ right``, without a second matrix of that size."""
    map_blocks(lambda rows: np.subtract(z[rows], left[rows] @ right, out=z[rows]).size, z.shape)


def centre_groups(z: np.ndarray, in_groups: np.ndarray) -> np.ndarray:
    """Take each group's mean off its rows, and return that of group 0."""
    means = in_groups.T @ z / in_groups.sum(axis=0)[:, None]
    subtract_product(z, in_groups, means)
    return means[0]


def _conjugate_gradients(times: _Operator, targets: np.ndarray, precondition: _Operator = np.copy) -> np.ndarray:
    """Solve a system for each column. They share each pass over the matrix, which is where the time goes."""
    solutions, residuals, directions = np.zeros_like(targets), targets.copy(), precondition(targets)
    products, enough = (residuals * directions).sum(axis=0), 1e-10 * np.square(targets).sum(axis=0)
    for _ in range(_MOST_STEPS):
        if not (unsolved := np.square(residuals).sum(axis=0) > enough).any():
            break
        moves = times(directions)
        lengths = unsolved * products / np.where(unsolved, (directions * moves).sum(axis=0), 1)
        solutions += lengths * directions
        residuals -= lengths * moves
        steepest = precondition(residuals)
        before, products = products, (residuals * steepest).sum(axis=0)
        directions = steepest + unsolved * products / np.where(unsolved, before, 1) * directions
    return solutions


def _nystrom_preconditioner(
    columns: np.ndarray, landmarks: np.ndarray, used: np.ndarray, ridge: np.ndarray
) -> _Operator:
    """Roughly solves each fit's system, from the kernel's `columns` at a few rows.

    Without it, the steps grow with the root of the number of rows, as the principal components outgrow the ridge.
    """
    factor = columns @ row_mixtures(columns[landmarks], len(landmarks))[0]
    inner = np.array([part.T @ part for part in (factor[rows] for rows in used.T)])
    inverses = np.linalg.inv(inner + ridge[:, None, None] * np.eye(factor.shape[1])).astype(np.float32)
    return lambda vectors: vectors - used * (factor @ (inverses @ (vectors.T @ factor)[:, :, None])[:, :, 0].T)


class Blend:
    """Every member fitted to one target, on all rows and without each fold. Group 0 is the one to predict."""

    def __init__(
        self, z: np.ndarray, in_groups: np.ndarray, folds: np.ndarray, members: Sequence[Member], n_jobs: int
    ) -> None:
        self.z, self.in_groups, self.n_jobs = z, in_groups, n_jobs
        self.gram = row_products(z, n_jobs) if any(member.n_genes is None for member in members) else np.empty((0, 0))
        self.own = in_groups[:, :1] > 0
        self.held = folds[:, None] == np.unique(folds[self.own[:, 0]])
        self.kinds = list(product(members, (0.0,) if self.own.all() else (0.0, _SHARING)))

    def _selected(self, targets: np.ndarray, n_genes: int, power: float) -> tuple[np.ndarray, np.ndarray]:
        """The genes that any fit takes, and their weight in each: a power of their association with its target."""
        association = np.abs(targets.T @ self.z)
        taken = largest(association, n_genes)
        genes = np.flatnonzero(taken.any(axis=0))
        relative = association[:, genes] / association.max(axis=1, keepdims=True).clip(1e-12)
        return genes, (taken[:, genes] * relative ** (2 * power)).T

    def _member(self, y: np.ndarray, member: Member, sharing: float) -> np.ndarray:
        """Genes x fits of a ridge regression, in its dual form. Rows of different groups count by `sharing`."""
        used = (
            np.pad(~self.held, ((0, 0), (1, 0)), constant_values=True)
            & ~np.isnan(y)[:, None]
            & (self.own | (sharing > 0))
        )
        values = used * np.nan_to_num(y)[:, None]
        means = self.in_groups.T @ values / (self.in_groups.T @ used).clip(1)
        targets = (used * (values - self.in_groups @ means)).astype(np.float32)
        row_weights = np.where(self.own, 1, sharing).astype(np.float32)
        rows, duals = used[:, 0], np.zeros_like(targets)
        groups, landmarks = self.in_groups[rows], np.arange(0, rows.sum(), _ROWS_PER_LANDMARK)
        if member.n_genes is None:
            genes, gene_weights, z = np.arange(self.z.shape[1]), np.ones((1, 1), np.float32), self.z
            factor = self.gram if rows.all() else self.gram[np.ix_(rows, rows)]
            diagonal, columns = factor.diagonal()[:, None], factor[landmarks].T
        else:
            genes, gene_weights = self._selected(targets * row_weights, member.n_genes, member.power)
            z = self.z.take(genes, axis=1)
            factor = z if rows.all() else z[rows]
            diagonal, columns = np.square(factor) @ gene_weights, factor @ (gene_weights[:, 0] * factor[landmarks]).T
        columns *= sharing + (1 - sharing) * groups @ groups[landmarks].T
        used = used[rows]
        ridge = member.penalty * ((diagonal * used).sum(axis=0) / used.sum(axis=0)).clip(1e-12).astype(np.float32)

        def times(vectors: np.ndarray) -> np.ndarray:
            total = ridge * vectors
            for group in groups.T[: None if sharing else 1, :, None]:
                part = group * vectors
                part = (part.T @ factor).T
                part = part if member.n_genes is None else factor @ (gene_weights * part)
                total += used * (group + np.float32(sharing) * (1 - group)) * part
            return total

        duals[rows] = _conjugate_gradients(
            times, targets[rows], _nystrom_preconditioner(columns, landmarks, used, ridge)
        )
        weights = np.zeros((self.z.shape[1], used.shape[1]), np.float32)
        weights[genes] = gene_weights * ((duals * row_weights).T @ z).T
        return weights

    def fits(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Weights (genes x fits x members), first those on all rows; and held-out scores (rows x members).

        Rows where `y` is NaN only get scores.
        """
        weights = np.stack(thread_map(lambda kind: self._member(y, *kind), self.kinds, self.n_jobs, "Ridges"), axis=2)
        held_out = np.zeros((len(y), len(self.kinds)))
        for fold, held in enumerate(self.held.T, start=1):
            held_out[held] = self.z[held] @ np.ascontiguousarray(weights[:, fold])
        return weights, held_out

    def members(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The same with only the weights on all rows, genes x members."""
        weights, held_out = self.fits(y)
        return weights[:, 0], held_out


def _blend_weights(held_out: np.ndarray, y: np.ndarray) -> np.ndarray:
    """How much of each member to take, given their held-out scores."""
    spread = held_out.std(axis=0).clip(1e-12)
    correlation = ((y - y.mean()) @ held_out / (len(y) * max(y.std(), 1e-12) * spread)).clip(0, 0.999)
    evidence = -_LIKELIHOOD_POWER * len(y) / 2 * np.log(1 - correlation**2)
    weights = np.exp(evidence - evidence.max())
    return weights / weights.sum() / spread


def blended(
    weights: np.ndarray, held_out: np.ndarray, y: np.ndarray, folds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The members as one, by the rows where `y` is known. No fold has a say in the weights that score it."""
    known, scores = ~np.isnan(y), np.empty(len(y))
    for fold in np.unique(folds):
        others = known & (folds != fold)
        scores[folds == fold] = held_out[folds == fold] @ _blend_weights(held_out[others], y[others])
    return weights @ _blend_weights(held_out[known], y[known]), scores
