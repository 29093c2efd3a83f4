"""Passes over a cohort's linear values, which are never held whole: most genes are soon dropped."""

from collections.abc import Callable
from functools import reduce
from typing import TypeVar

import numpy as np

from renalis._data.conversion import cohort_has_no_offset, unlogged
from renalis._data.values import Values
from renalis._util.threads import map_blocks

R = TypeVar("R")

# Each block leaves a few values per gene, which must stay small beside the block.
_LEAST_ROWS = 32


def _summary(x: np.ndarray, _: slice) -> np.ndarray:
    return np.array([x.min(axis=0), x.max(axis=0), x.sum(axis=0), (x > 0).sum(axis=0, dtype=np.float32)])


class TrainingValues:
    """Per gene: whether it `varies`, its `mean`, and how many samples are `expressing` it."""

    def __init__(self, values: Values, unit: str) -> None:
        self.values, self.unit, self.no_offset = values, unit, cohort_has_no_offset(values, unit)
        lows, highs, totals, counts = np.stack(self.map(_summary), axis=1)
        self.varies, self.expressing = highs.max(axis=0) > lows.min(axis=0), counts.sum(axis=0)
        self.mean = totals.sum(axis=0) / values.shape[0]

    def map(self, function: Callable[[np.ndarray, slice], R], columns: np.ndarray | None = None) -> list[R]:
        """What `function` makes of a copy of each block of rows, on all genes or on some `columns`."""

        def run(rows: slice) -> R:
            x = self.values.look(rows) if columns is None else self.values.look(rows).take(columns, axis=1)
            return function(unlogged(x.astype(np.float32, order="C"), self.unit, self.no_offset), rows)

        return map_blocks(run, self.values.shape, "Scaling", _LEAST_ROWS)

    def columns(self, columns: np.ndarray) -> np.ndarray:
        """These genes' values."""
        return np.vstack(self.map(lambda x, _: x, columns))

    def total(self, function: Callable[[np.ndarray, slice], np.ndarray]) -> np.ndarray:
        """Each gene's sum over the samples of what `function` makes of its values."""
        return reduce(np.add, self.map(lambda x, rows: function(x, rows).sum(axis=0, dtype=np.float32)))
