"""Files of labels: plain tables, GEO's series matrix, and the GDC's tables, sheets and JSON."""

import json
import re
from pathlib import Path

import pandas as pd
from xopen import xopen

from renalis._util.files import readable
from renalis.io._context import ReadContext
from renalis.io.clinical.labels import LabelTable, label_table
from renalis.io.gdc.records import json_table, sheet_table
from renalis.io.tables.files import open_table
from renalis.io.tables.rows import TableFile, lines_of


def is_json(path: Path) -> bool:
    """By its name."""
    return bool(re.search(r"\.json(\.gz)?$", path.name.lower()))


def read_json(path: Path, context: ReadContext) -> LabelTable:
    """A cart's metadata, or a saved reply of the GDC."""
    with readable(path, "the GDC's JSON"), xopen(path, "rb") as file:
        return label_table(json_table(json.load(file)), path, context)


def is_series_matrix(file: TableFile) -> bool:
    """Whether it is GEO's description of a series."""
    return bool(file.rows and file.rows[0]) and file.rows[0][0].startswith(("!Series_", "!Sample_"))


def _series_matrix(path: Path) -> pd.DataFrame:
    """A row per sample. Each characteristic carries its own name, which need not be its neighbour's."""
    with readable(path, "a series matrix"), xopen(path, "rb") as file:
        lines = lines_of(b"".join(line for line in file if line.startswith(b"!Sample_")))
    samples: dict[int, dict[str, str]] = {}
    for field, *cells in (line.rstrip("\n").split("\t") for line in lines):
        for at, cell in enumerate(cell.strip('"') for cell in cells):
            name, named, value = cell.partition(": ")
            name, value = (name, value) if named and "characteristics" in field else (field[len("!Sample_") :], cell)
            if "characteristics" in field or name in ("title", "geo_accession", "source_name_ch1", "description"):
                samples.setdefault(at, {}).setdefault(name, value)
    return pd.DataFrame(list(samples.values()), dtype=object)


def read_labels(file: TableFile, context: ReadContext) -> list[LabelTable]:
    """The table and, for the GDC's clinical.tsv, the visits that lie beside it."""
    frame = _series_matrix(file.path) if is_series_matrix(file) else sheet_table(file.text())
    visits = file.path.with_name("follow_up.tsv")
    beside = file.path.name == "clinical.tsv" and visits.is_file()
    return [
        label_table(frame, file.path, context),
        *(read_labels(open_table(visits, context), context) if beside else []),
    ]
