"""The genes behind a call, as a table."""

import numpy as np
import pandas as pd

from renalis._data.genes import symbols
from renalis._util.errors import check_count
from renalis.models._recipe import ROWS_AT_ONCE, Learner


def strongest_genes(
    learner: Learner, means: pd.Series, classes: list[str], x: np.ndarray, codes: np.ndarray, measured: np.ndarray,
    n_genes: int,
) -> pd.DataFrame:  # fmt: skip
    """For each ``row`` of `x`, the `measured` genes that speak most for its class. `means` are those of training."""
    check_count("n_genes", n_genes)
    rows, columns, sizes = [np.empty(0, int)], [np.empty(0, int)], [np.empty(0)]
    for start in range(0, len(x), ROWS_AT_ONCE):
        part = slice(start, start + ROWS_AT_ONCE)
        contributions = learner.contributions(x[part], codes[part]) * measured[part]
        top = np.argsort(-contributions, axis=1, kind="stable")[:, :n_genes]
        row, rank = np.nonzero(np.take_along_axis(contributions, top, axis=1) > 0)
        rows.append(start + row)
        columns.append(top[row, rank])
        sizes.append(contributions[row, top[row, rank]])
    row, column = np.concatenate(rows), np.concatenate(columns)
    genes = means.index[column]
    return pd.DataFrame(
        {
            "row": row,
            "class": np.array(classes, dtype=object)[codes[row]],
            "gene": genes,
            "symbol": symbols(genes),
            "level": np.where(x[row, column] > means.to_numpy()[column], "high", "low"),
            "contribution": np.concatenate(sizes),
        }
    )
