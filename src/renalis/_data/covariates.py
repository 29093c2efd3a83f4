"""Clinical columns as the terms of a Cox model."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from renalis._core.survival.likelihood import Outcome
from renalis._data.samples import as_classes, as_text, class_key
from renalis._data.slots import column
from renalis._data.stages import STAGE_LABEL, stage_numbers
from renalis._data.survival import DAYS, VITAL_LABEL
from renalis._util.errors import InputError, listing

_GRADE, _NO_GRADE = re.compile(r"(?i)g(?:rade)?\s*([1-4])"), re.compile(r"(?i)g(?:rade)?\s*[xb]")
_MOST_LEVELS, _LEAST_PER_LEVEL = 12, 3
_AGE, _OLDEST = (
    re.compile(r"(?i)(?:diagnosis|patient)?[\W_]*age(?:[\W_]*(?:in|at|y|yrs?|years?|diagnosis|dx|surgery))*[\W_]*"),
    120,
)
# A new value may lie this many SDs out, or somewhat further than any in training. Beyond, its unit is in doubt.
_LEAST_REACH = 5
# Rank correlations that nothing known at diagnosis has with the event, or with its time.
_REVEALS_EVENT, _REVEALS_TIME = 0.95, 0.85
# How far beyond chance they must be, in standard errors, so that a small cohort is not refused by bad luck.
_REVEALING_Z = 4.0


def _grades(text: pd.Series) -> pd.Series:
    found = text.map(_GRADE.fullmatch, na_action="ignore")
    return found.map(lambda match: float(match[1]) if isinstance(match, re.Match) else np.nan).astype(float)


def _numbers(text: pd.Series) -> pd.Series:
    numbers = pd.to_numeric(text, errors="coerce").astype(float)
    return numbers.where(np.isfinite(numbers))


_READERS = {"number": _numbers, "stage": lambda text: stage_numbers(text)[0], "grade": _grades}


def _unknown(text: pd.Series, kind: str) -> pd.Series:
    """Mark the gaps, which include a stage or a grade that could not be assessed."""
    if kind == "stage":
        numbers, readable = stage_numbers(text)
        return numbers.isna() & readable
    return text.isna() | (kind == "grade") & text.map(lambda cell: bool(_NO_GRADE.fullmatch(str(cell)))).astype(bool)


def _column_named(obs: pd.DataFrame, name: str) -> str | None:
    """In any case; the stage under its short name or the readers'; and the age under any name, if it is in years."""
    same = {"stage", STAGE_LABEL} if name.casefold() in ("stage", STAGE_LABEL) else {name.casefold()}
    found = [name] if name in obs else [own for own in obs if str(own).casefold() in same]
    if not found and same == {"age"}:
        ages = [own for own in obs if _AGE.fullmatch(str(own)) and _numbers(as_text(obs[own])).max() < _OLDEST]
        return ages[0] if len(ages) == 1 else None
    return next(iter(found), None)


def _kind_of(text: pd.Series) -> str:
    known = text.dropna()
    if any("stage" in cell.lower() for cell in (str(text.name), *known)) and stage_numbers(known)[1].all():
        return "stage"
    if (_grades(known).notna() | _unknown(known, "grade")).all():
        return "grade"
    unread = known[_numbers(known).isna()]
    if 0 < len(unread) < 0.2 * len(known) and known.nunique() > _MOST_LEVELS:
        raise InputError(
            f"The covariate {text.name!r} holds numbers, and also {listing(unread.unique())}; write those as numbers, "
            "or leave them empty."
        )
    return "category" if len(unread) else "number"


def _goes_with(first: np.ndarray, second: np.ndarray, limit: float, *, ranked: bool) -> bool:
    if len(first) < 3 or not (np.ptp(first) and np.ptp(second)):
        return False
    ranks = pd.Series(first).rank().to_numpy()
    if ranked:
        strength = abs(np.corrcoef(ranks, pd.Series(second).rank())[0, 1])
    else:  # Somers' D, which a perfect separation takes to 1 however rare the event
        strength = abs(ranks[second > 0].mean() - ranks[second == 0].mean()) * 2 / len(ranks)
    error = np.sqrt(1 / (len(ranks) - 1) if ranked else len(ranks) / (3 * second.sum() * (1 - second).sum()))
    return bool(strength >= limit and strength > _REVEALING_Z * error)


def _check_hides_outcome(name: str, values: np.ndarray, outcome: Outcome) -> None:
    known, event = ~np.isnan(values), outcome.event.astype(float)
    ended = known & outcome.event
    causes = {
        "gives the event away": _goes_with(values[known], event[known], _REVEALS_EVENT, ranked=False),
        "gives the event away by being empty": _goes_with(known.astype(float), event, _REVEALS_EVENT, ranked=False),
        "gives the time away": _goes_with(values[ended], outcome.days[ended], _REVEALS_TIME, ranked=True),
    }
    if cause := "is the outcome" if name in (DAYS, VITAL_LABEL) else next(filter(causes.get, causes), None):
        raise InputError(f"The covariate {name!r} {cause}; give only what is known when the follow-up starts.")


