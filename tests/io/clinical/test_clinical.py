import tarfile

import numpy as np
import pandas as pd
import pytest

import renalis as rn
from renalis._data.stages import staged_tumours

STAGE = "ajcc_pathologic_stage"


@pytest.fixture
def labelled(tmp_path):
    def labelled(samples, text, **options):
        pd.DataFrame(50.0, ["TP53", "VHL"], samples).rename_axis("gene").to_csv(tmp_path / "x.csv")
        (tmp_path / "labels.csv").write_text(text)
        return rn.io.read(tmp_path / "x.csv", "fpkm", tmp_path / "labels.csv", **options)

    return labelled


def known(column):
    return column.dropna().to_dict()


def test_the_primary_diagnosis_of_the_real_2025_archive(shared):
    path = shared / "formats/gdc_clinical/clinical.cohort.2025-08-17.tar.gz"
    with tarfile.open(path) as archive:
        rows, visits = (
            pd.read_csv(
                archive.extractfile(name), sep="\t", na_values="'--", index_col="cases.submitter_id", low_memory=False
            )
            for name in ("clinical.tsv", "follow_up.tsv")
        )
    primary = rows[rows["diagnoses.diagnosis_is_primary_disease"]].groupby(level=0).first()
    obs = rn.io.read(path).obs
    for name in (STAGE, "icd_10_code"):
        assert known(obs[name]) == known(primary[f"diagnoses.{name}"])
    assert known(obs["icd_10_code"]) != known(rows["diagnoses.icd_10_code"][~rows.index.duplicated()])
    contact = (
        pd.concat([rows["diagnoses.days_to_last_follow_up"], visits["follow_ups.days_to_follow_up"]])
        .groupby(level=0)
        .max()
    )
    alive = obs.index[obs["vital_status"] == "Alive"]
    np.testing.assert_array_equal(obs["survival_days"][alive], contact[alive])


def test_real_tables_of_two_sources_agree(shared):
    oldest = rn.io.read(shared / "formats/gdc_clinical/kirc_oldest.tsv").obs
    portal = rn.io.read(shared / "formats/cbioportal").obs.set_index("patient")
    for name in (STAGE, "vital_status", "survival_days"):
        assert (oldest[name][portal.index].astype(object) == portal[name].astype(object)).mean() > 0.97


@pytest.mark.parametrize(
    "listed", ["TCGA-AA-0001", "tcga.aa.0001", "TCGA-AA-0001-01", "TCGA.AA.0001.01A", "TCGA-AA-0001-01A-11R-A100-07"]
)
@pytest.mark.parametrize(
    "sample", ["TCGA-AA-0001", "TCGA.AA.0001.01", "TCGA-AA-0001-01A", "TCGA.AA.0001.01A.11R.A100.07"]
)
def test_barcodes_of_any_length_and_punctuation_meet(labelled, sample, listed):
    adata = labelled([sample, "TCGA-AA-0002-01"], f"barcode,stage\n{listed},iiia\nTCGA-AA-0009,1\n")
    assert known(adata.obs[STAGE]) == {sample: "Stage IIIA"}
    assert adata.obs["patient"].tolist() == ["TCGA-AA-0001", "TCGA-AA-0002"]
    assert "1 of 2 samples found no clinical row" in adata.uns["read"]["notes"][0]


def test_a_tumours_row_does_not_make_its_normal_a_tumour(labelled):
    adata = labelled(
        ["TCGA-AA-0001-01A", "TCGA-AA-0001-11A"],
        "patient,sample,sample_type,stage\nTCGA-AA-0001,TCGA-AA-0001-01,Primary,3\n",
    )
    assert adata.obs["sample_type"].tolist() == ["Primary Tumor", "Solid Tissue Normal"]
    assert adata.obs[STAGE].tolist() == ["Stage III"] * 2


def test_a_users_own_columns(labelled):
    text = "Biopsy;Donor;Stage;Vital status;OS months;Purity\n"
    text += "1-a;007;2;deceased;12;0,5\n2-b;007;'--;0:LIVING;[Not Available];0,25\n"
    obs = labelled(["X1.a", "X2.b"], text, patient_column="Donor").obs
    assert obs["patient"].tolist() == ["007", "007"]
    assert obs["Purity"].tolist() == [0.5, 0.25]
    assert obs["vital_status"].tolist() == ["Dead", "Alive"]
    assert (known(obs[STAGE]), known(obs["survival_days"])) == ({"X1.a": "Stage II"}, {"X1.a": 365})


