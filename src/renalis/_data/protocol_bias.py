"""How far other labs' protocols move each gene from TCGA's, as bundled."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from renalis._data.genes import annotation

PATH = Path(__file__).with_name("protocol_bias.npz")
STEPS_PER_LOG2 = 16  # the table holds bytes


@cache
def _table() -> pd.DataFrame:
    with np.load(PATH) as stored:
        return pd.DataFrame(
            stored["bias"] / np.float32(STEPS_PER_LOG2), stored["entrez"].astype(str), stored["cohorts"]
        )


def protocol_biases(genes: pd.Index) -> np.ndarray:
    """Cohorts x genes: an outside cohort's mean log2 expression less TCGA's for that cancer; 0 where unknown."""
    return _table().reindex(annotation(genes, ["entrez"])["entrez"]).fillna(0).to_numpy().T
