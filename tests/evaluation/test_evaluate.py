import json
import subprocess
import sys
from typing import ClassVar

import anndata
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, balanced_accuracy_score, f1_score, roc_auc_score
from statsmodels.stats.proportion import proportion_confint

import renalis as rn
from renalis.evaluation.estimators import SklearnClassifier
from renalis.models._method import Results

LABEL = "ajcc_pathologic_stage"


class Spy(SklearnClassifier):
    folds: ClassVar = []

    def fit(self, adata, label):
        assert not hasattr(self, "seen")
        self.seen, self.notes_ = adata.obs, []
        return self

    def apply(self, adata):
        self.folds.append((self.seen, adata.obs))
        table = pd.DataFrame(
            {"sample": adata.obs_names, "prediction": "early", "status": "ok", "p_early": 1.0, "p_late": 0.0}
        )
        table.loc[0, ["prediction", "status", "p_early", "p_late"]] = [None, "low_coverage", np.nan, np.nan]
        return Results(table, table)


def test_no_sample_of_a_held_out_patient_trains_and_every_patient_is_scored_once(logged):
    second = logged[:30].copy()
    second.obs_names += "2"
    adata = anndata.concat([logged, second], uns_merge="first")
    adata.obs["half"] = np.where(adata.obs[LABEL].isin(["Stage I", "Stage II"]), "early", "late")
    Spy.folds.clear()
    rn.tl.evaluate(adata, Spy(), "half", folds=4, repeats=2)
    assert len(Spy.folds) == 8
    for trained, tested in Spy.folds:
        assert set(trained["patient"]) == set(adata.obs["patient"]) - set(tested["patient"])
        assert set(tested["sample_type"]) == {"Primary Tumor"}
        assert "half" not in tested
    result = adata.uns["evaluate"]
    calls = result["predictions"]
    assert (calls.groupby(["repeat", "patient"], observed=False).size() == 1).all()
    assert np.ptp(calls.query("truth == 'late'").groupby(["repeat", "fold"]).size()) <= 1
    assert calls.pivot(index="sample", columns="repeat", values="fold").nunique(axis=1).max() == 2
    assert result["left_out"] == {"normal tissue": 20, "further sample of a patient": 30}
    assert result["ok_share"] == pytest.approx(0.96)
    assert result["accuracy"] == pytest.approx((calls["prediction"].astype(str) == calls["truth"].astype(str)).mean())
    assert result["ok"]["accuracy"] > result["accuracy"]


def test_written_figures_are_fold_means_of_the_written_predictions(tmp_path):
    adata = rn.datasets.kipan("TCGA-KIRP")[:, :50].copy()
    rn.pp.stage_labels(adata)
    rn.tl.evaluate(adata, LogisticRegression(max_iter=2000), "stage_group", repeats=2)
    adata.write_h5ad(tmp_path / "result.h5ad")
    rn.report.evaluation(anndata.read_h5ad(tmp_path / "result.h5ad"), tmp_path / "out")
    metrics = json.loads((tmp_path / "out/metrics.json").read_text())
    folds = [fold for _, fold in pd.read_csv(tmp_path / "out/predictions.csv").groupby(["repeat", "fold"])]
    for name, measure in {
        "accuracy": lambda fold: accuracy_score(fold["truth"], fold["prediction"]),
        "balanced_accuracy": lambda fold: balanced_accuracy_score(fold["truth"], fold["prediction"]),
        "macro_f1": lambda fold: f1_score(fold["truth"], fold["prediction"], average="macro"),
        "auroc": lambda fold: roc_auc_score(fold["truth"], fold["p_late"]),
    }.items():
        assert metrics[name] == pytest.approx(np.mean([measure(fold) for fold in folds]))


def test_the_recipe_scores_at_chance_on_shuffled_real_labels_and_above_it_on_true_ones(quick):
    adata = rn.datasets.kipan("TCGA-KIRP")
    adata.obs["shuffled"] = np.random.default_rng(0).permutation(adata.obs[LABEL])
    for label in ("shuffled", LABEL):
        rn.tl.evaluate(adata, quick(), label, folds=4, repeats=1, key_added=label)
    assert abs(adata.uns["shuffled"]["auroc"] - 0.5) < 0.11
    assert adata.uns[LABEL]["auroc"] > 0.65
    assert adata.uns[LABEL]["notes"][0].startswith("In 4 of 4 folds: There are no normal")


