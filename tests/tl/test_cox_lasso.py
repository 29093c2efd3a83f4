import anndata
import numpy as np
import pandas as pd
import pytest

import renalis as rn


def fitted(case, backend):
    obs = pd.DataFrame({"survival_days": case["days"], "vital_status": case["event"], "fold": case["folds"]})
    adata = anndata.AnnData(np.array(case["x"], dtype=float), obs.assign(site=case["strata"]).rename(str))
    rn.tl.cv_lasso(
        adata, "vital_status", family="cox", strata="site", alpha=case["alpha"], folds="fold", lambdas=case["given"],
        penalty_factors=case["factors"], backend=backend,
    )  # fmt: skip
    return adata


def assert_fit_matches(case, backend):
    result = (adata := fitted(case, backend)).uns["cv_lasso"]
    np.testing.assert_allclose(result["path"]["lambda"], case["lambda"], rtol=1e-5)
    np.testing.assert_allclose(result["path"][["cvm", "cvsd"]].T, [case["cvm"], case["cvsd"]], rtol=2e-3)
    for rule in ("min", "1se"):
        assert result[f"lambda_{rule}"] == pytest.approx(case[f"lambda_{rule}"], rel=1e-5)
        np.testing.assert_allclose(adata.varm[f"cv_lasso_{rule}"]["log_hazard"], case[rule], atol=1e-4, rtol=0)


@pytest.mark.parametrize("name", ["wide", "wide_net", "tall", "factors", "strata"])
def test_the_native_cox_fit_matches_glmnet(survival_answers, name):
    assert_fit_matches(survival_answers["lasso"][name], "python")


@pytest.mark.r
@pytest.mark.parametrize("survival_answers", ["stored"], indirect=True)
def test_the_bridge_returns_glmnets_cox_fit(survival_answers):
    assert_fit_matches(survival_answers["lasso"]["factors"], "r")
    case = survival_answers["lasso"]["strata"]
    assert fitted(case, "r").uns["cv_lasso"]["path"]["cvm"][0] == pytest.approx(case["cvm"][0])


def test_covariates_are_unpenalised_and_a_patient_without_one_is_counted(followed, tmp_path, caplog):
    adata = rn.pp.log2(followed(), copy=True)
    adata.obs.loc[adata.obs_names[:4], "age"] = np.nan
    rn.tl.cv_lasso(adata, "vital_status", family="cox", covariates=["age"], lambdas=[9, 8], key_added="none")
    assert "4 without a covariate" in caplog.text
    assert not adata.var["none_selected"].any()
    assert 0.02 < adata.uns["none"]["covariates"].loc["age", "min"] < 0.08

    rn.tl.cv_lasso(adata, "vital_status", family="cox", covariates="age", ties="efron", rule="1se")
    assert (adata.var.query("cv_lasso_selected")["planted"] == "stage").mean() > 0.7
    rn.io.write(adata, tmp_path / "fit.h5ad")
    back = anndata.read_h5ad(tmp_path / "fit.h5ad").uns["cv_lasso"]
    pd.testing.assert_frame_equal(back["covariates"], adata.uns["cv_lasso"]["covariates"])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"family": "poisson"}, "'cox'"),
        ({"family": None, "covariates": ["age"]}, "only apply to family='cox'"),
        ({"ties": "exact"}, "'efron'"),
        ({"loss": "class"}, "for classes"),
        ({"strata": "site"}, "no column 'site'"),
        ({"penalty_factors": [1, 2]}, "for every gene"),
        ({"penalty_factors": "planted"}, "for every gene"),
        ({"label": "age"}, "--event"),
        ({"folds": "project"}, "at least 3"),
    ],
)
def test_bad_cox_settings_are_named(followed, settings, message):
    with pytest.raises(rn.InputError, match=message):
        rn.tl.cv_lasso(followed(60), **{"label": "vital_status", "family": "cox"} | settings)
