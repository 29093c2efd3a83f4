"""Replicates, batches and training samples must not lift a held-out figure."""

import json

import anndata
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import renalis as rn
from renalis._data.replicates import independent_patients
from renalis._data.samples import patients
from renalis.cli import main

STAGE = "ajcc_pathologic_stage"


def renamed(adata, noise=0.0):
    obs = adata.obs.drop(columns="patient").set_axis([f"again{number}" for number in range(adata.n_obs)])
    return anndata.AnnData(adata.X + np.random.default_rng(0).normal(0, noise, adata.shape), obs, adata.var, adata.uns)


@pytest.fixture
def kidneys():
    return rn.datasets.kipan("TCGA-KIRP")[:100, :600].copy()


@pytest.mark.parametrize("noise", [0, 0.15])
def test_replicates_share_a_fold_and_count_as_overlap(kidneys, noise):
    kidneys.obs["y"] = np.random.default_rng(0).choice(["R", "NR"], 100)
    both = anndata.concat([kidneys, renamed(kidneys, noise)], uns_merge="first")
    rn.tl.evaluate(both, LogisticRegression(max_iter=2000), "y", repeats=1)
    folds = both.uns["evaluate"]["predictions"].set_index("sample")["fold"][both.obs_names].to_numpy()
    np.testing.assert_array_equal(folds[:100], folds[100:])
    assert both.uns["evaluate"]["auroc"] < 0.68
    result = rn.tl.evaluate(
        kidneys[:60], rn.models.CostHDL(epochs=1), "y", external=renamed(kidneys[40:], noise), copy=True
    )
    assert result.uns["evaluate"]["left_out"] == {"patient in the training cohort": 20}


def test_replicates_do_not_make_a_model_sure_of_random_labels(kidneys):
    kidneys.obs[STAGE] = np.random.default_rng(0).choice(["I", "IV"], 100)
    model = rn.models.StageClassifier().fit(anndata.concat([kidneys, renamed(kidneys)], uns_merge="first"))
    assert (model.predict(rn.datasets.kipan("TCGA-KIRP")[100:])["status"] == "ok").mean() < 0.35


def test_distinct_real_patients_are_never_merged_and_a_resequenced_one_is(shared, cohort):
    real = [cohort("kipan", "log2_normalized_counts"), cohort("kidney_rsem", "counts"), cohort("lihc_chol", "counts")]
    for adata in [*real, *map(anndata.read_h5ad, sorted((shared / "other_labs").glob("*.h5ad")))]:
        assert independent_patients(adata).equals(patients(adata))
    again = renamed(real[1][:5])
    again.X = np.random.default_rng(0).poisson(again.X / 10)
    found = independent_patients(anndata.concat([real[1], again], uns_merge="first"))
    assert found.iloc[-5:].tolist() == found.iloc[:5].tolist()


def test_a_trained_model_knows_its_samples_without_their_patients_and_keeps_its_horizon(make_tissues, small_network):
    adata = make_tissues(["A"], 90, 0)
    model = small_network(epochs=2).fit(rn.pp.horizon_label(adata[:60], 2, copy=True), "death_within_2_years")
    del adata.obs["patient"]
    rn.tl.evaluate(adata, model, refit=False)
    table = adata.uns["evaluate"]["predictions"]
    expected = rn.pp.horizon_label(adata[60:], 2, copy=True).obs["death_within_2_years"].dropna()
    assert dict(zip(table["sample"], table["truth"], strict=True)) == expected.to_dict()
    for label in ("vital_status", "death_within_5_years"):
        with pytest.raises(rn.InputError, match="learned 'death_within_2_years'"):
            rn.tl.evaluate(adata, model, label, refit=False)


@pytest.fixture
def two_runs(kidneys):
    """The label goes with the run, and with nothing else."""
    rng, second = np.random.default_rng(0), np.arange(100) >= 50
    kidneys.X[second] += rng.normal(0, 1, 600).astype(kidneys.X.dtype)
    labels = {"run": np.where(second, "b", "a"), "y": np.where(rng.random(100) < 0.2 + 0.6 * second, "R", "NR")}
    return anndata.AnnData(kidneys.X, pd.DataFrame(labels, [f"S{n}" for n in range(100)]), kidneys.var, kidneys.uns)


def test_the_figure_within_batches_is_over_pairs_of_one_batch_and_fold(two_runs, tmp_path):
    rn.tl.evaluate(two_runs, LogisticRegression(C=1e-3, max_iter=2000), "y", batch="run", repeats=2)
    result = two_runs.uns["evaluate"]
    table = result["predictions"].assign(run=lambda rows: two_runs.obs["run"][rows["sample"]].to_numpy())
    parts = [part for _, part in table.groupby(["repeat", "fold", "run"]) if part["truth"].nunique() == 2]
    pairs = [part["truth"].value_counts().prod() for part in parts]
    within = np.average([roc_auc_score(part["truth"] == "R", part["p_R"]) for part in parts], weights=pairs)
    assert result["batches"].loc["run", "auroc_within"] == pytest.approx(within)
    assert within < 0.62 < 0.7 < min(result["auroc"], result["batches"].loc["run", "auroc_alone"])
    assert result["per_class"]["auroc"].tolist() == pytest.approx([result["auroc"]] * 2)
    rn.report.evaluation(two_runs, tmp_path)
    assert "not shown to know more than the batch" in (tmp_path / "report.html").read_text()


def test_folds_of_whole_batches():
    adata = rn.datasets.kipan("TCGA-KIRC")[:, :100].copy()
    rn.tl.evaluate(adata, rn.models.StageClassifier(), hold_out_batches=True, folds=3, repeats=2)
    table = adata.uns["evaluate"]["predictions"]
    assert (table.groupby(["repeat", table["sample"].str[5:7]])["fold"].nunique() == 1).all()
    assert len(table) == 2 * adata.uns["evaluate"]["class_sizes"]["n_samples"].sum()


def test_a_label_that_is_the_input_file_is_the_headline(two_runs, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for run, name in (("a", "CR/PR"), ("b", "CR_PR")):
        part = two_runs[two_runs.obs["run"] == run].copy()
        part.obs["y"] = name
        part.write_h5ad(f"{run}.h5ad")
    options = ["--label", "y", "--method", "ranks", "--repeats", "1", "-o", "out"]
    assert main(["evaluate", "origin", "a.h5ad", "b.h5ad", *options]) == 0
    metrics = json.loads((tmp_path / "out/metrics.json").read_text())
    assert "'y' cannot be told from the input file" in metrics["findings"][0] in capsys.readouterr().out
    assert {name: row["auroc"] for name, row in metrics["per_class"].items()} == {"CR/PR": 1, "CR_PR": 1}
    assert "Read 100 samples x 600 genes" in (tmp_path / "out/report.html").read_text()


def test_too_few_patients_for_a_conformal_set_give_no_ok(make_tissues):
    adata = make_tissues(["A", "B", "C"], 30, 0)
    number = adata.obs["patient"].str[-4:].astype(int)
    tiny = rn.models.OriginClassifier(method="ranks").fit(adata[number <= 4]).predict(adata)
    assert "ok" not in set(tiny["status"])
    one_small = (
        rn.models.OriginClassifier(method="ranks")
        .fit(adata[(number <= 4) | (adata.obs["project"] != "C")])
        .predict(adata)
    )
    assert set(one_small.query("status == 'ok'")["prediction"]) == {"A", "B"}
