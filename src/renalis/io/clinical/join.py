"""Find each sample's row in a clinical table or sample sheet."""

import re
from dataclasses import dataclass

import pandas as pd

from renalis._data.sample_types import BARCODE, PRIMARY, barcode_sample_types, kind_of
from renalis._data.samples import as_text, patient_of
from renalis._util.errors import InputError, listing
from renalis.io._context import ReadContext
from renalis.io._names import SAMPLE_IDS, plain
from renalis.io.clinical.columns import counts_rows, numbers_in
from renalis.io.clinical.labels import STANDARD, LabelTable, one_row_each

_OF_THE_SAMPLE = ["sample", "sample_type", "preservation_method", "file_name", "file_id"]
_MANY_ROWS = 10


def _key(name: str) -> str:
    """An id as it is after R has made a name of it or a spreadsheet a number, whatever its case.

    A folder's name may end in that of its tool, as in salmon's tutorial.
    """
    return re.sub(
        r"^X?0*(?=\d)|-(?:QUANTS?|SALMON|KALLISTO|RSEM|STAR)$",
        "",
        re.sub(r"[\W_]", "-", name.removesuffix(".0").upper()),
    )


def _same_ids(ours: pd.Series, theirs: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Both as keys, unless that would make different ids of one side alike."""
    written = as_text(ours), as_text(theirs)
    first, second = (ids.map(_key, na_action="ignore").astype(object) for ids in written)
    return (
        (first, second) if (first.nunique(), second.nunique()) == tuple(ids.nunique() for ids in written) else written
    )


def _sample_keys(obs: pd.DataFrame, ids: pd.Series) -> list[tuple[pd.Series, pd.Series]]:
    """Whole ids; then barcodes down to the vial, and to the sample type."""
    both = _same_ids(obs.index.to_series(), ids)
    if not both[0].astype(str).str.match(BARCODE.pattern).any():
        return [both]
    patterns = [rf"^((?:TCGA|TARGET)-\w+-\w+-\d\d{vial})" for vial in ("[A-Z]", "")]
    return [both, *(tuple(side.astype(str).str.extract(pattern)[0] for side in both) for pattern in patterns)]


def _patient_keys(obs: pd.DataFrame, ids: pd.Series) -> tuple[pd.Series, pd.Series]:
    return _same_ids(patient_of(obs["patient"].where(obs["patient"].notna(), obs.index.to_series())), patient_of(ids))


def _first_rows(ours: pd.Series, theirs: pd.Series) -> pd.Series:
    theirs = theirs.dropna().drop_duplicates()
    return ours.map(dict(zip(theirs, theirs.index, strict=True))).dropna().astype(int)


@dataclass
class _Join:
    """A column whose `ids` give some samples a row, by their own ids or else by their patients'."""

    ids: pd.Series
    rows: pd.Series
    by_sample: bool

    @classmethod
    def on(cls, obs: pd.DataFrame, ids: pd.Series) -> "_Join":
        found = pd.concat([_first_rows(*keys) for keys in _sample_keys(obs, ids)])
        found, of_patients = found[~found.index.duplicated()], _first_rows(*_patient_keys(obs, ids))
        return cls(ids, found, True) if 2 * len(found) >= len(of_patients) else cls(ids, of_patients, False)

    def contradicts(self, other: "_Join") -> bool:
        shared = self.rows.index.intersection(other.rows.index)
        return 2 * len(shared) < len(other.rows) or bool((self.rows[shared] != other.rows[shared]).any())


def _may_hold_ids(cells: pd.Series, at: int, labels: LabelTable) -> bool:
    """A stage of 2 is not sample 2. Other numbers are ids if they are distinct, and many or the table's only ids."""
    if cells.name in (labels.origins.get("sample"), labels.origins.get("patient")):
        return True
    if cells.name in (labels.origins.get(label) for label in STANDARD) or cells.nunique() < cells.count() / 10:
        return False
    if numbers_in(cells[:20]).count() < cells[:20].count():
        return True
    keyless = "sample" not in labels.origins and "patient" not in labels.origins
    return cells.nunique() >= 0.9 * cells.count() and (len(cells) >= _MANY_ROWS or (keyless and at < 2))


def _join_column(obs: pd.DataFrame, labels: LabelTable, context: ReadContext) -> _Join | None:
    """The column whose values are the samples' ids. Where several fit and disagree, only a clear sign chooses."""
    if (asked_for := labels.columns.asked_for(context.sample_column)) is not None:
        context.used.add("sample_column")
        if len((join := _Join.on(obs, asked_for)).rows):
            return join
        raise InputError(
            f"Column {asked_for.name!r} of {labels.source} holds {listing(asked_for.dropna(), 2)}, and the samples are "
            f"named like {listing(obs.index, 2)}; name another with --sample-column."
        )
    columns = [cells for at, cells in enumerate(labels.columns.all) if _may_hold_ids(cells, at, labels)]
    joins = sorted((_Join.on(obs, cells) for cells in columns), key=lambda join: -len(join.rows))
    joins = [join for join in joins if len(join.rows) and 2 * len(join.rows) >= len(joins[0].rows)]
    joins = [join for join in joins if join.by_sample] or joins
    counters = [join for join in joins if counts_rows(join.ids.tolist())]
    named = [
        join
        for names in (SAMPLE_IDS, ("", "id", "name"))
        for join in joins
        if plain(join.ids.name) in names and not any(join is counter for counter in counters)
    ]
    if named or not joins:
        return named[0] if named else None
    rivals = [join.ids for join in joins[1:] if joins[0].contradicts(join)]
    # Row numbers fit numbered samples by chance, as the table's true ids may not.
    if len(joins) == len(counters) == 1 and joins[0].ids.name not in labels.origins.values():
        rivals = [ids for ids in columns if ids is not joins[0].ids and ids.is_unique and numbers_in(ids).isna().any()]
    if rivals:
        names = listing(ids.name for ids in [joins[0].ids, *rivals])
        raise InputError(
            f"In {labels.source}, any of {names} could hold the samples' ids; name one with --sample-column."
        )
    return joins[0]


def _lookup(
    ours: pd.Series, theirs: pd.Series, table: pd.DataFrame, source: object, context: ReadContext
) -> pd.DataFrame:
    """The table's row for each of our keys that it has."""
    wanted = theirs.isin(ours.dropna())
    rows = one_row_each(table[wanted], theirs[wanted], source, context)
    found = ours[ours.isin(rows.index)]
    return rows.loc[found].set_axis(found.index)


def _of_patients(table: pd.DataFrame, ids: pd.Series) -> pd.DataFrame:
    """What holds for all of a patient's samples. Where each has a row, the primary tumour's speaks for the patient."""
    types = table.get("sample_type", barcode_sample_types(table.get("sample", ids)).reindex(table.index))
    primary = types.map(kind_of, na_action="ignore") == PRIMARY
    table = table[primary | ~primary.groupby(patient_of(ids)).transform("any").eq(True)]
    return table.drop(columns=_OF_THE_SAMPLE, errors="ignore")


def rows_for(obs: pd.DataFrame, labels: LabelTable, context: ReadContext) -> tuple[pd.DataFrame, str | None]:
    """A row for each sample that the table knows, by its own id if possible, else by its patient's; and the column."""
    table = labels.table
    parts: list[pd.DataFrame] = []
    if (join := _join_column(obs, labels, context)) is None:
        return table.iloc[:0], None

    def look_up(ours: pd.Series, theirs: pd.Series, rows: pd.DataFrame) -> None:
        rest = ours.drop([name for part in parts for name in part.index])
        if len(rest) and len(found := _lookup(rest, theirs[rows.index], rows, labels.source, context)):
            parts.append(found.dropna(axis=1, how="all"))

    patients = [join.ids, *([table["patient"]] if "patient" in table else [])]
    if join.by_sample:
        not_of_other_aliquots = ["file_name", "file_id", "preservation_method"]
        for keys, dropped in zip(_sample_keys(obs, join.ids), (0, 2, 3), strict=False):
            look_up(*keys, table.drop(columns=not_of_other_aliquots[:dropped], errors="ignore"))
    for ids in patients:
        look_up(*_patient_keys(obs, ids), _of_patients(table, ids))
    return pd.concat(parts).reindex(columns=table.columns), str(join.ids.name)


def unpacked_names(file_names: pd.Series) -> pd.Series:
    """A file is the same whether or not it was compressed since."""
    return file_names.astype(str).str.replace(r"\.(gz|bz2|xz|zst)$", "", regex=True)


def rows_for_files(obs: pd.DataFrame, labels: LabelTable, context: ReadContext) -> pd.DataFrame:
    """A sheet's row for each sample whose file it lists."""
    ours, theirs = unpacked_names(obs["file_name"]), unpacked_names(labels.table["file_name"])
    return _lookup(ours, theirs, labels.table, labels.source, context)
