"""The origin method ``"biopsies"``: how it learns from a cohort, and what it adds to an answer."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from renalis._core.origin.model import Reading
from renalis._core.origin.training_set import TrainingSet, length_bias
from renalis._core.uncertainty.calibration import Calibration
from renalis._data.genes import annotation
from renalis._data.sample_types import names_normal_tissue
from renalis._data.tissues import in_words
from renalis.models._classifier import held_out_record
from renalis.models._cohort import Cohort
from renalis.models._method import Answer, Learned, first_reason
from renalis.models._tissue import NO_CHECK, poor_libraries

_LEAST_CANDIDATE, _LEAST_HOST = 0.02, 0.1
_USUAL_LOG = 6


def learn_from_biopsies(cohort: Cohort, offered: np.ndarray, seed: int) -> Learned:
    """Train on simulated biopsies of the cohort's rows, on some of the `offered` genes."""
    from renalis._core.origin.training import learn
    from renalis._core.torch_runs import in_torch_process

    logs, genes = cohort.rows_on(offered), cohort.genes[offered]
    if cohort.normaliser.unit == "scaled":  # only their order counts, so they may take the spread of real genes
        logs = _USUAL_LOG * (1 + np.arcsinh((logs - np.median(logs)) / logs.std()) / 2).clip(0)
    x = np.exp2(logs) - 1
    normal = np.array(list(map(names_normal_tissue, cohort.classes)))
    biases = length_bias(annotation(genes)["length"].to_numpy(float))[None]
    samples = TrainingSet.of(x, cohort.codes, normal, biases=biases)
    learner, columns, held_out = in_torch_process(learn, samples, cohort.folds, seed)
    return Learned(learner, pd.DataFrame({"panel": True}, genes[columns]), learner.normaliser(x[:, columns]), held_out)


def uncalibrated(learned: Learned, cohort: Cohort) -> dict[str, Any]:
    """The details with the scores as they are: they were calibrated on biopsies, which are harder than the cohort."""
    calibration = replace(Calibration.none(len(cohort.classes)), too_small=learned.details["calibration"].too_small)
    details = {name: value for name, value in learned.details.items() if name != "centroids"}
    return (
        details
        | held_out_record(calibration, learned.held_out, cohort.codes, cohort.classes)
        | {"calibration": calibration}
    )


def with_own_checks(
    answer_of: Callable[[np.ndarray, np.ndarray], Answer], reading: Reading, calibration: Calibration
) -> Answer:
    """A sure call is the only candidate. Any other has the runner-up, and each class that is not negligible."""
    p = reading.probabilities
    called, second = p.argmax(axis=1), np.sort(p, axis=1)[:, [-2]]
    sure = reading.sure if calibration.too_small is None else reading.sure & ~calibration.too_small[called]
    candidates = np.where(sure[:, None], False, p >= np.minimum(second, _LEAST_CANDIDATE))
    answer = answer_of(p, candidates | (called[:, None] == np.arange(p.shape[1])))
    unknown = [f"is like no class of the model; the nearest is {in_words(name)}" for name in answer.names]
    return answer._replace(
        refusals=first_reason(poor_libraries(reading), np.where(reading.atypical, unknown, "")),
        doubts=np.where(reading.judged, answer.doubts, NO_CHECK),
    )


def host_columns(reading: Reading, normal: np.ndarray, classes: np.ndarray) -> dict[str, np.ndarray]:
    """For a tumour, the normal tissue that it holds most of, and roughly how much."""
    fraction, host = reading.host_fractions.max(axis=1), reading.host_fractions.argmax(axis=1)
    found = (fraction >= _LEAST_HOST) & ~normal[reading.probabilities.argmax(axis=1)]
    organs = np.array([name.removeprefix("normal ") for name in classes], object)
    return {
        "host_tissue": np.where(found, organs[host], np.nan),
        "host_fraction": np.where(found, fraction.astype(float).round(2), np.nan),
    }
