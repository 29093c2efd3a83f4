"""Join sample sheets and clinical tables to the samples."""

import re
from collections.abc import Sequence

import pandas as pd

from renalis._data.samples import BARCODE, PRIMARY, as_text, barcode_sample_types, kind_of, patient_of
from renalis._util.errors import listing
from renalis._util.messages import note, tell
from renalis.io._clinical import one_row_each, standard_table
from renalis.io._names import LABELS

Annotation = tuple[object, pd.DataFrame]  # a source, and its `standard_table`

_OF_THE_SAMPLE = ["sample", "sample_type", "preservation_method", "file_name", "file_id"]
_COMPRESSED = r"\.(gz|bz2|xz|zst)$"


def _key(ids: pd.Series) -> pd.Series:
    """Ids as they are after R has made names of them, and whatever their case."""
    return (
        as_text(ids)
        .map(lambda name: re.sub(r"^X(?=\d)", "", re.sub(r"[\W_]", "-", name.upper())), na_action="ignore")
        .astype(object)
    )


def _same_ids(ours: pd.Series, theirs: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Both as keys, unless that would make different ids of one side alike."""
    keys = _key(ours), _key(theirs)
    distinct = keys[0].nunique() == as_text(ours).nunique() and keys[1].nunique() == as_text(theirs).nunique()
    return keys if distinct else (as_text(ours), as_text(theirs))


def _lookup(ours: pd.Series, theirs: pd.Series, table: pd.DataFrame, source: object) -> pd.DataFrame:
    """The table's row for each of our keys that it has."""
    wanted = theirs.isin(ours.dropna())
    rows = one_row_each(table[wanted], theirs[wanted], source, strict=True)
    found = ours[ours.isin(rows.index)]
    return rows.loc[found].set_axis(found.index)


def _by_sample(obs: pd.DataFrame, table: pd.DataFrame, column: str, source: object) -> pd.DataFrame:
    """Barcodes match on as much as both sides have, down to the sample type."""
    ours, theirs = _same_ids(obs.index.to_series(), table[column])
    found = [_lookup(ours, theirs, table, source)]
    barcodes = ours.astype(str).str.extract(BARCODE)[3].notna()
    for vial in ("[A-Z]", ""):
        rest = ours[barcodes & ~ours.index.isin(pd.concat(found).index)]
        prefixes = [ids.astype(str).str.extract(rf"^(\w+-\w+-\w+-\d\d{vial})")[0] for ids in (rest, theirs)]
        found.append(
            _lookup(
                prefixes[0],
                prefixes[1],
                table.drop(
                    columns=["file_name", "file_id", *(() if vial else ["preservation_method"])], errors="ignore"
                ),
                source,
            )
        )
    return pd.concat([part for part in found if len(part)] or found[:1])


def _by_patient(obs: pd.DataFrame, table: pd.DataFrame, column: str, source: object) -> pd.DataFrame:
    if table[column].duplicated().any() or "sample" in table:  # a row per sample: the primary speaks for the patient
        types = table.get("sample_type", barcode_sample_types(table.get("sample", table[column])).reindex(table.index))
        primary = types.map(kind_of, na_action="ignore") == PRIMARY
        table = table[primary | ~primary.groupby(patient_of(table[column])).transform("any").eq(True)]
        table = table.drop(columns=[name for name in _OF_THE_SAMPLE if name != column], errors="ignore")
    ours, theirs = _same_ids(patient_of(obs["patient"].fillna(obs.index.to_series())), patient_of(table[column]))
    return _lookup(ours, theirs, table, source)


def _rows_for(obs: pd.DataFrame, table: pd.DataFrame, source: object) -> pd.DataFrame:
    """A row for each sample that the table knows: by its own id if possible, else by its patient's."""
    table = table.reset_index(drop=True)
    id_columns = [name for name in ("sample", "patient") if name in table]
    for columns in (id_columns, [name for name in table if table[name].dtype == object or name == table.columns[0]]):
        parts = []
        for column in columns:
            ids = table.assign(
                **{
                    column: table[column]
                    .map(lambda value: str(value).removesuffix(".0"), na_action="ignore")
                    .astype(object)
                }
            )
            for match in (_by_sample, _by_patient)[column == "patient" :]:
                rest = obs.drop([name for part in parts for name in part.index])
                if len(rest) and len(rows := match(rest, ids, column, source)):
                    parts.append(rows)
            if parts and columns is not id_columns:
                break
        if parts:
            return pd.concat([part.dropna(axis=1, how="all") for part in parts]).reindex(columns=table.columns)
    return table.iloc[:0]


def _by_file(obs: pd.DataFrame, table: pd.DataFrame, source: object) -> pd.DataFrame:
    ours, theirs = (frame["file_name"].astype(str).str.replace(_COMPRESSED, "", regex=True) for frame in (obs, table))
    return _lookup(ours, theirs, table, source)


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
    return pd.Index(distinct.tolist(), dtype=object)


def standard_obs(obs: pd.DataFrame, source: object) -> pd.DataFrame:
    """The labels that came mixed in with the expression, under renalis's names."""
    return standard_table(obs, str(source)).drop(columns="sample", errors="ignore").set_axis(obs.index)


def annotated(obs: pd.DataFrame, annotations: Sequence[Annotation], notes: list[str]) -> tuple[pd.DataFrame, int]:
    """`obs` with every table joined, sheets first, and how many samples found no clinical row."""
    obs = obs.copy()
    obs["patient"] = obs["patient"].astype(object) if "patient" in obs else pd.Series(None, obs.index, dtype=object)
    is_sheet = ["file_name" in table and "file_name" in obs for _, table in annotations]
    for source, table in (annotation for annotation, sheet in zip(annotations, is_sheet, strict=True) if sheet):
        rows = _by_file(obs, table, source)
        obs = _filled(obs, rows, source)
        if "sample" in rows:
            obs.index = unique_names(rows["sample"].reindex(obs.index), obs.index.to_series())
    if any(is_sheet):
        listed = pd.concat(
            [table["file_name"] for (_, table), sheet in zip(annotations, is_sheet, strict=True) if sheet]
        )
        ours, theirs = (
            set(names.astype(str).str.replace(_COMPRESSED, "", regex=True)) for names in (obs["file_name"], listed)
        )
        if ours - theirs:
            notes.append(
                note(
                    f"{len(ours - theirs)} of {len(obs)} files are in no sample sheet: {listing(sorted(ours - theirs))}."
                )
            )
        if theirs - ours:
            notes.append(note(f"{len(theirs - ours)} files of the sample sheet or manifest are not here."))

    clinical = [annotation for annotation, sheet in zip(annotations, is_sheet, strict=True) if not sheet]
    matched: set[str] = set()
    # Tables of samples go first: they may name the patients by which the others are keyed.
    for source, table in sorted(clinical, key=lambda annotation: "sample" not in annotation[1]):
        rows = _rows_for(obs, table, source)
        matched.update(rows.index)
        obs = _filled(obs, rows, source)
    unmatched = [name for name in obs.index if name not in matched] if clinical else []
    if unmatched:
        notes.append(note(f"{len(unmatched)} of {len(obs)} samples found no clinical row: {listing(unmatched)}."))
    elif clinical:
        tell(f"All {len(obs)} samples found a clinical row.")

    ids = obs.index.to_series()
    obs["patient"] = patient_of(obs["patient"].astype(object).where(obs["patient"].notna(), ids))
    if len(coded := barcode_sample_types(ids)):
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
