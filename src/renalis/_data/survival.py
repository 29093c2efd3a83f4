"""How long patients were followed, and whether they died."""

import math
import re
from numbers import Real
from unicodedata import normalize

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis._core.survival.likelihood import Outcome
from renalis._data.sample_types import NORMAL, OTHER, PRIMARY
from renalis._data.samples import Labelled, as_text, leave_out, patients, repeats_of_patient, sample_kinds
from renalis._data.slots import check_samples, column
from renalis._util.errors import InputError, listing

VITAL_LABEL, DAYS = "vital_status", "survival_days"
STRATA = "project"
MIN_EVENTS = 5
RISK_GROUPS = ("low", "intermediate", "high")
SURVIVAL_COLUMNS = {years: f"survival_{years}y" for years in (1, 3, 5)}
DAYS_PER_YEAR = 365.25
# cBioPortal divides by this month.
DAYS_PER_UNIT = {"days": 1, "weeks": 7, "months": 365 / 12, "years": DAYS_PER_YEAR}
# cBioPortal writes 1:DECEASED; and a patient may be "alive with disease" or "dead of other causes".
_ALIVE = re.compile(r"(?:0(?:\.0*)?|false|ned|awd)$|0:|alive|living|censored")
_DEAD = re.compile(r"(?:1(?:\.0*)?|true|dod|doc)$|1:|dead|deceased|died|death")


def horizon_name(years: float) -> str:
    """The column that holds death within so many years."""
    if not (isinstance(years, Real) and 0 < years < math.inf):
        raise InputError(f"years={years!r} cannot be used; give a number above 0.")
    return f"death_within_{years:g}_years"


def horizon_of(label: str) -> float | None:
    """The inverse of `horizon_name`; None for any other label."""
    match = re.fullmatch(r"death_within_([\d.e+-]+)_years", label)
    return float(match[1]) if match else None


def meaning_of_alive(label: str) -> str:
    """For the reports of a model that calls Alive or Dead; empty for any other label."""
    if years := horizon_of(label):
        return (
            f"Dead means dead within {years:g} year{'s' * (years != 1)} of the start of follow-up; Alive, alive then."
        )
    return (
        "Alive means alive at the last contact, however soon that came, and Dead means dead at any time. So a "
        "probability here has no time frame and is not a chance of survival; the task survival gives one at 1, 3 and 5 "
        "years."
    ) * (label == VITAL_LABEL)


def died(values: pd.Series) -> pd.Series:
    """1 for each way of writing dead, 0 for alive, and NaN for anything else."""
    text = as_text(values)
    spellings = {cell: normalize("NFKC", cell).lower() for cell in text.dropna().unique()}
    known = {
        cell: bool(_DEAD.match(word)) for cell, word in spellings.items() if _DEAD.match(word) or _ALIVE.match(word)
    }
    return text.map(known).astype(float)


def _days_and_events(adata: AnnData) -> tuple[pd.Series, pd.Series]:
    if missing := [name for name in (VITAL_LABEL, DAYS) if name not in adata.obs]:
        raise InputError(
            f"The samples have no {' and no '.join(map(repr, missing))}; name the columns of the follow-up with "
            "--time, --time-unit and --event (time=, time_unit= and event= of io.read)."
        )
    status = as_text(column(adata.obs, VITAL_LABEL, "obs"))
    if unknown := list(status[died(status).isna()].dropna().unique()):
        raise InputError(f"{VITAL_LABEL!r} holds {listing(unknown)}; write Alive or Dead, and leave the unknown empty.")
    days = pd.to_numeric(as_text(column(adata.obs, DAYS, "obs")), errors="coerce").astype(float)
    return days.where(np.isfinite(days)), died(status)


def followed_tumours(adata: AnnData, *, metastases: bool = False) -> Labelled:
    """A primary tumour of each patient whose follow-up is known, as Dead or Alive; or, failing that, any tumour."""
    check_samples(adata)
    days, events = _days_and_events(adata)
    kinds, patient, known = sample_kinds(adata), patients(adata), events.notna() & (days >= 0)
    tumour = (kinds == PRIMARY) | ((kinds == OTHER) & metastases)
    usable = tumour & known & ((kinds == PRIMARY) | ~patient.isin(patient[known & (kinds == PRIMARY)]))
    reasons = {
        "normal tissue": kinds == NORMAL,
        "not a tumour" if metastases else "not a primary tumour": ~tumour & (kinds != NORMAL),
        "with a negative time": tumour & (days < 0),
        "without a follow-up": tumour & ~known & ~(days < 0),
        "further sample of a patient": (tumour & known & ~usable) | repeats_of_patient(adata, usable),
    }
    return leave_out(events.map({0: "Alive", 1: "Dead"}).astype(object), reasons)


def check_events(rows: Labelled) -> None:
    """Refuse `followed_tumours` from which no hazard can be learned."""
    if (events := (rows.labels == "Dead").sum()) < MIN_EVENTS:
        remedy = "check which value --event marks, or add patients"
        if "not a primary tumour" in rows.left_out:
            remedy += "; --metastases (metastases=True) takes other tumours too"
        raise InputError(
            f"These patients have {events or 'no'} events, and at least {MIN_EVENTS} are needed; {remedy}. "
            f"{rows.describe()}"
        )


def check_event_label(label: str) -> None:
    """The time belongs to one event column, so no other can stand in for it."""
    if label != VITAL_LABEL:
        raise InputError(
            f"Survival is learned from {VITAL_LABEL!r} and {DAYS!r}, not from {label!r}; name another end point with "
            "--event and --time (event= and time= of io.read)."
        )


def outcome_of(adata: AnnData, samples: pd.Index, strata: str | None = STRATA) -> tuple[Outcome, list[str]]:
    """The follow-up of these `followed_tumours`, and the names of its strata: the values of a column of `obs`."""
    days, events = (values[samples].to_numpy() for values in _days_and_events(adata))
    named = strata_of(adata.obs, strata)[samples]
    codes, names = pd.factorize(named.fillna("no project" if named.count() else "all"), sort=True)
    return Outcome(days, events == 1, codes), list(names)


def strata_of(obs: pd.DataFrame, strata: str | None = STRATA) -> pd.Series:
    """Each sample's stratum as text, or NaN."""
    return as_text(obs[strata] if strata in obs else pd.Series(np.nan, obs.index))


def follow_up(adata: AnnData) -> pd.DataFrame:
    """``days`` and ``died`` of the patients for whom both are known, under the id of each one's primary tumour."""
    outcome, _ = outcome_of(adata, samples := followed_tumours(adata).labels.index)
    return pd.DataFrame({"days": outcome.days, "died": outcome.event}, samples)


def has_follow_up(adata: AnnData) -> bool:
    """Whether `follow_up` has its columns, and can read them."""
    if not {VITAL_LABEL, DAYS} <= set(adata.obs.columns):
        return False
    return died(adata.obs[VITAL_LABEL]).count() == as_text(adata.obs[VITAL_LABEL]).count() > 0


def horizon_labels(adata: AnnData, years: float) -> pd.Series:
    """Dead or Alive at the horizon, for the patients whose fate by then is known."""
    known, horizon = follow_up(adata), years * DAYS_PER_YEAR
    dead = known["died"] & (known["days"] <= horizon)
    return dead.map({True: "Dead", False: "Alive"})[dead | (known["days"] >= horizon)]


def with_horizon(adata: AnnData, label: str) -> AnnData:
    """The same samples, with `label` made from their follow-up if it is an absent `horizon_name`."""
    if label not in adata.obs and (years := horizon_of(label)):
        adata.obs[label] = horizon_labels(adata, years)
    return adata
