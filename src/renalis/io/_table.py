"""Open a table on disk: text, compressed or not, a spreadsheet or parquet."""

from collections import deque
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain
from pathlib import Path
from statistics import median_low
from typing import IO

import numpy as np
from xopen import xopen

from renalis._util.errors import InputError
from renalis._util.messages import progress
from renalis._util.threads import worker_count
from renalis.io._layout import find_separator, split_lines
from renalis.io._limits import MAX_LINE_BYTES, check_shape, check_unpacked
from renalis.io._rows import Part, RowParser, Table, layout_of, lines_of, readable
from renalis.io._typed_tables import read_parquet, read_workbook

_HEAD_BYTES, _HEAD_LINES, _BLOCK_BYTES = 2**14, 40, 2**22
# Loading the kernel takes as long as reading a file of this size without it.
_COMPILED_FROM_BYTES = 5_000_000
_PACKED = (".gz", ".bz2", ".xz", ".zst")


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
        layout = layout_of(path, rows, as_text)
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


def read_table(
    path: Path, as_text: Collection[str] | None = (), *, head_only: bool = False, lean: bool = False
) -> Table:
    """Read text (compressed or not), a spreadsheet or parquet.

    Columns named in `as_text` stay text; with None, all do. `head_only` may stop after the first rows.
    `lean` is for one of many like files: a single thread, and no gene names or types.
    """
    suffix = path.suffix.lower()
    if suffix in (".xlsx", ".xlsm", ".xls", ".ods"):
        return read_workbook(path, as_text)
    return read_parquet(path, as_text) if suffix in (".parquet", ".pq") else _read_text(path, as_text, head_only, lean)
