"""Whose sample a row is, what kind of tissue, and whether it may train."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis._data.sample_types import (
    BARCODE,
    NORMAL,
    OTHER,
    PRIMARY,
    barcode_sample_types,
    kind_of,
    sample_type_column,
)
from renalis._data.slots import check_samples, column
from renalis._util.errors import InputError, listing

# The column that tells pooled inputs apart.
INPUT_FILE = "input_file"
NULLS = {
    "", "-", "--", "'--", ".", "?", "<na>", "n/a", "#n/a", "na", "nan", "null", "unknown", "not reported",
    "not applicable", "not evaluated", "not allowed to collect", "not available", "discrepancy",
}  # fmt: skip
_ALIQUOT = r"^(TCGA-\w{2}-\w{4}-\d\d[A-Z]-\d\d([A-Z])-(\w{4}).*)"
# More numbers than these are measurements, not codes of classes.
_MOST_CODES, _MOST_CODES_OF_FEW = 40, 10


def as_text(values: pd.Series) -> pd.Series:
    """Values as trimmed text, with every spelling of "no value" as NaN."""
    texts = ["" if gap else str(value).strip() for value, gap in zip(values.tolist(), values.isna(), strict=True)]
    # Beside + and ++, a dash is the score of a negative stain.
    nulls = NULLS - {"-", "--"} if "-" in texts and any(set(text) == {"+"} for text in texts) else NULLS
    return _like(values, [np.nan if text.lower().strip("[]") in nulls else text for text in texts])


def _like(other: pd.Series, values: list) -> pd.Series:
    return pd.Series(values, other.index, object, other.name)


def _barcodes(ids: pd.Series) -> list[re.Match | None]:
    return [BARCODE.match(str(name).upper()) for name in ids.tolist()]


def patient_of(ids: pd.Series) -> pd.Series:
    """The patient of a TCGA or TARGET barcode, however it is punctuated; any other id stands for itself."""
    found = zip(ids.tolist(), _barcodes(ids), strict=True)
    return _like(ids, ["-".join(barcode.group(1, 2, 3)) if barcode else name for name, barcode in found])


def patients(adata: AnnData) -> pd.Series:
    """From ``obs["patient"]``, else the barcode, else the sample's own id."""
    ids = adata.obs_names.to_series()
    if "patient" in adata.obs:
        named = as_text(adata.obs["patient"])
        ids = named.where(named.notna(), ids)
    return patient_of(ids)


def as_classes(values: pd.Series) -> pd.Series:
    """Labels as text, each in its commonest spelling: Responder and responder are one class, as are 1 and 1.0."""
    text = as_text(values)
    counts = text.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    spelling: dict[str, str] = {}
    return text.map({name: spelling.setdefault(class_key(name), name) for name in counts.index}).astype(object)


def class_key(name: str) -> str:
    """What the spellings of one class share."""
    return " ".join(name.casefold().split()).removesuffix(".0")


def _stated_types(obs: pd.DataFrame) -> pd.Series:
    """Of the samples that have one, by a column or else by their barcode."""
    few = (as_text(values) for _, values in obs.items() if values.dtype.kind == "O" and values.nunique() <= 20)
    stated = as_text(obs["sample_type"]) if "sample_type" in obs else sample_type_column(few)
    return pd.Series(dtype=object) if stated is None else stated.dropna()


def stated_kinds(adata: AnnData) -> pd.Series:
    """Each sample's `kind_of` tissue, from ``obs["sample_type"]`` or a column like it, else its barcode, else NaN."""
    coded, stated = barcode_sample_types(adata.obs_names.to_series()), _stated_types(adata.obs)
    kinds = {name: kind_of(sample_type) for name, sample_type in (*coded.items(), *stated.items())}
    return pd.Series([kinds.get(name, np.nan) for name in adata.obs_names], adata.obs_names, dtype=object)


def sample_kinds(adata: AnnData) -> pd.Series:
    """The same with no gaps. Where types are stated, a blank one is `OTHER`. Where none is, every row is a tumour."""
    kinds = stated_kinds(adata)
    return kinds.fillna(OTHER if len(_stated_types(adata.obs)) else PRIMARY) if kinds.hasnans else kinds


def only_these(adata: AnnData, used: np.ndarray) -> AnnData:
    """The same values, not copied, with every row but the `used` of a sample type that nothing trains on."""
    obs = adata.obs.assign(sample_type=sample_kinds(adata).where(used, "held out"))
    return AnnData(adata.X, obs, adata.var.copy(), {"unit": adata.uns["unit"]})


def _preference(obs: pd.DataFrame) -> pd.Index:
    """Sample ids, best first: frozen before FFPE, then Broad Firehose's rule for aliquots, then sort order."""
    ids = obs.index.to_series()
    aliquot = ids.str.upper().str.replace(r"[._]", "-", regex=True).str.extract(_ALIQUOT).astype(object)
    method = obs.get("preservation_method", pd.Series("", obs.index))
    ranks = {
        "ffpe": method.astype(str).str.upper() == "FFPE",
        "analyte": aliquot[1].map({"H": 0, "R": 1, "T": 2}).astype(float),
        "plate": aliquot[2],
        "barcode": aliquot[0],
        "id": ids,
    }
    return (
        pd.DataFrame(ranks).rename_axis(None).sort_values(list(ranks), ascending=[True, True, False, False, True]).index
    )


