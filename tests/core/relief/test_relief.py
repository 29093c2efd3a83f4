import numpy as np
import pytest
import skrebate
from hypothesis import given
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

import renalis as rn
from renalis._core.relief.forest_growth import grow_forest, tiers

M = rn.models


@parametrize_with_checks([M.ReliefF(), M.ReliefFk(2), M.ReliefFkRF(15), M.ReliefFkRFw(15, weights_per_tree=True)])
def test_they_are_scikit_learn_estimators(estimator, check):
    check(estimator)


def planted(n=150, n_features=30, n_classes=3, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(n) % n_classes)
    return rng.normal(size=(n, n_features)) + 1.5 * np.eye(n_classes, n_features)[y], y


@pytest.mark.parametrize("n_classes", [2, 3])
def test_relieff_agrees_with_skrebate_on_classes_of_equal_size(n_classes):
    x, y = planted(n_classes=n_classes)
    expected = skrebate.ReliefF(n_neighbors=7).fit(x, y).feature_importances_
    np.testing.assert_allclose(M.ReliefF(k=7).fit(x, y).feature_importances_, expected, atol=1e-6)


def test_relieffk_on_a_case_worked_from_the_equations():
    # With k = 2, class a (3 of 5) takes k1 = 1 hit and k2 = 5 misses, capped at 2; class b takes 1 and 3.
    x, y = np.array([[0.0], [1], [3], [6], [10]]), list("aaabb")
    hits, misses = [1, 1, 2, 4, 4], [(6 + 10) / 2, (5 + 9) / 2, (3 + 7) / 2, (6 + 5 + 3) / 3, (10 + 9 + 7) / 3]
    assert M.ReliefFk(k=2).fit(x, y).feature_importances_ == pytest.approx([(sum(misses) - sum(hits)) / 10 / 5])


@given(st.integers(0, 10**6), st.integers(4, 140), st.integers(1, 20), st.integers(1, 12), st.booleans())
def test_weights_equal_equations_2_and_8_written_out(seed, n, n_features, k, uneven):
    rng = np.random.default_rng(seed)
    x, y = rng.random((n, n_features)), np.array([0, 1, *rng.choice(4, n - 2, p=[0.6, 0.25, 0.1, 0.05])])
    scaled, expected = x / np.ptp(x, axis=0), np.zeros(n_features)
    for row, own in enumerate(y):
        prior, differences = np.mean(y == own), np.abs(scaled - scaled[row])
        for name in np.unique(y):
            count = max(1, int((k * prior if name == own else k / (1 - prior)) + 0.5 + 1e-9)) if uneven else k
            near = [other for other in np.argsort(differences.sum(axis=1)) if y[other] == name and other != row][:count]
            if near:
                expected += (
                    differences[near].mean(axis=0) * (-1 if name == own else np.mean(y == name) / (1 - prior)) / n
                )
    found = (M.ReliefFk if uneven else M.ReliefF)(k=k).fit(x, y).feature_importances_
    np.testing.assert_allclose(found, expected, atol=1e-5)


def one_tree(x, y, seed, **options):
    settings = {"n_trees": 1, "n_features": 3 * x.shape[1], "error_floor": None, "seed": seed, "n_jobs": 1} | options
    copies = np.bincount(np.random.default_rng([seed, 0]).integers(len(x), size=len(x)), minlength=len(x))
    return grow_forest(x, y, np.ones(x.shape[1]), **settings), copies


@given(st.integers(0, 10**6))
def test_a_tree_splits_as_scikit_learns_does_and_fits_its_own_sample(seed):
    x, y = planted(80, 5, seed=seed)
    forest, copies = one_tree(x, y, seed)

    def impurity(left):
        sides = [np.bincount(y[side], copies[side]) for side in (left, ~left)]
        return sum(side.sum() - (side**2).sum() / side.sum() for side in sides)

    theirs = DecisionTreeClassifier(max_depth=1).fit(x, y, copies).tree_
    ours = impurity(x[:, forest.feature[0]] <= forest.threshold[0])
    assert ours == pytest.approx(impurity(x[:, theirs.feature[0]] <= theirs.threshold[0]))
    assert (forest.probabilities(x).argmax(axis=1) == y)[copies > 0].all()


def test_each_tree_draws_equally_from_the_thirds_of_positive_weight():
    x, y = planted(300, 40)
    x[:, -4:] = 1
    model = M.ReliefFkRF(30, max_features=6).fit(x, y)
    thirds = tiers(model.feature_importances_)
    assert sum(map(len, thirds)) == (model.feature_importances_ > 0).sum() < 40
    for nodes in np.split(model.forest_.feature, model.forest_.roots[1:]):
        used = np.unique(nodes[nodes >= 0])
        assert [np.isin(third, used).sum() for third in thirds] == [2, 2, 2]
        assert len(used) == 6


def test_a_trees_weight_is_the_inverse_variance_of_its_errors_out_of_bag():
    x, y = planted()
    first, copies = one_tree(x, y, 0)
    variance = (np.eye(3)[y] - first.probabilities(x))[copies == 0].var()
    # Under a floor above every variance all trees are equal; the other trees' variances lie on either side.
    assert np.ptp(one_tree(x, y, 0, n_trees=9, error_floor=0.9)[0].tree_weights) == 0
    free, floored = (one_tree(x, y, 0, n_trees=9, error_floor=floor)[0].tree_weights for floor in (1e-9, variance))
    np.testing.assert_allclose(floored / floored[0], np.minimum(free / free[0], 1))
    assert np.ptp(free) > 0
    assert free.sum() == pytest.approx(1)


def test_the_cores_change_nothing():
    x, y = planted(400)
    one, two = (M.ReliefFkRFw(25, n_jobs=jobs).fit(x, y) for jobs in (1, 2))
    np.testing.assert_array_equal(one.predict_proba(x), two.predict_proba(x))
    np.testing.assert_array_equal(one.feature_importances_, two.feature_importances_)
