import anndata
import numpy as np
import pandas as pd
import pytest
from scipy.stats import false_discovery_control, mannwhitneyu
from sklearn.decomposition import PCA

import renalis as rn

LABEL = "ajcc_pathologic_stage"


def cohort_of(levels, stages, spread=0.1):
    """Twelve samples of each of `stages` (None is normal), with each gene at the given level per group."""
    x = (
        np.repeat(np.transpose(list(levels.values())), 12, axis=0)
        + spread * np.tile(np.linspace(-1, 1, 12), len(stages))[:, None]
    )
    obs = pd.DataFrame({LABEL: np.repeat([stage or "IV" for stage in stages], 12)}).rename(str)
    obs["sample_type"] = np.repeat(["Primary Tumor" if stage else "Solid Tissue Normal" for stage in stages], 12)
    return anndata.AnnData(x, obs, pd.DataFrame(index=list(levels)))


LEVELS = {
    "1": (2, 3, 4), "2": (3, 2, 4), "3": (4, 3, 2), "4": (3, 4, 2), "again": (5, 6, 2), "normal between": (2, 4, 3),
    "normal as late": (2, 4, 4), "tumour only": (4, 4, 2), "flat": (3, 3, 3),
}  # fmt: skip


def test_the_four_patterns():
    adata = cohort_of(LEVELS, ["I", "III", None])
    rn.tl.stage_genes(adata)
    assert adata.var["stage_genes_pattern"].dropna().to_dict() == {
        "1": "early < late < normal", "2": "late < early < normal", "3": "normal < late < early",
        "4": "normal < early < late", "again": "normal < early < late",
    }  # fmt: skip
    assert adata.uns["stage_genes"]["counts"] == {
        "tested": 9,
        "normal_vs_tumour": 7,
        "early_vs_late": 6,
        "intervals": 5,
    }
    assert len(adata.uns["stage_genes"]["notes"]) == 0


@pytest.mark.parametrize("normals", [0, 3])
def test_without_enough_normals_early_and_late_decide_alone(normals, caplog):
    adata = cohort_of(LEVELS, ["I", "III", None])[: 24 + normals].copy()
    rn.tl.stage_genes(adata)
    assert adata.var_names[~adata.var["stage_genes"]].tolist() == ["tumour only", "flat"]
    assert "early-late comparison alone" in adata.uns["stage_genes"]["notes"][0]
    assert "early-late comparison alone" in caplog.text


def test_substage_quantiles_are_looser_in_the_early_half():
    # Over a spread of 1, a shift of 0.9 parts the 30th from the 70th percentile but not the quartiles.
    levels = {f"wide{k}": (5, 8, 8, 5) for k in range(5)} | {
        "narrow": (5, 5.9, 5, 5.9),
        "slight": (5, 5.7, 5, 5.7),
    }
    adata = cohort_of(levels, ["I", "II", "III", "IV"], spread=1)
    rn.tl.substage_genes(adata)
    assert adata.var["substage_early"].tolist() == [True] * 6 + [False]
    assert adata.var["substage_late"].tolist() == [True] * 5 + [False, False]


def test_steps_refuse_values_that_are_not_logged(counts):
    with pytest.raises(rn.InputError, match=r"pp\.log2"):
        rn.tl.stage_genes(counts)


def test_wilcoxon_on_real_genes():
    adata = rn.datasets.kipan("TCGA-KIRP")
    rn.pp.stage_labels(adata)
    rn.tl.wilcoxon(adata, "stage_number", groups=["I", "III"])
    expected = mannwhitneyu(*(adata.X[adata.obs["stage_number"] == stage].astype(float) for stage in ("III", "I")))
    np.testing.assert_allclose(adata.var["wilcoxon_p"], expected.pvalue, rtol=1e-9)
    np.testing.assert_allclose(adata.var["wilcoxon_fdr"], false_discovery_control(expected.pvalue), rtol=1e-9)
    np.testing.assert_allclose(adata.var["wilcoxon_auroc"], expected.statistic / 167 / 51)
    with pytest.raises(rn.InputError, match="groups="):
        rn.tl.wilcoxon(adata, "stage_number")