def repeats_of_patient(adata: AnnData, among: pd.Series, *also_by: pd.Series) -> pd.Series:
    """Mark all but the best of each patient's rows `among` those given."""
    keys = dict(compress(zip(adata.obs_names, zip(patients(adata), *also_by, strict=True), strict=True), among))
    copies, further = Counter(keys.values()), np.zeros(adata.n_obs, dtype=bool)
    if rivals := [name for name, key in keys.items() if copies[key] > 1]:
        typed = _stated_types(adata.obs).index.union(barcode_sample_types(pd.Series(rivals, rivals)).index)
        if untyped := [name for name in rivals if name not in typed]:
            raise InputError(
                f"Patient {keys[untyped[0]][0]!r} has several samples "
                f"({listing(name for name in rivals if keys[name] == keys[untyped[0]])}), and nothing says which is "
                "the tumour; add a column sample_type that has Tumor or Normal for each sample."
            )
        ranked = _preference(adata.obs.loc[rivals])
        further = adata.obs_names.isin(ranked[pd.Series([keys[name] for name in ranked]).duplicated()])
    return pd.Series(further, adata.obs_names)


def reference_normals(adata: AnnData) -> pd.Index:
    """Normal samples, one per patient, sorted by id."""
    normal = sample_kinds(adata) == NORMAL
    return adata.obs_names[normal & ~repeats_of_patient(adata, normal)].sort_values()


@dataclass(frozen=True)
class Labelled:
    """The rows that may train, sorted by id, and how many were left out for each reason."""

    labels: pd.Series
    left_out: dict[str, int]
    notes: Sequence[str] = ()

    def describe(self) -> str:
        """One line for the log."""
        reasons = "; ".join(f"{count} {reason}" for reason, count in self.left_out.items())
        return f"Using {len(self.labels)} labelled samples. Left out: {reasons or 'none'}."

    def without(self, marked: pd.Series, reason: str) -> "Labelled":
        """The same but for the `marked` rows."""
        return Labelled(self.labels[~marked], self.left_out | ({reason: int(marked.sum())} if marked.any() else {}))


def primary_tumours(adata: AnnData, labels: pd.Series) -> Labelled:
    """Labelled primary tumours, one per patient."""
    kinds = sample_kinds(adata)
    usable = (kinds == PRIMARY) & labels.notna()
    return leave_out(
        labels,
        {
            "normal tissue": kinds == NORMAL,
            "not a primary tumour": ~kinds.isin([PRIMARY, NORMAL]),
            "without a label": (kinds == PRIMARY) & labels.isna(),
            "further sample of a patient": repeats_of_patient(adata, usable),
        },
    )


def leave_out(labels: pd.Series, reasons: dict[str, pd.Series]) -> Labelled:
    """The rows that none of the `reasons` marks."""
    kept = ~np.any(list(reasons.values()), axis=0)
    counts = {reason: int(rows.sum()) for reason, rows in reasons.items() if rows.any()}
    return Labelled(labels[kept].sort_index(), counts)


def check_not_continuous(labels: pd.Series, label: str) -> None:
    """Refuse a measurement as classes."""
    numbers = pd.to_numeric(labels.dropna(), errors="coerce")
    distinct, n = numbers.nunique(), len(numbers)
    scattered = distinct > _MOST_CODES or distinct > max(_MOST_CODES_OF_FEW, n / 10)
    if numbers.count() > 0.9 * n and (scattered or (distinct > max(2, n / 2) and (numbers % 1 > 0).any())):
        raise InputError(
            f"{label!r} is continuous, with {distinct} different numbers among {n} samples; cut it into classes, "
            "such as low and high, or name another column."
        )


def labelled_rows(adata: AnnData, label: str, *, all_samples: bool = False) -> Labelled:
    """The rows that train on any label column.

    Other tissue carries its patient's labels and is left out, unless the label itself tells tissues apart.
    """
    check_samples(adata)
    labels = as_classes(column(adata.obs, label, "obs"))
    check_not_continuous(labels, label)
    if all_samples:
        return leave_out(labels, {"without a label": labels.isna()})
    primary = sample_kinds(adata) == PRIMARY
    if set(labels[primary].dropna()) & set(labels[~primary].dropna()):
        return primary_tumours(adata, labels)
    further = repeats_of_patient(adata, labels.notna(), labels)
    return leave_out(labels, {"without a label": labels.isna(), "further sample of a patient": further})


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


def patient_strata(patient: pd.Series, labels: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """For splitting by patient: each labelled row's patient number, and each patient's rarest class."""
    owner, _ = pd.factorize(patient[labels.index], sort=True)
    rarity = labels.value_counts().sort_index().sort_values(kind="stable").index.get_indexer(labels)
    return owner, pd.Series(rarity).groupby(owner).min().to_numpy()
