"""Find the separator, the header and the numeric columns of a table from its first rows."""

import csv
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile
from typing import Self

from renalis._data.genes import recognised
from renalis.io._names import HEADINGS, plain
from renalis.io.tables.numbers import decimal_mark, is_null, is_number

Row = list[str]

_MAX_TITLE_ROWS = 30
_TELLING_COLUMNS = 100
_QUOTED = re.compile(r'"[^"]*"')


@dataclass(frozen=True)
class Layout:
    """`subheaders` are rows of text under the header; the data start at row `start`, and `head` has the first."""

    header: Row
    subheaders: list[Row]
    start: int
    numeric: list[int]
    head: list[Row]
    headerless: bool = False

    @cached_property
    def mark(self) -> str:
        """The decimal mark, which only the numeric columns decide."""
        columns = self.numeric[:_TELLING_COLUMNS]
        return decimal_mark(row[column] for row in self.head for column in columns if column < len(row))

    def with_text(self, columns: Iterable[int]) -> Self:
        """The same, with these columns kept as they are written."""
        return replace(self, numeric=sorted(set(self.numeric) - set(columns)))


def filled(row: Row) -> int:
    """How many cells hold anything."""
    return len(row) - list(map(str.strip, row)).count("")


def is_blank(row: Row) -> bool:
    """Empty, or the fence of a table pasted from Markdown."""
    return not any(map(str.strip, row)) or row[0].startswith("```")


def split_lines(lines: list[str], separator: str) -> list[Row]:
    """Cells, with quotes honoured."""
    return list(csv.reader(lines, delimiter=separator, skipinitialspace=True))


def find_separator(lines: list[str]) -> str:
    """The first of tab, semicolon, comma and space that splits most lines into equally many cells."""
    body = [line for line in lines if line.strip() and not line.startswith(("#", "```", "sep="))][-50:]
    body = [_QUOTED.sub("", line) for line in body]
    agreement = {}
    for separator in "\t;, ":
        widths = Counter(filter(None, (line.count(separator) for line in body)))
        agreement[separator] = max(widths.values(), default=0)
    present = [separator for separator in "\t;," if agreement[separator]] or [" "]
    # R's short header and a title or two disagree even with the right separator.
    return next(mark for mark in present if agreement[mark] >= 0.5 * max(agreement[other] for other in present))


def _numeric_columns(rows: list[Row], width: int, header: Row | None = None) -> list[int]:
    """Columns of mostly numbers, and those with a name in `header` and no value yet."""
    sample = rows[-max(3, min(30, 20_000 // width)) :]
    columns = []
    for column in range(width):
        cells = [row[column] for row in sample if column < len(row)]
        numbers = sum(cell.replace(".", "", 1).isdecimal() or is_number(cell) for cell in cells)
        others = sum(not is_null(cell) for cell in cells) - numbers if numbers < len(cells) else 0
        if numbers >= max(others, 1) or (not others and header and header[column]):
            columns.append(column)
    return columns


def _holds_numbers(row: Row, numeric: list[int]) -> bool:
    return any(is_number(row[column]) for column in numeric[:_TELLING_COLUMNS] if 0 < column < len(row))


def _header_row(rows: list[Row], full: list[int], width: int, numeric: list[int]) -> int | None:
    """Which of the `full` rows is the header; None if the first of them is data."""
    uncommented = [at for at in full if not rows[at][0].startswith("#")]
    wordy = [at for at in uncommented if len(rows[at]) != width or not _holds_numbers(rows[at], numeric)]
    # It may also be a row of numbers, when samples are numbered, or a comment.
    for at in [*wordy, uncommented[0], full[0]]:
        if filled(rows[at]) > 1 and _has_heading(rows[at], at in uncommented):
            return at
    leading = list(takewhile(wordy.__contains__, uncommented))
    # A header may start with #, as over row numbers. Unlike a comment, it names every column, and data follow it.
    above = rows[uncommented[0] - 1] if uncommented[0] - 1 in full else []
    names_all = filled(above) == len(set(above)) == width > 2
    if names_all and (not leading or is_number(rows[uncommented[0]][0])):
        return uncommented[0] - 1
    if not leading and _looks_like_data(rows[uncommented[0]]):
        return None
    # Rows of group names or units repeat themselves; of the others, titles come before the header.
    distinct = [
        at for at in leading if len(set(filter(None, rows[at]))) == filled(rows[at]) and not all(map(is_null, rows[at]))
    ]
    return ((distinct[-1:] if numeric else distinct) or uncommented)[0]


def _looks_like_data(row: Row) -> bool:
    name = row[0].strip()
    if not name or len(row) == 2 or name.startswith(("N_", "__")):
        return bool(name)
    return not name.isdecimal() and bool(recognised([name])[0])


def _value_columns(header: Row, data: list[Row], width: int) -> list[int]:
    numeric = _numeric_columns(data, min(width, len(header)), header)
    # Ids may be numbers too: an unnamed first column holds them, as does the first of all-numeric columns.
    holds_ids = not header[0] or (len(numeric) == filled(header) and not _names_ids(header[1:]))
    return numeric[1:] if numeric[:1] == [0] and (holds_ids or _names_ids(header[:1])) else numeric


def find_layout(rows: list[Row], *, numbers: bool) -> Layout | None:
    """Without `numbers`, every column is text. None if there is no table."""
    content = [at for at, row in enumerate(rows) if not is_blank(row) and not row[0].startswith("sep=")]
    body = [rows[at] for at in content if not rows[at][0].startswith("#")]
    if not body:
        return None
    width = Counter(map(len, body[::-1])).most_common(1)[0][0]
    used = max(map(filled, body[-5:]))
    full = [at for at in content[:_MAX_TITLE_ROWS] if len(rows[at]) >= width - 1 and 2 * filled(rows[at]) >= used]
    uncommented = [at for at in full if not rows[at][0].startswith("#")]
    if not uncommented:
        return None
    numeric = _numeric_columns(body[1:] or body, min(width, _TELLING_COLUMNS)) if numbers else []

    header_at = _header_row(rows, full, width, numeric)
    if header_at is None:
        numeric = [column for column in numeric if column]
        return Layout(["gene_id", *map(str, range(1, width))], [], uncommented[0], numeric, body, True)
    header = [cell.strip() for cell in rows[header_at]]
    header = [""] * (len(header) == width - 1) + header  # R leaves out the corner
    above_data = takewhile(
        lambda at: not _holds_numbers(rows[at], numeric), (at for at in uncommented if at > header_at)
    )
    below = [at for at in above_data if _holds_text(rows[at], numeric)]
    start = max([header_at, *below]) + 1
    data = [row for row in rows[start:] if not is_blank(row)]
    numeric = _value_columns(header, data, width) if numbers else []
    return Layout(header, [rows[at] for at in below], start, numeric, data)


def _has_heading(row: Row, anywhere: bool) -> bool:
    return _names_ids(row) if anywhere else row[0][1:2] != " " and plain(row[0]) in HEADINGS


def _names_ids(row: Row) -> bool:
    return any(plain(cell) in HEADINGS for cell in (*row[:20], *row[-20:]))


def _holds_text(row: Row, numeric: list[int]) -> bool:
    """A row of units or labels, as opposed to a gene whose values are all missing."""
    cells = [row[column] for column in numeric if 0 < column < len(row)]
    return bool(cells) and (not row[0].strip() or not all(map(is_null, cells)))
