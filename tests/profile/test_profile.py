"""The profile, on a mixed batch of other labs' real samples."""

import anndata
import numpy as np
import pandas as pd
import pytest

import renalis as rn
from renalis._data.genes import match_genes
from renalis.cli import main

ANSWERS = ["origin", "stage", "risk_group", "survival_5y"]


@pytest.fixture
def batch(other_lab):
    kidneys, melanomas = other_lab("kidney_msk"), other_lab("melanoma_gide")
    normal = (kidneys.obs["sample_type"] == "Solid Tissue Normal").to_numpy()
    tumour, healthy = kidneys[~normal].X[1], kidneys[normal].X[0]
    melanoma = (
        match_genes(melanomas.var, kidneys.var_names)
        .map(2 ** melanomas.to_df().iloc[0] - 1)
        .reindex(kidneys.var_names)
        .fillna(0)
    )
    failed = np.random.default_rng(0).poisson(tumour / 100) * 90.0
    names = ["tumour", "healthy", "melanoma", "failed", "empty"]
    x = np.array([tumour, healthy, melanoma, failed, 0 * tumour], np.float32)
    return anndata.AnnData(x, pd.DataFrame(index=names), kidneys.var[[]], {"unit": "tpm"})


def test_each_sample_gets_the_answers_that_apply_and_the_reasons_for_the_rest(batch):
    table = rn.profile(batch).set_index("sample")
    assert table["origin"].fillna("").tolist() == ["TCGA-KIRC", "normal kidney", "TCGA-SKCM", "", ""]
    assert table["library"].tolist() == ["ok", "ok", "ok", "poor", "too few genes"]
    assert table.loc["tumour", ANSWERS].notna().all()
    assert table.loc["tumour", "stage_model"] == "kirc-stage"
    assert table.drop("tumour")[ANSWERS[1:]].isna().all(axis=None)
    assert table["stage_reason"][1:4].tolist() == [
        "it is normal tissue",
        "it is not a kidney cancer",
        "its origin has no call",
    ]
    for sample in table.index:
        alone = rn.profile(batch[[sample]]).set_index("sample")
        pd.testing.assert_frame_equal(alone, table.loc[[sample]], check_dtype=False, atol=1e-4)


def test_a_metastasis_is_not_staged_and_a_wrong_label_is_named(batch):
    batch = batch[:2].copy()
    batch.obs["biopsy_site"], batch.obs["sample_type"] = ["lung", "kidney"], ["Tumor", "Tumor"]
    table = rn.profile(batch)
    assert table["origin"][0] == "TCGA-KIRC"
    assert table[ANSWERS[1:]].isna().all(axis=None)
    assert "not taken from the kidney" in table["survival_reason"][0]
    assert table["note"][1] == "is labelled a tumour, but looks like normal tissue"


def test_a_kidney_cancer_in_liver_may_be_a_metastasis(other_lab):
    (row,) = rn.profile(other_lab("kidney_miao")[["RCC_18_T_SCR"]]).to_dict("records")
    assert (row["origin"], row["host_tissue"], row["stage_status"]) == ("TCGA-KIRC", "liver", "uncertain")
    assert row["survival_reason"].startswith("may be a metastasis, as it holds much normal liver")


def test_salmons_folders_and_an_untidy_sheet_give_the_page(batch, shared, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    transcripts = [f"ENST{number:011}" for number in range(batch.n_vars)]
    pd.DataFrame({"tx": transcripts, "gene": batch.var_names}).to_csv("map.csv", index=False)
    for name, tpm in batch.to_df().iterrows():
        (folder := tmp_path / f"quants/{name}_quant").mkdir(parents=True)
        columns = {"Name": transcripts, "Length": 1200, "EffectiveLength": 1000, "TPM": tpm, "NumReads": 30 * tpm}
        pd.DataFrame(columns).to_csv(folder / "quant.sf", sep="\t", index=False)
    (tmp_path / "sheet.csv").write_text("#,Biopsy ,Path. stage,Age (years)\n1,Tumour,IV,81\n2,melanoma,III,n/a\n")
    (tmp_path / "other.csv").write_text("Biopsy,Stage\nP1,IV\n")
    command = (
        f"profile quants --tx2gene map.csv --gene-sets {next((shared / 'gene_sets').glob('*.gmt'))} -o out".split()
    )
    assert main([*command, "--clinical", "other.csv"]) == 2
    assert main([*command, "--clinical", "sheet.csv"]) == 0
    table = (
        pd.read_csv("out/profile.csv", index_col="sample").loc[batch.obs_names + "_quant"].reset_index(names="sample")
    )
    without = rn.profile(batch)
    assert table["origin"].fillna("").tolist() == without["origin"].fillna("").tolist()
    assert (table["survival_basis"][0], without["survival_basis"][0]) == ("genes and covariates", "genes")
    assert table["survival_5y"][0] < without["survival_5y"][0] - 0.1
    assert set(pd.read_csv(tmp_path / "out/genes.csv")["sample"]) == set(table["sample"][:3])
    assert pd.read_csv(tmp_path / "out/pathways.csv")["gene_set"].str.startswith("HALLMARK").any()
    page = (tmp_path / "out/report.html").read_text()
    for name in ("pan-cancer-origin", "kirc-stage", "kidney-survival"):
        assert rn.models.load(name).accuracy in page
    assert 'src="http' not in page


def test_a_folder_of_models_replaces_the_ready_ones(batch, tmp_path):
    with pytest.raises(rn.InputError, match="build-models"):
        rn.profile(batch, models=tmp_path)
    own = rn.models.StageClassifier().fit(rn.datasets.kipan("TCGA-KIRC")[:100])
    own.save(tmp_path / "kirc-stage.renalis")
    table = rn.profile(batch[:1], models=tmp_path)
    assert (table["stage_model"][0], table["survival_model"][0]) == (own.name, "kidney-survival")
    assert table["p_late"][0] == pytest.approx(own.predict(batch[:1])["p_late"][0])
    own.save(tmp_path / "kidney-survival.renalis")
    with pytest.raises(rn.InputError, match="a model of stage, not of survival"):
        rn.profile(batch, models=tmp_path)