@dataclass(frozen=True)
class Covariate:
    """A ``number``; a ``stage`` or a ``grade``, counted in steps; or a ``category``, against its first level."""

    name: str
    kind: str
    levels: list[str]
    low: float = 0.0
    high: float = 0.0

    @classmethod
    def learn(cls, obs: pd.DataFrame, name: str, outcome: Outcome) -> Self:
        """From the training patients. A level that is rare, or has no event, has no hazard ratio and is not kept."""
        text = as_text(column(obs, _column_named(obs, name) or name, "obs"))
        if text.isna().all():
            raise InputError(f"The covariate {name!r} is empty for these patients; fill it in, or leave it out.")
        if (kind := _kind_of(text)) != "category":
            values = _READERS[kind](text)
            _check_hides_outcome(name, values.to_numpy(), outcome)
            mean, sd = values.mean(), values.std()
            reach = sd * max(_LEAST_REACH, np.ceil(1.5 * (values - mean).abs().max() / sd)) if sd > 0 else 0
            return cls(name, kind, [], *((1.0, 4.0) if kind != "number" else (mean - reach, mean + reach)))
        classes = as_classes(text)
        if classes.nunique() > _MOST_LEVELS:
            raise InputError(
                f"The covariate {name!r} has {classes.nunique()} different values, such as "
                f"{listing(classes.dropna().unique()[:3])}; merge them into at most {_MOST_LEVELS}, or leave it out."
            )
        events = pd.Series(outcome.event).groupby(classes.to_numpy()).agg(["size", "mean"])
        _check_hides_outcome(name, classes.map(events["mean"]).to_numpy(float), outcome)
        kept = events["size"][(events["size"] >= _LEAST_PER_LEVEL) & (events["mean"] > 0)]
        if len(kept) < 2 <= len(events):
            raise InputError(
                f"In the covariate {name!r}, {listing(events.index.difference(kept.index))} has no event or fewer than "
                f"{_LEAST_PER_LEVEL} patients, and so no hazard ratio; leave the covariate out."
            )
        return cls(name, kind, list(kept.sort_values(ascending=False, kind="stable").index))

    @property
    def terms(self) -> list[str]:
        """What each of its coefficients stands for."""
        if self.kind == "category":
            return [f"{self.name}: {level} against {self.levels[0]}" for level in self.levels[1:]]
        return [self.name if self.kind == "number" else f"{self.name}, per {self.kind}"]

    def column_in(self, obs: pd.DataFrame) -> str | None:
        """The column that holds it, if any."""
        return _column_named(obs, self.name)

    def read(self, obs: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """Rows x terms, NaN where unknown; and for each value that is given but cannot be used, why."""
        own = self.column_in(obs)
        text = pd.Series(np.nan, obs.index, dtype=object) if own is None else as_text(obs[own])
        if self.kind == "category":
            codes = pd.Index(map(class_key, self.levels)).get_indexer(text.map(class_key, na_action="ignore"))
            usable, x = codes >= 0, codes[:, None] == np.arange(1, len(self.levels))
        else:
            x = _READERS[self.kind](text).to_numpy()[:, None]
            usable = (x[:, 0] >= self.low) & (x[:, 0] <= self.high)
        odd = ~usable & ~_unknown(text, self.kind).to_numpy()
        doubts = [
            f"its {self.name} of {cell!r} is unlike any in training" * int(bad)
            for cell, bad in zip(text, odd, strict=True)
        ]
        return np.where(usable[:, None], x, np.nan), np.array(doubts, dtype=object)


def covariate_terms(covariates: Sequence[Covariate], obs: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """`Covariate.read` of them all, with each row's first doubt."""
    x, doubts = np.empty((len(obs), 0)), np.full(len(obs), "", dtype=object)
    for covariate in covariates:
        terms, said = covariate.read(obs)
        x, doubts = np.hstack([x, terms]), np.where(doubts == "", said, doubts)
    return x, doubts


def complete(x: np.ndarray) -> np.ndarray:
    """Mark the rows of `covariate_terms` that have every covariate."""
    return ~np.isnan(x).any(axis=1)


def lacking(obs: pd.DataFrame, name: str) -> pd.Series:
    """Mark the rows that have no value of a covariate."""
    own = _column_named(obs, name)
    return pd.Series(True, obs.index) if own is None else _unknown(text := as_text(obs[own]), _kind_of(text))


def learn_covariates(obs: pd.DataFrame, names: Sequence[str], outcome: Outcome) -> list[Covariate]:
    """Each of `names`, once it is seen to have a coefficient that these patients can tell."""
    covariates = [Covariate.learn(obs, name, outcome) for name in names]
    known = complete(covariate_terms(covariates, obs)[0])
    terms = sum(len(covariate.terms) for covariate in covariates)
    if covariates and (events := outcome.event[known].sum()) < 2 * max(terms, 2):
        raise InputError(
            f"The {known.sum()} patients who have all of {listing(names)} have {events} events, too few for {terms} "
            "terms; give fewer covariates, or fill them in."
        )
    before = pd.get_dummies(outcome.strata[known]).to_numpy(float)
    for covariate in covariates:
        x = covariate.read(obs)[0][known]
        if not x.size or not np.ptp(x, axis=0).all():
            raise InputError(f"The covariate {covariate.name!r} is the same for all these patients; leave it out.")
        before = np.hstack([before, (x - x.mean(axis=0)) / x.std(axis=0)])
        if np.linalg.matrix_rank(before, 1e-6) < before.shape[1]:
            raise InputError(
                f"The covariate {covariate.name!r} follows from the project and the covariates before it; leave it out."
            )
    return covariates
