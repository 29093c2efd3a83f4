"""Clinical tables of any origin, under renalis's names and spellings."""

import re
from pathlib import Path
from unicodedata import normalize

import numpy as np
import pandas as pd

from renalis._data.samples import NORMAL, PRIMARY, as_text, kind_of
from renalis._data.stages import gdc_spelling
from renalis._data.survival import VITAL_WORDS
from renalis._util.errors import InputError, listing
from renalis._util.messages import note
from renalis.io._names import (
    FOLLOW_UP_DAYS,
    LABELS,
    PATIENT_IDS,
    SAMPLE_IDS,
    SURVIVAL_DAYS,
    SURVIVAL_MONTHS,
    find,
    plain,
)
from renalis.io._numbers import decimal_mark, is_number, parse_number

_DAYS_PER_MONTH = 365 / 12
_DESCRIPTORS = {"primary": "Primary Tumor", "recurrence": "Recurrent Tumor", "new primary": "Additional - New Primary"}
_OF_DIAGNOSIS = re.compile(
    r".*stage$|icd_10.*|primary_diagnosis|ajcc_.*|age_at_diagnosis|morphology|tumor_grade|tissue_or_organ_of_origin"
)
_KEPT_FROM_GDC = re.compile(rf"{_OF_DIAGNOSIS.pattern}|primary_site|disease_type|sex_at_birth|gender|race")


class _Columns:
    """A table of text whose columns are asked for by any of their spellings."""

    def __init__(self, frame: pd.DataFrame, source: object) -> None:
        self.frame, self.source = frame, source
        self.names = [plain(name) for name in frame.columns]

    def get(self, *spellings: str) -> pd.Series | None:
        """The first such column, with NaN for every spelling of no value."""
        at = find(self.names, spellings)
        return None if at is None else as_text(self.frame.iloc[:, at])

    def ids(self, spellings: tuple[str, ...]) -> pd.Series | None:
        """The first such column that is not empty, as some of the GDC's are."""
        return next((cells for cells in map(self.get, spellings) if cells is not None and cells.notna().any()), None)

    def number(self, *spellings: str) -> pd.Series | None:
        """The same as numbers."""
        cells = self.get(*spellings)
        if cells is None:
            return None
        mark = decimal_mark(cells.dropna())
        values = {}
        for cell in cells.dropna().unique():
            try:
                values[cell] = parse_number(cell, mark)
            except ValueError as error:
                raise InputError(f"In {self.source}, {cell!r} in column {cells.name!r} {error}.") from None
        return cells.map(values).astype(float)


def _vital_status(cells: pd.Series, source: object) -> pd.Series:
    words = cells.map(lambda cell: re.sub(r"^\d:|\.0*$", "", normalize("NFKC", cell).lower()), na_action="ignore")
    if unknown := sorted(set(cells[words.notna() & ~words.isin(VITAL_WORDS)])):
        raise InputError(
            f"In {source}, column {cells.name!r} holds {listing(unknown)}; write Alive or Dead, or 0 or 1."
        )
    return words.map(VITAL_WORDS)


def _survival_days(columns: _Columns, vital: pd.Series | None) -> pd.Series | None:
    if (days := columns.number(*SURVIVAL_DAYS)) is not None:
        return days
    if (months := columns.number(*SURVIVAL_MONTHS)) is not None:
        return (months * _DAYS_PER_MONTH).round()
    contacts = [days for name in FOLLOW_UP_DAYS if (days := columns.number(name)) is not None]
    death = columns.number("days_to_death")
    if vital is None or (death is None and not contacts):
        return None
    last_seen = pd.concat(contacts, axis=1).max(axis=1) if contacts else np.nan
    return pd.Series(
        np.select([vital == "Dead", vital == "Alive"], [np.nan if death is None else death, last_seen], np.nan),
        vital.index,
    )


def _sample_type(columns: _Columns, stated: pd.Series | None) -> pd.Series | None:
    tissue, descriptor = columns.get("tissue_type"), columns.get("tumor_descriptor")
    if tissue is not None and descriptor is not None:
        tumour = descriptor.map(lambda word: _DESCRIPTORS.get(word.lower(), word), na_action="ignore")
        derived = tumour.mask(tissue == "Normal", "Solid Tissue Normal")
        stated = derived if stated is None else stated.where(stated.notna(), derived)
    return None if stated is None else stated.map(_gdc_sample_type, na_action="ignore")


def _gdc_sample_type(text: str) -> str:
    if "blood" in text.lower() or "marrow" in text.lower():
        return text
    return {PRIMARY: "Primary Tumor", NORMAL: "Solid Tissue Normal"}.get(kind_of(text), text)


