import csv

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from scipy.spatial.distance import pdist

import renalis as rn
from renalis._core.clustering.multiscale import EDGE_COLUMNS
from renalis._core.clustering.trees import from_r_merge, members


def clustered(answers, case, **options):
    adata = AnnData(np.array(answers["profiles"], dtype=float))
    rn.tl.bootstrap_cluster(adata, metric=case["metric"], linkage=case["linkage"], **options)
    return adata, adata.uns["bootstrap_cluster"]


@pytest.mark.parametrize("number", range(16))
def test_tree_and_counts_match_pvclust(answers, number):
    case = answers["clusters"][number]
    _, result = clustered(answers, case, n_boot=3000)
    edges = result["edges"]
    assert edges[["left", "right"]].to_numpy().tolist() == case["merge"]
    np.testing.assert_allclose(edges["height"], case["height"], rtol=1e-10)
    np.testing.assert_allclose(result["scales"], case["scales"], rtol=1e-12)

    ours, theirs = result["counts"].mean(axis=1) / 3000, np.mean(case["counts"], axis=1) / answers["n_boot"]
    pooled = (10 * ours + theirs) / 11
    standard_error = np.sqrt(pooled * (1 - pooled) * (1 / 30000 + 1 / 3000))
    assert (np.abs(ours - theirs) <= 4 * standard_error + 1e-3).all()
    assert ((theirs > 0.1) & (theirs < 0.9)).any()


def test_picked_clusters_match_pvpick(answers):
    for case in answers["clusters"]:
        adata, result = clustered(answers, case, n_boot=1)
        result["edges"][list(EDGE_COLUMNS)] = case["edges"]
        rn.tl.pick_clusters(adata, min_support=0.8)
        assert sorted(map(int, adata.obs["supported_cluster"].dropna().unique())) == case["picked"]
        leaves = members(from_r_merge(np.array(case["merge"]), np.array(case["height"])))
        for edge in case["picked"]:
            assert np.flatnonzero(adata.obs["supported_cluster"] == str(edge)).tolist() == sorted(leaves[edge - 1])


@pytest.mark.r
@pytest.mark.parametrize("answers", ["stored"], indirect=True)
def test_the_bridge_returns_what_pvclust_does(answers):
    case = answers["clusters"][0]
    _, result = clustered(answers, case, n_boot=answers["n_boot"], backend="r")
    assert result["counts"].tolist() == case["counts"]
    np.testing.assert_allclose(result["edges"][list(EDGE_COLUMNS)], case["edges"], atol=1e-10)
    np.testing.assert_allclose(result["linkage"], clustered(answers, case, n_boot=1)[1]["linkage"])


@pytest.mark.parametrize("backend", ["python", pytest.param("r", marks=pytest.mark.r)])
def test_names_stay_text_and_one_scale_gives_no_au(backend):
    names = ['"); stop("ran"); c("', "a,b", "`x`", "Zoë", "1"]
    adata = AnnData(np.random.default_rng(0).normal(size=(5, 20)), pd.DataFrame(index=names))
    rn.tl.bootstrap_cluster(adata, n_boot=20, scales=[1], backend=backend)
    root = adata.uns["bootstrap_cluster"]["edges"].iloc[-1]
    assert next(csv.reader([root["members"]])) == names
    assert root["bp"] == 1
    assert np.isnan(root["au"])


def test_the_seed_decides_the_counts_and_neither_cores_nor_the_form_of_the_metric(logged):
    def counts(**options):
        return rn.tl.bootstrap_cluster(logged[:10, :30], n_boot=600, copy=True, **options).uns["bootstrap_cluster"][
            "counts"
        ]

    expected = counts(n_jobs=1)
    np.testing.assert_array_equal(counts(n_jobs=2), expected)
    np.testing.assert_array_equal(counts(metric=pdist), expected)
    assert (counts(seed=1) != expected).any()


def test_identical_samples_cluster_with_full_support():
    x = np.repeat(np.random.default_rng(0).normal(size=(3, 20)), 2, axis=0)
    for metric in ("euclidean", "correlation"):
        result = rn.tl.bootstrap_cluster(AnnData(x), metric=metric, n_boot=50, copy=True).uns["bootstrap_cluster"]
        assert result["edges"]["bp"].iloc[:3].tolist() == [1, 1, 1]


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        ((2, 5), {}, "between 3 and 5000"),
        ((5001, 2), {}, "between 3 and 5000"),
        ((5, 1), {}, "two genes"),
        ((5, 5), {"linkage": "wards"}, "ward.D2"),
        ((5, 5), {"metric": "correlation"}, "undefined"),
        ((5, 5), {"scales": [0]}, "above 0"),
    ],
)
def test_bad_input_is_named(shape, options, message):
    with pytest.raises(rn.InputError, match=message):
        rn.tl.bootstrap_cluster(AnnData(np.ones(shape)), **options)
