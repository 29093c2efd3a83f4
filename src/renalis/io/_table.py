"""Open a table on disk: text, compressed or not, a spreadsheet or parquet."""

import zipfile
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from statistics import median_low
from typing import IO

import numpy as np
import pandas as pd
from xopen import xopen

from renalis._util.errors import InputError
from renalis._util.messages import progress
from renalis._util.threads import worker_count
from renalis.io._layout import Layout, Row, find_layout, find_separator, split_lines
from renalis.io._limits import MAX_LINE_BYTES, check_shape, check_unpacked
from renalis.io._names import NOT_EXPRESSION, plain
from renalis.io._rows import MAX_DOUBLE_COLUMNS, Part, RowParser, Table, lines_of

_HEAD_BYTES, _HEAD_LINES, _BLOCK_BYTES = 2**14, 40, 2**22
# Loading the kernel takes as long as reading a file of this size without it.
_COMPILED_FROM_BYTES = 5_000_000
_PACKED = (".gz", ".bz2", ".xz", ".zst")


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
        total, line_ends = (
            total + len(more),
            line_ends + int(np.count_nonzero(np.frombuffer(more, np.uint8) == ord("\n"))),
        )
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


def _layout_of(path: Path, rows: list[Row], as_text: Collection[str] | None) -> Layout:
    layout = find_layout(rows, as_text)
    if layout is None or len(layout.header) < 2:
        raise InputError(f"{path} holds no table with a column of ids and one of values; check the file.")
    check_shape(path, 1, len(layout.header))
    return layout


def _in_parallel(parser: RowParser, blocks: Iterator[bytes], workers: int) -> Iterator[Part]:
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
        lines = lines_of(head)
        separator = find_separator(lines)
        rows = split_lines(lines, separator)
        layout = _layout_of(path, rows, as_text)
        # A guess from the first lines, so only a wide margin counts against the limits.
        expected_rows = 0 if head_only else path.stat().st_size // max(len(layout.header), median_low(map(len, lines)))
        check_shape(path, expected_rows // 3, len(layout.header))
        skipped = [at for at, name in enumerate(layout.header) if lean and at and name in ("gene_name", "gene_type")]
        packed = path.suffix.lower() in _PACKED
        size = path.stat().st_size * (3 if packed else 1)
        parser = RowParser(path, layout, separator, skipped, compiled=lean or size >= _COMPILED_FROM_BYTES)
        rest: Iterable[Part] = (
            () if head_only else _in_parallel(parser, filter(None, blocks), 1 if lean else min(4, worker_count(-1)))
        )
        rest = progress(rest, None if lean else f"Reading {path.name}", None if packed else size // _BLOCK_BYTES + 1)
        return parser.assemble(chain([parser.rows(rows[layout.start :])], rest), 2 * expected_rows)


def _read_workbook(path: Path, as_text: Collection[str] | None) -> Table:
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
        if len(sheets) != 1:
            raise InputError(
                f"{path} has {len(sheets)} sheets with a table; save the one to read as a file of its own."
            )
        check_shape(path, sheets[0].height, sheets[0].width)
        rows = [[_cell_text(cell) for cell in row] for row in sheets[0].to_python()]
    layout = _layout_of(path, rows[: 5 * _HEAD_LINES], as_text)
    parser = RowParser(path, layout, "\t")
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
