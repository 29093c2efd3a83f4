import anndata
import numpy as np
import pandas as pd
import pytest

import renalis as rn
from renalis._data.sample_types import names_normal_tissue
from renalis._data.samples import labelled_rows, patients
from renalis._data.stages import read_stages, staged_tumours
from renalis._data.tissues import origin_rows


def with_obs(index=None, **columns):
    obs = pd.DataFrame(columns, index=index).rename(str)
    return anndata.AnnData(np.ones((len(obs), 1)), obs)


@pytest.mark.parametrize(
    ("written", "stage"),
    [
        ("Stage IIIa", "III"), ("III", "III"), (3, "III"), (3.0, "III"), ("stage iii", "III"), ("STAGE IV", "IV"),
        ("Stage IIIC1", "III"), ("Stage IIID", "III"),
        (" 2b ", "II"), ("Stage_I", "I"), ("Late", "late"), ("Stage IS", None),
        ("Stage 0", None), ("Stage X", None), ("Stage Tis", None), ("'--", None), ("[Not Available]", None),
        ("Not Reported", None), (None, None),
    ],
)  # fmt: skip
def test_stages_as_people_write_them(written, stage):
    assert read_stages(with_obs(stage=[written]), "stage").dropna().tolist() == ([stage] if stage else [])


@pytest.mark.parametrize("written", ["T3a", "11", "Stage V", "I/II", 2.5])
def test_other_text_is_not_guessed(written):
    with pytest.raises(rn.InputError, match="not stages"):
        read_stages(with_obs(stage=[written]), "stage")


def test_barcodes_give_patient_and_tissue():
    ids = [
        "TCGA.AA.0001.01B",
        "TCGA-AA-0001-01A",
        "tcga-aa-0001-11a",
        "TCGA-AA-0002-06A-11R",
        "TCGA-AA-0003",
        "TCGA-AA-0004-01",
    ]
    adata = with_obs(ids, stage=["I", "I", "I", "IV", "II", None])
    assert patients(adata).str[-1].tolist() == list("111234")
    rows = staged_tumours(adata, "stage")
    assert rows.labels.to_dict() == {"TCGA-AA-0001-01A": "I", "TCGA-AA-0003": "II"}
    assert rows.left_out == {
        "normal tissue": 1,
        "not a primary tumour": 1,
        "without a label": 1,
        "further sample of a patient": 1,
    }


def test_normals_are_a_class_of_sample_type(counts):
    assert labelled_rows(counts, "sample_type").labels.value_counts().tolist() == [100, 20]
    assert labelled_rows(counts, "ajcc_pathologic_stage").left_out == {"normal tissue": 20}


@pytest.mark.parametrize(
    ("written", "classes"),
    [
        (["-", "+", "++", "NA"], ["-", "+", "++"]),
        (["R", "r", "R", "-"], ["R", "R", "R"]),
        (["1.1", "1.10", "2", "2.0", "2", "1.1"], ["1.1", "1.10", "2", "2", "2", "1.1"]),
    ],
)
def test_classes_as_people_write_them(written, classes):
    assert labelled_rows(with_obs(y=written), "y").labels.tolist() == classes


@pytest.mark.parametrize("values", [np.linspace(0, 1, 9), np.arange(200) % 60])
def test_a_measurement_is_no_class(values):
    with pytest.raises(rn.InputError, match="continuous"):
        labelled_rows(with_obs(y=values), "y")


def test_cultures_and_blood_stand_for_no_organ_and_normal_like_is_a_tumour():
    types = [
        "Primary Xenograft Tissue",
        "Buccal Cell Normal",
        "Lymphoid Normal",
        "Primary Tumor",
        "Solid Tissue Normal",
    ]
    adata = with_obs(sample_type=types, project=["TCGA-BRCA"] * 3 + ["Normal-like", "TCGA-BRCA"])
    labels = origin_rows(adata, "project", normals=True, metastases=True).labels
    assert labels.to_dict() == {"3": "Normal-like", "4": "normal breast"}
    assert list(map(names_normal_tissue, labels)) == [False, True]


def test_a_general_tool_says_whom_it_leaves_out(logged, caplog):
    logged.obs["batch"] = np.resize(["a", "b"], logged.n_obs)
    rn.tl.wilcoxon(logged, "batch")
    assert "20 normal tissue" in caplog.text
    rn.tl.wilcoxon(logged, "batch", all_samples=True)
    assert logged.uns["wilcoxon"]["left_out"] == {}
