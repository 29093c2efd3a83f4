"""The default stager: a blend of ridge regressions on the order of the stages."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from renalis._util.threads import thread_map

# Added to each gene's variance, so that quiet genes, whose differences are mostly noise, count less.
_QUIET_VARIANCE = 0.25
_CLIP = 3.0
_SHARING = 0.5
# Members are weighted by this power of their held-out likelihood, so that only a clear winner dominates.
_TRUST = 0.25
_MIN_PER_SIDE = 3
_MIN_FOR_ARTEFACTS = 500


class _Member(NamedTuple):
    n_genes: int | None
    sharpness: float
    penalty: float


_MEMBERS = (_Member(None, 0, 0.3), _Member(None, 0, 1), _Member(2000, 1, 2), _Member(100, 2, 2))


def _features(x: np.ndarray, mean: np.ndarray, scale: np.ndarray) -> np.ndarray:
    return np.clip((x - mean) / scale, -_CLIP, _CLIP)


def _artefact_axes(lengths: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """The ways in which a sample moves when its size, or the weight of gene length, is misjudged."""
    if len(scale) < _MIN_FOR_ARTEFACTS:
        return np.empty((len(scale), 0), np.float32)
    directions, known = [np.ones(len(scale))], ~np.isnan(lengths)
    if known.mean() > 0.5 and np.ptp(lengths[known]) > 0:
        directions.append(np.nan_to_num(np.log(lengths) - np.log(lengths[known]).mean()))
    return np.linalg.qr(np.transpose(directions / scale))[0].astype(np.float32)


def _centred(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    values = values.copy()
    for group in np.unique(groups):
        values[groups == group] -= values[groups == group].mean(axis=0)
    return values


class _Blend:
    """Every member fitted to one target, on all rows and without each fold. Group 0 is the one to predict."""

    def __init__(self, z: np.ndarray, gram: np.ndarray, groups: np.ndarray, folds: np.ndarray, n_jobs: int) -> None:
        self.z, self.gram, self.groups, self.folds, self.n_jobs = z, gram, groups, folds, n_jobs
        self.sharings = (0.0, _SHARING) if groups.any() else (0.0,)

    def _member(self, y: np.ndarray, used: np.ndarray, member: _Member, sharing: float) -> np.ndarray:
        """One ridge regression, in its dual form. Rows of different groups inform each other by `sharing`."""
        from scipy.sparse.linalg import LinearOperator, cg

        used = used & ((self.groups == 0) | (sharing > 0))
        target, reach = np.zeros(len(y), np.float32), np.where(self.groups == 0, 1, sharing).astype(np.float32)
        target[used] = _centred(y[used], self.groups[used])
        emphasis, factors, diagonal = np.ones(self.z.shape[1], np.float32), [self.gram], self.gram.diagonal()
        if member.n_genes is not None:
            association = np.abs((target * reach) @ self.z)
            top = np.argsort(-association, kind="stable")[: member.n_genes]
            emphasis[:] = 0
            emphasis[top] = (association[top] / max(association.max(), 1e-12)) ** (2 * member.sharpness)
            chosen = self.z.take(top, axis=1) * np.sqrt(emphasis[top])
            factors, diagonal = [chosen.T, chosen], np.einsum("ij,ij->i", chosen, chosen)
        ridge = np.float32(member.penalty * max(diagonal[used].mean(), 1e-12))
        in_group = ((self.groups[:, None] == np.unique(self.groups[used])) & used[:, None]).astype(np.float32)
        heard = in_group + np.float32(sharing) * (used[:, None] - in_group)

        def times(vector: np.ndarray) -> np.ndarray:
            by_group = in_group * vector[:, None]
            for factor in factors:
                by_group = factor @ by_group
            return (by_group * heard).sum(axis=1) + ridge * vector

        # So strong a ridge lets conjugate gradients end in a few dozen steps, however many the rows.
        duals, _ = cg(LinearOperator((len(y), len(y)), times, dtype=np.float32), target, rtol=1e-5, maxiter=300)
        return emphasis * ((duals * reach) @ self.z)

    def members(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Weights (genes x members) and held-out scores (rows x members). Rows where `y` is NaN only get scores."""

        def fitted(used: np.ndarray) -> np.ndarray:
            used = used & ~np.isnan(y)
            return np.array([self._member(y, used, one, share) for one in _MEMBERS for share in self.sharings]).T

        held_rows = [self.folds == fold for fold in np.unique(self.folds[self.groups == 0])]
        used_rows = [np.ones(len(y), dtype=bool), *(~held for held in held_rows)]
        weights, *by_fold = thread_map(fitted, used_rows, self.n_jobs, "Ridge folds")
        held_out = np.zeros((len(y), weights.shape[1]))
        for held, own in zip(held_rows, by_fold, strict=True):
            held_out[held] = self.z[held] @ own
        return weights, held_out


