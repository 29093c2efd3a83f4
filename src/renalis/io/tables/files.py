"""Open a file of any kind as a table; of a workbook, choose the sheet."""

from collections.abc import Callable
from pathlib import Path

from renalis._util.errors import InputError, listing
from renalis.io._context import ReadContext
from renalis.io._names import plain
from renalis.io.tables.layout import find_layout
from renalis.io.tables.rows import TableFile
from renalis.io.tables.text import TextFile
from renalis.io.tables.typed import Frame, Sheet

_WORKBOOK_STARTS, _PARQUET_START = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"), b"PAR1"
# Characters in the usual cell of a sheet of remarks.
_PROSE = 30


def _header(sheet: Sheet) -> set[str]:
    return {plain(name) for name in sheet.layout(numbers=False).header}


def _is_legend(sheet: Sheet, sheets: list[Sheet]) -> bool:
    """Whether it is about the columns of the other sheets, or holds sentences."""
    rows, described = (
        sheet.layout(numbers=False).head,
        set().union(*(_header(one) for one in sheets if one is not sheet)),
    )
    cells = [cell for row in rows for cell in row if cell]
    about_columns = sum(plain(row[0]) in described for row in rows) >= len(rows) / 2
    return about_columns or sum(map(len, cells)) > _PROSE * len(cells)


def _sheet_of(path: Path, context: ReadContext, fits: Callable[[TableFile], bool]) -> Sheet:
    sheets = [sheet for sheet in Sheet.all_of(path) if find_layout(sheet.rows, numbers=False)]
    if not sheets:
        raise InputError(f"{path} has no sheet with a table; check the file.")
    if len(sheets) == 1 and context.sheet != sheets[0].name:
        return sheets[0]
    # One workbook may hold both the expression and its labels.
    fitting = list(filter(fits, sheets)) or sheets
    if named := [sheet for sheet in (fitting if path in context.inputs else sheets) if sheet.name == context.sheet]:
        context.used.add("sheet")
        fitting = named
    first, *others = [sheet for sheet in fitting if not _is_legend(sheet, sheets)] or fitting
    if alike := [sheet.name for sheet in others if _header(sheet) == _header(first)]:
        raise InputError(
            f"In {path} the sheets {listing([first.name, *alike])} have the same columns; name one with --sheet."
        )
    unread = (
        f"; --sheet names another: {listing(sheet.name for sheet in sheets if sheet is not first)}"
        if len(sheets) > 1
        else ""
    )
    context.summary.append(f"{path.name}: sheet {first.name!r}{unread}.")
    return first


def open_table(path: Path, context: ReadContext, fits: Callable[[TableFile], bool] = bool) -> TableFile:
    """Text, parquet, or the first sheet that `fits` the file's role. Programs often save text under ``.xls``."""
    with path.open("rb") as file:
        start = file.read(4)
    if start in _WORKBOOK_STARTS:
        return _sheet_of(path, context, fits)
    return Frame.of_parquet(path) if start == _PARQUET_START else TextFile.open(path)
