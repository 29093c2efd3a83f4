import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from renalis._core.clustering import distances as resampled_distances
from renalis._core.clustering import trees
from renalis._core.clustering.bootstrap import ClusterCounter, draw_counts
from renalis._core.clustering.multiscale import DEFAULT_SCALES, fit_edges, resample_sizes


def test_fit_from_r_counts_matches_r(answers):
    for case in answers["clusters"]:
        edges = fit_edges(np.array(case["counts"]), np.array(case["scales"]), answers["n_boot"])
        np.testing.assert_allclose(edges, case["edges"], atol=1e-6, rtol=0)


def test_sizes_round_as_in_r():
    assert resample_sizes(90, np.array(DEFAULT_SCALES)).tolist() == [
        45,
        54,
        62,
        72,
        81,
        90,
        99,
        108,
        117,
        125,
    ]
    assert resample_sizes(10, np.array([0.5])).tolist() == [10]


@pytest.mark.parametrize("linkage", trees.LINKAGES)
@given(
    seed=st.integers(0, 10**6),
    n=st.integers(3, 40),
    metric=st.sampled_from(["euclidean", "correlation", "manhattan"]),
)
def test_replicate_trees_are_scipys(linkage, seed, n, metric):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, 25)) + rng.normal(size=(4, 25))[rng.integers(4, size=n)]
    tree = trees.build_tree(x, metric, linkage)
    counts = draw_counts(25, 30, 4, rng)
    expected = np.zeros(n - 1)
    for row in counts.astype(int):
        found = set(map(frozenset, trees.members(trees.build_tree(np.repeat(x, row, axis=1), metric, linkage))))
        expected += [frozenset(cluster) in found for cluster in trees.members(tree)]
    hits, skipped = ClusterCounter(x, tree, metric, linkage)(counts)
    assert hits.tolist() == expected.tolist()
    assert skipped == 0


@pytest.mark.parametrize("metric", trees.METRICS)
@pytest.mark.parametrize("kept_values", [2**26, 1])
def test_distances_by_product_equal_distances_of_resampled_genes(metric, kept_values, monkeypatch):
    monkeypatch.setattr(resampled_distances, "_KEPT_VALUES", kept_values)
    rng = np.random.default_rng(0)
    x = np.maximum(rng.normal(size=(9, 100)), 0)
    counts = draw_counts(100, 70, 5, rng)
    found = resampled_distances.resampled_distances(x, metric, squared=False)(counts)
    expected = np.array([trees.distances(np.repeat(x, row, axis=1), metric) for row in counts.astype(int)])
    np.testing.assert_allclose(found / found.max(), expected / expected.max(), rtol=1e-4)


def test_nearly_identical_samples_keep_their_correlation_distances():
    rng = np.random.default_rng(0)
    x = rng.normal(1000, 5, 200) + rng.normal(0, 0.005, (6, 200))
    counts = draw_counts(200, 200, 1, rng)
    found = resampled_distances.resampled_distances(x, "correlation", squared=False)(counts)[0]
    np.testing.assert_allclose(
        found, trees.distances(np.repeat(x, counts[0].astype(int), axis=1), "correlation"), rtol=1e-3
    )


def test_a_replicate_with_an_undefined_distance_is_skipped():
    x = np.array([[1.0, 1, 5], [1, 2, 3], [3, 1, 2], [2, 5, 1]])
    counter = ClusterCounter(x, trees.build_tree(x, "correlation", "average"), "correlation", "average")
    hits, skipped = counter(np.array([[2, 1, 0], [1, 1, 1]], dtype=np.float32))
    assert (hits.tolist(), skipped) == ([1, 1, 1], 1)


def test_nearest_leaf_is_the_closest_of_those_joined_first():
    x = np.array([[0.0], [1.0], [3.0], [50.0]])
    assert trees.nearest_leaf(trees.build_tree(x, "euclidean", "ward.D2"), 2, np.abs(x - 3)[:, 0]) == 1
    # The closest point overall has already paired off elsewhere, so the tree decides.
    x = np.array([[0.0], [0.1], [2.0], [4.05]])
    assert trees.nearest_leaf(trees.build_tree(x, "euclidean", "ward.D2"), 2, np.abs(x - 2)[:, 0]) == 3
