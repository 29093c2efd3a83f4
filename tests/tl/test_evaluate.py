import json
from typing import ClassVar

import anndata
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, balanced_accuracy_score, f1_score, roc_auc_score

import renalis as rn

LABEL = "ajcc_pathologic_stage"


class Spy:
    folds: ClassVar = []

    def fit(self, adata, label):
        assert not hasattr(self, "seen")
        self.seen = adata.obs
        return self

    def predict(self, adata):
        self.folds.append((self.seen, adata.obs))
        table = pd.DataFrame(
            {"sample": adata.obs_names, "prediction": "early", "status": "ok", "p_early": 1.0, "p_late": 0.0}
        )
        table.loc[0, ["prediction", "status", "p_early", "p_late"]] = [None, "low_coverage", np.nan, np.nan]
        return table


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


def test_too_many_folds_for_a_class(quick, counts):
    with pytest.raises(rn.InputError, match="fewer folds"):
        rn.tl.evaluate(counts, quick(), LABEL, folds=50)
