"""Reads the shared files onto one set of genes and a linear per-length scale, and assembles the training cohort."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd

from renalis._core.folds import stratified_folds
from renalis._core.origin.training_set import PRIOR_POWER, TrainingSet, length_bias, size_factors
from renalis._data.conversion import PER_LENGTH, unlogged
from renalis._data.genes import annotation, match_genes
from renalis._data.tissues import METASTATIC_SITES, ORGAN_OF

DATA = Path(__file__).parents[3] / "shared/data"
N_FOLDS = 3
# Each pipeline is shifted onto those above it. The medians' file holds two, told apart by their sums.
PIPELINES = {
    "htseq": ["cohorts/luad", "cohorts/lusc", "cohorts/lihc_chol", "cohorts/paad", "cohorts/skcm",
              "origin/tcga_eight_htseq"],
    "medians_fpkm": ["origin/tcga_medians"],
    "medians_tpm": [],
    "rsem": ["cohorts/kidney_rsem", "origin/tcga_colorectal"],
    "batch_corrected": ["origin/tcga_thirty_types"],
    "paired": ["cohorts/paired_five", "origin/tcga_paired_six"],
    "rsem_gencode": ["origin/normals_rsem"],
    "atlas": ["origin/hpa_normal_tissues"],
}  # fmt: skip
UNSTATED_UNITS = {"cohorts/kipan": "log2_normalized_counts", "cohorts/paired_five": "log2_normalized_counts"}
MOST_DISAGREEMENT = 1.5  # log2: a gene on which the training pipelines differ more will not travel either
OWN_ORGAN, RARE_SITE = 0.2, 0.15
# Each organ's tissues in the Human Protein Atlas and GTEx.
TISSUES = {
    "adrenal gland": "adrenal_gland", "bladder": "urinary_bladder bladder", "bone marrow": "bone_marrow",
    "brain": "amygdala basal_ganglia cerebellum cerebral_cortex hippocampal_formation hypothalamus midbrain "
             "spinal_cord",
    "breast": "breast", "cervix": "cervix vagina", "colon or rectum": "colon rectum", "gallbladder": "gallbladder",
    "head and neck": "tongue", "kidney": "kidney", "liver": "liver", "lung": "lung",
    "lymphoid tissue": "lymph_node spleen tonsil appendix", "muscle": "skeletal_muscle heart_muscle",
    "oesophagus": "esophagus", "ovary": "ovary fallopian_tube", "pancreas": "pancreas",
    "prostate": "prostate seminal_vesicle", "salivary gland": "salivary_gland salivary", "skin": "skin",
    "small intestine": "duodenum small_intestine", "soft tissue": "adipose_tissue smooth_muscle", "stomach": "stomach",
    "testis": "testis", "thymus": "thymus", "thyroid": "thyroid_gland", "uterus": "endometrium uterus",
}  # fmt: skip
ORGAN_OF_TISSUE = {tissue: organ for organ, tissues in TISSUES.items() for tissue in tissues.split()}
# These four were sequenced at another centre than most of TCGA; beside each, its nearest relatives that were not.
OTHER_CENTRE = {"STAD": "COAD PAAD", "ESCA": "COAD HNSC LUSC", "OV": "UCEC", "LAML": "DLBC"}
# Patients with RNA-seq, to the nearest ten or so.
TCGA_PATIENTS = {
    "ACC": 80, "BLCA": 410, "BRCA": 1090, "CESC": 300, "CHOL": 40, "COAD": 620, "DLBC": 50, "ESCA": 180, "GBM": 160,
    "HNSC": 520, "KICH": 70, "KIRC": 530, "KIRP": 290, "LAML": 170, "LGG": 520, "LIHC": 370, "LUAD": 520, "LUSC": 500,
    "MESO": 90, "OV": 380, "PAAD": 180, "PCPG": 180, "PRAD": 500, "SARC": 260, "SKCM": 470, "STAD": 420, "TGCT": 150,
    "THCA": 500, "THYM": 120, "UCEC": 550, "UCS": 60, "UVM": 80,
}  # fmt: skip


@cache
def coding_genes() -> pd.DataFrame:
    """The protein-coding genes of known length, by Ensembl id."""
    facts = annotation(ad.read_h5ad(DATA / "origin/tcga_medians.h5ad").var_names)
    return facts[(facts["coding"] == 1) & facts["length"].notna()]


def per_length(adata: ad.AnnData, unit: str) -> np.ndarray:
    """Samples x `coding_genes`, linear and per length; NaN where not measured."""
    genes = coding_genes()
    matched = match_genes(adata.var, genes.index)
    values = np.array(adata[:, matched.to_numpy()].X, np.float32)
    values = unlogged(values, unit, (values < 0).any())
    x = np.full((adata.n_obs, len(genes)), np.nan, np.float32)
    x[:, genes.index.get_indexer(matched.index)] = values
    return x if unit.removeprefix("log2_") in PER_LENGTH else x / genes["length"].to_numpy(np.float32) * 1000


def read(names: list[str]) -> tuple[np.ndarray, pd.DataFrame]:
    """These files' values, and for each row its `file`, `patient`, class `label`, and whether it is `normal`."""
    values, tables = [], []
    for name in names:
        adata = ad.read_h5ad(DATA / f"{name}.h5ad")
        obs = adata.obs.astype(str).reindex(columns=["project", "patient", "sample_type", "biopsy_site"])
        project = obs["project"].str.replace("READ", "COAD")
        normal = (obs["sample_type"] == "Solid Tissue Normal") | ~project.str.startswith("TCGA")
        label = project.where(
            ~normal, "normal " + project.str.split("-").str[1].map(ORGAN_OF | ORGAN_OF_TISSUE).astype(object)
        )
        patient = obs["patient"].astype(object).fillna(obs.index.to_series())
        tables.append(obs.assign(file=name.split("/")[1], label=label, normal=normal, patient=patient))
        values.append(per_length(adata, adata.uns.get("unit", UNSTATED_UNITS.get(name, "counts"))))
    return np.vstack(values), pd.concat(tables).reset_index(names="sample")