def test_an_external_cohort_loses_the_patients_that_trained(quick, counts):
    tumours = counts[:100]
    result = rn.tl.evaluate(tumours[:70], quick(), LABEL, external=tumours[60:], copy=True).uns["evaluate"]
    assert result["predictions"]["sample"].tolist() == tumours.obs_names[70:].tolist()
    assert result["left_out"] == {"patient in the training cohort": 10}
    with pytest.raises(rn.InputError, match="no labelled patient that is not also"):
        rn.tl.evaluate(counts, quick(), LABEL, external=tumours[60:])


@pytest.fixture(scope="module")
def followed(make_tissues, small_network):
    adata = make_tissues(["A", "B"], 90)
    rn.pp.horizon_label(adata, 3, key_added="dead")
    rn.tl.evaluate(adata, small_network(), "dead", folds=3, repeats=2)
    return adata


def test_a_horizon_labels_only_patients_whose_fate_is_known():
    obs = pd.DataFrame(
        {
            "vital_status": ["Dead", "dead", "Alive", "Alive", "Dead", None],
            "survival_days": [730, 731, 730, 731, None, 900],
        },
        index=list("abcdef"),
    )
    labels = rn.pp.horizon_label(anndata.AnnData(np.ones((6, 1)), obs), 2, copy=True).obs["death_within_2_years"]
    assert labels.dropna().to_dict() == {"a": "Dead", "b": "Alive", "d": "Alive"}


def test_the_c_index_counts_patients_who_were_censored_before_the_horizon(followed):
    result = followed.uns["evaluate"]
    assert result["class_sizes"]["n_samples"].sum() == 180 - followed.uns["dead"]["n_censored"] < 175
    table, patients = result["survival"]["table"], result["survival"]["patients"]
    assert table["n_patients"].to_dict() == {"all": 180, "A": 90, "B": 90}
    by_repeat = [
        np.mean(
            [
                a.risk > b.risk
                for a in part.itertuples()
                if a.died
                for b in part.itertuples()
                if (b.days, not b.died) > (a.days, False)
            ]
        )
        for _, part in patients.groupby("repeat")
    ]
    assert table.loc["all", "c_index"] == pytest.approx(np.mean(by_repeat))
    # The simulated deaths follow the stage and nothing else.
    assert table.loc["all", "c_stage"] > table.loc["all", "c_index"] - 0.02 > 0.6
    assert table.loc["all", "p_adds_to_stage"] > 0.01


def test_baselines_and_intervals_stand_beside_the_model(followed):
    result = followed.uns["evaluate"]
    comparison = result["comparison"]
    assert list(comparison.index) == ["model", "majority", "ridge", "subtype only", "stage only"]
    assert comparison.loc["majority", ["auroc", "balanced_accuracy"]].tolist() == [0.5, 0.5]
    assert comparison.loc["model", "auroc"] == pytest.approx(result["auroc"])
    assert comparison.loc["stage only", "auroc"] > 0.85 > 0.62 > comparison.loc["subtype only", "auroc"]
    assert comparison.loc["majority", "lead_auroc_lower"] > 0.2
    # A patient's repeats are drawn together, so the interval is no narrower than one repeat's would be.
    accuracy, n = result["accuracy"], result["class_sizes"]["n_samples"].sum()
    width = comparison.loc["model", "accuracy_upper"] - comparison.loc["model", "accuracy_lower"]
    assert width == pytest.approx(2 * 1.96 * np.sqrt(accuracy * (1 - accuracy) / n), rel=0.25)
    assert set(result["groups"]["group"]) == {"A", "B"}


def test_a_trained_model_is_scored_only_on_patients_that_it_never_saw(model, simulated_split):
    everyone = anndata.concat(simulated_split, uns_merge="first")
    result = rn.tl.evaluate(everyone, model, LABEL, refit=False, copy=True).uns["evaluate"]
    assert result["predictions"]["p_late"].tolist() == pytest.approx(
        model.predict(simulated_split[1])["p_late"].tolist()
    )
    assert result["left_out"]["patient in the training cohort"] == 120


def test_a_class_rarer_than_the_folds_is_still_scored(tissues):
    tumours = tissues[tissues.obs["sample_type"] == "Primary Tumor"][:83].copy()
    rn.tl.evaluate(tumours, rn.models.OriginClassifier(method="ranks"), "project", repeats=1)
    assert tumours.uns["evaluate"]["per_class"].loc["TCGA-LUSC", "sensitivity"] == 1


