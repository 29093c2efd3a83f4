"""Tables whose cells have types: spreadsheets, parquet and R's data frames."""

import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from renalis._util.files import readable
from renalis.io._limits import check_shape, check_unpacked
from renalis.io.tables.layout import Layout, Row
from renalis.io.tables.rows import MAX_DOUBLE_COLUMNS, RowParser, Table, TableFile

_HEAD_ROWS = 200


def cell_text(cell: object) -> str:
    """A typed cell as the text that reads back to it."""
    if not isinstance(cell, float):
        return str(cell)
    # A fourth decimal shows that the point of a stored number is no thousands mark.
    text = repr(cell).removesuffix(".0")
    return text + "0" if text[-4:-3] == "." and "e" not in text else text


@dataclass
class Sheet(TableFile):
    """A sheet of an Excel or OpenDocument file; `rest` has the rows after the first."""

    name: str
    rest: list[Row]

    @classmethod
    def all_of(cls, path: Path) -> list[Self]:
        """The sheets that have room for a table, in order."""
        from python_calamine import CalamineWorkbook

        sheets = []
        with readable(path, "a spreadsheet"):
            if zipfile.is_zipfile(path):
                with zipfile.ZipFile(path) as archive:
                    check_unpacked(path, sum(member.file_size for member in archive.infolist()))
            with path.open("rb") as file:
                book = CalamineWorkbook.from_filelike(file)
            for name in book.sheet_names:
                sheet = book.get_sheet_by_name(name, load_merged_cells=False)
                check_shape(path, sheet.height, sheet.width)
                if sheet.width > 1 and sheet.height > 1:
                    rows = [list(map(cell_text, row)) for row in sheet.to_python()]
                    sheets.append(cls(path, rows[:_HEAD_ROWS], name, rows[_HEAD_ROWS:]))
        return sheets

    def read(self, layout: Layout, *, lean: bool = False) -> Table:
        """All rows."""
        parser = RowParser(self.path, layout, "\t")
        return parser.assemble([parser.rows(self.rows[layout.start :] + self.rest)])


@dataclass
class Frame(TableFile):
    """A table that is whole in memory, with any index as its first column."""

    frame: pd.DataFrame

    @classmethod
    def of_parquet(cls, path: Path) -> Self:
        """Read all of the file."""
        import pyarrow.parquet

        with readable(path, "a parquet file"), pyarrow.parquet.ParquetFile(path) as file:
            check_shape(path, file.metadata.num_rows, file.metadata.num_columns)
            frame = file.read().to_pandas()
        if not isinstance(frame.index, pd.RangeIndex):
            frame.insert(0, frame.index.name or "", frame.index.astype(str), allow_duplicates=True)
        return cls(path, [list(map(str, frame.columns))], frame)

    def layout(self, *, numbers: bool = True) -> Layout:
        """From the types of the columns."""
        numeric = [at for at, dtype in enumerate(self.frame.dtypes) if numbers and dtype.kind in "iuf"]
        return Layout(self.rows[0], [], 0, numeric, [])

    def _text(self, layout: Layout, rows: slice) -> dict[int, list[str]]:
        others = sorted(set(range(len(layout.header))) - set(layout.numeric))
        return {at: ["" if pd.isna(cell) else cell_text(cell) for cell in self.frame.iloc[rows, at]] for at in others}

    def head(self, layout: Layout) -> Table:
        """The text of the first rows."""
        empty = np.empty((min(len(self.frame), _HEAD_ROWS), 0))
        return Table(self.path, layout.header, self._text(layout, slice(_HEAD_ROWS)), empty, layout.numeric)

    def read(self, layout: Layout, *, lean: bool = False) -> Table:
        """All rows."""
        dtype = np.float64 if len(layout.numeric) <= MAX_DOUBLE_COLUMNS else np.float32
        numbers = np.require(self.frame.iloc[:, layout.numeric].to_numpy(dtype, na_value=np.nan), requirements="W")
        return Table(self.path, layout.header, self._text(layout, slice(None)), numbers, layout.numeric)