def class_medians(x: np.ndarray, rows: pd.DataFrame) -> pd.DataFrame:
    """Classes x genes, log2, for classes with a summary profile or at least four samples."""
    enough = rows[rows["summary"] | (rows.groupby("label")["label"].transform("size") >= 4)]
    return pd.DataFrame(np.log2(x[enough.index] + 1)).groupby(enough["label"].to_numpy()).median()


def harmonise(x: np.ndarray, rows: pd.DataFrame) -> np.ndarray:
    """Remove each pipeline's per-gene offset from `x` in place, and return each gene's largest offset."""
    # The melanoma samples are mostly metastases, and their median is of primaries.
    comparable = rows[rows["label"] != "TCGA-SKCM"]
    reference, largest = class_medians(x, comparable[comparable["pipeline"] == "htseq"]), np.zeros(x.shape[1])
    for pipeline in list(PIPELINES)[1:]:
        own = comparable[comparable["pipeline"] == pipeline]
        theirs, ours = class_medians(x, own).align(reference, join="inner")
        weights = (np.maximum(theirs, ours) / 3).clip(0, 1) ** 2  # a silent gene shows no offset
        offset = (((theirs - ours) * weights).sum() / (weights.sum() + 0.5)).to_numpy()
        x[rows["pipeline"] == pipeline] *= np.exp2(-offset)
        reference = pd.concat([reference, class_medians(x, own).drop(reference.index, errors="ignore")])
        largest = np.maximum(largest, np.abs(offset))
    return largest


def host_weights(classes: list[str]) -> np.ndarray:
    """Classes x classes: a tumour lies in its own organ or where metastases grow; a normal beside any tissue."""
    organs = np.array([ORGAN_OF.get(name.removeprefix("TCGA-"), name.removeprefix("normal ")) for name in classes])
    normal = np.char.startswith(classes, "normal")
    sites = normal * np.array([METASTATIC_SITES.get(organ, RARE_SITE) for organ in organs])
    own_fraction = np.where(normal, 0.5, OWN_ORGAN)[:, None]
    return own_fraction * (normal & (organs == organs[:, None])) + (1 - own_fraction) * sites / sites.sum()


def class_weights(classes: list[str]) -> np.ndarray:
    """By the cancers' numbers in all of TCGA, since the samples here are no fair draw."""
    return np.array([TCGA_PATIENTS.get(name.removeprefix("TCGA-"), 1) for name in classes]) ** PRIOR_POWER


def technical_biases(x: np.ndarray, rows: pd.DataFrame, lengths: np.ndarray) -> np.ndarray:
    """Two log2 shifts that say nothing of the tissue: by gene length, and by sequencing centre."""
    medians = class_medians(x, rows[rows["file"] == "tcga_medians"]).rename(lambda name: name.removeprefix("TCGA-"))
    centre = np.median([medians.loc[code] - medians.loc[near.split()].mean() for code, near in OTHER_CENTRE.items()], 0)
    return np.array([length_bias(lengths), centre.clip(-2, 2)])


@dataclass(frozen=True)
class Training:
    """The cohort, a table of its rows with their `fold`, its classes, and its genes' places in `coding_genes`."""

    cohort: TrainingSet
    rows: pd.DataFrame
    classes: list[str]
    genes: np.ndarray


def assemble() -> Training:
    """Everything that the ready model learns from."""
    files = {name: pipeline for pipeline, names in PIPELINES.items() for name in names}
    x, rows = read(list(files))
    rows["pipeline"] = rows["file"].map({name.split("/")[1]: pipeline for name, pipeline in files.items()})
    rows.loc[(rows["file"] == "tcga_medians") & (np.nansum(x, axis=1) > 5e5), "pipeline"] = "medians_tpm"
    rows["summary"] = rows["file"].isin(["tcga_medians", "hpa_normal_tissues"])
    # Of a patient's copies in several files, keep the one with most genes.
    widest_first = rows.iloc[np.argsort(np.isnan(x).sum(axis=1), kind="stable")].dropna(subset="label")
    kept = widest_first.drop_duplicates(["patient", "label", "sample_type"]).index.sort_values()
    x, rows = x[kept], rows.loc[kept].reset_index(drop=True)

    x /= size_factors(x)[:, None]
    disagreement = harmonise(x, rows)
    complete = np.isfinite(x[rows["summary"] | (rows["pipeline"] == "htseq")]).all(axis=0)
    genes = np.flatnonzero(complete & (disagreement < MOST_DISAGREEMENT))
    x = x.take(genes, axis=1)

    patients = rows[~rows["summary"]].drop_duplicates("patient")
    folds = stratified_folds(patients["label"].factorize()[0], N_FOLDS, np.random.default_rng(0))
    rows["fold"] = rows["patient"].map(pd.Series(folds, patients["patient"])).fillna(-1).astype(int)
    codes, labels = rows["label"].factorize(sort=True)
    classes = labels.tolist()
    cohort = TrainingSet.of(
        x,
        codes,
        np.char.startswith(classes, "normal"),
        summary=rows["summary"].to_numpy(),
        class_weights=class_weights(classes),
        hosts=host_weights(classes),
        biases=technical_biases(x, rows, coding_genes()["length"].to_numpy(float)[genes]),
    )
    return Training(cohort, rows, classes, genes)
