"""A clinical table's columns, found by name and read as text or numbers."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property

import pandas as pd

from renalis._data.samples import as_text
from renalis.io._names import find, plain, words
from renalis.io.tables.numbers import decimal_mark, parse_number


def counts_rows(cells: Sequence[str]) -> bool:
    """Whether a column runs 0, 1, 2 or 1, 2, 3, as the row numbers of R, pandas and spreadsheets do."""
    return any(list(map(str, cells)) == list(map(str, range(first, first + len(cells)))) for first in (0, 1))


def numbers_in(cells: pd.Series) -> pd.Series:
    """Text as numbers, with NaN for whatever is none."""
    mark, values = decimal_mark(cells.dropna()), {}
    for cell in cells.dropna().unique():
        with suppress(ValueError):
            values[cell] = parse_number(cell, mark)
    return cells.map(values).astype(float)


class Columns:
    """Each column comes as text under its written name, with NaN for every spelling of no value.

    The GDC's two hundred columns are `fixed`: they are asked for by name, and never searched.
    """

    def __init__(self, frame: pd.DataFrame, source: object, *, fixed: bool = False) -> None:
        self.frame, self.source, self.fixed = frame, source, fixed
        self.names = [plain(name) for name in frame.columns]

    def get(self, *spellings: str) -> pd.Series | None:
        """The first column of these names that is not empty, else the first."""
        found = [as_text(self.frame.iloc[:, at]) for name in spellings if (at := find(self.names, (name,))) is not None]
        return next((cells for cells in found if cells.notna().any()), found[0] if found else None)

    def asked_for(self, name: str | None) -> pd.Series | None:
        """The column that an option names."""
        if name in self.frame.columns:
            return as_text(self.frame.iloc[:, list(self.frame.columns).index(name)])
        return None if name is None else self.get(plain(name))

    @cached_property
    def all(self) -> list[pd.Series]:
        """Every column."""
        return [as_text(cells) for _, cells in self.frame.items()]

    def __iter__(self) -> Iterator[tuple[set[str], pd.Series]]:
        """The columns in which to look for a label, with the words of their names. A model's calls are no label."""
        for cells in [] if self.fixed else self.all:
            if cells.notna().any() and (name := set(words(cells.name))).isdisjoint(
                ["renalis", "prediction", "predicted"]
            ):
                yield name, cells
