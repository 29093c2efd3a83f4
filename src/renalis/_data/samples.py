"""Whose sample a row is, what kind of tissue, and whether it may train."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis._data.matrix import check_samples, column
from renalis._util.errors import InputError, listing

PRIMARY, NORMAL, OTHER = "primary", "normal", "other"
BARCODE = r"^(TCGA)[-._]([A-Z0-9]{2})[-._]([A-Z0-9]{4})(?:[-._](\d\d)|$)"

_NULLS = {
    "", "-", "--", "'--", ".", "?", "<na>", "n/a", "na", "nan", "null", "unknown", "not reported", "not available",
    "not applicable", "not evaluated", "not allowed to collect", "discrepancy",
}  # fmt: skip
_PRIMARY_CODES = ("01", "03", "09")


def as_text(values: pd.Series) -> pd.Series:
    """Values as trimmed text, with every spelling of "no value" as NaN."""
    text = values.astype(object).map(lambda value: str(value).strip(), na_action="ignore").astype(object)
    return text.where(~text.fillna("").astype(str).str.lower().str.strip("[]").isin(_NULLS))


def _barcode_parts(ids: pd.Series) -> pd.DataFrame:
    return ids.astype(str).str.upper().str.extract(BARCODE).astype(object)


def patient_of(ids: pd.Series) -> pd.Series:
    """The patient of a TCGA barcode, however it is punctuated; any other id stands for itself."""
    parts = _barcode_parts(ids).fillna("")
    return ids.astype(object).where(parts[0] == "", parts[0] + "-" + parts[1] + "-" + parts[2])


def patients(adata: AnnData) -> pd.Series:
    """From ``obs["patient"]``, else the barcode, else the sample's own id."""
    ids = adata.obs_names.to_series()
    if "patient" in adata.obs:
        named = as_text(adata.obs["patient"])
        ids = named.where(named.notna(), ids)
    return patient_of(ids)


def _kind_of(sample_type: str) -> str:
    words = sample_type.lower().replace("_", " ")
    if "normal" in words.replace("abnormal", "") or words in (
        "nt",
        "n",
        "control",
        "healthy",
        "adjacent",
        "11",
    ):
        return NORMAL
    primary = words.startswith("primary") or words in ("tumor", "tumour", "tp", "t", "cancer", "01")
    return PRIMARY if primary else OTHER


def sample_kinds(adata: AnnData) -> pd.Series:
    """`PRIMARY`, `NORMAL` or `OTHER`, from ``obs["sample_type"]``, else the barcode."""
    codes = _barcode_parts(adata.obs_names.to_series())[3].dropna()
    kinds = {
        name: PRIMARY if code in _PRIMARY_CODES else NORMAL if code[0] == "1" else OTHER for name, code in codes.items()
    }
    stated = as_text(adata.obs["sample_type"]).dropna() if "sample_type" in adata.obs else pd.Series()
    kinds |= {name: _kind_of(sample_type) for name, sample_type in stated.items()}
    # Where types are stated, a blank one is unknown. Where none is, every row is a tumour.
    unstated = OTHER if len(stated) else PRIMARY
    return pd.Series([kinds.get(name, unstated) for name in adata.obs_names], adata.obs_names)


def _repeats_of_patient(adata: AnnData, among: pd.Series, *also_by: pd.Series) -> pd.Series:
    """Mark all but one of each patient's rows `among` those given; the first id in sort order stays."""
    keys = pd.concat([patients(adata), *also_by], axis=1, ignore_index=True)[among].sort_index()
    return keys.duplicated().reindex(adata.obs_names, fill_value=False)


def reference_normals(adata: AnnData) -> pd.Index:
    """Normal samples, one per patient, sorted by id."""
    normal = sample_kinds(adata) == NORMAL
    return adata.obs_names[normal & ~_repeats_of_patient(adata, normal)].sort_values()


@dataclass(frozen=True)
class Labelled:
    """The rows that may train, sorted by id, and how many were left out for each reason."""

    labels: pd.Series
    left_out: dict[str, int]

    def describe(self) -> str:
        """One line for the log."""
        reasons = "; ".join(f"{count} {reason}" for reason, count in self.left_out.items())
        return f"Using {len(self.labels)} labelled samples. Left out: {reasons or 'none'}."


def primary_tumours(adata: AnnData, labels: pd.Series) -> Labelled:
    """Labelled primary tumours, one per patient."""
    kinds = sample_kinds(adata)
    usable = (kinds == PRIMARY) & labels.notna()
    return _leave_out(
        labels,
        {
            "normal tissue": kinds == NORMAL,
            "not a primary tumour": kinds == OTHER,
            "without a label": (kinds == PRIMARY) & labels.isna(),
            "further sample of a patient": _repeats_of_patient(adata, usable),
        },
    )


def _leave_out(labels: pd.Series, reasons: dict[str, pd.Series]) -> Labelled:
    kept = ~np.any(list(reasons.values()), axis=0)
    counts = {reason: int(rows.sum()) for reason, rows in reasons.items() if rows.any()}
    return Labelled(labels[kept].sort_index(), counts)


def labelled_rows(adata: AnnData, label: str) -> Labelled:
    """The rows that train on any label column.

    Other tissue carries its patient's labels and is left out, unless the label itself tells tissues apart.
    """
    check_samples(adata)
    labels = as_text(column(adata.obs, label, "obs"))
    primary = sample_kinds(adata) == PRIMARY
    if set(labels[primary].dropna()) & set(labels[~primary].dropna()):
        return primary_tumours(adata, labels)
    further = _repeats_of_patient(adata, labels.notna(), labels)
    return _leave_out(labels, {"without a label": labels.isna(), "further sample of a patient": further})


def check_classes(rows: Labelled, label: str, minimum: int, remedy: str = "add patients of that class") -> None:
    """Refuse labels with fewer than two classes, or with a class too small to split."""
    sizes = rows.labels.value_counts()
    if len(sizes) < 2:
        found = f"only one class ({listing(sizes.index)})" if len(sizes) else "no usable label"
        raise InputError(f"{label!r} has {found}; give patients of at least two classes. {rows.describe()}")
    if sizes.min() < minimum:
        raise InputError(
            f"Class {sizes.idxmin()!r} of {label!r} has {sizes.min()} patients, too few to split; "
            f"at least {minimum} are needed, so {remedy}."
        )


def patient_strata(adata: AnnData, labels: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """For splitting by patient: each labelled row's patient number, and each patient's rarest class."""
    owner, _ = pd.factorize(patients(adata)[labels.index], sort=True)
    rarity = labels.value_counts().sort_index().sort_values(kind="stable").index.get_indexer(labels)
    return owner, pd.Series(rarity).groupby(owner).min().to_numpy()
