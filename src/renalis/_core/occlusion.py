"""Gene contributions by occlusion, for any model of a few genes."""

from collections.abc import Callable

import numpy as np


def occlusion(
    scores: Callable[[np.ndarray], np.ndarray], x: np.ndarray, codes: np.ndarray, mean: np.ndarray
) -> np.ndarray:
    """How far the score of each row's class falls when one gene is put back to its training `mean`."""
    occluded = np.eye(x.shape[1] + 1, x.shape[1], dtype=bool)  # the last row hides nothing
    found = np.array([scores(np.where(occluded, mean, row))[:, code] for row, code in zip(x, codes, strict=True)])
    found = found.reshape(len(x), len(occluded))
    return found[:, -1:] - found[:, :-1]
