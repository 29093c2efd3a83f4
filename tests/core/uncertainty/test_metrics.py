import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from renalis._core.low_rank import Imputer
from renalis._core.uncertainty.calibration import Calibration, softmax
from renalis._core.uncertainty.metrics import MEASURES, calibration_errors, weighted_scores


@given(st.integers(0, 10**6), st.integers(2, 4))
def test_weighted_measures_equal_scikit_learns_with_ties(seed, n_classes):
    rng = np.random.default_rng(seed)
    truth, calls = np.arange(40) % n_classes, rng.integers(n_classes, size=40)
    p, weights = softmax(rng.integers(3, size=(40, n_classes))), rng.integers(1, 4, (1, 40)).astype(float)
    found, _ = weighted_scores(truth, calls, p, [str(code) for code in range(n_classes)], weights)
    given_, actual = {"sample_weight": weights[0]}, np.eye(n_classes)[truth]
    expected = {
        "accuracy": metrics.accuracy_score(truth, calls, **given_),
        "balanced_accuracy": metrics.balanced_accuracy_score(truth, calls, **given_),
        "macro_f1": metrics.f1_score(truth, calls, average="macro", **given_),
        "auroc": metrics.roc_auc_score(actual, p, **given_),
        "pr_auc": metrics.average_precision_score(actual, p, **given_),
        "brier": np.average(np.square(p - actual).sum(axis=1), weights=weights[0]) / (2 if n_classes == 2 else 1),
        "macro_precision": metrics.precision_score(truth, calls, average="macro", zero_division=0, **given_),
    }
    assert dict(zip(MEASURES, found[:, 0], strict=True)) == pytest.approx(expected)


def overconfident(seed, n=3000):
    """Scores three times as large as the true log odds, and blind to how rare the last class is."""
    rng = np.random.default_rng(seed)
    codes = rng.choice(3, n, p=[0.6, 0.3, 0.1])
    return 3 * (np.eye(3)[codes] + rng.normal(size=(n, 3))), codes


def test_calibration_finds_the_true_map_and_its_error_falls_to_chance():
    calibration = Calibration.learn(*overconfident(0))
    assert calibration.weights - calibration.weights.mean(axis=1, keepdims=True) == pytest.approx(
        (np.eye(3) - 1 / 3) / 3, abs=0.04
    )
    assert softmax(calibration.offsets) == pytest.approx([0.6, 0.3, 0.1], abs=0.03)
    scores, codes = overconfident(1, 600)
    before, after = (
        calibration_errors(np.eye(3, dtype=bool)[codes], p, np.random.default_rng(0))
        for p in (softmax(scores), calibration.probabilities(scores))
    )
    assert before[0] > 3 * before[1:].max()
    assert after[0] < after[1:].max()


@pytest.mark.parametrize("rule", ["own", "probable", "balanced", "prevalence"])
def test_each_rule_does_what_it_says_and_the_sets_cover_every_class(rule):
    calibration = Calibration.learn(*overconfident(0), rule)
    scores, codes = overconfident(1, 20000)
    p = calibration.probabilities(scores)
    calls, sets = calibration.calls(p), calibration.candidates(p)
    recalls = [np.mean(calls[codes == code] == code) for code in range(3)]
    assert {
        "own": (calls == scores.argmax(axis=1)).all(),
        "probable": (calls == p.argmax(axis=1)).all(),
        "balanced": np.ptp(recalls) < 0.05,
        "prevalence": np.allclose(np.bincount(calls) / 20000, [0.6, 0.3, 0.1], atol=0.02),
    }[rule]
    assert all(0.86 < sets[codes == code, code].mean() < 0.94 for code in range(3))


def test_missing_values_are_estimated_from_the_samples_others():
    rng = np.random.default_rng(0)
    x = 5 + rng.normal(size=(300, 4)) @ rng.normal(size=(4, 80)) + 0.1 * rng.normal(size=(300, 80))
    gaps = rng.random((100, 80)) < 0.3
    filled = Imputer.learn(x[:200]).fill(np.where(gaps, np.nan, x[200:]))
    assert (filled == x[200:])[~gaps].all()
    assert (filled - x[200:])[gaps].std() < 0.15
