"""How long patients were followed, and whether they died."""

import pandas as pd
from anndata import AnnData

from renalis._data.samples import as_text, primary_tumours
from renalis._data.slots import column
from renalis._util.errors import InputError, listing

VITAL_LABEL, DAYS = "vital_status", "survival_days"
DAYS_PER_YEAR = 365.25
VITAL_WORDS = {
    **dict.fromkeys(["alive", "living", "censored", "0", "false"], "Alive"),
    **dict.fromkeys(["dead", "deceased", "died", "1", "true"], "Dead"),
}


def horizon_name(years: float) -> str:
    """The column that holds death within so many years."""
    return f"death_within_{years:g}_years"


def died(values: pd.Series) -> pd.Series:
    """1 for each way of writing dead, 0 for alive, and NaN for anything else."""
    words = as_text(values).map(lambda text: VITAL_WORDS.get(text.lower().removesuffix(".0")), na_action="ignore")
    return words.map({"Dead": 1.0, "Alive": 0.0}).astype(float)


def follow_up(adata: AnnData) -> pd.DataFrame:
    """``days`` and ``died`` of the patients for whom both are known, under the id of each one's primary tumour."""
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
