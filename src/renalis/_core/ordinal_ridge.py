"""The default stage classifier: a blend of ridge regressions on the order of the stages."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple, Self

import numpy as np

from renalis._core.low_rank import spaced_rows
from renalis._util.threads import map_blocks, thread_map

# Added to each gene's variance, so that genes of low variance, whose differences are mostly noise, count less.
_VARIANCE_FLOOR = 0.25
# Z-scores are clipped, so that no one gene decides a call.
_CLIP = 3.0
# A patient of a related cancer counts half, in the members that use them.
_SHARING = 0.5
# Members are weighted by this power of their held-out likelihood, so that only a clear winner dominates.
_LIKELIHOOD_POWER = 0.25
_MIN_PER_SIDE = 3
_MOST_STEPS = 1000
# With fewer genes, a shift of all of them may be the signal.
_MIN_FOR_ARTEFACTS = 500
# Noise flattens a sample's profile at both ends, which takes a cubic to describe.
_ABUNDANCE_DEGREE = 3
# Closer in the tails, where expression changes fastest.
_QUANTILES = np.sin(np.linspace(0, np.pi / 2, 41)) ** 2


class _Member(NamedTuple):
    n_genes: int | None
    power: float
    penalty: float


# From dense to sparse, as a cancer's stage may show in many genes weakly or in a few strongly.
_MEMBERS = (_Member(None, 0, 0.3), _Member(None, 0, 1), _Member(2000, 1, 2), _Member(100, 2, 2))


def _features(x: np.ndarray, mean: np.ndarray | float, scale: np.ndarray) -> np.ndarray:
    return np.clip((x - mean) / scale, -_CLIP, _CLIP)


def _quantile_mapped(x: np.ndarray, quantiles: np.ndarray | None) -> np.ndarray:
    """Each row on the training distribution, in place. Only its order counts, so the base of a logarithm does not."""
    for row in () if quantiles is None else x:
        own, tie = np.unique(_quantiles(row), return_inverse=True)
        row[:] = np.interp(row, own, np.bincount(tie, quantiles) / np.bincount(tie))
    return x


def _quantiles(row: np.ndarray) -> np.ndarray:
    return np.sort(row)[np.round(_QUANTILES * (len(row) - 1)).astype(int)]


def _protocol_variance(biases: np.ndarray) -> np.ndarray:
    """How much protocols move each gene. One without a known bias, as most non-coding ones, is among the worst."""
    variance = np.square(biases).mean(axis=0, dtype=np.float32)
    return np.where(variance > 0, variance, np.quantile(variance, 0.9).astype(np.float32))


def _artefact_axes(mean: np.ndarray, lengths: np.ndarray, biases: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """The ways in which a protocol moves a sample: with abundance, with gene length, and as the known ones do."""
    if len(scale) < _MIN_FOR_ARTEFACTS:
        return np.empty((len(scale), 0), np.float32)
    abundance = (mean - mean.mean()) / max(mean.std(), 1e-6)
    directions, known = [*(abundance**power for power in range(_ABUNDANCE_DEGREE + 1)), *biases], ~np.isnan(lengths)
    if known.mean() > 0.5:
        directions.append(np.nan_to_num(np.log(lengths) - np.log(lengths[known]).mean()))
    axes, strengths, _ = np.linalg.svd(np.transpose(directions / scale), full_matrices=False)
    return axes[:, strengths > 1e-6 * strengths[0]].astype(np.float32)


def _subtract_product(z: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
    """``z -= left @ right``, without a second matrix of that size."""
    map_blocks(lambda rows: np.subtract(z[rows], left[rows] @ right, out=z[rows]).size, z.shape)


def _centre(z: np.ndarray, in_groups: np.ndarray) -> np.ndarray:
    """Take each group's mean off its rows, and return that of group 0."""
    means = in_groups.T @ z / in_groups.sum(axis=0)[:, None]
    _subtract_product(z, in_groups, means)
    return means[0]


def _conjugate_gradients(times: Callable[[np.ndarray], np.ndarray], targets: np.ndarray) -> np.ndarray:
    """Solve a system for each column. They share each pass over the matrix, which is where the time goes."""
    solutions, residuals, directions = np.zeros_like(targets), targets.copy(), targets.copy()
    squares = np.square(targets).sum(axis=0)
    enough = 1e-10 * squares
    for _ in range(_MOST_STEPS):
        if not (unsolved := squares > enough).any():
            break
        moves = times(directions)
        lengths = unsolved * squares / np.where(unsolved, (directions * moves).sum(axis=0), 1)
        solutions += lengths * directions
        residuals -= lengths * moves
        before, squares = squares, np.square(residuals).sum(axis=0)
        directions = residuals + unsolved * squares / np.where(unsolved, before, 1) * directions
    return solutions


