"""The default stage classifier from a table to its reports. CI also runs this on the oldest and newest libraries."""

import json

import pandas as pd
import pytest
from matplotlib.figure import Figure

import renalis as rn
from renalis._data.values import stored_values
from renalis.cli import main


def test_a_table_is_trained_on_scored_and_reported(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cohort = rn.datasets.simulate(120, 0, 600, seed=1)
    cohort.to_df().T.rename_axis("gene").to_csv("counts.csv")
    cohort.obs[["ajcc_pathologic_stage"]].rename_axis("sample").to_csv("clinical.csv")
    labelled = "counts.csv --unit counts --clinical clinical.csv"
    assert main(f"evaluate stage {labelled} --folds 2 --repeats 1 -o out".split()) == 0
    auroc = json.loads((tmp_path / "out/metrics.json").read_text())["auroc"]
    assert auroc > 0.9
    assert f"{auroc:.3f}" in (tmp_path / "out/report.html").read_text()

    assert main(f"train stage {labelled} -o model".split()) == 0
    assert main(["predict", "model", "counts.csv", "--unit", "counts", "-o", "calls.csv"]) == 0
    late = cohort.obs["ajcc_pathologic_stage"].isin(["Stage III", "Stage IV"])
    assert ((pd.read_csv("calls.csv", index_col="sample")["p_late"] > 0.5) == late).mean() > 0.9


def test_an_evaluation_is_plotted(tissues):
    tumours = tissues[tissues.obs["project"] == "TCGA-KIRC"].copy()
    rn.tl.evaluate(tumours, rn.models.StageClassifier(), "ajcc_pathologic_stage", folds=2, repeats=1)
    for plot in (rn.pl.roc, rn.pl.calibration, rn.pl.confusion, rn.pl.gene_stability):
        figure = Figure()
        assert plot(tumours, ax=figure.add_subplot()).has_data()
        figure.draw_without_rendering()


@pytest.mark.parametrize("dpi", [72, 144])
def test_a_dendrogram_in_a_subfigure_sets_its_names_four_points_from_the_leaves(logged, dpi):
    few = logged[:5].copy()
    rn.tl.bootstrap_cluster(few, n_boot=10)
    ax = rn.pl.dendrogram(few, ax=Figure(dpi=dpi).subfigures(1, 2)[1].add_subplot())
    names = [text for text in ax.texts if text.get_text() in few.obs_names]
    gaps = [name.get_transform().transform((0, 0))[0] - ax.transData.transform((0, 0))[0] for name in names]
    assert gaps == pytest.approx([4 * dpi / 72] * 5)


def test_a_missing_layer_is_refused_with_the_names_of_the_others(tissues):
    few = tissues[:2].copy()
    few.layers["kept"] = few.X.copy()
    with pytest.raises(rn.InputError, match=r"the layers are 'kept'\.$"):
        stored_values(few, "absent")
