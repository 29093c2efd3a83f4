"""The ready origin model, and the tissue check that it gives every other model, on other labs' real samples."""

import subprocess
import sys

import anndata
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import renalis as rn
from renalis._data.genes import match_genes, symbols
from renalis._data.tissues import biopsy_organs
from renalis.models.ready import ORIGIN_FILE

NORMAL = "Solid Tissue Normal"


@pytest.fixture(scope="module")
def origin():
    return rn.models.load("pan-cancer-origin")


@pytest.fixture(scope="module")
def kirc_stage():
    return rn.models.StageClassifier(project="TCGA-KIRC").fit(rn.datasets.kipan())


@pytest.fixture
def kidneys(other_lab):
    adata = other_lab("kidney_msk")
    normal = adata.obs["sample_type"] == NORMAL
    return adata[~normal].copy(), adata[normal].copy()


def with_values(adata, x):
    return anndata.AnnData(x, adata.obs[[]], adata.var, adata.uns)


def test_it_is_small_and_predicts_without_heavy_imports():
    assert ORIGIN_FILE.stat().st_size <= 5e6
    code = """if True:
        import sys, renalis as rn
        assert rn.models.load("pan-cancer-origin").predict(rn.datasets.kipan("TCGA-KICH")[:1])["name"][0]
        print(*{"torch", "sklearn", "numba", "statsmodels", "scipy.stats", "matplotlib"} & set(sys.modules))
    """
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []


def test_liver_rich_biopsies_of_pancreatic_cancer_name_the_pancreas_and_the_liver(origin, other_lab):
    table = origin.predict(adata := other_lab("pancreas_padron"))
    right = table[table["name"] == "pancreatic adenocarcinoma"]
    assert len(right) >= 34
    albumin = adata[right["sample"], match_genes(adata.var, pd.Index(["ALB"]))].X.ravel()
    assert roc_auc_score(right["host_tissue"] == "liver", albumin) > 0.9
    assert set(right["prediction"]) == {"TCGA-PAAD"}


def test_a_tumour_in_much_normal_tissue_is_not_confidently_normal(origin, kidneys):
    tumours, normals = kidneys
    clear = tumours[(origin.predict(tumours)["name"] == "clear cell RCC").to_numpy()]
    table = origin.predict(with_values(clear, 0.3 * clear.X + 0.7 * normals.X[: clear.n_obs]))
    assert not ((table["name"] == "normal kidney") & (table["status"] == "ok")).any()
    assert set(origin.predict(normals)["name"]) == {"normal kidney"}


def test_relatives_that_are_not_told_apart_are_named_as_a_group(origin, other_lab):
    table = origin.predict(other_lab("lung_jung"))
    grouped = table[table["group"] == "lung"]
    assert len(grouped)
    np.testing.assert_allclose(grouped["group_probability"], grouped["p_TCGA-LUAD"] + grouped["p_TCGA-LUSC"])
    assert table["group"][table["status"] == "ok"].isna().all()


def test_a_biopsy_site_helps_and_changes_no_sure_call(origin, other_lab):
    adata = other_lab("urothelial_mariathasan")
    adata.obs = adata.obs[[]]
    plain = origin.predict(adata)
    adata.obs["Biopsy site"] = "Urinary bladder"
    assert (origin.predict(adata)["p_TCGA-BLCA"] > plain["p_TCGA-BLCA"]).mean() > 0.9
    adata.obs["Biopsy site"] = "stomach"
    misled = origin.predict(adata)
    assert (misled["prediction"] == plain["prediction"])[(misled["status"] == "ok") | (plain["status"] == "ok")].all()


@pytest.mark.parametrize(
    ("site", "organ"),
    [("Left renal mass", "kidney"), ("adrenal", "adrenal gland"), ("Gall bladder", "gallbladder"),
     ("hepatic LN", "lymphoid tissue"), ("liver_met", "liver"), ("liver and lung", ""), ("Primary", ""), (None, "")],
)  # fmt: skip
def test_a_site_is_read_as_people_write_it(site, organ):
    assert biopsy_organs(pd.DataFrame({"biopsy_site": [site]})).to_numpy(na_value="")[0] == organ


