"""What every model and method promises, on simulated data."""

import subprocess
import sys
from copy import deepcopy
from dataclasses import replace

import anndata
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone

import renalis as rn
from renalis.cli import main

METHODS = ["stage", "stage paper", "prognosis", "prognosis full", "origin", "origin ranks", "origin paper"]


def same(first, second, tolerance=1e-6):
    pd.testing.assert_frame_equal(first.reset_index(drop=True), second.reset_index(drop=True), atol=tolerance, rtol=0)


def rounding(model):
    return 1e-5 if model.method == "biopsies" else 1e-9  # it works in single precision


@pytest.fixture(scope="module", params=METHODS)
def case(request, quick, small_network, make_tissues):
    """A trained model, its label, its training samples and other tumours."""
    model = {
        "stage": rn.models.StageClassifier(),
        "stage paper": quick(),
        "prognosis": small_network(),
        "prognosis full": small_network(solver="full", epochs=30),
        "origin": rn.models.OriginClassifier(),
        "origin ranks": rn.models.OriginClassifier(method="ranks"),
        "origin paper": rn.models.OriginClassifier(method="paper", n_trees=40),
    }[request.param]
    adata = make_tissues(["A", "B", "C"], 60) if model.kind == "origin" else make_tissues(["A"], 180, 20)
    rn.pp.stage_labels(adata)
    label = "project" if model.kind == "origin" else "stage_group"
    rn.pp.split(adata, label, validation_share=0.33)
    training = adata[adata.obs["split"] == "train"].copy()
    new = adata[(adata.obs["split"] == "validation") & (adata.obs["sample_type"] == "Primary Tumor")].copy()
    return model.fit(training, label), label, training, new


def test_calls_are_right_and_the_columns_agree(case):
    model, label, _, new = case
    table = model.predict(new)
    assert list(table)[:4] == ["sample", "prediction", "status", "candidates"]
    assert (table["prediction"] == new.obs[label].to_numpy()).mean() >= 0.85
    np.testing.assert_allclose(table[[f"p_{name}" for name in model.classes_]].sum(axis=1), 1)
    like = table[table["status"] != "unlike_training"]
    assert all(row.prediction in row.candidates.split("|") for row in like.itertuples())
    assert table["reason"].isna().equals(table["status"] == "ok")
    sure = table[table["status"] == "ok"]
    assert sure[[f"p_{name}" for name in model.classes_]].idxmax(axis=1).equals("p_" + sure["prediction"])
    assert not sure["candidates"].str.contains("|", regex=False).any()
    assert len(like) >= 0.9 * len(table)


@settings(max_examples=8)
@given(st.integers(0, 10**6), st.integers(1, 10))
def test_other_samples_gene_order_extra_genes_and_depth_change_nothing(case, seed, n):
    (model, _, _, new), rng = case, np.random.default_rng(seed)
    rows = rng.choice(new.n_obs, n, replace=False)
    x = np.hstack([new.X[rows] * rng.integers(1, 5, (n, 1)), rng.integers(10**6, size=(n, 7))])
    genes = pd.DataFrame(index=[*new.var_names, *(f"extra{k}" for k in range(7))])
    altered = anndata.AnnData(x, new.obs.iloc[rows], genes)[:, rng.permutation(x.shape[1])]
    same(model.predict(altered, unit="counts"), model.predict(new).iloc[rows], rounding(model))


@pytest.mark.parametrize("unit", ["cpm", "tpm", "log2_tpm"])
def test_the_unit_changes_nothing_if_lengths_are_known(case, unit):
    model, _, _, new = case
    converted = new.copy()
    converted.var["length"] = np.random.default_rng(0).integers(300, 9000, new.n_vars)
    rn.pp.convert_unit(converted, unit)
    # Rounding breaks the ties of equal counts, which a method that goes by order feels.
    found, expected = (model.predict(adata).filter(regex="^(?!host_)") for adata in (converted, new))
    same(found, expected, 5e-3 if model.method == "biopsies" else 1e-4)


def test_order_cores_and_storage_do_not_change_the_file(case, tmp_path, monkeypatch):
    model, label, training, _ = case
    model.save(tmp_path / "expected")
    thin = training[::-1, ::-1].copy()
    thin.X = sparse.csc_matrix(thin.X)
    thin.write_h5ad(tmp_path / "sparse.h5ad", convert_strings_to_categoricals=False)
    backed, untouched = anndata.read_h5ad(tmp_path / "sparse.h5ad", backed="r"), training.copy()
    monkeypatch.setattr("renalis._data.values._TILE", 64)
    by_gene = anndata.AnnData(np.asfortranarray(training.X), training.obs, training.var, training.uns)
    for form in (training[::-1], backed, by_gene):
        replace(model, n_jobs=1).fit(form, label).save(tmp_path / "found")
        assert (tmp_path / "found").read_bytes() == (tmp_path / "expected").read_bytes()
    same(model.predict(backed[np.arange(backed.n_obs) < 5]), model.predict(training[::-1][:5]))
    backed.file.close()
    assert (training.X == untouched.X).all()
    assert training.obs.equals(untouched.obs)


