"""Numbers as spreadsheets write them, with either decimal mark and any thousands mark."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np

from renalis._data.samples import NULLS

_SPACES = re.compile(r"(?<=\d)[\s'](?=\d{3}(?!\d))")
_NUMBER = {
    mark: re.compile(rf"[+-]?(?:[1-9]\d{{0,2}}(?:\{thousands}\d{{3}})+|\d*)(?:\{mark}\d*)?(?:[eE][+-]?\d+)?")
    for mark, thousands in (".,", ",.")
}
_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


def _tidy(cell: str) -> str:
    return _SPACES.sub("", unicodedata.normalize("NFKC", cell).strip())


def is_null(cell: str) -> bool:
    """Whether a cell is one of the spellings of "no value"."""
    return cell.strip().lower().strip("[]") in NULLS


def is_number(cell: str) -> bool:
    """Whether a cell is a number under either decimal mark."""
    cell = _tidy(cell)
    return any(map(str.isdecimal, cell)) and any(pattern.fullmatch(cell) for pattern in _NUMBER.values())


def decimal_mark(cells: Iterable[str]) -> str:
    """The mark that the cells prove; "?" if points may well mark thousands, "" if there is no sign."""
    small_whole = dotted = False
    for cell in map(_tidy, cells):
        if cell.isdecimal():
            if len(cell) > 3:
                continue
            small_whole |= cell != "0"
        elif _EITHER_WAY.fullmatch(cell):
            dotted |= "." in cell
        elif is_number(cell):
            fitting = [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(cell)]
            if len(fitting) == 1:
                return fitting[0]
    return "?" if dotted and small_whole else ""


def parse_number(cell: str, mark: str) -> float:
    """A cell's value, or NaN for no value. The `ValueError` says what is wrong with any other."""
    text = _tidy(cell)
    if is_null(text):
        return np.nan
    if mark in ("", "?"):
        if _EITHER_WAY.fullmatch(text) and (mark == "?" or "," in text):
            raise ValueError(
                "could have a decimal or a thousands mark; save the file without thousands marks and with all decimals"
            )
        mark = "." if _NUMBER["."].fullmatch(text) else ","
    if not (is_number(text) and _NUMBER[mark].fullmatch(text)):
        raise ValueError("is not a number like the others; correct it")
    return float(text.replace("." if mark == "," else ",", "").replace(",", "."))
