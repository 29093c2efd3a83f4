"""The GDC's descriptions of files and cases, as flat tables: API replies, cart metadata, sheets and manifests."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from renalis.io._names import plain

Record = dict[str, Any]

CASE_FIELDS = ("primary_site", "disease_type")
_SAMPLE_FIELDS = ("sample_type", "tissue_type", "tumor_descriptor", "specimen_type", "preservation_method")


def _joined(values: Iterable[Any]) -> str | None:
    """One file can pool several samples."""
    return "+".join(sorted({str(value) for value in values if value})) or None


def _scalars(record: Record | None) -> Record:
    return {name: value for name, value in (record or {}).items() if not isinstance(value, list | dict)}


def files_table(hits: list[Record]) -> pd.DataFrame:
    """A row per file, with the aliquot as its sample."""
    rows = []
    for hit in hits:
        cases = hit.get("cases") or []
        samples = [sample for case in cases for sample in case.get("samples") or []]
        aliquots = [
            aliquot.get("submitter_id")
            for sample in samples
            for portion in sample.get("portions") or []
            for analyte in portion.get("analytes") or []
            for aliquot in analyte.get("aliquots") or []
        ] or [entity.get("entity_submitter_id") for entity in hit.get("associated_entities") or []]
        rows.append(
            {
                "file_id": hit.get("file_id", hit.get("id")),
                "file_name": hit.get("file_name"),
                "sample": _joined(aliquots) or _joined(sample.get("submitter_id") for sample in samples),
                "patient": _joined(case.get("submitter_id") for case in cases),
                "project": _joined((case.get("project") or {}).get("project_id") for case in cases),
                **{name: _joined(sample.get(name) for sample in samples) for name in _SAMPLE_FIELDS},
            }
        )
    return pd.DataFrame(rows, dtype=object).dropna(axis=1, how="all")


def cases_table(hits: list[Record]) -> pd.DataFrame:
    """A row per diagnosis, like the portal's clinical.tsv."""
    rows = []
    for case in hits:
        visits = [visit.get("days_to_follow_up") for visit in case.get("follow_ups") or []]
        shared = {
            "case_submitter_id": case.get("submitter_id"),
            "days_to_follow_up": max((days for days in visits if days is not None), default=None),
            **{name: case.get(name) for name in CASE_FIELDS},
        }
        rows += [_scalars(case.get("demographic")) | _scalars(one) | shared for one in case.get("diagnoses") or [{}]]
    return pd.DataFrame(rows, dtype=object)


def json_table(document: Any) -> pd.DataFrame:
    """A cart's metadata, or a saved reply of the API."""
    data = document.get("data", document) if isinstance(document, dict) else document
    hits = data.get("hits", [data]) if isinstance(data, dict) else data
    if any("file_name" in hit for hit in hits):
        return files_table(hits)
    if any("case_id" in hit or "diagnoses" in hit for hit in hits):
        return cases_table(hits)
    return pd.DataFrame(map(_scalars, hits), dtype=object)


def sheet_table(frame: pd.DataFrame) -> pd.DataFrame:
    """A sample sheet or a download's manifest under the names of `files_table`; any other table as it is."""
    names = [plain(name) for name in frame.columns]
    if {"id", "filename", "md5"} <= set(names):
        frame = frame.set_axis(names, axis=1)
        return pd.DataFrame({"file_id": frame["id"], "file_name": frame["filename"].str.split("/").str[-1]})
    if "file_name" not in names:
        return frame
    pooled = {"project_id", "case_id", "sample_id", *_SAMPLE_FIELDS} if "file_id" in names else set()
    renamed = [
        simple if simple in ("file_id", "file_name") else name
        for name, simple in zip(frame.columns, names, strict=True)
    ]
    frame = frame.set_axis(renamed, axis=1)
    for name, simple in zip(renamed, names, strict=True):
        if simple in pooled:
            frame[name] = frame[name].map(lambda cell: _joined(cell.split(", ")))
    return frame
