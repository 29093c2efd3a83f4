"""The default stage classifier."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

import renalis as rn
from renalis._core import ordinal_ridge
from renalis._core.low_rank import row_products
from renalis._core.ridge_blend import _conjugate_gradients, _nystrom_preconditioner, largest

LABEL = "ajcc_pathologic_stage"


def test_planted_substages_are_found_and_lie_in_the_called_half(simulated_split):
    training, held_out = simulated_split
    model = rn.models.StageClassifier().fit(training)
    table = model.predict(held_out)
    assert (table["substage"] == held_out.obs["stage_number"].to_numpy()).mean() >= 0.9
    assert table["substage"].isin(["III", "IV"]).equals(table["prediction"] == "late")
    np.testing.assert_allclose(table["p_I"] + table["p_II"], table["p_early"])
    np.testing.assert_allclose(table["p_III"] + table["p_IV"], table["p_late"])
    assert (model.substage_reliability_["auroc"] > 0.9).all()
    assert model.dendrograms(held_out[:1], n_boot=10)[held_out.obs_names[0]].obs["role"].iloc[-1] == "patient"


def test_halves_alone_or_an_absent_stage_give_no_made_up_substage(logged):
    table = rn.models.StageClassifier().fit(logged, "stage_group").predict(logged)
    assert table[["substage", "p_I", "p_IV"]].isna().all(axis=None)
    table = rn.models.StageClassifier().fit(logged[logged.obs[LABEL] != "Stage II"]).predict(logged)
    assert (table["p_II"] == 0).all()


def test_a_related_cancer_helps_a_small_cohort():
    adata = rn.datasets.simulate(400, 0, 300, effect=0.35)
    adata.obs["project"] = np.where(np.arange(400) < 130, "own", "related")
    adata.X[130:] *= np.random.default_rng(0).integers(1, 9, 300, dtype=np.int32)
    training, held_out = adata[100:], adata[:100].copy()
    models = [rn.models.StageClassifier().fit(training[:30]), rn.models.StageClassifier(project="own").fit(training)]
    alone, helped = (rn.tl.evaluate(held_out, model, LABEL, refit=False, copy=True).uns["evaluate"] for model in models)
    assert helped["auroc"] > alone["auroc"] + 0.05
    assert models[1].provenance_.trained_on(training).all()
    with pytest.raises(rn.InputError, match="'related'"):
        rn.models.StageClassifier(project="typo").fit(training)


def test_the_papers_settings_choose_the_papers_method():
    assert rn.models.StageClassifier().method == "ordinal"
    assert rn.models.StageClassifier(n_fits=5).method == "paper"
    with pytest.raises(rn.InputError, match="only apply to method='paper'"):
        rn.models.StageClassifier(method="ordinal", n_fits=5)


def test_dendrograms_of_a_large_cohort_stay_legible_and_draw_from_all_stages():
    adata = rn.datasets.simulate(560, 0, 100, effect=0.3)
    trees = rn.models.StageClassifier().fit(adata).dendrograms(adata[:12], n_boot=2)
    assert {tree.n_obs - 1 for tree in trees.values()} == {30}
    assert any(set(tree.obs["stage"]) > {"II", "III"} for tree in trees.values())


@given(st.integers(0, 10**6), st.integers(1, 30), st.integers(1, 5))
def test_systems_solved_together_agree_with_a_direct_solver(seed, n, count):
    rng = np.random.default_rng(seed)
    z, targets = rng.normal(size=(n, 8)), rng.normal(size=(n, count)) * rng.integers(2, size=count)
    ridges = rng.uniform(1, 20, count)
    found = _conjugate_gradients(lambda vectors: z @ (z.T @ vectors) + ridges * vectors, targets)
    for solution, target, ridge in zip(found.T, targets.T, ridges, strict=True):
        np.testing.assert_allclose(solution, np.linalg.solve(z @ z.T + ridge * np.eye(n), target), atol=1e-4)


def test_the_preconditioner_saves_steps_and_changes_no_solution():
    rng = np.random.default_rng(0)
    z = rng.normal(size=(640, 12)) * np.geomspace(1, 30, 12) @ rng.normal(size=(12, 900)) + rng.normal(size=(640, 900))
    gram, used, ridge = z @ z.T, np.arange(640)[:, None] % 4 != np.arange(3), np.array([900.0, 2000, 5000])
    targets, landmarks, steps = used * rng.normal(size=(640, 3)), np.arange(0, 640, 16), []

    def times(vectors):
        steps[-1] += 1
        return used * (gram @ vectors) + ridge * vectors

    solutions = []
    for precondition in (np.copy, _nystrom_preconditioner(gram[:, landmarks], landmarks, used, ridge)):
        steps.append(0)
        solutions.append(_conjugate_gradients(times, targets, precondition))
    np.testing.assert_allclose(*solutions, atol=1e-7)
    assert steps[1] < steps[0] / 2


@given(st.integers(0, 10**6), st.integers(1, 15))
def test_the_largest_are_those_of_a_stable_sort(seed, count):
    values = np.random.default_rng(seed).integers(4, size=(3, 12))
    assert (largest(values, count) == (np.argsort(np.argsort(-values, axis=1, kind="stable"), axis=1) < count)).all()


@pytest.mark.parametrize("dtype", [np.float32, float])
def test_quantile_mapping_interpolates_between_each_rows_quantiles(dtype):
    x = np.random.default_rng(0).normal([[0], [1], [5], [-9]], size=(4, 700)).clip(0).astype(dtype)
    usual = np.linspace(0, 4, 41) ** 2
    for row, mapped in zip(x, ordinal_ridge._quantile_mapped(x.copy(), usual), strict=True):
        own, tie = np.unique(ordinal_ridge._quantiles(row), return_inverse=True)
        np.testing.assert_allclose(mapped, np.interp(row, own, np.bincount(tie, usual) / np.bincount(tie)), atol=1e-5)


def test_the_weights_and_held_out_scores_are_those_of_scikit_learns_ridge(monkeypatch):
    monkeypatch.setattr(ordinal_ridge, "_MEMBERS", ordinal_ridge._MEMBERS[1:2])
    rng = np.random.default_rng(0)
    x, stages, folds = rng.normal(5, 1, (60, 200)).astype(np.float32), rng.integers(0, 4, 60), np.arange(60) % 4
    x[:, :20] += stages[:, None]
    model, held_out = ordinal_ridge.OrdinalRidge.learn(
        x.copy(), 1.0 * stages, 0 * folds, folds, np.ones(200), np.zeros((1, 200)), 1
    )
    z = np.clip((x - x.mean(axis=0)) / np.sqrt(x.var(axis=0) + 0.25), -3, 3)
    z, y = z - z.mean(axis=0), np.array([0, 1, 3, 4])[stages]

    def weights(rows):
        return (
            Ridge(np.square(z[rows]).sum(axis=1).mean(), fit_intercept=False)
            .fit(z[rows], y[rows] - y[rows].mean())
            .coef_
        )

    for found, expected in [
        (model.weights[:, 0], weights(folds >= 0)),
        (held_out[folds == 1, 0], z[folds == 1] @ weights(folds != 1)),
    ]:
        np.testing.assert_allclose(found / np.linalg.norm(found), expected / np.linalg.norm(expected), atol=1e-4)


@pytest.mark.parametrize("n", [1, 2, 7, 3100])
def test_row_products_are_the_whole_product_for_any_n_jobs(n):
    x = np.random.default_rng(0).normal(size=(n, 5))
    np.testing.assert_allclose(row_products(x, 2), x @ x.T, atol=1e-12)
    np.testing.assert_array_equal(row_products(x, 2), row_products(x, 1))