def test_a_saved_model_comes_back_whole_and_predicts_without_heavy_libraries(case, tmp_path):
    model, _, _, new = case
    model.save(tmp_path / "model")
    loaded = rn.models.load(tmp_path / "model")
    for method in ("predict", "explain"):
        pd.testing.assert_frame_equal(getattr(loaded, method)(new), getattr(model, method)(new), check_exact=True)
    assert loaded.describe() == model.describe()
    new.copy().write_h5ad(tmp_path / "new.h5ad")
    program = (
        "import sys, renalis as rn; heavy = {'torch', 'scanpy', 'numba', 'rpy2', 'sklearn', 'matplotlib'};"
        "print(sorted((heavy | {'pandas'}) & set(sys.modules)));"
        "rn.models.load('model').predict(rn.io.read('new.h5ad')); print(sorted(heavy & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True).split() == ["[]", "[]"]


def test_too_few_genes_or_an_empty_library_get_no_call(case):
    model, _, _, new = case
    emptied = new[:3].copy()
    emptied.X[1] = 0
    assert np.flatnonzero(model.predict(emptied)["status"] == "low_coverage").tolist() == [1]
    assert set(model.explain(emptied)["sample"]) == set(emptied.obs_names[[0, 2]])
    strangers = new.copy()
    strangers.var_names = "other" + strangers.var_names
    for adata in (rn.pp.log2(new, copy=True)[:, ::4], strangers):
        table = model.predict(adata)
        assert (table["status"] == "low_coverage").all()
        assert table.drop(columns=["sample", "status", "reason", "model"]).isna().all(axis=None)
        assert model.explain(adata).empty


def test_another_tissue_gets_no_call_and_keeps_its_probabilities(case):
    table = case[0].predict(rn.datasets.simulate(20, 0, 400, seed=99))
    assert (table["status"] == "unlike_training").all()
    assert table[["prediction", "candidates"]].isna().all(axis=None)
    assert table[f"p_{case[0].classes_[0]}"].notna().all()


def test_the_genes_behind_a_stage_are_the_planted_ones(case):
    model, _, _, new = case
    genes = model.explain(new, n_genes=3)
    assert genes.groupby("sample")["contribution"].is_monotonic_decreasing.all()
    assert genes.drop_duplicates("sample")["class"].tolist() == model.predict(new)["prediction"].dropna().tolist()
    if model.kind != "origin":
        planted = rn.datasets.simulate(180, 20, 400).var["planted"]
        assert (planted[model.class_genes(5)["gene"]] == "stage").mean() >= 0.8


def test_shuffled_labels_score_at_chance(case):
    model, label, training, new = case
    adata = anndata.concat([training, new], uns_merge="first")
    adata = adata[adata.obs["sample_type"] == "Primary Tumor"].copy()
    adata.obs[label] = np.random.default_rng(0).permutation(adata.obs[label])
    rn.tl.evaluate(adata, model, label, folds=3, repeats=1)
    assert (adata.uns["evaluate"]["comparison"][["auroc"]] - 0.5).abs().max().item() < 0.13
    assert adata.uns["evaluate"]["ok_share"] < 0.35


def test_a_failed_fit_leaves_the_model_whole(case):
    model, label, training, new = deepcopy(case)
    before = model.predict(new)
    training.X = training.X * np.where(np.arange(training.n_vars) == 3, np.nan, 1)
    with pytest.raises(rn.InputError, match="gene00004"):
        model.fit(training, label)
    same(model.predict(new), before, 0)


def test_the_size_of_the_blocks_changes_nothing(case, monkeypatch):
    model, label, training, new = case
    new = new.copy()
    new.X[:9] = 0  # a whole block without a call
    new.X[12, ::7] = 0
    expected = model.predict(new), model.explain(new)
    for name in ("_util.threads._BLOCK_VALUES", "models._base._LEAST_ROWS", "_data.training_values._LEAST_ROWS"):
        monkeypatch.setattr(f"renalis.{name}", 7)
    same(model.predict(new), expected[0], rounding(model))
    same(model.explain(new), expected[1], rounding(model))
    refitted = replace(model).fit(training, label)
    pd.testing.assert_frame_equal(refitted.normaliser_.genes, model.normaliser_.genes, rtol=1e-4)
    assert refitted.predict(new)["prediction"].equals(expected[0]["prediction"])


def test_a_clone_has_the_settings_and_nothing_learned(case):
    model, _, _, new = case
    assert clone(model).get_params() == model.get_params()
    assert clone(model).set_params(seed=3).seed == 3
    with pytest.raises(rn.InputError, match="not trained"):
        clone(model).predict(new)


def test_calls_genes_and_report_share_one_pass_over_the_samples(case, tmp_path, monkeypatch):
    model, _, _, new = case
    model.save(tmp_path / "model")
    rn.io.write(new[:3], tmp_path / "new.h5ad")
    reader, passes = type(model.normaliser_).reader, []
    monkeypatch.setattr(
        type(model.normaliser_), "reader", lambda *given: passes.append(given[1].n_obs) or reader(*given)
    )
    monkeypatch.chdir(tmp_path)
    assert (
        main(["predict", "model", "new.h5ad", "-o", "calls.csv", "--genes", "genes.csv", "--report", "page.html"]) == 0
    )
    assert passes.count(3) == 1


def test_a_failed_library_does_not_stop_the_others(case):
    model, _, _, new = case
    mixed = rn.pp.log2(new[:3], copy=True)
    expected = model.predict(mixed)
    mixed.X[1] *= 100
    table = model.predict(mixed)
    same(table.drop(1), expected.drop(1))
    assert table["status"][1] in ("unlike_training", "low_coverage")
    assert pd.isna(table["prediction"][1])
