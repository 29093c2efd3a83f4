"""Any table on disk as text columns and a matrix of numbers, with bounded memory."""

import csv
import io
import unicodedata
import zipfile
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain
from operator import itemgetter
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from xopen import xopen

from renalis._util.errors import InputError
from renalis._util.threads import worker_count
from renalis.io._layout import Layout, Row, filled, find_layout, find_separator, is_blank, split_lines
from renalis.io._limits import MAX_LINE_BYTES, check_shape, check_unpacked
from renalis.io._names import NOT_EXPRESSION, plain
from renalis.io._numbers import parse_number

_HEAD_BYTES, _HEAD_LINES, _BLOCK_BYTES = 2**14, 40, 2**23
# Arrow pays a price per column, so tables with a sample in each row go line by line.
_MAX_ARROW_COLUMNS = 12_500
# Up to here numbers are kept in double precision, in which any count is exact.
_MAX_DOUBLE_COLUMNS = 16

Part = tuple[list[list[str]], np.ndarray]


@dataclass
class Table:
    """`text` has a column per non-numeric position of `header`; `numbers` has one per position in `numeric`."""

    path: Path
    header: Row
    text: pd.DataFrame
    numbers: np.ndarray
    numeric: list[int]
    subheaders: list[Row] = field(default_factory=list)
    headerless: bool = False

    def frame(self) -> pd.DataFrame:
        """The text columns under their names."""
        return self.text.set_axis([self.header[position] for position in self.text.columns], axis=1)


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


