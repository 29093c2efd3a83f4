import pytest

import renalis as rn

LABEL = "ajcc_pathologic_stage"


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
    table = training.uns["compare_classifiers"]["table"]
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
    assert len(held_out.uns["stage_unstaged"]["predictions"]) == 5
    assert held_out.uns["stage_unstaged"]["agreement"] == {"compared": 3, "half": 2, "stage": 1}
