"""Classes for tissue of origin, and the genes that mark normal kidney."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis._data.sample_types import NORMAL, OTHER, PRIMARY, names_normal_tissue
from renalis._data.samples import (
    Labelled,
    as_classes,
    as_text,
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
# Relatives that expression does not always tell apart. A cancer may be in two groups.
CANCER_GROUPS = {
    group: [f"TCGA-{code}" for code in codes.split()]
    for group, codes in {
        "kidney": "KICH KIRC KIRP", "lung": "LUAD LUSC", "squamous": "CESC ESCA HNSC LUSC", "upper gut": "ESCA STAD",
        "pancreatobiliary": "CHOL PAAD", "gastrointestinal": "CHOL COAD ESCA PAAD READ STAD",
        "gynaecological": "OV UCEC UCS", "melanocytic": "SKCM UVM", "brain": "GBM LGG",
    }.items()
}  # fmt: skip
# Each organ with the cancers that arise there, whose normals are one tissue; and what people call it as a site.
_ORGANS = {
    "adrenal gland": ("ACC PCPG", "adrenal"),
    "bladder": ("BLCA", r"(?<!gall)(?<!gall )bladder|ureter"),
    "bone marrow": ("LAML", "bone|marrow|osseous|vertebra"),
    "brain": ("GBM LGG", "brain|cerebr|cerebell"),
    "breast": ("BRCA", "breast|mammar"),
    "cervix": ("CESC", "cervix"),
    "colon or rectum": ("COAD READ", "colon|colorect|rectum|rectal|sigmoid"),
    "gallbladder": ("", "gall ?bladder"),
    "head and neck": ("HNSC", r"head and neck|tongue|larynx|pharynx|\boral"),
    "kidney": ("KICH KIRC KIRP WT RT CCSK", r"kidney|\brenal|nephrect"),
    "liver": ("CHOL LIHC", "liver|hepat"),
    "lung": ("LUAD LUSC MESO", "lung|pulmon|pleura"),
    "lymphoid tissue": ("DLBC", r"lymph|\bnod(?:e|al)|\bln\b|spleen|tonsil"),
    "muscle": ("", "muscle"),
    "oesophagus": ("ESCA", "esophag"),
    "ovary": ("OV", "ovar"),
    "pancreas": ("PAAD", "pancrea"),
    "prostate": ("PRAD", "prostat"),
    "salivary gland": ("", "salivary|parotid"),
    "skin": ("SKCM", r"skin|cutane|\bsq\b"),
    "small intestine": ("", "small (?:intestine|bowel)|duoden|jejun|ileum"),
    "soft tissue": ("SARC", "soft tissue|peritone|oment|adipose"),
    "stomach": ("STAD", "stomach|gastric"),
    "testis": ("TGCT", "testi[sc]"),
    "thymus": ("THYM", "thymus"),
    "thyroid": ("THCA", "thyroid"),
    "uterus": ("UCEC UCS", "uterus|endometri"),
}
ORGAN_OF = {cancer: organ for organ, (cancers, _) in _ORGANS.items() for cancer in cancers.split()}
# Rough relative frequencies with which metastases are biopsied there.
METASTATIC_SITES = {
    "liver": 6, "lymphoid tissue": 4, "lung": 3, "soft tissue": 3, "adrenal gland": 1, "bone marrow": 1, "brain": 1,
    "muscle": 1, "skin": 1,
}  # fmt: skip
BIOPSY_SITE = "biopsy_site"


def _organ_named(site: str) -> str | None:
    """A node beside an organ is a node. Any other text with two organs names none."""
    found = [organ for organ, (_, words) in _ORGANS.items() if re.search(words, site.lower().replace("_", " "))]
    return "lymphoid tissue" if "lymphoid tissue" in found else found[0] if len(found) == 1 else None


def biopsy_organs(obs: pd.DataFrame) -> pd.Series:
    """The organ that each sample's ``biopsy_site`` names, or NaN."""
    named = [name for name in obs if re.sub(r"[\W_]+", "_", str(name).strip().lower()) == BIOPSY_SITE]
    sites = as_text(obs[named[0]] if named else pd.Series(None, obs.index, object))
    return sites.map({site: _organ_named(site) for site in sites.dropna().unique()}).astype(object)


def suggested_classes(obs: pd.DataFrame, classes: Sequence[str]) -> np.ndarray:
    """Samples x classes: the biopsy site's normal tissue and, unless metastases often grow there, its cancers."""
    organs = [ORGAN_OF.get(name.removeprefix("TCGA-"), name.removeprefix("normal ")) for name in classes]
    telling = [
        names_normal_tissue(name) or at not in METASTATIC_SITES for name, at in zip(classes, organs, strict=True)
    ]
    return (biopsy_organs(obs).to_numpy()[:, None] == np.array(organs, object)) & telling


def _normal_class(origin: str) -> str:
    if names_normal_tissue(origin):
        return origin
    return f"normal {ORGAN_OF.get(origin.upper().removeprefix('TCGA-').removeprefix('TARGET-'), origin)}"


def in_words(name: str) -> str:
    """A TCGA project as its cancer; any other class as it is."""
    return CANCER_NAMES.get(name, name)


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
