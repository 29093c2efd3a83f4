"""The measures by which calls are scored. Each takes many weightings of the samples at once, for the bootstrap."""

from collections.abc import Sequence

import numpy as np

HEADLINE = ("accuracy", "balanced_accuracy", "macro_f1", "auroc")
MEASURES = (*HEADLINE, "pr_auc", "brier", "macro_precision")
CLASS_MEASURES = ("accuracy", "precision", "sensitivity", "specificity", "f1", "auroc", "pr_auc")
_BINS, _CHANCE_DRAWS = 10, 200


def ratio(top: np.ndarray, bottom: np.ndarray, otherwise: float = np.nan) -> np.ndarray:
    """The quotient where `bottom` is above 0."""
    return np.divide(top, bottom, out=np.full(np.shape(top), otherwise, float), where=bottom > 0)


def mean_of_known(values: np.ndarray, axis: int = 0) -> np.ndarray:
    """The mean without the NaNs; NaN where there is nothing else."""
    return ratio(np.nansum(values, axis=axis), (~np.isnan(values)).sum(axis=axis))


def _of_one_class(actual: np.ndarray, called: np.ndarray, probability: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`CLASS_MEASURES` x weightings, of one class against the rest; NaN where a weighting holds none of it."""
    hits, positives, calls, total = (weights @ np.array([actual & called, actual, called, actual | ~actual]).T).T
    negatives, rejections = total - positives, total - positives - calls + hits

    order = np.argsort(-probability, kind="stable")
    steps = np.flatnonzero(np.diff(probability[order], prepend=np.inf))
    found, seen = (np.add.reduceat(weights[:, order] * kind, steps, axis=1) for kind in (actual[order], 1))
    so_far = found.cumsum(axis=1)
    auroc = ratio(((seen - found) * (so_far - found / 2)).sum(axis=1), positives * negatives)
    pr_auc = ratio((found * ratio(so_far, seen.cumsum(axis=1), 0)).sum(axis=1), positives)
    measures = [
        ratio(hits + rejections, total), ratio(hits, calls, 0), ratio(hits, positives),
        ratio(rejections, negatives), ratio(2 * hits, positives + calls), auroc, pr_auc,
    ]  # fmt: skip
    return np.where(positives > 0, measures, np.nan)


def weighted_scores(
    truth: np.ndarray, calls: np.ndarray, probabilities: np.ndarray, classes: Sequence[str], weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """`MEASURES` x weightings, and classes x `CLASS_MEASURES` x weightings. Means are over the classes present.

    `probabilities` has a column for each of `classes`, which must include every true one. A sample without a call
    counts
    as wrong, and as equally likely to be any class.
    """
    truth, calls = truth.astype(str), calls.astype(str)
    probabilities, actual = np.nan_to_num(probabilities, nan=1 / len(classes)), truth[:, None] == np.array(classes)
    by_class = np.array(
        [_of_one_class(actual[:, at], calls == name, probabilities[:, at], weights) for at, name in enumerate(classes)]
    )
    macro = dict(zip(CLASS_MEASURES, mean_of_known(by_class), strict=True))
    # With two classes the Brier score is by custom that of one of them.
    squares = np.square(probabilities - actual).sum(axis=1) / (2 if len(classes) == 2 else 1)
    accuracy, brier = (ratio(weights @ values, weights.sum(axis=1)) for values in (truth == calls, squares))
    overall = [accuracy, macro["sensitivity"], macro["f1"], macro["auroc"], macro["pr_auc"], brier, macro["precision"]]
    return np.array(overall), by_class


def score(truth: np.ndarray, calls: np.ndarray, probabilities: np.ndarray, classes: Sequence[str]) -> dict[str, float]:
    """`MEASURES` of these samples."""
    if not len(truth):
        return dict.fromkeys(MEASURES, np.nan)
    overall, _ = weighted_scores(truth, calls, probabilities, classes, np.ones((1, len(truth))))
    return dict(zip(MEASURES, overall[:, 0].tolist(), strict=True))


def calibration_errors(actual: np.ndarray, probabilities: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The calibration error and, after it, those of outcomes drawn from `probabilities` themselves.

    It is the gap between a class's predicted and observed fraction, in ten bins of equal width, averaged over
    samples and classes. Both arguments are samples x classes.
    """
    drawn = (rng.random((_CHANCE_DRAWS, len(probabilities), 1)) > probabilities.cumsum(axis=1)[:, :-1]).sum(axis=2)
    errors = np.zeros(1 + _CHANCE_DRAWS)
    for at, probability in enumerate(probabilities.T):
        in_bin = np.minimum((probability * _BINS).astype(int), _BINS - 1)[:, None] == np.arange(_BINS)
        errors += np.abs((np.vstack([actual[:, at], drawn == at]) - probability) @ in_bin).sum(axis=1)
    return errors / probabilities.size


def concordant_pairs(
    days: np.ndarray, died: np.ndarray, risk: np.ndarray, weights: np.ndarray, death_weights: np.ndarray | None = None
) -> np.ndarray:
    """For each weighting: the pairs in `risk`'s order, and all whose order of death is known."""
    deaths = np.flatnonzero(died)
    outlived = (days > days[deaths, None]) | ((days == days[deaths, None]) & ~died)
    right = outlived * ((1 + np.sign(risk[deaths, None] - risk)) / 2)
    of_deaths = weights[:, deaths] * (1 if death_weights is None else death_weights[deaths])
    return np.array([(of_deaths @ pairs * weights).sum(axis=1) for pairs in (right, outlived.astype(float))])


def concordance(days: np.ndarray, died: np.ndarray, risk: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Harrell's C for each weighting."""
    return ratio(*concordant_pairs(days, died, risk, weights))
