"""Rows of cells to text columns and a matrix of numbers."""

import csv
import io
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from bs4 import UnicodeDammit

from renalis._util.errors import InputError
from renalis.io._limits import check_shape
from renalis.io.tables.layout import Layout, Row, filled, find_layout, is_blank
from renalis.io.tables.numbers import parse_number

# Up to here numbers are kept in double precision, in which any count is exact.
MAX_DOUBLE_COLUMNS = 16

Part = tuple[list[list[str]], np.ndarray]


@dataclass
class Table:
    """`text` has a column per non-numeric position of `header`; `numbers` has one per position in `numeric`.

    A cell that is no number became NaN; `faults` says what was wrong with it, should its column be needed.
    """

    path: Path
    header: Row
    text: dict[int, list[str]]
    numbers: np.ndarray
    numeric: list[int]
    subheaders: list[Row] = field(default_factory=list)
    headerless: bool = False
    faults: dict[int, str] = field(default_factory=dict)

    def frame(self) -> pd.DataFrame:
        """The text columns under their names."""
        frame = pd.DataFrame(self.text, range(len(self.numbers)), dtype=object)
        return frame.set_axis([self.header[position] for position in self.text], axis=1)

    def check(self, columns: Iterable[int]) -> None:
        """Refuse a faulty cell in these columns of `numbers`."""
        for column in columns if self.faults else ():
            if fault := self.faults.get(self.numeric[column]):
                raise InputError(fault)


@dataclass
class TableFile(ABC):
    """A table of which only the first `rows` may have been read."""

    path: Path
    rows: list[Row]

    def layout(self, *, numbers: bool = True) -> Layout:
        """As `find_layout`, within the limits."""
        layout = find_layout(self.rows, numbers=numbers)
        if layout is None or len(layout.header) < 2:
            raise InputError(f"{self.path} holds no table with a column of ids and one of values; check the file.")
        check_shape(self.path, 1, len(layout.header))
        return layout

    def head(self, layout: Layout) -> Table:
        """The text of the first rows, and none of their numbers."""
        parser = RowParser(self.path, replace(layout, numeric=[]), "\t", skipped=layout.numeric)
        return replace(parser.assemble([parser.rows(layout.head)]), numeric=layout.numeric)

    @abstractmethod
    def read(self, layout: Layout, *, lean: bool = False) -> Table:
        """All rows. `lean` is for one of many like files: a single thread, and no gene names or types."""

    def text(self) -> pd.DataFrame:
        """All cells as they are written."""
        return self.read(self.layout(numbers=False)).frame()


class RowParser:
    """Rows to text columns and numbers."""

    def __init__(
        self, path: Path, layout: Layout, separator: str, skipped: Collection[int] = (), compiled: bool = False
    ) -> None:
        self.path, self.layout, self.separator, self.compiled = path, layout, separator, compiled
        self.width = len(layout.header)
        self.text = sorted(set(range(self.width)) - set(layout.numeric) - set(skipped))
        self.dtype = np.float64 if len(layout.numeric) <= MAX_DOUBLE_COLUMNS else np.float32
        self.faults: dict[int, str] = {}

    def block(self, block: bytes) -> Part:
        """The kernel takes what is regular; whatever it gives up on is read, or explained, row by row."""
        part = self._regular(block) if self.compiled and self.layout.mark != "?" and self.layout.numeric else None
        return part or self.rows(csv.reader(lines_of(block), delimiter=self.separator, skipinitialspace=True))

    def _regular(self, block: bytes) -> Part | None:
        from renalis._core.number_rows import IRREGULAR, NUMBER, SKIP, TEXT, parse_rows

        roles = np.full(self.width, SKIP, np.uint8)
        roles[self.layout.numeric], roles[self.text] = NUMBER, TEXT
        data = np.frombuffer(block if block.endswith(b"\n") else block + b"\n", np.uint8)
        # Room for the most that could come; pages that stay untouched cost nothing.
        numbers = np.empty((len(data) // self.width + 1, len(self.layout.numeric)), self.dtype)
        text = np.empty(len(data) + 1, np.uint8)
        rows, length = parse_rows(data, roles, ord(self.separator), ord(self.layout.mark or "."), numbers, text)
        if rows == IRREGULAR:
            return None
        cells = decoded(text[:length].tobytes()).unicode_markup.split("\n")[:-1]
        return [cells[at :: len(self.text)] for at in range(len(self.text))], numbers[:rows]

    def rows(self, rows: Iterable[Row]) -> Part:
        """The tolerant way."""
        numeric = self.layout.numeric
        pick = itemgetter(*numeric, 0) if numeric else lambda row: (row[0],)
        text, numbers = [], []
        for row in rows:
            if is_blank(row):
                continue
            if len(row) != self.width:
                row = self._fitted(row)
            text.append([row[column] for column in self.text])
            cells = pick(row)[:-1]
            try:
                if self.layout.mark in (",", "?"):
                    raise ValueError
                numbers.append(np.fromiter(map(float, cells), self.dtype, len(cells)))
            except ValueError:
                numbers.append(np.array([self._number(row, column) for column in numeric], self.dtype))
        columns = [[row[at] for row in text] for at in range(len(self.text))]
        return columns, np.array(numbers, self.dtype).reshape(len(text), len(numeric))

    def _fitted(self, row: Row) -> Row:
        if filled(row[self.width :]) or len(row) <= max(self.layout.numeric, default=0):
            raise InputError(
                f"In {self.path}, the row that starts with {row[0][:40]!r} has {len(row)} cells and the header has "
                f"{self.width}; mend that row, or get the file again if it was cut short."
            )
        return (row + [""] * self.width)[: self.width]

    def _number(self, row: Row, column: int) -> float:
        try:
            return parse_number(row[column], self.layout.mark)
        except ValueError as error:
            where = f"row {row[self.text[0] if self.text else 0][:40]!r}, column {self.layout.header[column]!r}"
            self.faults.setdefault(column, f"In {self.path}, {row[column][:40]!r} in {where} {error}.")
            return np.nan

    def assemble(self, parts: Iterable[Part], expected_rows: int = 0) -> Table:
        """Join the parts in one matrix, which grows in place. Rows that stay unused are never touched."""
        numbers, used = np.empty((expected_rows, len(self.layout.numeric)), self.dtype), 0
        columns: list[list[str]] = [[] for _ in self.text]
        for text, block in parts:
            start, used = used, used + len(block)
            check_shape(self.path, used, self.width)
            if used > len(numbers):
                numbers.resize((used, numbers.shape[1]), refcheck=False)
            numbers[start:used] = block
            for column, cells in zip(columns, text, strict=True):
                column += map(str.strip, cells)
        layout, cleaned = self.layout, dict(zip(self.text, map(_composed, columns), strict=True))
        return Table(
            self.path,
            _composed(layout.header),
            cleaned,
            numbers[:used],
            layout.numeric,
            layout.subheaders,
            layout.headerless,
            self.faults,
        )


def _composed(cells: list[str]) -> list[str]:
    """MacOS stores accents apart from their letters, and web pages use no-break spaces."""
    if "".join(cells).isascii():
        return cells
    return [unicodedata.normalize("NFC", cell).replace("\N{NO-BREAK SPACE}", " ") for cell in cells]


def decoded(data: bytes) -> Any:
    """UTF-8, Excel's Unicode text or its plain CSV, as ``unicode_markup`` with the ``original_encoding``."""
    return UnicodeDammit(data, user_encodings=["utf-8", "cp1252"])


def lines_of(block: bytes) -> list[str]:
    """Lines with any line end."""
    return io.StringIO(decoded(block).unicode_markup, newline=None).readlines()
