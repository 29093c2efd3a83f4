"""Fits an origin model, and sets its limits on held-out patients and their simulated biopsies."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from renalis._core.origin.model import MOST_UNDETECTED, BiopsyModel, Limits
from renalis._core.origin.network import Ensemble
from renalis._core.origin.profiles import ClassProfiles
from renalis._core.origin.quantiles import QuantileNormaliser
from renalis._core.origin.simulation import Simulator
from renalis._core.origin.training_set import TrainingSet
from renalis._core.torch_runs import one_torch_thread
from renalis._util.errors import InputError

_TISSUES, _LEAST_BIOPSIES = 1000, 50
_FALSE_ALARMS, _LEAST_MISFIT_SD = 0.005, 0.1


class Effort(NamedTuple):
    """How many genes, networks and training steps."""

    n_genes: int = 4000
    members: int = 3
    steps: int = 2400

    @classmethod
    def for_classes(cls, n_classes: int) -> Self:
        """A few classes are learned in seconds; from 20 on they need all the genes."""
        return cls(min(max(2000, 200 * n_classes), 4000), 1, max(150, 20 * n_classes))


def _rounded(array: np.ndarray) -> np.ndarray:
    """To half precision, which halves the model's file."""
    return array.astype(np.float16).astype(np.float32)


def fit(
    cohort: TrainingSet, rows: np.ndarray, effort: Effort, rng: np.random.Generator
) -> tuple[BiopsyModel, np.ndarray]:
    """An uncalibrated model from these `rows`, and the columns of the cohort that it takes."""
    genes = cohort.for_markers(rows).choose_genes(effort.n_genes)
    cohort = cohort.subset(rows, genes)
    simulator = Simulator(cohort, rng)
    tissues = simulator.tissues(_TISSUES).x
    normaliser = QuantileNormaliser.learn(tissues)
    centre = normaliser(tissues).mean(axis=0)

    def draw(n: int) -> tuple[np.ndarray, ...]:
        x, *targets = simulator.draw(n)
        return normaliser(x) - centre, *targets

    with one_torch_thread():
        ensemble = Ensemble.learn(draw, effort.members, effort.steps, rng)
    profiles = ClassProfiles.learn(*cohort.moments(normaliser(cohort.x) - centre), centre)
    normaliser = QuantileNormaliser(_rounded(normaliser.cumulative))
    ensemble = Ensemble(list(map(_rounded, ensemble.weights)), list(map(_rounded, ensemble.biases)))
    profiles = ClassProfiles(_rounded(profiles.means), _rounded(profiles.variances), profiles.reference)
    return BiopsyModel(cohort.normal, normaliser, _rounded(centre), ensemble, profiles, Limits()), genes


def _temperature(scores: np.ndarray, codes: np.ndarray) -> float:
    """The divisor of `scores` under which the true classes are most likely."""

    def loss(temperature: float) -> float:
        logs = log_softmax(scores.astype(float) / temperature, axis=1)
        # One imagined error keeps the temperature above 0 where the classes separate.
        return -logs[np.arange(len(codes)), codes].sum() - logs.mean()

    return float(minimize_scalar(loss, bounds=(0.3, 100)).x)


def learn(
    cohort: TrainingSet, folds: np.ndarray, seed: int, effort: Effort | None = None
) -> tuple[BiopsyModel, np.ndarray, np.ndarray]:
    """Train and calibrate.

    Parameters
    ----------
    cohort
        The samples.
    folds
        Each row's fold from 0, the same for all rows of a patient; -1 for a row that is never held out.
    seed
        The same seed gives the same model.
    effort
        By default, what the number of classes needs.

    Returns
    -------
    The model; the columns of the cohort that it takes; and each row's scores from a fit without its fold, which are
    NaN if there was none or it lacked the row's class.
    """
    effort, rng = effort or Effort.for_classes(len(cohort.normal)), np.random.default_rng(seed)
    model, genes = fit(cohort, np.arange(len(folds)), effort, rng)
    held_out, checked = np.full((len(folds), len(cohort.normal)), np.nan), []
    for fold in np.unique(folds[folds >= 0]):
        held = np.flatnonzero((folds == fold) & np.isin(cohort.codes, cohort.codes[folds != fold]))
        if not len(held):
            continue
        fold_model, fold_genes = fit(cohort, np.flatnonzero(folds != fold), effort, rng)
        real = cohort.subset(held, fold_genes)
        held_out[held] = fold_model.scores(fold_model.normaliser(real.x))
        complete = real.subset(np.flatnonzero(real.complete), np.arange(len(fold_genes)))
        biopsies = Simulator(complete, rng).draw(max(len(complete.x), _LEAST_BIOPSIES))
        x, codes = np.vstack([complete.x, biopsies.x]), np.concatenate([complete.codes, biopsies.codes])
        judged = fold_model.profiles.can_judge(x)
        x, codes = x[judged], codes[judged]
        shuffled_noise = fold_model.read(fold_model.normaliser(rng.permuted(x, axis=1))).misfit.noise
        x = fold_model.normaliser(x)
        checked.append((fold_model.scores(x), codes, shuffled_noise, *fold_model.read(x).misfit))
    if not checked:
        raise InputError("No class has patients in two folds, so the model cannot be calibrated; give more patients.")
    limits = _limits(*map(np.concatenate, zip(*checked, strict=True)))
    return replace(model, limits=limits), genes, held_out / limits.temperature


def _limits(scores: np.ndarray, codes: np.ndarray, shuffled_noise: np.ndarray, *misfit: np.ndarray) -> Limits:
    """From held-out samples and simulated biopsies of them."""
    undetected, noise, markers = misfit
    slope, intercept = np.polyfit(noise, markers, 1).tolist()
    most_undetected, most_noise = np.quantile([undetected, noise], 1 - _FALSE_ALARMS, axis=1).tolist()
    return Limits(
        temperature=_temperature(scores, codes),
        misfit_slope=slope,
        misfit_intercept=intercept,
        misfit_sd=max(float(np.std(markers - slope * noise - intercept)), _LEAST_MISFIT_SD),
        # Halfway to pure noise, to leave room for a protocol harsher than any simulated one.
        most_noise=max(most_noise, (most_noise + float(np.median(shuffled_noise))) / 2),
        most_undetected=max(most_undetected, MOST_UNDETECTED),
    )
