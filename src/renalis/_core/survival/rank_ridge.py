"""The default gene score: a blend of ridge regressions on each patient's rank in survival.

The ranks are Gehan's, which count the same pairs of patients as the C-index. Ridge Cox regression, which gives the
few late events as much say as the many early ones, ordered held-out patients less well.
"""

import numpy as np

from renalis._core.ridge_blend import Blend, Member, blended
from renalis._core.survival.cox import fit_cox
from renalis._core.survival.likelihood import Outcome

# Survival is a noisier target than stage, so the penalties run higher.
_MEMBERS = (
    Member(None, 0, 1), Member(None, 0, 4), Member(None, 0, 16), Member(2000, 1, 2), Member(2000, 1, 10),
    Member(300, 1, 2), Member(300, 1, 10), Member(50, 1, 10),
)  # fmt: skip
# The members on all genes cost the square of the patients. The others did as well with a few hundred, and choose their
# genes the better the more there are.
_MOST_FOR_ALL_GENES = 3000
# The log hazard ratio of one stage more, where a handful of events would make it absurd.
_MOST_PER_STAGE = 1.0


def gehan_scores(outcome: Outcome) -> np.ndarray:
    """How many patients of the stratum surely outlived each one, less how many each surely outlived."""
    scores = np.zeros(len(outcome.days))
    for stratum in np.unique(outcome.strata):
        days, event, _ = outcome.take(rows := outcome.strata == stratum)
        ended, censored = np.sort(days[event]), np.sort(days[~event])
        later = len(days) - np.searchsorted(ended, days, "right") - np.searchsorted(censored, days, "left")
        scores[rows] = np.where(event, later - np.searchsorted(ended, days), -np.searchsorted(ended, days, "right"))
    return scores


def _stratum_means(values: np.ndarray, strata: np.ndarray) -> np.ndarray:
    known = ~np.isnan(values)
    return (np.bincount(strata, np.nan_to_num(values)) / np.bincount(strata, known).clip(1))[strata]


def learn_rank_ridge(
    z: np.ndarray, outcome: Outcome, stages: np.ndarray, folds: np.ndarray, n_jobs: int
) -> tuple[np.ndarray, np.ndarray]:
    """Weights on the z-scores (genes x the fits on all rows and without each fold), and the held-out scores.

    Known `stages` add their log hazard to the target: they tell of the fate of patients who were censored early.
    """
    ranks = gehan_scores(outcome)
    ranks /= np.sqrt(_stratum_means(np.square(ranks), outcome.strata)).clip(1)
    later = np.nan_to_num(stages - _stratum_means(stages, outcome.strata))
    target = ranks + later * fit_cox(later[:, None], outcome).coefficients.clip(0, _MOST_PER_STAGE)
    members = [member for member in _MEMBERS if member.n_genes or len(z) <= _MOST_FOR_ALL_GENES]
    blend = Blend(z, np.ones((len(z), 1), np.float32), folds, members, n_jobs)
    return blended(*blend.fits(target), ranks, folds)
