"""What passes between a method and the steps that all models share."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd

from renalis._core.uncertainty.calibration import Rule
from renalis._core.uncertainty.out_of_distribution import ClassFit, Prototypes
from renalis._data.scale import Scale


class Learner(Protocol):
    """A trained method on plain arrays: a row per sample, a column per gene of the panel."""

    def scores(self, x: np.ndarray) -> np.ndarray:
        """Rows x classes, on the scale of log odds."""

    def contributions(self, x: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """Rows x genes: how much each speaks for the class given in `codes`."""


class Learned(NamedTuple):
    """What a recipe hands back.

    `genes` has a row per column of `x`, the rows' values, and marks the learner's inputs as ``panel``. `held_out`
    holds each row's scores from a fit without it. A recipe that works in the data's own unit names its `scale`.
    """

    learner: Learner
    genes: pd.DataFrame
    x: np.ndarray
    held_out: np.ndarray
    scale: Scale | None = None


class Recipe(NamedTuple):
    """How the shared steps treat a method."""

    learner: type
    n_folds: int
    rule: Rule
    min_coverage: float = 0.5
    novelty: type[Prototypes | ClassFit] = Prototypes
    expressed_only: bool = True


@dataclass(frozen=True)
class Reading:
    """A block of new samples on their way through a model."""

    samples: pd.Index
    x: np.ndarray  # on the model's genes, with gaps filled
    measured: np.ndarray
    covered: np.ndarray  # has enough of them for a call
    levels: np.ndarray  # on the profile's genes, with gaps
    scores: np.ndarray
    p: np.ndarray
    calls: np.ndarray
    candidates: np.ndarray
