import numpy as np
import pandas as pd

import renalis as rn
from renalis.tl.staging.panel import choose_stage_panel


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


def test_the_panel_that_is_returned_is_the_one_that_the_tool_stores(logged):
    mask, settings, before = np.arange(600) % 4 > 0, {"n_subsamples": 2, "n_fits": 2, "max_p": 0.01}, repr(logged)
    found = choose_stage_panel(logged, "stage_group", mask, **settings)
    assert repr(logged) == before
    rn.tl.stage_panel(logged, "stage_group", mask_var=mask, **settings)
    stored = logged.var.loc[mask, ["stage_panel", "stage_genes_p_stage", "stage_genes_pattern", "lasso_frequency"]]
    pd.testing.assert_frame_equal(
        found.genes, stored.set_axis(["panel", "p_stage", "pattern", "lasso_frequency"], axis=1)
    )
    assert (logged.var["planted"][logged.var["stage_panel"]] == "stage").mean() > 0.7
    assert (found.counts["tested"], found.counts["lasso"]) == (450, logged.var["lasso_selected"].sum())
    assert logged.uns["stage_genes"]["params"]["max_p"] == 0.01
    assert logged.uns["stability_lasso"]["params"]["n_fits"] == 2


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