def _blocks(file: IO[bytes], path: Path, first: int) -> Iterator[bytes]:
    """Whole rows at a time; the first block holds at least a few."""
    pending, total, line_ends, size, lines = b"", 0, 0, first, _HEAD_LINES
    while more := file.read(size):
        total, line_ends = total + len(more), line_ends + more.count(b"\n")
        check_unpacked(path, total)
        check_shape(path, line_ends // 2, 1)  # an empty row after each is as far as real files go
        pending += more
        end = max(pending.rfind(b"\n"), pending.rfind(b"\r", 0, -1)) + 1
        if len(pending) - end > MAX_LINE_BYTES:
            raise InputError(f"{path} has a line past the limit of {MAX_LINE_BYTES >> 20} MiB; give a table of lines.")
        too_few = lines and max(pending.count(b"\n"), pending.count(b"\r")) < (lines if total < 2**20 else 4)
        inside_quotes = b'"' in pending and pending.count(b'"', 0, end) % 2
        if (too_few or inside_quotes or not end) and len(pending) < 4 * MAX_LINE_BYTES:
            size *= 2
            continue
        yield pending[:end]
        pending, size, lines = pending[end:], _BLOCK_BYTES, 0
    yield pending


def _lines(block: bytes) -> list[str]:
    return io.StringIO(block.decode("utf-8-sig"), newline=None).readlines()


class _Parser:
    """Rows to text columns and numbers."""

    def __init__(self, path: Path, layout: Layout, separator: str, skipped: Collection[int] = ()) -> None:
        self.path, self.layout, self.separator = path, layout, separator
        self.width = len(layout.header)
        self.text = sorted(set(range(self.width)) - set(layout.numeric) - set(skipped))
        self.dtype = np.float64 if len(layout.numeric) <= _MAX_DOUBLE_COLUMNS else np.float32

    def block(self, block: bytes) -> Part:
        """Arrow takes what is regular; whatever it refuses is read, or explained, row by row."""
        if self.width <= _MAX_ARROW_COLUMNS and self.layout.mark != "?" and self.layout.numeric:
            try:
                return self._arrow(block)
            except pa.ArrowInvalid:
                pass
        return self.rows(csv.reader(_lines(block), delimiter=self.separator, skipinitialspace=True))

    def _arrow(self, block: bytes) -> Part:
        names = list(map(str, range(self.width)))
        text, numeric = ([names[column] for column in columns] for columns in (self.text, self.layout.numeric))
        types = dict.fromkeys(text, pa.string()) | dict.fromkeys(numeric, pa.from_numpy_dtype(self.dtype))
        table = pyarrow.csv.read_csv(
            pa.BufferReader(block),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(block) + 1),
            pyarrow.csv.ParseOptions(delimiter=self.separator, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(
                column_types=types,
                include_columns=text + numeric,
                null_values=[],
                decimal_point=self.layout.mark or ".",
            ),
        )
        columns = [table[name].to_numpy().tolist() for name in text]
        if b' "' in block and any(cell.startswith(' "') for column in columns for cell in column):
            raise pa.ArrowInvalid("a space hides the quotes")
        return columns, np.array([column.to_numpy() for column in table.columns[len(text) :]]).T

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

    def assemble(self, parts: Iterable[Part]) -> Table:
        """Join the parts in a matrix that grows in place."""
        numbers = np.empty((0, len(self.layout.numeric)), self.dtype)
        columns: list[list[str]] = [[] for _ in self.text]
        for text, block in parts:
            start = len(numbers)
            check_shape(self.path, start + len(block), self.width)
            numbers.resize((start + len(block), numbers.shape[1]), refcheck=False)
            numbers[start:] = block
            for column, cells in zip(columns, text, strict=True):
                column += map(str.strip, cells)
        frame = pd.DataFrame(
            dict(zip(self.text, map(_composed, columns), strict=True)), range(len(numbers)), dtype=object
        )
        header = _composed(self.layout.header)
        return Table(
            self.path, header, frame, numbers, self.layout.numeric, self.layout.subheaders, self.layout.headerless
        )


def _composed(cells: list[str]) -> list[str]:
    """macOS stores accents apart from their letters, and web pages use no-break spaces."""
    if "".join(cells).isascii():
        return cells
    return [unicodedata.normalize("NFC", cell).replace("\N{NO-BREAK SPACE}", " ") for cell in cells]


def _layout_of(path: Path, rows: list[Row], as_text: Collection[str] | None) -> Layout:
    layout = find_layout(rows, as_text)
    if layout is None or len(layout.header) < 2:
        raise InputError(f"{path} holds no table with a column of ids and one of values; check the file.")
    check_shape(path, 1, len(layout.header))
    return layout


def _in_parallel(parser: _Parser, blocks: Iterator[bytes], workers: int) -> Iterator[Part]:
    if workers == 1:
        yield from map(parser.block, blocks)
        return
    with ThreadPoolExecutor(workers) as pool:
        running: deque[Future[Part]] = deque()
        for block in blocks:
            running.append(pool.submit(parser.block, block))
            if len(running) > workers:
                yield running.popleft().result()
        yield from (future.result() for future in running)


def _read_text(path: Path, as_text: Collection[str] | None, head_only: bool, lean: bool) -> Table:
    with readable(path, "a text table"), xopen(path, "rb", threads=0) as file:
        blocks = _blocks(file, path, _HEAD_BYTES)
        head = next(blocks)
        lines = _lines(head)
        separator = find_separator(lines)
        rows = split_lines(lines, separator)
        layout = _layout_of(path, rows, as_text)
        if not head_only and len(head) >= _HEAD_BYTES // 2:  # by a wide margin, as lines vary in length
            check_shape(path, path.stat().st_size * len(lines) // len(head) // 2, len(layout.header))
        skipped = [at for at, name in enumerate(layout.header) if lean and at and name in ("gene_name", "gene_type")]
        parser = _Parser(path, layout, separator, skipped)
        rest = () if head_only else _in_parallel(parser, filter(None, blocks), 1 if lean else min(4, worker_count(-1)))
        return parser.assemble(chain([parser.rows(rows[layout.start :])], rest))


def _read_workbook(path: Path, as_text: Collection[str] | None) -> Table:
    from python_calamine import CalamineWorkbook

    with readable(path, "a spreadsheet"):
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                check_unpacked(path, sum(member.file_size for member in archive.infolist()))
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file, load_merged_cells=False)
        sheets = [
            sheet for sheet in map(book.get_sheet_by_name, book.sheet_names) if sheet.width > 1 and sheet.height > 1
        ]
        if len(sheets) != 1:
            raise InputError(
                f"{path} has {len(sheets)} sheets with a table; save the one to read as a file of its own."
            )
        check_shape(path, sheets[0].height, sheets[0].width)
        rows = [[_cell_text(cell) for cell in row] for row in sheets[0].to_python()]
    layout = _layout_of(path, rows[: 5 * _HEAD_LINES], as_text)
    parser = _Parser(path, layout, "\t")
    return parser.assemble([parser.rows(rows[layout.start :])])


def _cell_text(cell: object) -> str:
    if not isinstance(cell, float):
        return str(cell)
    # A fourth decimal shows that the point of a stored number is no thousands mark.
    text = repr(cell).removesuffix(".0")
    return text + "0" if text[-4:-3] == "." and "e" not in text else text


def _read_parquet(path: Path, as_text: Collection[str] | None) -> Table:
    import pyarrow.parquet

    with readable(path, "a parquet file"), pyarrow.parquet.ParquetFile(path) as file:
        check_shape(path, file.metadata.num_rows, file.metadata.num_columns)
        frame = file.read().to_pandas()
    if not isinstance(frame.index, pd.RangeIndex):
        frame.insert(0, frame.index.name or "", frame.index.astype(str), allow_duplicates=True)
    return from_frame(path, frame, as_text)


def from_frame(path: Path, frame: pd.DataFrame, as_text: Collection[str] | None) -> Table:
    """A data frame as if it had been read from `path`."""
    header = list(map(str, frame.columns))
    text = NOT_EXPRESSION | {plain(name) for name in as_text or ()}
    numeric = [
        at for at, dtype in enumerate(frame.dtypes)
        if as_text is not None and dtype.kind in "iuf" and plain(header[at]) not in text
    ]  # fmt: skip
    others = sorted(set(range(len(header))) - set(numeric))
    cells = {at: ["" if pd.isna(cell) else _cell_text(cell) for cell in frame.iloc[:, at].tolist()] for at in others}
    dtype = np.float64 if len(numeric) <= _MAX_DOUBLE_COLUMNS else np.float32
    numbers = frame.iloc[:, numeric].to_numpy(dtype, na_value=np.nan)
    return Table(path, header, pd.DataFrame(cells, range(len(frame)), dtype=object), numbers, numeric)


def read_table(
    path: Path, as_text: Collection[str] | None = (), *, head_only: bool = False, lean: bool = False
) -> Table:
    """Read text (compressed or not), a spreadsheet or parquet.

    Columns named in `as_text` stay text; with None, all do. `head_only` may stop after the first rows.
    `lean` is for one of many like files: a single thread, and no gene names or types.
    """
    suffix = path.suffix.lower()
    if suffix in (".xlsx", ".xlsm", ".xls", ".ods"):
        return _read_workbook(path, as_text)
    return _read_parquet(path, as_text) if suffix in (".parquet", ".pq") else _read_text(path, as_text, head_only, lean)