def test_numbered_samples_meet_ids_and_never_labels(labelled):
    assert known(labelled(["1", "2"], "Lab no,stage\n2,1\n1,3\n").obs[STAGE]) == {"1": "Stage III", "2": "Stage I"}
    assert labelled(["1", "2"], "patient,stage,lesions\nA,2,1\nB,1,2\n").uns["read"]["n_without_clinical"] == 2


def test_a_data_frame_serves_as_a_table(tmp_path):
    (tmp_path / "x.csv").write_text("gene,A,B\nTP53,50,3\nVHL,1,90\n")
    adata = rn.io.read(
        tmp_path / "x.csv", "fpkm", pd.DataFrame({"stage": [4, np.nan], "os_days": [1.125, 30]}, ["B", "A"])
    )
    assert (known(adata.obs[STAGE]), known(adata.obs["survival_days"])) == ({"B": "Stage IV"}, {"A": 30, "B": 1.125})


def test_wilms_stages_never_pass_for_ajcc(labelled):
    adata = labelled(
        ["TARGET-50-PAAAAA-01A", "TCGA-AA-0001-01A"],
        "submitter_id,tumor_stage\nTARGET-50-PAAAAA,iii\nTCGA-AA-0001,stage ii\n",
    )
    assert known(adata.obs[STAGE]) == {"TCGA-AA-0001-01A": "Stage II"}
    assert adata.obs["tumor_stage"].iloc[0] == "iii"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sample,stage\nA,I\nA,III\n", "'A' have several different values"),
        ("sample,vital_status,os_days\nA,Dead,100\nA,Alive,900\n", "'A' have several different values"),
        ("Tumour,Matched,stage\nA,B,I\nB,A,II\n", "'Tumour', 'Matched'.*--sample-column"),
        ("tumour_id,normal_id,stage\nA,B,I\n", "--sample-column"),
        ("sample,kind,group\nA,Tumor,Normal\nB,Normal,Tumor\n", "disagree"),
    ],
)
def test_doubtful_labels_are_refused(labelled, text, message):
    with pytest.raises(rn.InputError, match=message):
        labelled(["A", "B"], text)


def test_replicates_follow_firehoses_rule_after_ffpe(labelled):
    ends = {
        "0001": ["01A-11T-A300-07", "01A-11R-A200-07", "01A-11H-A100-07"],
        "0002": ["01A-21R-A100-07", "01A-11R-A200-07"],
        "0003": ["01A-11R-A100-07", "01A-21R-A100-07"],
        "0004": ["01B-11H-A277-07", "01A-11R-A100-07"],
    }
    samples = [f"TCGA-AA-{patient}-{end}" for patient in ends for end in ends[patient]]
    rows = "".join(f"{name},I,{'01B' in name}\n" for name in samples)
    adata = labelled(samples, "sample,stage,is_ffpe\n" + rows)
    assert staged_tumours(adata, STAGE).labels.index.tolist() == [
        f"TCGA-AA-{patient}-{ends[patient][-1]}" for patient in ends
    ]


@pytest.mark.parametrize(("other", "read"), [("legend", True), ("more patients", False)])
def test_a_workbook_is_read_past_a_legend_but_not_past_a_second_table(tmp_path, other, read):
    patients = pd.DataFrame({"Patient ID": list("abcd"), "Stage": [1, 2, 3, 4]})
    others = {
        "legend": pd.DataFrame({"Column": ["Patient ID", "Stage"], "Meaning": ["from the biobank", "AJCC"]}),
        "more patients": patients[:2].assign(**{"Patient ID": ["e", "f"]}),
    }
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        others[other].to_excel(book, sheet_name=other, index=False)
        patients.to_excel(book, sheet_name="patients", index=False, startrow=2)
    if read:
        assert rn.io.read(tmp_path / "book.xlsx").obs["ajcc_pathologic_stage"]["c"] == "Stage III"
    else:
        with pytest.raises(rn.InputError, match=f"'{other}', 'patients'"):
            rn.io.read(tmp_path / "book.xlsx")


@pytest.mark.parametrize("header", ["#,Library,Path. stage,Age", "#No,Library,Path. stage,Age"])
@pytest.mark.parametrize("title", ["", "Kidney cohort\n\n"])
def test_a_header_that_starts_with_a_hash_is_no_comment(tmp_path, header, title):
    (tmp_path / "x.csv").write_text("gene,a,b\nTP53,1,2\nVHL,3,4\n")
    (tmp_path / "sheet.csv").write_text(f"{title}{header}\n1,b,IV,81\n2,a,II,50\n")
    obs = rn.io.read(tmp_path / "x.csv", "counts", clinical=tmp_path / "sheet.csv").obs
    assert obs["ajcc_pathologic_stage"].tolist() == ["Stage II", "Stage IV"]
    assert obs["Age"].tolist() == [50, 81]
