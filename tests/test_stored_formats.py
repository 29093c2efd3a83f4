"""Files written by each format version, from simulated data. Every later release must open them as they are."""

import shutil
from pathlib import Path

import anndata
import pandas as pd
import pytest

import renalis as rn

STORED = Path(__file__).parent / "stored"


def assert_stored(table, adata, prefix, changed=()):
    table = table.drop(columns=["reason", "model", *changed])
    stored = adata.obs[[f"{prefix}_{name}" for name in table]].set_axis(table.columns, axis=1)
    pd.testing.assert_frame_equal(table, stored.astype(table.dtypes), check_names=False)


def test_a_stage_model_still_gives_its_stored_calls():
    adata = anndata.read_h5ad(STORED / "calls-v1.h5ad")
    table = rn.models.load(STORED / "stage-v1.renalis").predict(adata).set_index("sample")
    assert set(table["status"]) == {"uncertain"}  # it was never calibrated
    assert_stored(table, adata, "renalis", ["candidates", "status"])


def test_a_version_1_model_explains_reports_and_saves_anew(tmp_path):
    adata, model = anndata.read_h5ad(STORED / "calls-v1.h5ad"), rn.models.load(STORED / "stage-v1.renalis")
    model.save(tmp_path / "model")
    pd.testing.assert_frame_equal(rn.models.load(tmp_path / "model").predict(adata), model.predict(adata))
    assert set(model.explain(adata)["gene"]) <= set(model.genes_.query("panel").index)
    rn.report.patient(adata, model, tmp_path / "page.html", sample=adata.obs_names[0], n_boot=10)
    assert "not calibrated" in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize("name", ["stage", "stage-paper", "prognosis", "prognosis-full", "origin", "origin-paper"])
def test_each_kind_of_version_2_still_gives_its_stored_calls(name):
    adata = anndata.read_h5ad(STORED / "calls-v2.h5ad")
    table = rn.models.load(STORED / f"{name}-v2.renalis").apply(adata).unchecked.set_index("sample")
    assert_stored(table, adata, name, table.filter(regex="^(name|probability|ranking_names|group.*)$"))


@pytest.mark.parametrize("name", ["survival", "survival-panel", "survival-network"])
def test_a_survival_model_still_gives_its_stored_answers(name):
    adata = anndata.read_h5ad(STORED / "survival-calls-v3.h5ad")
    table = rn.models.load(STORED / f"{name}-v3.renalis").apply(adata).unchecked.set_index("sample")
    assert_stored(table, adata, name)


@pytest.mark.parametrize("name", ["stage", "origin"])
def test_a_model_with_a_tissue_check_still_gives_its_stored_calls(name):
    adata, model = anndata.read_h5ad(STORED / "calls-v3.h5ad"), rn.models.load(STORED / f"{name}-v3.renalis")
    assert "TCGA-KIRC" in model.checks_.tissue.tissues[0]
    stored = adata.obs.filter(regex=f"^{name}_p_").rename(columns=lambda column: column.removeprefix(f"{name}_"))
    table = model.predict(adata).set_index("sample")
    pd.testing.assert_frame_equal(table.filter(regex="^p_"), stored, check_names=False, atol=1e-4)
    assert table["prediction"].fillna("").tolist() == adata.obs[f"{name}_prediction"].tolist()


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_stored_evaluation_still_gives_its_report(version, tmp_path):
    adata = anndata.read_h5ad(STORED / f"evaluation-v{version}.h5ad")
    rn.report.evaluation(adata, tmp_path)
    assert f"{adata.uns['evaluate']['auroc']:.3f}" in (tmp_path / "report.html").read_text()


def test_a_cache_still_works_offline(tmp_path):
    shutil.unpack_archive(STORED / "cache-v1.zip", tmp_path)
    adata = rn.io.fetch_tcga("TARGET-WT", cache=tmp_path, offline=True)
    assert adata.shape == (1, 804)
    assert adata.obs["cog_renal_stage"].tolist() == ["Stage III"]
