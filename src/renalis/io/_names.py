"""What the names of columns suggest, each list in order of preference. The contents must bear it out."""

import re

GENE_IDS = (
    "gene_id", "ensembl_id", "ensembl_gene_id", "geneid", "ensembl", "hugo_symbol", "gene", "genes", "gene_symbol",
    "symbol", "gene_name", "feature", "feature_id", "hybridization_ref", "entrez_gene_id", "entrez_id", "entrezid",
    "entrez",
)  # fmt: skip
SAMPLE_IDS = (
    "sample", "sample_id", "sampleid", "barcode", "sample_name", "sample_submitter_id", "sample_barcode", "samples",
)  # fmt: skip
PATIENT_IDS = (
    "cases_submitter_id", "case_submitter_id", "bcr_patient_barcode", "patient", "patient_id", "patientid",
    "submitter_id", "case_id", "case", "subject", "subject_id",
)  # fmt: skip

GENE_FACTS = {
    "gene_name": ("gene_name", "hugo_symbol", "symbol", "gene_symbol", "external_gene_name"),
    "gene_type": ("gene_type", "gene_biotype"),
    "chromosome": ("chromosome", "chr", "seqnames"),
    "length": ("effectivelength", "effective_length", "eff_length", "length", "total_exon_length", "gene_length"),
}
LABELS = {
    "project": ("project", "project_id"),
    "preservation_method": ("preservation_method",),
    "ajcc_pathologic_stage": (
        "ajcc_pathologic_stage", "ajcc_pathologic_tumor_stage", "pathologic_stage", "pathological_stage", "path_stage",
        "tumor_stage", "tumour_stage", "stage",
    ),
    "ajcc_clinical_stage": ("ajcc_clinical_stage", "ajcc_clinical_tumor_stage", "clinical_stage"),
    "cog_renal_stage": ("cog_renal_stage",),
    "icd_10_code": ("icd_10_code", "icd_10", "icd10"),
    "primary_diagnosis": ("primary_diagnosis",),
}  # fmt: skip
_UNIT_WORDS = {
    "count": "counts", "counts": "counts", "readcount": "counts", "reads": "counts", "raw": "counts", "tpm": "tpm",
    "fpkm": "fpkm", "rpkm": "fpkm", "cpm": "cpm", "norm": "normalized_counts", "normalized": "normalized_counts",
    "normalised": "normalized_counts",
}  # fmt: skip
_UNIT_QUALIFIERS = {"read", "expected", "est", "uq"}
HEADINGS = {*GENE_IDS, *SAMPLE_IDS, *PATIENT_IDS, "file_id", "id", "name"}

# The GDC writes a field's group before it, and Xena after it.
_GROUPS = "(?:demographic|diagnoses|follow_ups|samples|project)"
_GDC_GROUP = re.compile(
    rf"^{_GROUPS}\.(?!submitter_id|id$)|^cases\.(?=primary_site|disease_type)|(?<!submitter_id)\.{_GROUPS}$"
)
_PUNCTUATION = re.compile(r"[\W_]+")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|%|[^\W\d_]+")


def plain(name: object) -> str:
    """``diagnoses.AJCC stage`` as ``ajcc_stage``."""
    return _PUNCTUATION.sub("_", _GDC_GROUP.sub("", str(name).lower())).strip("_")


def words(name: object) -> list[str]:
    """``log2FoldChange`` as log, 2, fold, change."""
    return [word.lower() for word in _WORD.findall(_GDC_GROUP.sub("", str(name)))]


def family(name: str) -> str:
    """What a name shares with others of its series: ``S1`` with ``S22``, and ``TumA`` with ``TumB``."""
    return re.sub(r"(?<![A-Z])[A-Z]$", "@", re.sub(r"\d+", "#", name))


def find(columns: list[str], names: tuple[str, ...]) -> int | None:
    """The position of the first of `names` among plain `columns`."""
    return next((columns.index(name) for name in names if name in columns), None)


def unit_named(text: str) -> tuple[str | None, list[str]]:
    """The unit that a column's name or a description states, and its other words."""
    found = words(re.sub(r"(?i)log2(?=[a-z])", "log2 ", text))
    units = {_UNIT_WORDS[word] for word in found if word in _UNIT_WORDS}
    rest = [word for word in found if word not in _UNIT_WORDS and word not in _UNIT_QUALIFIERS]
    unit: str | None = next(
        (unit for unit in ("tpm", "fpkm", "cpm", "normalized_counts", "counts") if unit in units), None
    )
    if unit and "log" in rest:
        at = rest.index("log")
        unit, rest = ("log2_" + unit, rest[:at] + rest[at + 2 :]) if rest[at + 1 : at + 2] == ["2"] else (None, rest)
    return (unit + "_uq" * (unit.endswith("fpkm") and "uq" in found) if unit else None), rest
