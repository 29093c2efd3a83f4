"""The default stage classifier: a blend of ridge regressions on the order of the stages."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from renalis._core.low_rank import spaced_rows
from renalis._core.ridge_blend import Blend, Member, blended, centre_groups, clipped, largest, subtract_product
from renalis._util.threads import map_blocks

# Added to each gene's variance, so that genes of low variance, whose differences are mostly noise, count less.
_VARIANCE_FLOOR = 0.25
_MIN_PER_SIDE = 3
# With fewer genes, a shift of all of them may be the signal.
_MIN_FOR_ARTEFACTS = 500
# Noise flattens a sample's profile at both ends, which takes a cubic to describe.
_ABUNDANCE_DEGREE = 3
# Closer in the tails, where expression changes fastest.
_QUANTILES = np.sin(np.linspace(0, np.pi / 2, 41)) ** 2


# From dense to sparse, as a cancer's stage may show in many genes weakly or in a few strongly.
_MEMBERS = (Member(None, 0, 0.3), Member(None, 0, 1), Member(2000, 1, 2), Member(100, 2, 2))


def _quantile_mapped(x: np.ndarray, quantiles: np.ndarray | None) -> np.ndarray:
    """Each row on the training distribution, in place. Only its order counts, so the base of a logarithm does not."""
    for row in () if quantiles is None else x:
        own, tie = np.unique(_quantiles(row), return_inverse=True)
        usual = (np.bincount(tie, quantiles) / np.bincount(tie)).astype(row.dtype)
        slopes = np.append(np.diff(usual) / np.diff(own), row.dtype.type(0))
        # As np.interp, whose binary search takes several times as long as comparing with every quantile.
        piece = (row >= own[1:, None]).view(np.uint8).sum(axis=0, dtype=np.uint8).astype(np.intp)
        row[:] = usual.take(piece) + slopes.take(piece) * (row - own.take(piece))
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
        mean = centre_groups(z, in_groups)
        squares = sum(map_blocks(lambda rows: np.square(z[rows][own[rows]]).sum(axis=0), z.shape))
        scale = np.sqrt(squares / int(own.sum()) + _VARIANCE_FLOOR + _protocol_variance(biases))
        map_blocks(lambda rows: np.copyto(z[rows], clipped(z[rows], 0, scale)), z.shape)
        centre, artefacts = centre_groups(z, in_groups), _artefact_axes(mean, lengths, biases, scale)
        subtract_product(z, z @ artefacts, artefacts.T)
        blend = Blend(z, in_groups, folds, _MEMBERS, n_jobs)

        ordinal = stages + (stages >= 2)  # the step from early to late counts double
        columns = [blended(*blend.members(ordinal), np.where(own, ordinal, np.nan), folds)]
        for lower in (0, 2):
            higher = np.where(np.isin(stages, (lower, lower + 1)), stages - lower, np.nan)
            if min((higher[own] == side).sum() for side in (0, 1)) < _MIN_PER_SIDE:
                columns.append((0 * columns[0][0], 0 * columns[0][1]))
                continue
            # The overall score is one more member: it has learned from both stage groups.
            weights, held_out = map(np.column_stack, zip(blend.members(higher), columns[0], strict=True))
            columns.append(blended(weights, held_out, np.where(own, higher, np.nan), folds))
        weights, held_out = map(np.column_stack, zip(*columns, strict=True))
        weights -= artefacts @ (artefacts.T @ weights)
        return cls(mean, scale, centre, weights.astype(np.float32), quantiles), held_out[own]

    def strongest(self, count: int) -> np.ndarray:
        """Genes x the three scores: marks the `count` genes that weigh most in each."""
        sizes = np.abs(self.weights)
        return largest(sizes.T, count).T & (sizes > 0)

    def _standardised(self, x: np.ndarray) -> np.ndarray:
        """In single precision, as in training, for half the time; what is then summed over genes is double."""
        z = clipped(_quantile_mapped(x.astype(np.float32, order="C"), self.quantiles), self.mean, self.scale)
        return np.subtract(z, self.centre, dtype=float)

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
