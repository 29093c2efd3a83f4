"""Classes for tissue of origin, and the genes that mark normal kidney."""

import pandas as pd
from anndata import AnnData

from renalis._data.sample_types import NORMAL, OTHER, PRIMARY, names_normal_tissue
from renalis._data.samples import (
    Labelled,
    as_classes,
    check_not_continuous,
    leave_out,
    repeats_of_patient,
    sample_kinds,
)
from renalis._data.slots import check_samples, column

ORIGIN_LABEL = "project"
CANCER_NAMES = {
    f"TCGA-{code}": name
    for code, name in {
        "ACC": "adrenocortical carcinoma", "BLCA": "urothelial carcinoma", "BRCA": "breast carcinoma",
        "CESC": "cervical carcinoma", "CHOL": "cholangiocarcinoma", "COAD": "colorectal adenocarcinoma",
        "DLBC": "diffuse large B-cell lymphoma", "ESCA": "oesophageal carcinoma", "GBM": "glioblastoma",
        "HNSC": "head and neck squamous carcinoma", "KICH": "chromophobe RCC", "KIRC": "clear cell RCC",
        "KIRP": "papillary RCC", "LAML": "acute myeloid leukaemia", "LGG": "lower-grade glioma",
        "LIHC": "hepatocellular carcinoma", "LUAD": "lung adenocarcinoma", "LUSC": "lung squamous carcinoma",
        "MESO": "mesothelioma", "OV": "ovarian serous carcinoma", "PAAD": "pancreatic adenocarcinoma",
        "PCPG": "phaeochromocytoma or paraganglioma", "PRAD": "prostate adenocarcinoma",
        "READ": "rectal adenocarcinoma", "SARC": "sarcoma", "SKCM": "melanoma", "STAD": "gastric adenocarcinoma",
        "TGCT": "testicular germ cell tumour", "THCA": "thyroid carcinoma", "THYM": "thymoma",
        "UCEC": "endometrial carcinoma", "UCS": "uterine carcinosarcoma", "UVM": "uveal melanoma",
    }.items()
}  # fmt: skip
KIDNEY_PROJECTS = ("TCGA-KIRC", "TCGA-KIRP", "TCGA-KICH")
# No tumour of the kidney holds both parts of the nephron, as normal tissue does.
NEPHRON = {
    "proximal": "ACSM2A ACSM2B ALDOB BBOX1 BHMT CUBN LRP2 MIOX PDZK1 SLC13A3 SLC22A6 SLC22A8 SLC34A1 SLC47A1",
    "distal": "AQP2 AQP6 ATP6V0A4 ATP6V0D2 ATP6V1B1 CALB1 CLCNKA CLCNKB FOXI1 KCNJ1 KNG1 SLC12A1 SLC12A3 SLC26A7 "
    "SLC4A1 UMOD",
}
# The normals of two cancers of one organ are one tissue.
_CANCERS_OF = {
    "bladder": "BLCA", "brain": "GBM LGG", "breast": "BRCA", "cervix": "CESC", "colon or rectum": "COAD READ",
    "oesophagus": "ESCA", "head and neck": "HNSC", "kidney": "KICH KIRC KIRP WT RT CCSK", "liver": "LIHC CHOL",
    "lung": "LUAD LUSC", "pancreas": "PAAD", "prostate": "PRAD", "skin": "SKCM", "stomach": "STAD", "thyroid": "THCA",
    "uterus": "UCEC UCS",
}  # fmt: skip
_ORGAN_OF = {cancer: organ for organ, cancers in _CANCERS_OF.items() for cancer in cancers.split()}


def _normal_class(origin: str) -> str:
    if names_normal_tissue(origin):
        return origin
    return f"normal {_ORGAN_OF.get(origin.upper().removeprefix('TCGA-').removeprefix('TARGET-'), origin)}"


def origin_rows(adata: AnnData, label: str, *, normals: bool, metastases: bool) -> Labelled:
    """Primary tumours with their origin and, on request, normals with their organ and other tumours.

    A patient gives one sample of each kind to a class.
    """
    check_samples(adata)
    labels, kinds = as_classes(column(adata.obs, label, "obs")), sample_kinds(adata)
    check_not_continuous(labels, label)
    labels = labels.where(kinds != NORMAL, labels.map(_normal_class, na_action="ignore")).astype(object)
    wanted = (kinds == PRIMARY) | (normals & (kinds == NORMAL)) | (metastases & (kinds == OTHER))
    reasons = {
        "normal tissue": ~wanted & (kinds == NORMAL),
        "not a primary tumour": ~wanted & (kinds != NORMAL),
        "without a label": wanted & labels.isna(),
        "further sample of a patient": repeats_of_patient(adata, wanted & labels.notna(), labels, kinds),
    }
    return leave_out(labels, reasons)


def normals_by_origin(adata: AnnData, label: str) -> pd.Series:
    """Normal samples, one per patient and sorted by id, each with its patient's cancer."""
    labels = as_classes(column(adata.obs, label, "obs"))
    normal = (sample_kinds(adata) == NORMAL) & labels.notna()
    return labels[normal & ~repeats_of_patient(adata, normal)].sort_index()
