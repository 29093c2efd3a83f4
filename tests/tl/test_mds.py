import subprocess

import anndata
import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

import renalis as rn


def with_farthest_positive(points):
    return points * np.sign(points[np.abs(points).argmax(axis=0), [0, 1]])


def test_points_are_the_classical_scaling_of_the_distances(logged):
    before = logged.X.copy()
    rn.tl.mds(logged)
    centring = np.eye(logged.n_obs) - 1 / logged.n_obs
    values, vectors = np.linalg.eigh(-centring @ squareform(pdist(before)) ** 2 @ centring / 2)
    expected = with_farthest_positive((vectors[:, -2:] * np.sqrt(values[-2:]))[:, ::-1])
    np.testing.assert_allclose(logged.obsm["X_mds"], expected, atol=1e-8)
    np.testing.assert_allclose(logged.uns["mds"]["variance_ratio"], values[:-3:-1] / values.sum())
    np.testing.assert_array_equal(logged.X, before)


@pytest.mark.r
def test_points_are_cmdscales(logged, tmp_path):
    np.savetxt(tmp_path / "x", logged.X)
    code = "cat(format(t(cmdscale(dist(read.table(commandArgs(TRUE))))), digits = 15))"
    found = np.array(subprocess.check_output(["Rscript", "-e", code, tmp_path / "x"]).split(), dtype=float)
    rn.tl.mds(logged)
    np.testing.assert_allclose(logged.obsm["X_mds"], with_farthest_positive(found.reshape(-1, 2)), atol=1e-8)


@pytest.mark.parametrize("shape", [(2, 9), (3, 9), (9, 1), (9, 2), (2, 1)])
def test_samples_that_lie_in_a_plane_keep_their_distances(shape):
    adata = anndata.AnnData(np.random.default_rng(0).normal(size=shape))
    rn.tl.mds(adata)
    assert adata.obsm["X_mds"].shape == (shape[0], 2)
    np.testing.assert_allclose(pdist(adata.obsm["X_mds"]), pdist(adata.X))


def test_equal_samples_are_refused():
    with pytest.raises(rn.InputError, match="two samples that differ"):
        rn.tl.mds(anndata.AnnData(np.ones((4, 3))))