def test_folds_on_processes_and_on_a_dask_cluster_give_the_same_results():
    program = """
import joblib, pandas as pd, renalis as rn
from distributed import Client, LocalCluster

def calls():
    adata = rn.datasets.simulate(60, 0, 200, effect=0.4)
    rn.tl.evaluate(adata, rn.models.StageClassifier(), "ajcc_pathologic_stage", folds=2, repeats=1)
    return adata.uns["evaluate"]["predictions"]

expected = calls()
with joblib.parallel_config(n_jobs=2):
    pd.testing.assert_frame_equal(calls(), expected, atol=1e-5)
cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
with cluster, Client(cluster) as client:
    with joblib.parallel_config(backend="dask", n_jobs=-1):
        pd.testing.assert_frame_equal(calls(), expected, atol=1e-5)
    print(any(client.run(lambda: "renalis._core.ordinal_ridge" in __import__("sys").modules).values()))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["True"]


def test_too_many_folds_for_a_class(quick, counts):
    with pytest.raises(rn.InputError, match="fewer folds"):
        rn.tl.evaluate(counts, quick(), LABEL, folds=50)


def test_three_patients_called_right_do_not_prove_a_perfect_model(tissues):
    patients = tissues.obs["patient"].str[-4:].astype(int)
    adata = tissues[
        (tissues.obs["sample_type"] == "Primary Tumor") & ((tissues.obs["project"] != "TCGA-KIRC") | (patients <= 3))
    ].copy()
    rn.tl.evaluate(adata, rn.models.OriginClassifier(method="ranks"), "project", folds=3, repeats=2)
    rare, overall = (
        adata.uns["evaluate"]["per_class"].loc["TCGA-KIRC"],
        adata.uns["evaluate"]["comparison"].loc["model"],
    )
    assert rare["sensitivity"] == overall["accuracy"] == 1
    for found, n in ((rare["sensitivity_lower"], 3), (rare["specificity_lower"], 80), (overall["accuracy_lower"], 83)):
        assert found == pytest.approx(proportion_confint(n, n, method="wilson")[0])


def test_the_roc_curve_is_that_of_the_predictions(model, held_out):
    held_out.obs[LABEL] = np.random.default_rng(0).permutation(held_out.obs[LABEL])
    rn.tl.evaluate(held_out, model, refit=False)
    table, ax = held_out.uns["evaluate"]["predictions"], rn.pl.roc(held_out, ax=Figure().add_subplot())
    late = table["p_late"][table["truth"] == "late"].to_numpy()
    early = np.sort(table["p_late"][table["truth"] == "early"])[::-1]
    (curve,) = (line for line in ax.lines if line.get_label() == "late")
    between_steps = (np.arange(len(early)) + 0.5) / len(early)
    np.testing.assert_allclose(np.interp(between_steps, *curve.get_data()), (late > early[:, None]).mean(axis=1))


def test_the_kaplan_meier_curve_is_the_product_limit(followed):
    patients = followed.uns["evaluate"]["survival"]["patients"].query("repeat == 1 and prediction == 'Dead'")
    ax = rn.pl.survival(followed, ax=Figure().add_subplot())
    (curve,) = (line for line in ax.lines if line.get_label().startswith("called Dead"))
    deaths = patients["days"][patients["died"]].value_counts().sort_index()
    alive = np.cumprod([1 - count / (patients["days"] >= day).sum() for day, count in deaths.items()])
    np.testing.assert_allclose(curve.get_xydata()[1:-1], np.column_stack([deaths.index / 365.25, alive]))


def test_a_ready_models_name_serves_wherever_a_model_does(tmp_path):
    adata = rn.datasets.kipan("TCGA-KIRP")[:40].copy()
    adata.obs_names = adata.obs["patient"] = [f"new{number}" for number in range(40)]
    rn.tl.annotate(adata, "kirp-stage")
    rn.tl.evaluate(adata, "kirp-stage")
    rn.tl.stage_unstaged(adata, "kirp-stage")
    rn.report.patient(adata, "kirp-stage", tmp_path / "page.html", sample="new1", n_boot=2)
    scored = adata.uns["evaluate"]["predictions"].set_index("sample")["p_late"]
    np.testing.assert_allclose(scored, adata.obs["renalis_p_late"][scored.index])
    assert len(scored) + len(adata.uns["stage_unstaged"]["predictions"]) == 40
