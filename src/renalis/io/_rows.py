"""Rows of cells to text columns and a matrix of numbers."""

import csv
import io
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from operator import itemgetter
from pathlib import Path

import numpy as np
import pandas as pd

from renalis._util.errors import InputError
from renalis.io._layout import Layout, Row, filled, find_layout, is_blank
from renalis.io._limits import check_shape
from renalis.io._numbers import parse_number

# Up to here numbers are kept in double precision, in which any count is exact.
MAX_DOUBLE_COLUMNS = 16

Part = tuple[list[list[str]], np.ndarray]


@dataclass
class Table:
    """`text` has a column per non-numeric position of `header`; `numbers` has one per position in `numeric`."""

    path: Path
    header: Row
    text: dict[int, list[str]]
    numbers: np.ndarray
    numeric: list[int]
    subheaders: list[Row] = field(default_factory=list)
    headerless: bool = False

    def frame(self) -> pd.DataFrame:
        """The text columns under their names."""
        frame = pd.DataFrame(self.text, range(len(self.numbers)), dtype=object)
        return frame.set_axis([self.header[position] for position in self.text], axis=1)


@contextmanager
def readable(path: Path, what: str) -> Iterator[None]:
    """Report a library's failure to read `path` as bad input."""
    try:
        yield
    except (InputError, MemoryError, PermissionError):
        raise
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path} is not UTF-8 text; save it as 'CSV UTF-8', or give it its right extension."
        ) from error
    except Exception as error:  # each library has exceptions of its own for a damaged file
        raise InputError(
            f"{path} is truncated, damaged or not {what} ({type(error).__name__}: {error}); get it again."
        ) from error


def layout_of(path: Path, rows: list[Row], as_text: Collection[str] | None) -> Layout:
    """The layout of a table's first `rows`, which must have one within the limits."""
    layout = find_layout(rows, as_text)
    if layout is None or len(layout.header) < 2:
        raise InputError(f"{path} holds no table with a column of ids and one of values; check the file.")
    check_shape(path, 1, len(layout.header))
    return layout


class RowParser:
    """Rows to text columns and numbers."""

    def __init__(
        self, path: Path, layout: Layout, separator: str, skipped: Collection[int] = (), compiled: bool = False
    ) -> None:
        self.path, self.layout, self.separator, self.compiled = path, layout, separator, compiled
        self.width = len(layout.header)
        self.text = sorted(set(range(self.width)) - set(layout.numeric) - set(skipped))
        self.dtype = np.float64 if len(layout.numeric) <= MAX_DOUBLE_COLUMNS else np.float32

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
        cells = text[:length].tobytes().decode().split("\n")[:-1]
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
            raise InputError(f"In {self.path}, {row[column][:40]!r} in {where} {error}.") from None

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
        )


def _composed(cells: list[str]) -> list[str]:
    """MacOS stores accents apart from their letters, and web pages use no-break spaces."""
    if "".join(cells).isascii():
        return cells
    return [unicodedata.normalize("NFC", cell).replace("\N{NO-BREAK SPACE}", " ") for cell in cells]


def lines_of(block: bytes) -> list[str]:
    """UTF-8 lines with any line end."""
    return io.StringIO(block.decode("utf-8-sig"), newline=None).readlines()