@pytest.mark.parametrize("most_for_products", [10, 1000])
def test_mds_is_the_first_two_principal_components(logged, monkeypatch, most_for_products):
    monkeypatch.setattr("renalis.tl._mds._MOST_FOR_PRODUCTS", most_for_products)
    rn.tl.mds(logged)
    pca = PCA(2, svd_solver="full")
    np.testing.assert_allclose(np.abs(logged.obsm["X_mds"]), np.abs(pca.fit_transform(logged.X)), atol=1e-8)
    np.testing.assert_allclose(logged.uns["X_mds"]["variance_ratio"], pca.explained_variance_ratio_)


def test_the_public_steps_together_are_the_model(quick, simulated_split):
    training, held_out = (rn.pp.log2(adata, copy=True) for adata in simulated_split)
    rn.pp.filter_low_expression(training)
    rn.tl.stage_panel(training, mask_var="expressed", n_subsamples=3, n_fits=2)
    rn.tl.substage_genes(training, mask_var="expressed")
    model = quick().fit(simulated_split[0])
    assert training.var_names[training.var["stage_panel"]].equals(model.genes_.query("panel").index)
    rn.tl.annotate(held_out, model)
    rn.tl.nearest_stage(held_out, training, "renalis_prediction")
    assert held_out.obs["substage"].tolist() == held_out.obs["renalis_substage"].tolist()


def test_overlap_counts_genes_chosen_again(logged):
    rn.tl.stage_panel(logged, n_subsamples=2, n_fits=2)
    rn.tl.panel_overlap(logged)
    panels, table = logged.varm["panel_overlap"], logged.uns["panel_overlap"]["table"]
    assert table["n_shared"].tolist() == panels[logged.var["stage_panel"]].sum().tolist()
    assert table["share_of_panel"].between(0.5, 1).all()
    assert len(panels.T.drop_duplicates()) > 1


def test_no_overlap_set_repeats_the_training_set():
    cohort = rn.datasets.kipan("TCGA-KIRP")[:, :300].copy()
    rn.pp.stage_labels(cohort)
    rn.pp.split(cohort, "stage_group")
    training = cohort[cohort.obs["split"] == "train"].copy()
    rn.tl.stage_panel(training, n_subsamples=2, n_fits=1)
    rn.tl.panel_overlap(training, cohort=cohort)
    assert training.uns["panel_overlap"]["table"]["jaccard"].max() < 1


def test_table_5(simulated_split):
    training, held_out = (rn.pp.log2(adata, copy=True) for adata in simulated_split)
    options = {
        "mask_var": training.var["planted"] == "stage",
        "networks": 4,
        "n_settings": 2,
        "folds": 3,
        "n_jobs": 1,
    }
    rn.tl.compare_classifiers(training, held_out, **options)
    table = training.uns["classifiers"]["table"]
    assert table.index.tolist() == [
        "network",
        "random forest",
        "SVM",
        "extra trees (stand-in for cforest)",
        "GLM",
    ]
    assert (table[["auroc", "accuracy", "pr_auc_late", "training_accuracy"]] > 0.85).all(axis=None)
    with pytest.raises(rn.InputError, match="both sides"):
        rn.tl.compare_classifiers(training, training[:40], **options)


def test_unstaged_patients_are_compared_with_their_clinical_stage(model, held_out):
    table = model.predict(held_out)
    held_out.obs[LABEL] = [None] * 5 + ["Stage I"] * (held_out.n_obs - 5)
    sibling, opposite = {"I": "II", "II": "I", "III": "IV", "IV": "III"}, {"early": "IV", "late": "I"}
    clinical = [table["substage"][0], sibling[table["substage"][1]], opposite[table["prediction"][2]]]
    held_out.obs["ajcc_clinical_stage"] = clinical + [None] * (held_out.n_obs - 3)
    rn.tl.stage_unstaged(held_out, model)
    assert len(held_out.uns["unstaged"]["predictions"]) == 5
    assert held_out.uns["unstaged"]["agreement"] == {"compared": 3, "half": 2, "stage": 1}


@pytest.mark.parametrize("mask", [None, np.arange(600) < 200])
def test_tools_do_not_take_depth_for_expression(mask):
    counts = rn.datasets.simulate(60, 0, 600, n_planted=0)
    counts.obs["batch"] = np.where(np.arange(60) < 30, "deep", "shallow")
    counts.X[:30] *= 5
    logged = rn.pp.log2(counts, copy=True)
    for adata in (counts, logged):
        rn.tl.wilcoxon(adata, "batch", mask_var=mask)
    assert counts.var["wilcoxon_p"].equals(logged.var["wilcoxon_p"])
    assert (counts.var["wilcoxon_fdr"] < 0.05).sum() <= 2
