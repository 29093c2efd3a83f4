"""Join sample sheets and clinical tables to the samples."""

from collections.abc import Sequence

import pandas as pd
from anndata import AnnData

from renalis._data.samples import barcode_sample_types, patient_of
from renalis._data.slots import check_unique, column
from renalis._util.errors import listing
from renalis._util.messages import note, tell
from renalis.io._clinical import standard_table
from renalis.io._join import rows_for, rows_for_files, unpacked_names
from renalis.io._names import LABELS

Annotation = tuple[object, pd.DataFrame]  # a source, and its `standard_table`


def _filled(obs: pd.DataFrame, rows: pd.DataFrame, source: object) -> pd.DataFrame:
    """Add the table's columns. It overrules what the samples already had, and says so."""
    added = {}
    for name, new in rows.drop(columns="sample", errors="ignore").reindex(obs.index).items():
        if name in obs and name != "file_name":
            old = obs[name].astype(object)
            if name in LABELS and (changed := (old.notna() & new.notna() & (old != new)).sum()):
                note(f"{source} changes {name!r} for {changed} samples.")
            new = pd.Series(
                [mine if pd.isna(theirs) else theirs for mine, theirs in zip(old, new, strict=True)], obs.index
            )
        added[name] = obs[name] if name == "file_name" and name in obs else new
    return pd.DataFrame({**dict(obs.items()), **added}, obs.index)


def unique_names(names: pd.Series, fallback: pd.Series) -> pd.Index:
    """Two files of one sample are told apart by the start of their `fallback`."""
    names = names.where(names.notna(), fallback).astype(str)
    for length in (8, None):
        distinct = names.where(~names.duplicated(keep=False), names + "_" + fallback.astype(str).str[:length])
        if distinct.is_unique:
            break
    return pd.Index(distinct.tolist(), dtype=str)


def standard_obs(obs: pd.DataFrame, source: object) -> pd.DataFrame:
    """The labels that came mixed in with the expression, under renalis's names."""
    return standard_table(obs, str(source)).drop(columns="sample", errors="ignore").set_axis(obs.index)


def _annotated(obs: pd.DataFrame, annotations: Sequence[Annotation], notes: list[str]) -> tuple[pd.DataFrame, int]:
    """`obs` with every table joined, sheets first, and how many samples found no clinical row."""
    obs = obs.copy()
    obs["patient"] = obs["patient"].astype(object) if "patient" in obs else pd.Series(None, obs.index, dtype=object)
    is_sheet = ["file_name" in table and "file_name" in obs for _, table in annotations]
    for source, table in (annotation for annotation, sheet in zip(annotations, is_sheet, strict=True) if sheet):
        rows = rows_for_files(obs, table, source)
        obs = _filled(obs, rows, source)
        if "sample" in rows:
            obs.index = unique_names(rows["sample"].reindex(obs.index), obs.index.to_series())
    if any(is_sheet):
        listed = pd.concat(
            [table["file_name"] for (_, table), sheet in zip(annotations, is_sheet, strict=True) if sheet]
        )
        ours, theirs = (set(unpacked_names(names)) for names in (obs["file_name"], listed))
        if ours - theirs:
            notes.append(
                note(
                    f"{len(ours - theirs)} of {len(obs)} files are in no sample sheet: "
                    f"{listing(sorted(ours - theirs))}."
                )
            )
        if theirs - ours:
            notes.append(note(f"{len(theirs - ours)} files of the sample sheet or manifest are not here."))

    clinical = [annotation for annotation, sheet in zip(annotations, is_sheet, strict=True) if not sheet]
    matched: set[str] = set()
    # Tables of samples go first: they may name the patients by which the others are keyed.
    for source, table in sorted(clinical, key=lambda annotation: "sample" not in annotation[1]):
        rows = rows_for(obs, table, source)
        matched.update(rows.index)
        obs = _filled(obs, rows, source)
    unmatched = [name for name in obs.index if name not in matched] if clinical else []
    if unmatched:
        unnamed = "file_name" in obs and not matched and not any(is_sheet)
        remedy = " They are named after their files; give their sample sheet as a clinical table too." * unnamed
        notes.append(
            note(f"{len(unmatched)} of {len(obs)} samples found no clinical row: {listing(unmatched)}.{remedy}")
        )
    elif clinical:
        tell(f"All {len(obs)} samples found a clinical row.")

    ids = obs.index.to_series()
    obs["patient"] = patient_of(obs["patient"].astype(object).where(obs["patient"].notna(), ids))
    coded = barcode_sample_types(ids)
    # A column that only the barcodes fill would make the other samples' type look unknown.
    if len(coded) == len(obs) or (len(coded) and "sample_type" in obs):
        stated = obs["sample_type"].astype(object) if "sample_type" in obs else pd.Series(None, obs.index, dtype=object)
        obs["sample_type"] = stated.where(stated.notna(), coded)
    return storable(obs), len(unmatched)


def storable(table: pd.DataFrame) -> pd.DataFrame:
    """Text with gaps as categories, which h5ad can hold."""
    table = table.infer_objects()
    gappy = [name for name, values in table.items() if values.dtype == object and values.isna().any()]
    return table.assign(
        **{name: table[name].map(str, na_action="ignore").astype(object).astype("category") for name in gappy}
    )


def finish(adata: AnnData, annotations: Sequence[Annotation], patient_column: str | None = None) -> AnnData:
    """Join the tables, and record what happened in ``uns["read"]``."""
    record = adata.uns.setdefault("read", {})
    record["notes"] = list(record.get("notes", []))
    if patient_column in adata.obs:  # the clinical tables may be keyed by it
        adata.obs["patient"] = adata.obs[patient_column]
    obs, unmatched = _annotated(adata.obs, annotations, record["notes"])
    if patient_column:
        obs["patient"] = column(obs, patient_column, "the samples' labels")
    check_unique(obs.index, "sample")
    adata.obs = obs
    if annotations:
        record["n_without_clinical"] = unmatched
    return adata
