import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

import renalis as rn
from renalis._core.folds import stratified_folds
from renalis._core.lasso import path as lasso


@given(
    seed=st.integers(0, 10**6),
    n=st.integers(16, 60),
    p=st.integers(3, 120),
    classes=st.integers(2, 4),
    alpha=st.sampled_from([1.0, 1.0, 0.5, 0.02]),
    shape=st.sampled_from(["plain", "copies", "separable", "heavy tails", "binary"]),
)
def test_every_model_on_the_path_is_optimal(seed, n, p, classes, alpha, shape):
    rng = np.random.default_rng(seed)
    codes = np.arange(n) % classes
    x = rng.normal(size=(n, p))
    if shape == "copies":
        x[:, 1], x[:, 2] = x[:, 0], -3 * x[:, 0]
    elif shape == "separable":
        x[:, 0] += 20 * codes
    elif shape == "heavy tails":
        x = np.exp(3 * x)
    elif shape == "binary":
        x = np.vstack([np.ones(p), np.zeros(p), x[2:] > 0.5])
    path, curve = lasso.cross_validate(
        x, codes, stratified_folds(codes, 4, rng), alpha=alpha, loss="deviance", lambdas=None, n_jobs=1
    )

    assert len(path.lambdas) >= 5
    assert np.isfinite(curve.error).all()
    z = (x - x.mean(axis=0)) / x.std(axis=0)
    for penalty, intercepts, coefficients in zip(path.lambdas, path.intercepts, path.coefficients, strict=True):
        eta = x @ coefficients.T + intercepts
        eta = np.pad(eta, ((0, 0), (classes - eta.shape[1], 0)))
        residual = (np.eye(classes)[codes] - softmax(eta, axis=1))[:, -len(intercepts) :]
        standardised = coefficients * x.std(axis=0)
        gradient = (residual.T @ z / n - penalty * (1 - alpha) * standardised) / (penalty * alpha)
        used = np.abs(standardised) > 1e-12
        assert np.abs(gradient).max() < 1 + 1e-5
        np.testing.assert_allclose(gradient[used], np.sign(standardised[used]), atol=1e-5)
        np.testing.assert_allclose(residual.mean(axis=0), 0, atol=1e-7)


@pytest.mark.parametrize(("project", "shuffled"), [("TCGA-KIRP", False), ("TCGA-KIRC", False), ("TCGA-KIRP", True)])
def test_cutting_paths_short_changes_no_count_on_real_data(project, shuffled, monkeypatch):
    adata = rn.datasets.kipan(project)
    rn.pp.stage_labels(adata)
    adata = adata[adata.obs["stage_group"].notna(), :500][:160]
    rng = np.random.default_rng(0)
    codes = adata.obs["stage_group"].cat.codes.to_numpy()
    codes = rng.permutation(codes) if shuffled else codes
    repeats = np.array([stratified_folds(codes, 10, rng) for _ in range(40)])
    depths, held_out = [], lasso._Problem.held_out
    monkeypatch.setattr(lasso._Problem, "held_out", lambda *args: depths.append(len(args[2])) or held_out(*args))
    cut, full = (
        lasso.count_selections(
            adata.X.astype(float),
            codes,
            repeats,
            alpha=1,
            loss="deviance",
            rule="min",
            full_paths=full,
            n_jobs=-1,
        )
        for full in (False, True)
    )
    assert min(depths) < 80
    np.testing.assert_array_equal(cut, full)