class _Blend:
    """Every member fitted to one target, on all rows and without each fold. Group 0 is the one to predict."""

    def __init__(self, z: np.ndarray, in_groups: np.ndarray, folds: np.ndarray, n_jobs: int) -> None:
        self.z, self.gram, self.in_groups, self.n_jobs = z, z @ z.T, in_groups, n_jobs
        self.own = in_groups[:, :1] > 0
        self.held = folds[:, None] == np.unique(folds[self.own[:, 0]])
        self.sharings = (0.0,) if self.own.all() else (0.0, _SHARING)

    def _selected(self, targets: np.ndarray, member: _Member) -> tuple[np.ndarray, np.ndarray]:
        """The genes that any fit takes, and their weight in each: a power of their association with its target."""
        association = np.abs(targets.T @ self.z)
        top = np.argsort(-association, axis=1, kind="stable")[:, : member.n_genes]
        taken = np.zeros(association.shape, dtype=bool)
        np.put_along_axis(taken, top, True, axis=1)
        genes = np.flatnonzero(taken.any(axis=0))
        relative = association[:, genes] / association.max(axis=1, keepdims=True).clip(1e-12)
        return genes, (taken[:, genes] * relative ** (2 * member.power)).T

    def _member(self, y: np.ndarray, member: _Member, sharing: float) -> np.ndarray:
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
        if member.n_genes is None:
            genes, gene_weights, z = np.arange(self.z.shape[1]), np.ones((1, 1), np.float32), self.z
            factor = self.gram if rows.all() else self.gram[np.ix_(rows, rows)]
            diagonal = factor.diagonal()[:, None]
        else:
            genes, gene_weights = self._selected(targets * row_weights, member)
            z = self.z.take(genes, axis=1)
            factor = z[rows]
            diagonal = np.square(factor) @ gene_weights
        used = used[rows]
        ridge = member.penalty * ((diagonal * used).sum(axis=0) / used.sum(axis=0)).clip(1e-12).astype(np.float32)

        def times(vectors: np.ndarray) -> np.ndarray:
            total = ridge * vectors
            for group in self.in_groups[rows].T[: None if sharing else 1, :, None]:
                part = group * vectors
                part = (part.T @ factor).T
                part = part if member.n_genes is None else factor @ (gene_weights * part)
                total += used * (group + np.float32(sharing) * (1 - group)) * part
            return total

        duals[rows] = _conjugate_gradients(times, targets[rows])
        weights = np.zeros((self.z.shape[1], used.shape[1]), np.float32)
        weights[genes] = gene_weights * ((duals * row_weights).T @ z).T
        return weights

    def members(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Weights (genes x members) and held-out scores (rows x members). Rows where `y` is NaN only get scores."""
        kinds = list(product(_MEMBERS, self.sharings))
        weights = np.stack(thread_map(lambda kind: self._member(y, *kind), kinds, self.n_jobs, "Ridges"), axis=2)
        held_out = np.zeros((len(y), len(kinds)))
        for fold, held in enumerate(self.held.T, start=1):
            held_out[held] = self.z[held] @ np.ascontiguousarray(weights[:, fold])
        return weights[:, 0], held_out


def _blend_weights(held_out: np.ndarray, y: np.ndarray) -> np.ndarray:
    """How much of each member to take, given their held-out scores."""
    spread = held_out.std(axis=0).clip(1e-12)
    correlation = ((y - y.mean()) @ held_out / (len(y) * max(y.std(), 1e-12) * spread)).clip(0, 0.999)
    evidence = -_LIKELIHOOD_POWER * len(y) / 2 * np.log(1 - correlation**2)
    weights = np.exp(evidence - evidence.max())
    return weights / weights.sum() / spread


def _blended(
    weights: np.ndarray, held_out: np.ndarray, y: np.ndarray, folds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The members as one, by the rows where `y` is known. No fold has a say in the weights that score it."""
    known, scores = ~np.isnan(y), np.empty(len(y))
    for fold in np.unique(folds):
        others = known & (folds != fold)
        scores[folds == fold] = held_out[folds == fold] @ _blend_weights(held_out[others], y[others])
    return weights @ _blend_weights(held_out[known], y[known]), scores


@dataclass(frozen=True)
class OrdinalRidge:
    """Three scores, each a sum over genes: late against early, II against I, and IV against III."""

    mean: np.ndarray
    scale: np.ndarray
    centre: np.ndarray
    weights: np.ndarray
    quantiles: np.ndarray | None = None

    @classmethod
    def learn(
        cls,
        z: np.ndarray,
        stages: np.ndarray,
        groups: np.ndarray,
        folds: np.ndarray,
        lengths: np.ndarray,
        biases: np.ndarray,
        n_jobs: int,
    ) -> tuple[Self, np.ndarray]:
        """The model, and the held-out scores of group 0. The normalised values `z` are used up.

        `stages` run from 0 to 3, with 0.5 and 2.5 where only the stage group is known. Other `groups` are related
        cancers, which help as far as the held-out scores bear out.
        The scores ignore any trend with the genes' `lengths` and the `biases` of known protocols (protocols x genes),
        and a gene counts less the more those move it.
        """
        own, in_groups = groups == 0, (groups[:, None] == np.unique(groups)).astype(np.float32)
        quantiles = (
            np.mean(list(map(_quantiles, (z[row] for row in spaced_rows(np.flatnonzero(own), 200)))), axis=0)
            if z.shape[1] >= _MIN_FOR_ARTEFACTS
            else None
        )
        map_blocks(lambda rows: _quantile_mapped(z[rows], quantiles).size, z.shape)
        mean = _centre(z, in_groups)
        squares = sum(map_blocks(lambda rows: np.square(z[rows][own[rows]]).sum(axis=0), z.shape))
        scale = np.sqrt(squares / int(own.sum()) + _VARIANCE_FLOOR + _protocol_variance(biases))
        map_blocks(lambda rows: np.copyto(z[rows], _features(z[rows], 0, scale)), z.shape)
        centre, artefacts = _centre(z, in_groups), _artefact_axes(mean, lengths, biases, scale)
        _subtract_product(z, z @ artefacts, artefacts.T)
        blend = _Blend(z, in_groups, folds, n_jobs)

        ordinal = stages + (stages >= 2)  # the step from early to late counts double
        columns = [_blended(*blend.members(ordinal), np.where(own, ordinal, np.nan), folds)]
        for lower in (0, 2):
            higher = np.where(np.isin(stages, (lower, lower + 1)), stages - lower, np.nan)
            if min((higher[own] == side).sum() for side in (0, 1)) < _MIN_PER_SIDE:
                columns.append((0 * columns[0][0], 0 * columns[0][1]))
                continue
            # The overall score is one more member: it has learned from both stage groups.
            weights, held_out = map(np.column_stack, zip(blend.members(higher), columns[0], strict=True))
            columns.append(_blended(weights, held_out, np.where(own, higher, np.nan), folds))
        weights, held_out = map(np.column_stack, zip(*columns, strict=True))
        weights -= artefacts @ (artefacts.T @ weights)
        return cls(mean, scale, centre, weights.astype(np.float32), quantiles), held_out[own]

    def strongest(self, count: int) -> np.ndarray:
        """Genes x the three scores: marks the `count` genes that weigh most in each."""
        sizes = np.abs(self.weights)
        return (np.argsort(np.argsort(-sizes, axis=0, kind="stable"), axis=0) < count) & (sizes > 0)

    def _standardised(self, x: np.ndarray) -> np.ndarray:
        return _features(_quantile_mapped(x.copy(), self.quantiles), self.mean, self.scale) - self.centre

    def all_scores(self, x: np.ndarray) -> np.ndarray:
        """Rows x the three scores."""
        return self._standardised(x) @ self.weights

    def scores(self, x: np.ndarray) -> np.ndarray:
        """Rows x early and late."""
        return two_sided(self.all_scores(x)[:, 0])

    def contributions(self, x: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """Each gene's part in the score, signed towards each row's class."""
        parts = self._standardised(x) * self.weights[:, 0]
        return parts * (2 * codes[:, None] - 1)


def two_sided(score: np.ndarray) -> np.ndarray:
    """One score as those of two classes."""
    return np.column_stack([-score, score]) / 2
