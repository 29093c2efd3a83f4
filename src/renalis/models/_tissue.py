"""What tissue a sample is, by the ready origin model; and whether that is what another model learned from."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis._core.low_rank import spaced_rows
from renalis._core.origin.model import BiopsyModel, Limits, Reading
from renalis._core.origin.network import Ensemble
from renalis._core.origin.profiles import ClassProfiles
from renalis._core.origin.quantiles import QuantileNormaliser
from renalis._data.normaliser import Normaliser
from renalis._data.tissues import in_words
from renalis._util.messages import quiet
from renalis.models._file import read_model
from renalis.models._method import first_reason
from renalis.models.ready import ORIGIN_FILE, STAGE_MODELS

BIOPSY_PARTS = (BiopsyModel, ClassProfiles, Ensemble, Limits, QuantileNormaliser)
POOR_LIBRARY = "looks like a poor library"
NO_CHECK = "lacks the genes that tell what tissue it is"
# Enough rows to tell a tenth of a group from the few that any cohort has mislabelled.
_ROWS, _LEAST_ROWS = 200, 20
# Beside a group's commonest call. Tumours with much normal tissue are sometimes called normal.
_COMMON, _COMMON_NORMAL = 0.1, 0.5
_RECOGNISED = 0.8
# The least probability of the training tissues. A sample that also resembles the training samples needs little.
_LEAST, _LEAST_IF_ALIKE = 0.1, 0.005
_MOST_HOST = 0.6


class _Reference(NamedTuple):
    normaliser: Normaliser
    model: BiopsyModel
    classes: np.ndarray


@cache
def _reference() -> _Reference:
    parts = {part.__name__: part for part in (Normaliser, *BIOPSY_PARTS)}
    with read_model(ORIGIN_FILE, parts, ["origin"], only=("normaliser_", "learner_", "classes_")) as (_, saved):
        return _Reference(saved["normaliser_"], saved["learner_"], np.array(saved["classes_"], object))


def tissue_reader(adata: AnnData, unit: str, layer: str | None = None) -> Callable[[slice], Reading]:
    """Match the genes once, and return what reads any block of rows."""
    normaliser, model, _ = _reference()
    with quiet():
        read = normaliser.reader(adata, unit, layer)
    return lambda rows: model.read(model.normaliser(read(rows).inputs))


def poor_libraries(reading: Reading) -> np.ndarray:
    """For each sample, what is wrong with its library; or empty text."""
    sparse = reading.misfit.undetected > Limits.most_undetected
    signs = np.where(sparse, "genes that all tissues express have no reads", "its housekeeping genes are out of order")
    return np.where(reading.poor, f"{POOR_LIBRARY}: " + signs.astype(object), "")


@dataclass(frozen=True)
class TissueCheck:
    """The `tissues`, among the origin model's classes, of each group of training samples.

    `noise` and `undetected` are the most that they showed of a poor library, which a gene panel can mimic.
    """

    tissues: list[list[str]]
    noise: float
    undetected: float

    def __post_init__(self) -> None:
        if not all(isinstance(names, list) for names in self.tissues):
            raise TypeError("its tissues are no lists")

    @classmethod
    def learn(cls, adata: AnnData, groups: pd.Series) -> Self | None:
        """From the samples that index `groups`. None if the origin model does not know such samples."""
        if adata.uns["unit"] == "scaled":
            return None
        most = max(_LEAST_ROWS, _ROWS // groups.nunique())
        drawn = [spaced_rows(own.index.to_numpy(), most) for _, own in groups.groupby(groups)]
        reading = tissue_reader(adata[np.concatenate(drawn)], adata.uns["unit"])(slice(None))
        if (known := reading.judged & ~reading.poor & ~reading.atypical).mean() < _RECOGNISED:
            return None
        _, model, classes = _reference()
        calls = np.where(known, reading.probabilities.argmax(axis=1), len(classes))
        tissues = []
        for own in np.split(calls, np.cumsum(list(map(len, drawn)))[:-1]):
            counts = np.bincount(own, minlength=len(classes) + 1)[:-1]
            tissues.append(list(classes[counts > counts.max() * np.where(model.normal, _COMMON_NORMAL, _COMMON)]))
        noise, undetected = np.quantile([reading.misfit.noise, reading.misfit.undetected], 0.99, axis=1).tolist()
        return cls(tissues, noise, undetected)

    def refusals(self, reading: Reading, alike: np.ndarray, tumours: np.ndarray, staging: bool) -> np.ndarray:
        """Why each sample is refused, or empty text.

        `alike` marks those that resemble the training samples, and `tumours` those that lack normal tissue's markers.
        """
        (_, model, classes), misfit, called = _reference(), reading.misfit, reading.probabilities.argmax(axis=1)
        own = np.isin(classes, [name for names in self.tissues for name in names])
        poor = reading.poor & ((misfit.noise > self.noise) | (misfit.undetected > self.undetected))
        other = reading.probabilities[:, own].sum(axis=1) < np.where(alike, _LEAST_IF_ALIKE, _LEAST)
        other |= (model.normal & ~own)[called] & ~(alike & tumours)
        advice = {project: f": use {name}" for project, name in STAGE_MODELS.items() if staging}
        seen = [f"looks like {in_words(name)}{advice.get(name, '')}" for name in classes[called]]
        return first_reason(
            np.where(poor, poor_libraries(reading), ""),
            np.where(reading.judged & other, seen, ""),
            np.where(reading.atypical & ~alike, "is like no tissue that is known", ""),
        )

    def doubts(self, reading: Reading, alike: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
        """Why each sample is uncertain, or empty text. `groups` are those that the samples were given, if any."""
        classes, p = _reference().classes, reading.probabilities
        members = np.array([np.isin(classes, names) for names in self.tissues])
        members[~members.any(axis=1)] = True  # of a class that the origin model does not know, it has no opinion
        own = members.any(axis=0, keepdims=True) if groups is None else members[groups]
        hosts = reading.host_fractions * ~own
        return first_reason(
            np.where(reading.judged, "", NO_CHECK),
            np.where(
                (p * own).sum(axis=1) < p.max(axis=1) / 2,
                [f"may be {in_words(name)}" for name in classes[p.argmax(axis=1)]],
                "",
            ),
            np.where(
                (hosts.max(axis=1) > _MOST_HOST) & ~alike & (groups is None),
                "is mostly " + classes[hosts.argmax(axis=1)],
                "",
            ),
        )
