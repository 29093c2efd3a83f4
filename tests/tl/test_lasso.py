import numpy as np
import pandas as pd
import pytest
from anndata import AnnData

import renalis as rn

CASES = [
    "binomial", "binomial_net", "tall", "misclassification", "given_lambdas", "tiny_folds", "multinomial",
    "multinomial_net", "four_classes",
]  # fmt: skip


def assert_fit_matches(case, backend):
    obs = pd.DataFrame({"y": case["codes"], "fold": case["folds"]}).rename(str)
    adata = AnnData(np.array(case["x"], dtype=float), obs)
    rn.tl.cv_lasso(
        adata,
        "y",
        alpha=case["alpha"],
        folds="fold",
        loss=case["loss"],
        lambdas=case["given"],
        backend=backend,
    )
    result = adata.uns["cv_lasso"]
    np.testing.assert_allclose(result["path"]["lambda"], case["lambda"], rtol=1e-8)
    np.testing.assert_allclose(result["path"]["cvm"], case["cvm"], atol=1e-4)
    np.testing.assert_allclose(result["path"]["cvsd"], case["cvsd"], atol=1e-4)
    for rule in ("min", "1se"):
        assert result[f"lambda_{rule}"] == pytest.approx(case[f"lambda_{rule}"], rel=1e-8)
        found = np.vstack([result["intercepts"].loc[rule], adata.varm[f"cv_lasso_{rule}"]])
        np.testing.assert_allclose(found, case[rule], atol=1e-4, rtol=0)
    assert adata.var["cv_lasso_selected"].tolist() == np.any(case["min"][1:], axis=1).tolist()


@pytest.mark.parametrize("name", CASES)
def test_native_fit_matches_glmnet(answers, name):
    assert_fit_matches(answers["lasso"][name], "python")


@pytest.mark.r
@pytest.mark.parametrize("answers", ["stored"], indirect=True)
@pytest.mark.parametrize("name", ["binomial", "given_lambdas", "multinomial_net"])
def test_the_bridge_returns_what_glmnet_does(answers, name):
    assert_fit_matches(answers["lasso"][name], "r")


@pytest.mark.r
@pytest.mark.parametrize("label", ["stage_group", "stage_number"])
def test_both_backends_select_the_same_real_genes(label):
    adata = rn.datasets.kipan("TCGA-KIRP")[:, : 400 if label == "stage_group" else 40].copy()
    rn.pp.stage_labels(adata)
    for backend in ("python", "r"):
        rn.tl.stability_lasso(
            adata,
            label,
            n_subsamples=2,
            n_fits=8 if label == "stage_group" else 1,
            backend=backend,
            key_added=backend,
        )
    assert adata.uns["r"]["params"]["backend"] == "r"
    assert adata.var["r_selected"].any()
    assert adata.var["r_selected"].equals(adata.var["python_selected"])
    np.testing.assert_allclose(adata.var["r_frequency"], adata.var["python_frequency"])


def test_stability_finds_planted_genes_whatever_the_order_or_the_cores(logged):
    shuffled = logged[::-1, ::-1].copy()
    rn.tl.stability_lasso(logged, "stage_group", n_subsamples=5, n_fits=4, n_jobs=1)
    rn.tl.stability_lasso(shuffled, "stage_group", n_subsamples=5, n_fits=4, n_jobs=2)
    pd.testing.assert_frame_equal(logged.var, shuffled.var[::-1])
    chosen = logged.var.query("lasso_selected")
    assert len(chosen) >= 5
    assert (chosen["planted"] == "stage").mean() > 0.7
    assert logged.var["lasso_selected"].equals(logged.var["lasso_subsamples"] >= 4)


def test_normals_that_carry_a_stage_do_not_train(logged):
    logged.obs["carried"] = logged.obs["ajcc_pathologic_stage"].isin(["Stage III", "Stage IV"])
    tumours = logged[logged.obs["sample_type"] == "Primary Tumor"].copy()
    for adata in (logged, tumours):
        rn.tl.cv_lasso(adata, "carried")
    pd.testing.assert_frame_equal(logged.varm["cv_lasso_min"], tumours.varm["cv_lasso_min"])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"alpha": 0}, r"alpha=0 .*\(0, 1\]"),
        ({"backend": "julia"}, "python"),
        ({"n_fits": 0}, "n_fits"),
        ({"n_subsamples": 3, "min_subsamples": 8}, "at least 8"),
        ({"subsample_share": 0.03}, "each leave 2"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"layer": "absent"}, "no layer"),
        ({"mask_var": "planted"}, "True or False"),
    ],
)
def test_bad_settings_are_named_and_write_nothing(logged, settings, message):
    with pytest.raises(rn.InputError, match=message):
        rn.tl.stability_lasso(logged, "stage_group", **settings)
    assert "lasso_selected" not in logged.var
