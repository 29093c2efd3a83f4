"""How long patients were followed, and whether they died."""

import math
import re
from numbers import Real
from unicodedata import normalize

import pandas as pd
from anndata import AnnData

from renalis._data.samples import as_text, primary_tumours
from renalis._data.slots import column
from renalis._util.errors import InputError, listing

VITAL_LABEL, DAYS = "vital_status", "survival_days"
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


def died(values: pd.Series) -> pd.Series:
    """1 for each way of writing dead, 0 for alive, and NaN for anything else."""
    text = as_text(values)
    spellings = {cell: normalize("NFKC", cell).lower() for cell in text.dropna().unique()}
    known = {
        cell: bool(_DEAD.match(word)) for cell, word in spellings.items() if _DEAD.match(word) or _ALIVE.match(word)
    }
    return text.map(known).astype(float)


def follow_up(adata: AnnData) -> pd.DataFrame:
    """``days`` and ``died`` of the patients for whom both are known, under the id of each one's primary tumour."""
    if missing := [name for name in (VITAL_LABEL, DAYS) if name not in adata.obs]:
        raise InputError(
            f"The samples have no {' and no '.join(map(repr, missing))}; name the columns of the follow-up with "
            "--time, --time-unit and --event (time=, time_unit= and event= of io.read)."
        )
    status = as_text(column(adata.obs, VITAL_LABEL, "obs"))
    if unknown := list(status[died(status).isna()].dropna().unique()):
        raise InputError(f"{VITAL_LABEL!r} holds {listing(unknown)}; write Alive or Dead, and leave the unknown empty.")
    days = pd.to_numeric(as_text(column(adata.obs, DAYS, "obs")), errors="coerce").astype(float)
    known = primary_tumours(adata, died(status).where(days >= 0)).labels
    return pd.DataFrame({"days": days[known.index], "died": known == 1})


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
