"""Tables of text, compressed or not."""

import codecs
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from io import BufferedReader
from itertools import chain
from pathlib import Path
from statistics import median_low
from typing import IO, Self, cast

import numpy as np
from xopen import xopen

from renalis._util.errors import InputError
from renalis._util.files import readable
from renalis._util.messages import progress
from renalis._util.threads import worker_count
from renalis.io._limits import MAX_LINE_BYTES, check_shape, check_unpacked
from renalis.io.tables.layout import Layout, find_separator, split_lines
from renalis.io.tables.rows import Part, RowParser, Table, TableFile, decoded, lines_of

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


@contextmanager
def _opened(path: Path) -> Iterator[Iterator[bytes]]:
    """The file's blocks, in an encoding that has ASCII's separators and digits."""
    with readable(path, "a text table"), xopen(path, "rb", threads=0) as file:
        wide = str(decoded(cast(BufferedReader, file).peek(4)[:4]).original_encoding).startswith("utf-16")
        yield _blocks(codecs.EncodedFile(file, "utf-8", "utf-16") if wide else file, path, _HEAD_BYTES)


@dataclass
class TextFile(TableFile):
    """`line_length` is the usual one among the first rows."""

    separator: str
    line_length: int

    @classmethod
    def open(cls, path: Path) -> Self:
        """Read the first rows."""
        with _opened(path) as blocks:
            if b"\0" in (head := next(blocks)):
                raise InputError(
                    f"{path} is not a table that renalis reads; give text, xlsx, parquet, h5ad or, from R, a file of "
                    "saveRDS() that ends in .rds."
                )
            lines = lines_of(head)
            separator = find_separator(lines)
            return cls(path, split_lines(lines, separator), separator, median_low(list(map(len, lines)) or [1]))

    def read(self, layout: Layout, *, lean: bool = False) -> Table:
        """All rows, a block at a time."""
        path, packed = self.path, self.path.suffix.lower() in _PACKED
        # A guess from the first lines, so only a wide margin counts against the limits.
        expected_rows = path.stat().st_size // max(len(layout.header), self.line_length)
        check_shape(path, expected_rows // 3, len(layout.header))
        skipped = [at for at, name in enumerate(layout.header) if lean and at and name in ("gene_name", "gene_type")]
        size = path.stat().st_size * (3 if packed else 1)
        parser = RowParser(path, layout, self.separator, skipped, compiled=lean or size >= _COMPILED_FROM_BYTES)
        with _opened(path) as blocks:
            next(blocks)
            rest = progress(
                _in_parallel(parser, filter(None, blocks), 1 if lean else min(4, worker_count(-1))),
                None if lean else f"Reading {path.name}",
                None if packed else size // _BLOCK_BYTES + 1,
            )
            return parser.assemble(chain([parser.rows(self.rows[layout.start :])], rest), 2 * expected_rows)