def _labels(columns: _Columns) -> pd.DataFrame:
    found = {"sample": columns.ids(SAMPLE_IDS), "patient": columns.ids(PATIENT_IDS)}
    found |= {label: columns.get(*spellings) for label, spellings in LABELS.items()}
    stage = found["ajcc_pathologic_stage"]
    if stage is not None and not plain(stage.name).startswith(("ajcc", "path")):
        # A bare "stage" is AJCC's only where the project has no system of its own.
        owners = [found[name] for name in ("project", "patient", "sample") if found[name] is not None]
        wilms = pd.concat(
            [
                pd.Series(False, stage.index),
                *(ids.astype(str).str.match("TARGET", na=False) for ids in owners if ids is not None),
            ],
            axis=1,
        ).any(axis=1)
        if (wilms & stage.notna()).any():
            note(f"Column {stage.name!r} of {columns.source} is not taken as AJCC stage for TARGET's patients.")
        found["ajcc_pathologic_stage"] = stage.mask(wilms)
    for label in ("ajcc_pathologic_stage", "ajcc_clinical_stage"):
        if (stages := found[label]) is not None:
            found[label] = stages.map(gdc_spelling, na_action="ignore")
    if found["vital_status"] is not None:
        found["vital_status"] = _vital_status(found["vital_status"], columns.source)
    found["survival_days"] = _survival_days(columns, found["vital_status"])
    found["sample_type"] = _sample_type(columns, found["sample_type"])
    if (ffpe := columns.get("is_ffpe")) is not None and found["preservation_method"] is None:
        found["preservation_method"] = ffpe.astype(str).str.lower().map({"true": "FFPE", "yes": "FFPE"})
    return pd.DataFrame({name: values for name, values in found.items() if values is not None}, columns.frame.index)


def _other_columns(columns: _Columns, taken: pd.Index, from_gdc: bool) -> pd.DataFrame:
    """A user's own columns, as numbers where they are; of the GDC's two hundred, the few about the tumour."""
    others = {}
    for at, (name, simple) in enumerate(zip(columns.frame.columns, columns.names, strict=True)):
        name = simple if from_gdc else str(name).replace("/", "_")
        if not name or name in taken or name in others or (from_gdc and not _KEPT_FROM_GDC.fullmatch(simple)):
            continue
        cells = as_text(columns.frame.iloc[:, at])
        values = cells.dropna().unique()
        # Leading zeros mark ids, and stages and ids stay as they were written.
        numeric = all(is_number(cell) and not re.match(r"0\d", cell) for cell in values) and simple not in (
            *PATIENT_IDS,
            *SAMPLE_IDS,
        )
        if len(values) or not from_gdc:
            try:
                others[name] = _Columns(cells.to_frame("value"), "").number("value") if numeric else cells
            except InputError:
                others[name] = cells
    return pd.DataFrame(others, columns.frame.index)


def _primary_diagnoses(table: pd.DataFrame, columns: _Columns) -> pd.DataFrame:
    """Blank the diagnosis in all rows but those of each patient's primary one, and keep the last contact."""
    flag, kind = (columns.get(name) for name in ("diagnosis_is_primary_disease", "classification_of_tumor"))
    rank = pd.Series(0, table.index)
    if flag is not None:
        rank += flag.astype(str).str.lower().map({"true": 4, "false": -8}).fillna(0).astype(int)
    if kind is not None:
        rank += kind.map(lambda word: 1 if word.lower() == "primary" else -2, na_action="ignore").fillna(0).astype(int)
    chosen = (rank == rank.groupby(table["patient"]).transform("max")) & (rank >= 0)
    for name in table.columns:
        if _OF_DIAGNOSIS.fullmatch(name):
            table[name] = table[name].where(chosen)
    if "survival_days" in table:
        table["survival_days"] = table["survival_days"].groupby(table["patient"]).transform("max")
    return table


def one_row_each(table: pd.DataFrame, keys: pd.Series, source: object, *, strict: bool) -> pd.DataFrame:
    """Merge the rows of each key. Labels that conflict are refused if `strict`; else they become unknown."""
    grouped = table.groupby(keys.to_numpy(), sort=False)
    merged, conflicts = grouped.first(), grouped.nunique() > 1
    for label in conflicts.columns[conflicts.any()].intersection([*LABELS, "patient", "survival_days"]):
        message = (
            f"In {source}, {listing(conflicts.index[conflicts[label]])} have several different values of {label!r}"
        )
        if strict:
            raise InputError(f"{message}; keep one row for each.")
        note(f"{message}, which is left unknown for them.")
    return merged.mask(conflicts)


def standard_table(frame: pd.DataFrame, source: Path | str) -> pd.DataFrame:
    """``sample``, ``patient`` and the labels of `frame`, then its other columns; a row per patient if the GDC's."""
    columns = _Columns(frame.reset_index(drop=True), source)
    gdc_marks = {"cases_submitter_id", "case_submitter_id", "diagnosis_is_primary_disease", "classification_of_tumor"}
    from_gdc = not gdc_marks.isdisjoint(columns.names) and find(columns.names, SAMPLE_IDS) is None
    labels = _labels(columns)
    table = pd.concat([labels, _other_columns(columns, labels.columns, from_gdc)], axis=1)
    if not from_gdc or "patient" not in table:
        return table
    table = _primary_diagnoses(table, columns)
    return one_row_each(table, table["patient"], source, strict=False).reset_index(drop=True)
