import anndata
import numpy as np
import pandas as pd
import pytest

import renalis as rn
from renalis._data.samples import labelled_rows, patients
from renalis._data.stages import read_stages, staged_tumours


def with_obs(index=None, **columns):
    obs = pd.DataFrame(columns, index=index).rename(str)
    return anndata.AnnData(np.ones((len(obs), 1)), obs)


@pytest.mark.parametrize(
    ("written", "stage"),
    [
        ("Stage IIIa", "III"), ("III", "III"), (3, "III"), (3.0, "III"), ("stage iii", "III"), ("STAGE IV", "IV"),
        ("Stage IIIC1", "III"), (" 2b ", "II"), ("Stage_I", "I"), ("Late", "late"), ("Stage IS", None),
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
