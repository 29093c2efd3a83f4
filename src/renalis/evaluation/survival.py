"""What held-out predictions say about survival, and whether they add to the stage."""

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis._core.survival.cox import fit_cox, p_of
from renalis._core.survival.likelihood import Outcome
from renalis._core.uncertainty.metrics import concordance, mean_of_known
from renalis._data.results import probabilities_of
from renalis._data.samples import as_text
from renalis._data.stages import STAGE_GROUPS, STAGE_LABEL, STAGES, holds_stages, read_stages
from renalis._data.survival import MIN_EVENTS, died, follow_up
from renalis.evaluation.scores import resampled_weights, with_interval


def _risk(table: pd.DataFrame, classes: list[str]) -> np.ndarray:
    """The log odds of death or of a late stage, or the expected stage; NaN for classes without an order."""
    p = probabilities_of(table, classes)
    adverse = (died(pd.Series(classes)) == 1).to_numpy() | (np.array(classes) == list(STAGE_GROUPS)[1])
    if adverse.sum() == 1 and len(classes) == 2:
        return np.log(p[:, adverse][:, 0].clip(1e-9) / p[:, ~adverse][:, 0].clip(1e-9))
    if set(classes) <= set(STAGES):
        return p @ pd.Index(STAGES).get_indexer(classes)
    return np.full(len(table), np.nan)


def _cox(patients: pd.DataFrame, columns: list[str]) -> tuple[float, float]:
    """The log likelihood and the C-index of a Cox model on these columns."""
    design = pd.get_dummies(patients[columns], drop_first=True, dtype=float).to_numpy(dtype=float)
    days, dead = patients["days"].to_numpy(), patients["died"].to_numpy(dtype=bool)
    if not design.size:
        return np.nan, np.nan
    fit = fit_cox(design, Outcome(days, dead, np.zeros(len(days), int)))
    return fit.log_likelihood, concordance(days, dead, design @ fit.coefficients, np.ones((1, len(days))))[0]


def _of_group(patients: pd.DataFrame, seed: int) -> dict[str, float]:
    """Means over the repeats; of the test's p, the median."""
    repeats = [part.sort_values("sample") for _, part in patients.groupby("repeat")]
    first = repeats[0]
    days, dead, weights = (
        first["days"].to_numpy(),
        first["died"].to_numpy(bool),
        resampled_weights(first["sample"], seed),
    )
    by_repeat = [concordance(days, dead, part["risk"].to_numpy(), weights) for part in repeats]
    row: dict[str, float] = {"n_patients": len(first), "n_deaths": int(dead.sum())}
    row |= with_interval("c_index", mean_of_known(np.array(by_repeat))) | {"c_subtype": _cox(first, ["project"])[1]}

    staged = [part.dropna(subset="stage") for part in repeats]
    if staged[0]["died"].sum() < MIN_EVENTS:
        return row
    likelihood, row["c_stage"] = _cox(staged[0], ["project", "stage"])
    richer, concordant = np.transpose([_cox(part, ["project", "stage", "risk"]) for part in staged])
    p_value = np.median(list(map(p_of, 2 * (richer - likelihood))))
    return row | {"c_stage_and_expression": concordant.mean(), "p_adds_to_stage": p_value}


def survival_scores(table: pd.DataFrame, tested: AnnData, classes: list[str], seed: int) -> dict[str, Any]:
    """``patients``, each one's follow-up beside its call; and, if the classes imply a risk, a ``table`` by project."""
    known = follow_up(tested)
    table = table[table["sample"].isin(known.index) & table["prediction"].notna()]
    table = table[table.groupby("sample")["repeat"].transform("size") == table["repeat"].nunique()]
    samples, missing = table["sample"].to_numpy(), pd.Series(np.nan, tested.obs_names, dtype=object)
    staged = STAGE_LABEL in tested.obs and holds_stages(tested, STAGE_LABEL)
    patients = table[["repeat", "sample", "prediction"]].assign(
        risk=_risk(table, classes),
        days=known["days"][samples].to_numpy(),
        died=known["died"][samples].to_numpy(),
        project=as_text(tested.obs.get("project", missing)).fillna("")[samples].to_numpy(),
        stage=(read_stages(tested, STAGE_LABEL) if staged else missing)[samples].to_numpy(),
    )
    result = {"patients": patients.reset_index(drop=True)}
    groups = {"all": patients} | (dict(list(patients.groupby("project"))) if patients["project"].nunique() > 1 else {})
    rows = {
        name or "no project": _of_group(part, seed)
        for name, part in groups.items()
        if part["risk"].notna().all() and part["died"].sum() >= MIN_EVENTS * table["repeat"].nunique() > 0
    }
    return result | ({"table": pd.DataFrame.from_dict(rows, orient="index")} if rows else {})
