"""The genes behind a call, as a table."""

import numpy as np
import pandas as pd

from renalis._data.genes import symbols
from renalis._util.errors import check_count
from renalis.models._recipe import Learner


def strongest_genes(
    learner: Learner, means: pd.Series, classes: list[str], x: np.ndarray, codes: np.ndarray, measured: np.ndarray,
    n_genes: int,
) -> pd.DataFrame:  # fmt: skip
    """For each ``row`` of `x`, the `measured` genes that speak most for its class. `means` are those of training."""
    check_count("n_genes", n_genes)
    contributions = learner.contributions(x, codes) * measured if len(x) else x
    # Sorting every gene would take longer than the model does.
    least = np.partition(contributions, -min(n_genes, x.shape[1]), axis=1)[:, [-min(n_genes, x.shape[1])]]
    row, column = np.nonzero((contributions >= least) & (contributions > 0))
    order = np.lexsort([-contributions[row, column], row])
    order = order[np.arange(len(row)) - np.searchsorted(row, row) < n_genes]
    row, column = row[order], column[order]
    genes = means.index[column]
    return pd.DataFrame(
        {
            "row": row,
            "class": np.array(classes, dtype=object)[codes[row]],
            "gene": genes,
            "symbol": symbols(genes),
            "level": np.where(x[row, column] > means.to_numpy()[column], "high", "low"),
            "contribution": contributions[row, column],
        }
    )