def test_few_genes_mouse_ids_and_a_failed_library_get_no_call(origin, kidneys):
    sample = kidneys[0][:1]
    mouse = anndata.AnnData(sample.X, var=pd.DataFrame(index=[f"ENSMUSG{at:011}" for at in range(sample.n_vars)]))
    reads = np.random.default_rng(0).poisson(sample.X / 100) * 100.0
    tables = [origin.predict(adata, unit="tpm") for adata in (sample[:, :300], mouse, with_values(sample, 0.9 * reads))]
    table = pd.concat(tables)
    assert table["prediction"].isna().all()
    assert table["status"].tolist() == ["low_coverage", "low_coverage", "unlike_training"]
    assert "poor library" in table["reason"].iloc[2]


def test_mouse_symbols_get_no_call(origin, kidneys):
    sample = kidneys[0][:1].copy()
    sample.var = pd.DataFrame(index=symbols(sample.var_names)).rename(str.capitalize)
    table = origin.predict(sample[:, ~sample.var_names.duplicated()])
    assert table["status"].tolist() == ["low_coverage"]
    assert "mouse" in table["reason"][0]
    sample.var_names = sample.var_names.str.lower()
    assert origin.predict(sample[:, ~sample.var_names.duplicated()])["prediction"][0] == "TCGA-KIRC"


def test_a_stage_model_answers_other_labs_tumours_and_says_what_the_rest_are(kirc_stage, kidneys, other_lab):
    tumours, normals = kidneys
    assert sum(kirc_stage.predict(adata)["prediction"].count() for adata in (tumours, other_lab("kidney_miao"))) >= 48
    for adata, reason in [
        (normals, "looks like normal kidney"),
        (other_lab("melanoma_gide"), "looks like melanoma"),
        (rn.datasets.kipan("TCGA-KIRP"), "looks like papillary RCC: use kirp-stage"),
        (rn.datasets.kipan("TCGA-KICH"), "looks like chromophobe RCC"),
    ]:
        table = kirc_stage.predict(adata)
        assert (table["reason"] == reason).mean() > 0.8
        assert table["prediction"][table["reason"] == reason].isna().all()
        assert (table["status"] == "ok").mean() < 0.02
    assert kirc_stage.predict(normals)["prediction"].isna().all()


def test_a_users_own_model_is_checked_too_and_after_saving(cohort, other_lab, tmp_path):
    rn.models.SurvivalModel(metastases=True).fit(cohort("skcm", "counts")[:150]).save(tmp_path / "model")
    model = rn.models.load(tmp_path / "model")
    assert model.predict(other_lab("melanoma_gide"))["risk_group"].notna().mean() > 0.9
    assert set(model.predict(other_lab("colorectal_thibaudin"))["reason"]) == {"looks like colorectal adenocarcinoma"}


def test_without_the_genes_of_the_tissue_check_no_call_is_ok(kirc_stage, origin):
    patients = rn.datasets.kipan("TCGA-KIRC")[:40]
    telling = match_genes(patients.var, origin.genes_.index)
    table = kirc_stage.predict(patients[:, ~patients.var_names.isin(telling)])
    assert set(table["status"]) <= {"uncertain", "unlike_training"}
    assert set(table["reason"][table["status"] == "uncertain"]) == {"lacks the genes that tell what tissue it is"}


@pytest.mark.parametrize("name", ["kirp-stage", "kirc-stage", "kidney-survival"])
def test_normal_kidneys_are_refused_without_their_textbook_markers(name, shared):
    normals = rn.io.read(shared / "faults/training/normals_no_markers.csv.gz", "counts")
    assert set(rn.models.load(name).predict(normals)["reason"]) == {"looks like normal kidney"}
