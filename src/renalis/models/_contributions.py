"""The top contributing genes of a call, as a table."""

import numpy as np
import pandas as pd

from renalis._core.survival.gene_score import GeneScore
from renalis._data.genes import symbols
from renalis.models._method import Learner


def top_genes(
    learner: Learner, means: pd.Series, x: np.ndarray, codes: np.ndarray, measured: np.ndarray, n_genes: int
) -> pd.DataFrame:
    """For each ``row`` of `x`, the `measured` genes that add most to its output. `means` are those of training."""
    contributions = learner.contributions(x, codes) * measured if len(x) else x
    # Sorting every gene would take longer than the model does.
    least = np.partition(contributions, -min(n_genes, x.shape[1]), axis=1)[:, [-min(n_genes, x.shape[1])]]
    row, column = np.nonzero((contributions >= least) & (contributions > 0))
    order = np.lexsort([-contributions[row, column], row])
    order = order[np.arange(len(row)) - np.searchsorted(row, row) < n_genes]
    row, column = row[order], column[order]
    genes = means.index[column]
    usual = learner.usual(codes)[row, column] if isinstance(learner, GeneScore) else means.to_numpy()[column]
    return pd.DataFrame(
        {
            "row": row,
            "gene": genes,
            "symbol": symbols(genes),
            "level": np.where(x[row, column] > usual, "high", "low"),
            "contribution": contributions[row, column],
        }
    )