def _shares(held_out: np.ndarray, y: np.ndarray) -> np.ndarray:
    """How much of each member to take, given their held-out scores."""
    spread = held_out.std(axis=0).clip(1e-12)
    correlation = ((y - y.mean()) @ held_out / (len(y) * max(y.std(), 1e-12) * spread)).clip(0, 0.999)
    evidence = -_TRUST * len(y) / 2 * np.log(1 - correlation**2)
    shares = np.exp(evidence - evidence.max())
    return shares / shares.sum() / spread


def _blended(
    weights: np.ndarray, held_out: np.ndarray, y: np.ndarray, folds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The members as one, by the rows where `y` is known. No fold has a say in the shares that score it."""
    known, scores = ~np.isnan(y), np.empty(len(y))
    for fold in np.unique(folds):
        others = known & (folds != fold)
        scores[folds == fold] = held_out[folds == fold] @ _shares(held_out[others], y[others])
    return weights @ _shares(held_out[known], y[known]), scores


@dataclass(frozen=True)
class Severity:
    """Three scores, each a sum over genes: late against early, II against I, and IV against III."""

    mean: np.ndarray
    scale: np.ndarray
    centre: np.ndarray
    weights: np.ndarray

    @classmethod
    def learn(
        cls, x: np.ndarray, stages: np.ndarray, groups: np.ndarray, folds: np.ndarray, lengths: np.ndarray, n_jobs: int
    ) -> tuple[Self, np.ndarray]:
        """The model, and the held-out scores of group 0.

        `stages` run from 0 to 3, with 0.5 and 2.5 where only the half is known. Other `groups` are related
        cancers, which help as far as the held-out scores bear out.
        The scores ignore any trend with the genes' `lengths`.
        """
        own = groups == 0
        mean, scale = x[own].mean(axis=0), np.sqrt(x[own].var(axis=0) + _QUIET_VARIANCE)
        z = _features(_centred(x, groups), np.zeros_like(mean), scale)
        centre, z = z[own].mean(axis=0), _centred(z, groups)
        artefacts = _artefact_axes(lengths, scale)
        z -= z @ artefacts @ artefacts.T
        blend = _Blend(z, z @ z.T, groups, folds, n_jobs)

        severity = stages + (stages >= 2)  # the step from early to late counts double
        columns = [_blended(*blend.members(severity), np.where(own, severity, np.nan), folds)]
        for lower in (0, 2):
            higher = np.where(np.isin(stages, (lower, lower + 1)), stages - lower, np.nan)
            if min((higher[own] == side).sum() for side in (0, 1)) < _MIN_PER_SIDE:
                columns.append((0 * columns[0][0], 0 * columns[0][1]))
                continue
            # The overall score is one more member: it has learned from both halves.
            weights, held_out = map(np.column_stack, zip(blend.members(higher), columns[0], strict=True))
            columns.append(_blended(weights, held_out, np.where(own, higher, np.nan), folds))
        weights, held_out = map(np.column_stack, zip(*columns, strict=True))
        weights -= artefacts @ (artefacts.T @ weights)
        return cls(mean, scale, centre, weights.astype(np.float32)), held_out[own]

    def strongest(self, count: int) -> np.ndarray:
        """Genes x the three scores: marks the `count` genes that weigh most in each."""
        sizes = np.abs(self.weights)
        return (np.argsort(np.argsort(-sizes, axis=0, kind="stable"), axis=0) < count) & (sizes > 0)

    def all_scores(self, x: np.ndarray) -> np.ndarray:
        """Rows x the three scores."""
        return (_features(x, self.mean, self.scale) - self.centre) @ self.weights

    def scores(self, x: np.ndarray) -> np.ndarray:
        """Rows x early and late."""
        return two_sided(self.all_scores(x)[:, 0])

    def contributions(self, x: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """Each gene's part in the score, signed towards each row's class."""
        parts = (_features(x, self.mean, self.scale) - self.centre) * self.weights[:, 0]
        return parts * (2 * codes[:, None] - 1)


def two_sided(score: np.ndarray) -> np.ndarray:
    """One score as those of two classes."""
    return np.column_stack([-score, score]) / 2
