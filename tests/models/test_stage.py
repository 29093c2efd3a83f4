import subprocess
import sys

import anndata
import numpy as np
import pandas as pd
import pytest

import renalis as rn

LABEL = "ajcc_pathologic_stage"


def same(first, second, tolerance=1e-9):
    pd.testing.assert_frame_equal(first.reset_index(drop=True), second.reset_index(drop=True), atol=tolerance, rtol=0)


def test_planted_stage_and_substage_are_found_in_simulated_data(model, held_out):
    table = model.predict(held_out)
    assert (table["prediction"] == held_out.obs["stage_group"].to_numpy()).mean() >= 0.9
    assert (table["substage"] == held_out.obs["stage_number"].to_numpy()).mean() >= 0.8
    assert (held_out.var["planted"][model.genes_.query("panel").index] == "stage").mean() >= 0.8
    assert model.provenance_.left_out.keys() == {"normal tissue"}


def test_a_gap_is_an_absent_gene_of_that_sample_alone(model, held_out):
    for trained in (model, rn.models.StageClassifier().fit(held_out)):
        new, gene = rn.pp.log2(held_out[:2], copy=True), trained.genes_.index[-1]
        expected = [trained.predict(new[:1, new.var_names != gene]), trained.predict(new[1:])]
        new.X[0, new.var_names.get_loc(gene)] = np.nan
        np.testing.assert_allclose(trained.predict(new)["p_late"], [one["p_late"].item() for one in expected])


def test_columns_add_up_and_the_substage_lies_in_the_called_half(model, held_out):
    table = model.predict(held_out)
    assert table["sample"].tolist() == held_out.obs_names.tolist()
    np.testing.assert_allclose(table["p_I"] + table["p_II"], table["p_early"])
    np.testing.assert_allclose(table["p_III"] + table["p_IV"], table["p_late"])
    np.testing.assert_allclose(table["p_early"] + table["p_late"], 1)
    assert table["substage"].isin(["III", "IV"]).equals(table["prediction"] == "late")
    assert (table["p_late"] > 0.5).equals(table["prediction"] == "late")


def test_a_table_of_the_models_genes_alone_is_enough_in_its_own_unit(model, held_out):
    expected = model.predict(held_out).drop(columns=["status", "reason"])  # too few genes are left to judge likeness
    panel = rn.pp.log2(held_out, copy=True)[:, model.genes_.index].copy()
    assert "ok" not in set(model.predict(panel)["status"])
    same(model.predict(panel).drop(columns=["status", "reason"]), expected)
    same(
        model.predict(anndata.AnnData(2 ** panel.to_df() - 1), unit="cpm").drop(columns=["status", "reason"]), expected
    )
    with pytest.raises(rn.InputError, match="give all genes"):
        model.predict(held_out[:, model.genes_.index])


def test_real_values_logged_without_an_offset_give_the_same_calls_unlogged(quick):
    adata = rn.datasets.kipan("TCGA-KIRP")
    model = quick().fit(adata[:200])
    unlogged = anndata.AnnData(2 ** adata[200:].to_df().astype(float))
    same(model.predict(unlogged, unit="normalized_counts"), model.predict(adata[200:]))
    assert "no normal samples" in model.notes_[0]


def test_an_empty_library_gets_no_call(model, held_out):
    held_out.X[3] = 0
    table = model.predict(held_out)
    assert np.flatnonzero(table["status"] == "low_coverage").tolist() == [3]
    assert table.iloc[3].drop(["sample", "status", "reason", "model"]).isna().all()
    assert list(model.dendrograms(held_out[2:4], n_boot=10)) == [held_out.obs_names[2]]


def test_the_dendrogram_shows_the_patient_that_gave_the_substage(model, held_out):
    table = model.predict(held_out).set_index("sample")
    for sample, tree in model.dendrograms(held_out, n_boot=20).items():
        assert tree.n_obs == 1 + int(0.2 * model.provenance_.class_sizes[table.loc[sample, "prediction"]])
        nearest = tree.obs.query("role == 'nearest'")
        assert nearest["stage"].item() == table.loc[sample, "substage"]
        edges = tree.uns["bootstrap_cluster"]["edges"]
        assert nearest.index[0] in edges["members"][edges["members"].str.contains(sample)].iloc[0].split(",")
        np.testing.assert_allclose(tree.obs["correlation"], np.corrcoef(tree.X)[-1])


