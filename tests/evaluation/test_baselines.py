import numpy as np
import pytest
from sklearn.linear_model import RidgeCV

from renalis._core.tuned_ridge import tuned_ridge


@pytest.mark.parametrize(("n", "n_genes"), [(60, 3000), (60, 60), (60, 59), (300, 20), (40, 1), (3, 10)])
@pytest.mark.parametrize("signal", [0.2, 3])
def test_the_ridge_baseline_is_scikit_learns(n, n_genes, signal):
    rng = np.random.default_rng(0)
    y = np.eye(3)[np.arange(n + 5) % 3]
    x = (rng.normal(size=(n + 5, n_genes)) + signal * y @ rng.normal(size=(3, n_genes))).astype(np.float32)
    x -= x[:n].mean(axis=0)
    penalties = np.geomspace(1e-3, 30, 10) * n_genes
    held_out, scores = tuned_ridge(x[:n], y[:n], penalties, x[n:])
    peer = RidgeCV(penalties, scoring="neg_mean_squared_error", store_cv_results=True).fit(x[:n].astype(float), y[:n])
    np.testing.assert_allclose(held_out, peer.cv_results_[..., np.abs(penalties - peer.alpha_).argmin()], atol=1e-4)
    np.testing.assert_allclose(scores, peer.predict(x[n:]), atol=1e-4)
