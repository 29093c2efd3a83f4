"""Find each sample's row in a clinical table or sample sheet."""

import re

import pandas as pd

from renalis._data.samples import BARCODE, PRIMARY, as_text, barcode_sample_types, kind_of, patient_of
from renalis.io._clinical import one_row_each
from renalis.io._names import LABELS, NOT_EXPRESSION, plain

_OF_THE_SAMPLE = ["sample", "sample_type", "preservation_method", "file_name", "file_id"]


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
        of_other_aliquots = ["file_name", "file_id", *([] if vial else ["preservation_method"])]
        found.append(_lookup(prefixes[0], prefixes[1], table.drop(columns=of_other_aliquots, errors="ignore"), source))
    return pd.concat([part for part in found if len(part)] or found[:1])


def _by_patient(obs: pd.DataFrame, table: pd.DataFrame, column: str, source: object) -> pd.DataFrame:
    if table[column].duplicated().any() or "sample" in table:  # a row per sample: the primary speaks for the patient
        types = table.get("sample_type", barcode_sample_types(table.get("sample", table[column])).reindex(table.index))
        primary = types.map(kind_of, na_action="ignore") == PRIMARY
        table = table[primary | ~primary.groupby(patient_of(table[column])).transform("any").eq(True)]
        table = table.drop(columns=[name for name in _OF_THE_SAMPLE if name != column], errors="ignore")
    ours, theirs = _same_ids(patient_of(obs["patient"].fillna(obs.index.to_series())), patient_of(table[column]))
    return _lookup(ours, theirs, table, source)


def _rows_by(obs: pd.DataFrame, table: pd.DataFrame, columns: list[str], source: object) -> list[pd.DataFrame]:
    """What each id column finds, in turn, for the samples that are still without a row."""
    parts: list[pd.DataFrame] = []
    for column in columns:
        ids = table[column].map(lambda value: str(value).removesuffix(".0"), na_action="ignore").astype(object)
        for match in [_by_patient] if column == "patient" else [_by_sample, _by_patient]:
            rest = obs.drop([name for part in parts for name in part.index])
            if len(rest) and len(rows := match(rest, table.assign(**{column: ids}), column, source)):
                parts.append(rows.dropna(axis=1, how="all"))
    return parts


def rows_for(obs: pd.DataFrame, table: pd.DataFrame, source: object) -> pd.DataFrame:
    """A row for each sample that the table knows: by its own id if possible, else by its patient's."""
    table = table.reset_index(drop=True)
    usual = [name for name in ("sample", "patient") if name in table]
    # Under another name, ids show by being distinct text, or by coming first. A stage of 2 is not sample 2.
    others = [name for name in table if name not in (*usual, *LABELS) and plain(name) not in NOT_EXPRESSION]
    likely = [name for name in others if table[name].dtype == object or (name == others[0] and not usual)]
    for columns in [usual, *([name] for name in likely if table[name].dropna().is_unique)]:
        if parts := _rows_by(obs, table, columns, source):
            return pd.concat(parts).reindex(columns=table.columns)
    return table.iloc[:0]


def unpacked_names(file_names: pd.Series) -> pd.Series:
    """A file is the same whether or not it was compressed since."""
    return file_names.astype(str).str.replace(r"\.(gz|bz2|xz|zst)$", "", regex=True)


def rows_for_files(obs: pd.DataFrame, table: pd.DataFrame, source: object) -> pd.DataFrame:
    """A sheet's row for each sample whose file it lists."""
    return _lookup(unpacked_names(obs["file_name"]), unpacked_names(table["file_name"]), table, source)