def test_early_and_late_labels_alone_train_without_a_substage(quick, logged):
    model = quick().fit(logged, "stage_group")
    table = model.predict(logged[:4])
    assert table["p_late"].notna().all()
    assert table[["substage", "p_I", "p_IV"]].isna().all(axis=None)
    assert len(model.dendrograms(logged[1:2], n_boot=10)) == 1


def test_an_absent_stage_is_never_called(quick, counts):
    model = quick().fit(counts[counts.obs[LABEL] != "Stage II"])
    table = model.predict(counts)
    assert (table["p_II"] == 0).all()
    assert "II" not in set(table["substage"])


def test_a_tiny_cohort_without_signal_falls_back_and_says_so(quick):
    model = quick().fit(rn.datasets.simulate(14, 0, 60, effect=0))
    assert model.genes_["panel"].sum() == 5
    assert any("best-ranked" in note for note in model.notes_)


def spoil(adata, fault):
    adata.X = adata.X.astype(float)
    stages = adata.obs[LABEL]
    if fault in ("nan", "inf"):
        adata.X[2, 3] = float(fault)
    elif fault == "one class":
        adata.obs[LABEL] = "Stage I"
    elif fault == "small class":
        adata.obs[LABEL] = ["Stage IV"] * 3 + ["Stage I"] * (len(stages) - 3)
    elif fault == "not stages":
        adata.obs[LABEL] = stages.replace("Stage II", "T2b")
    elif fault == "no label":
        del adata.obs[LABEL]
    elif fault == "repeated sample":
        adata.obs.index = [adata.obs_names[1], *adata.obs_names[1:]]
    elif fault == "repeated gene":
        adata.var.index = [adata.var_names[1], *adata.var_names[1:]]
    elif fault == "no unit":
        del adata.uns["unit"]
    elif fault == "wrong unit":
        adata.uns["unit"] = "log2_fpkm"
    return adata


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("nan", "sample 'P0003-T' at gene 'gene00004'; fill"),
        ("inf", "infinite"),
        ("one class", "only one class"),
        ("small class", "'late' .* has 3 patients.*at least 5"),
        ("not stages", "'T2b'"),
        ("no label", "no column"),
        ("repeated sample", "sample ids are repeated: 'P0002-T'"),
        ("repeated gene", "gene ids are repeated: 'gene00002'"),
        ("no unit", "--unit"),
        ("wrong unit", "contradict.*state 'fpkm'"),
    ],
)
def test_bad_training_data_are_named_and_leave_a_fitted_model_whole(model, held_out, counts, fault, message):
    before = model.predict(held_out)
    with pytest.raises(rn.InputError, match=message):
        model.fit(spoil(counts, fault))
    same(model.predict(held_out), before)


def test_a_missing_panel_gene_is_named_and_no_call_is_made(model, held_out, caplog):
    gene = model.genes_.query("panel").index[0]
    table = model.predict(held_out[:, held_out.var_names != gene])
    assert (table["status"] == "low_coverage").all()
    assert table["prediction"].isna().all()
    assert f"missing: '{gene}'" in caplog.text


def test_an_untrained_model_says_so(held_out):
    with pytest.raises(rn.InputError, match="call fit"):
        rn.models.StageClassifier().predict(held_out)


@pytest.mark.r
def test_the_r_backend_gives_the_same_model_and_keeps_torch_out_of_rs_process():
    program = """
import sys, renalis as rn
adata = rn.datasets.simulate(60, 10, 300, effect=0.6)
few = {"networks": 2, "n_subsamples": 2, "n_fits": 2}
models = [rn.models.StageClassifier(backend=name, **few).fit(adata) for name in ("auto", "python")]
print(models[0].backend_, models[0].predict(adata).equals(models[1].predict(adata)), "torch" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == [
        "r",
        "True",
        "False",
    ]
