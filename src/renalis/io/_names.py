"""The column names by which tables are understood, each list in order of preference."""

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
    "length": ("effectivelength", "effective_length", "length", "total_exon_length", "gene_length"),
}
LABELS = {
    "project": ("project", "project_id", "project_project_id"),
    "sample_type": ("sample_type", "definition"),
    "preservation_method": ("preservation_method",),
    "ajcc_pathologic_stage": (
        "ajcc_pathologic_stage", "ajcc_pathologic_tumor_stage", "pathologic_stage", "pathological_stage", "path_stage",
        "tumor_stage", "tumour_stage", "stage",
    ),
    "ajcc_clinical_stage": ("ajcc_clinical_stage", "ajcc_clinical_tumor_stage", "clinical_stage"),
    "cog_renal_stage": ("cog_renal_stage",),
    "icd_10_code": ("icd_10_code", "icd_10", "icd10"),
    "primary_diagnosis": ("primary_diagnosis",),
    "vital_status": ("vital_status", "os_status", "os"),
}  # fmt: skip
SURVIVAL_DAYS = ("survival_days", "os_time", "os_days")
SURVIVAL_MONTHS = ("os_months", "survival_months")
FOLLOW_UP_DAYS = ("days_to_last_follow_up", "days_to_last_followup", "days_last_followup", "days_to_follow_up")

# These hold numbers that are not expression.
NOT_EXPRESSION = {
    *GENE_IDS, *SAMPLE_IDS, *PATIENT_IDS, *SURVIVAL_DAYS, *SURVIVAL_MONTHS, *FOLLOW_UP_DAYS,
    *(name for names in (*GENE_FACTS.values(), *LABELS.values()) for name in names),
    "start", "end", "strand", "width", "transcript_id", "days_to_death", "age", "sex", "gender", "batch", "grade",
    "label", "class", "group", "status", "dss", "dss_time", "dfi", "dfi_time", "pfi", "pfi_time",
}  # fmt: skip
HEADINGS = {*GENE_IDS, *SAMPLE_IDS, *PATIENT_IDS, "file_id", "id", "name"}

_GDC_GROUP = re.compile(r"^(?:demographic|diagnoses|follow_ups|samples)\.(?!submitter_id)")
_PUNCTUATION = re.compile(r"[\W_]+")


def plain(name: object) -> str:
    """``diagnoses.AJCC stage`` as ``ajcc_stage``."""
    return _PUNCTUATION.sub("_", _GDC_GROUP.sub("", str(name).lower())).strip("_")


def find(columns: list[str], names: tuple[str, ...]) -> int | None:
    """The position of the first of `names` among plain `columns`."""
    return next((columns.index(name) for name in names if name in columns), None)
