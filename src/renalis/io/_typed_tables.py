"""Tables whose cells have types: spreadsheets and parquet."""

import zipfile
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from renalis._util.errors import InputError, listing
from renalis.io._layout import filled
from renalis.io._limits import check_shape, check_unpacked
from renalis.io._names import GENE_IDS, NOT_EXPRESSION, PATIENT_IDS, SAMPLE_IDS, plain
from renalis.io._rows import MAX_DOUBLE_COLUMNS, RowParser, Table, layout_of, readable

_HEAD_ROWS = 200


def _the_sheet(path: Path, sheets: list[Any]) -> Any:
    """The only table; or the largest, if no other is headed by ids, as a legend is not."""

    def has_ids(sheet: Any) -> bool:
        rows = (list(map(_cell_text, row)) for row in sheet.to_python(nrows=_HEAD_ROWS))
        header = next((row for row in rows if filled(row) > 1), [])
        return any(plain(cell) in (*GENE_IDS, *SAMPLE_IDS, *PATIENT_IDS, "id") for cell in header)

    keyed = sheets if len(sheets) == 1 else list(filter(has_ids, sheets))
    if len(keyed) == 1 and keyed[0] is max(sheets, key=lambda sheet: sheet.height * sheet.width):
        return keyed[0]
    raise InputError(
        f"{path} has {len(sheets)} sheets with a table ({listing(sheet.name for sheet in sheets)}); "
        "save the one to read as a file of its own."
    )


def read_workbook(path: Path, as_text: Collection[str] | None) -> Table:
    """The table of an Excel or OpenDocument file."""
    from python_calamine import CalamineWorkbook

    with readable(path, "a spreadsheet"):
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                check_unpacked(path, sum(member.file_size for member in archive.infolist()))
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        sheets = [
            sheet
            for sheet in (book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names)
            if sheet.width > 1 and sheet.height > 1
        ]
        sheet = _the_sheet(path, sheets)
        check_shape(path, sheet.height, sheet.width)
        rows = [[_cell_text(cell) for cell in row] for row in sheet.to_python()]
    layout = layout_of(path, rows[:_HEAD_ROWS], as_text)
    parser = RowParser(path, layout, "\t")
    return parser.assemble([parser.rows(rows[layout.start :])])


def _cell_text(cell: object) -> str:
    if not isinstance(cell, float):
        return str(cell)
    # A fourth decimal shows that the point of a stored number is no thousands mark.
    text = repr(cell).removesuffix(".0")
    return text + "0" if text[-4:-3] == "." and "e" not in text else text


def read_parquet(path: Path, as_text: Collection[str] | None) -> Table:
    """The table of a parquet file, with its index as the first column."""
    import pyarrow.parquet

    with readable(path, "a parquet file"), pyarrow.parquet.ParquetFile(path) as file:
        check_shape(path, file.metadata.num_rows, file.metadata.num_columns)
        frame = file.read().to_pandas()
    if not isinstance(frame.index, pd.RangeIndex):
        frame.insert(0, frame.index.name or "", frame.index.astype(str), allow_duplicates=True)
    return _from_frame(path, frame, as_text)


def _from_frame(path: Path, frame: pd.DataFrame, as_text: Collection[str] | None) -> Table:
    """A data frame as if it had been read from `path`."""
    header = list(map(str, frame.columns))
    text = NOT_EXPRESSION | {plain(name) for name in as_text or ()}
    numeric = [
        at for at, dtype in enumerate(frame.dtypes)
        if as_text is not None and dtype.kind in "iuf" and plain(header[at]) not in text
    ]  # fmt: skip
    others = sorted(set(range(len(header))) - set(numeric))
    cells = {at: ["" if pd.isna(cell) else _cell_text(cell) for cell in frame.iloc[:, at].tolist()] for at in others}
    dtype = np.float64 if len(numeric) <= MAX_DOUBLE_COLUMNS else np.float32
    numbers = frame.iloc[:, numeric].to_numpy(dtype, na_value=np.nan)
    return Table(path, header, cells, numbers, numeric)
