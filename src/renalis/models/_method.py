"""What passes between a method and the steps that all models share."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np
import pandas as pd

from renalis._core.uncertainty.calibration import Rule
from renalis._core.uncertainty.out_of_distribution import ClassFit, ClusterFit
from renalis._data.library_size import LibrarySize

if TYPE_CHECKING:
    from renalis.models._cohort import Cohort


class Method(NamedTuple):
    """How the shared steps treat a method: its inner folds, how it calls, and the fraction of its genes that it needs.

    Missing genes are imputed from the others, which holds up to half of a large set of genes. A method without
    a `check` makes its own. One that holds for `any_protocol` may answer ``ok`` for a sample that fails it, if the
    tissue is right. One that `names_tissue` has a class for each.
    """

    n_folds: int
    rule: Rule = "probable"
    min_coverage: float = 0.5
    check: type[ClusterFit | ClassFit] | None = ClusterFit
    expressed_only: bool = True
    any_protocol: bool = False
    names_tissue: bool = False


class Learner(Protocol):
    """A trained method on plain arrays: a row per sample, a column per gene of the panel."""

    def scores(self, x: np.ndarray) -> np.ndarray:
        """Rows x outputs, on the scale of log odds."""

    def contributions(self, x: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """Rows x genes: how much each adds to the output given in `codes`."""


@dataclass(frozen=True)
class Learned:
    """What a method hands back.

    `genes` has a row per column of `x`, the training rows' values, and marks the learner's inputs as ``panel``.
    `held_out` has each row's scores from a fit without it. `details` become attributes of the model. A paper's
    recipe, which works in the data's own unit, names its `library`; an assay panel, the `cohort` on its own genes.
    """

    learner: Learner
    genes: pd.DataFrame
    x: np.ndarray
    held_out: np.ndarray
    details: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    library: LibrarySize | None = None
    cohort: "Cohort | None" = None


class Block(NamedTuple):
    """Some new samples, normalised and scored."""

    obs: pd.DataFrame
    x: np.ndarray  # on the model's genes, with gaps imputed
    scores: np.ndarray


class Answer(NamedTuple):
    """What a model says of a block, before the checks. A refused sample keeps its `evidence` and loses the rest."""

    columns: dict[str, Any]
    evidence: list[str]
    doubts: np.ndarray  # why each row is uncertain, or ""
    outputs: np.ndarray  # the learner's output that each row's genes are to explain
    names: np.ndarray  # and what that output is called
    refusals: np.ndarray | str = ""  # by a method's own checks


def first_reason(*reasons: np.ndarray | str) -> np.ndarray:
    """For each sample, the first of its reasons that is not empty."""
    return np.select([np.asarray(one) != "" for one in reasons], [np.asarray(one, object) for one in reasons], "")


@dataclass(frozen=True)
class Results:
    """All that one pass over some samples gives.

    Attributes
    ----------
    table, genes, pathways
        As from ``predict``, ``explain`` and ``pathways``.
    unchecked
        The table as if no sample had been refused as unlike training, by which an evaluation scores them all.
    features
        A row per sample: a `CostHDL`'s deep features, or the genes that a stage model's dendrograms cluster.
    """

    table: pd.DataFrame
    unchecked: pd.DataFrame
    genes: pd.DataFrame | None = None
    features: np.ndarray | None = None
    pathways: pd.DataFrame | None = None
