"""A survival model's baselines, and all figures of its held-out predictions."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis._core.survival import metrics
from renalis._core.survival.hazards import HazardModel, log_event_ratios, supported_days
from renalis._core.uncertainty.metrics import mean_of_known
from renalis._data.covariates import complete, covariate_terms
from renalis._data.results import outcome_in, storable_table
from renalis._data.samples import Labelled
from renalis._data.stages import STAGE_LABEL, stages_in
from renalis._data.survival import DAYS, DAYS_PER_YEAR, MIN_EVENTS, SURVIVAL_COLUMNS, VITAL_LABEL, outcome_of
from renalis._data.values import named_layers
from renalis._util.errors import InputError
from renalis.evaluation import hazard_ratios
from renalis.evaluation.batches import scores_within
from renalis.evaluation.scores import resampled_weights, status_fractions, with_interval
from renalis.models._base import Model
from renalis.models._survival import COVARIATES, GENES, NEITHER, SurvivalModel, risk_columns
from renalis.models._survival_methods import PANEL_REFERENCES

MEASURES = ("c_index", "uno_c", *(f"{name}_{years}y" for name in ("auc", "brier") for years in SURVIVAL_COLUMNS))
HEADLINE = MEASURES[:2]
_ALL_GENES, _PANEL, _PANEL_SIZES = "all genes", "panel of ", (2, 5, 10, 20, 50)
_UNO_YEARS, _MOST_YEARS = 5, 10
_FOLD = ["repeat", "fold"]


def check_rows(model: Model, cohort: AnnData, rows: Labelled, label: str) -> None:
    """Refuse now what every fold would."""
    model.training_rows(cohort, label)


def _predicted(model: SurvivalModel, test: AnnData, obs: pd.DataFrame) -> pd.DataFrame:
    """With this `obs`, which no model can read the answer from."""
    blind = AnnData(test.X, obs.drop(columns=[VITAL_LABEL, DAYS]), test.var, dict(test.uns), layers=named_layers(test))
    return model.apply(blind).unchecked


def _fitted_to_train(
    model: SurvivalModel, train: AnnData, test: AnnData, strata: np.ndarray, batches: pd.DataFrame
) -> dict[str, Any]:
    """The baselines that the model does not hold."""
    samples, tables = model.training_rows(train).labels.index, {}
    (outcome, _), stages, new = outcome_of(train, samples), stages_in(train.obs.loc[samples]), stages_in(test.obs)
    if not model.covariates and outcome.event[known := ~np.isnan(stages)].sum() >= MIN_EVENTS and (new > 0).any():
        hazards = HazardModel.learn(stages[known, None], outcome.take(known), len(model.strata_), DAYS_PER_YEAR)
        tables["stage only"] = risk_columns(hazards, np.nan_to_num(new, nan=stages[known].mean())[:, None], strata)
    for name, batch in batches.items():
        codes, names = pd.factorize(batch)
        codes = pd.Series(codes, batch.index)
        ratios = log_event_ratios(
            outcome._replace(strata=codes[samples].to_numpy()),
            model.hazards_[NEITHER].offsets[outcome.strata],
            len(names),
        )
        tables[f"{name} only"] = {"risk_score": ratios[codes[test.obs_names]]}
    if model.n_genes:
        whole = replace(model, n_genes=None).fit(train)
        tables[_ALL_GENES] = _predicted(whole, test, test.obs)
        for size in _PANEL_SIZES:
            if size != model.n_genes and size <= whole.genes_["panel"].sum() - PANEL_REFERENCES:
                tables[f"{_PANEL}{size}"] = _predicted(replace(model, n_genes=size).fit(train), test, test.obs)
    return tables


def baselines(
    model: Model, train: AnnData | None, test: AnnData, label: str, batches: pd.DataFrame
) -> dict[str, pd.DataFrame]:
    """Each baseline's predictions for `test`. Those of a panel include the same recipe at other sizes."""
    model = cast(SurvivalModel, model)
    alone = _predicted(
        model, test, test.obs.drop(columns=[one.column_in(test.obs) for one in model.covariates_], errors="ignore")
    )
    strata = pd.Index(model.strata_).get_indexer(alone["stratum"]).clip(0)
    terms, tables = covariate_terms(model.covariates_, test.obs)[0], {}
    if model.covariates_ and complete(terms).mean() > 0.5:
        # A value that this fold's training patients did not have counts as the usual one.
        terms = np.where(np.isnan(terms), np.nanmean(terms, axis=0), terms)
        tables = {"genes only": alone, "covariates only": risk_columns(model.hazards_[COVARIATES], terms, strata)}
    tables |= {} if train is None else _fitted_to_train(model, train, test, strata, batches)
    tables["no predictor"] = risk_columns(model.hazards_[NEITHER], terms[:, :0], strata)
    if len(model.strata_) > 1:  # the stratum of a sample without a project came from its genes
        tables["no predictor"] = tables["no predictor"] | {"risk_score": np.zeros(len(strata))}
    return {name: pd.DataFrame(table) for name, table in tables.items()}


class _Scorer:
    """Scores any predictions of these rows, each fold on its own, for every weighting of the patients."""

    def __init__(self, table: pd.DataFrame, seed: int) -> None:
        self.outcome, self.weights = outcome_in(table), resampled_weights(table["patient"], seed)
        self.folds = table.groupby(_FOLD).indices
        first = np.flatnonzero(table["repeat"] == table["repeat"].min())
        patients = self.outcome.take(first)
        self.patients, self.place = patients, pd.Index(table["sample"].iloc[first]).get_indexer(table["sample"])
        ends = [supported_days(patients.days[patients.strata == own]) for own in range(patients.strata.max() + 1)]
        self.supported = np.array(ends)[self.outcome.strata]
        followed = metrics.uncensored(patients, np.empty(0))[0][self.place]
        self.uno_weights = (self.outcome.days <= self.supported.clip(max=_UNO_YEARS * DAYS_PER_YEAR)) / followed**2
        self._censoring: dict[float, np.ndarray] = {}

    def _weights_at(self, years: float) -> np.ndarray:
        """A project that was not followed so long has no say."""
        if years not in self._censoring:
            weights = metrics.censoring_weights(self.patients, np.array([years * DAYS_PER_YEAR]))[self.place, 0]
            self._censoring[years] = weights * (years * DAYS_PER_YEAR <= self.supported)
        return self._censoring[years]

    def _by_fold(self, measure: Callable, values: np.ndarray, factors: np.ndarray | float = 1.0) -> np.ndarray:
        factors = np.broadcast_to(factors, len(values))
        return np.array(
            [
                measure(self.outcome.take(rows), values[rows], self.weights[:, rows] * factors[rows])
                for rows in self.folds.values()
            ]
        )

    def c_index(self, risk: pd.Series, within: np.ndarray | float = 1.0) -> np.ndarray:
        """Folds x weightings, of the rows marked `within`. A sample without a risk counts as average."""
        return self._by_fold(metrics.c_index, risk.fillna(0).to_numpy(), within)

    def auc(self, risk: pd.Series, years: float) -> np.ndarray:
        """The same at a horizon."""
        measure = partial(metrics.auc, horizon=years * DAYS_PER_YEAR)
        return self._by_fold(measure, risk.fillna(0).to_numpy(), self._weights_at(years))

    def within(self, risk: pd.Series, batch: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The C-index over the pairs that share a batch, as well as a fold and a project."""
        fold = np.empty(len(batch), int)
        for number, rows in enumerate(self.folds.values()):
            fold[rows] = number
        groups = pd.DataFrame({"fold": fold, "project": self.outcome.strata, "batch": batch})
        outcome = self.outcome._replace(strata=groups.groupby(list(groups)).ngroup().to_numpy())
        return metrics.c_index(outcome, risk.fillna(0).to_numpy(), weights)

    def measures(self, table: pd.DataFrame, given: pd.DataFrame) -> np.ndarray:
        """`MEASURES` x folds x weightings. The Brier scores are of the rows that every predictor has `given` one."""
        risk, survival = table["risk_score"], table.reindex(columns=given.columns).where(given)
        filled = risk.fillna(0).to_numpy()
        uno = [
            metrics.c_index(self.outcome.take(rows), filled[rows], self.weights[:, rows], self.uno_weights[rows])
            for rows in self.folds.values()
        ]
        briers = [
            self._by_fold(
                partial(metrics.brier, horizon=years * DAYS_PER_YEAR),
                survival[name].to_numpy(float),
                self._weights_at(years),
            )
            for years, name in SURVIVAL_COLUMNS.items()
        ]
        return np.array([self.c_index(risk), uno, *(self.auc(risk, years) for years in SURVIVAL_COLUMNS), *briers])


def _ranged(name: str, by_fold: np.ndarray) -> dict[str, float]:
    return with_interval(name, mean_of_known(by_fold))


def _compared(scorer: _Scorer, tables: Mapping[str, pd.DataFrame]) -> dict[str, Any]:
    """The model's figures, and the baselines' beside them."""
    columns = list(SURVIVAL_COLUMNS.values())
    given = sum(table[columns].isna() for table in tables.values() if columns[0] in table) == 0
    found = {name: scorer.measures(table, given) for name, table in tables.items()}
    comparison: dict[str, dict[str, float]] = {name: {} for name in tables}
    for name, measures in found.items():
        for measure, own, leading in zip(MEASURES, measures, found["model"], strict=True):
            resting_on = np.inf if measure.startswith("brier") else scorer.patients.event.sum()
            comparison[name] |= with_interval(measure, mean_of_known(own), resting_on)
            comparison[name] |= _ranged(f"lead_{measure}", leading - own)
    folds = pd.DataFrame(list(scorer.folds), columns=_FOLD).assign(n_samples=list(map(len, scorer.folds.values())))
    folds[list(MEASURES)] = found["model"][..., 0].T
    return {
        **{measure: comparison["model"][measure] for measure in MEASURES},
        "sd": folds[list(MEASURES)].std().to_dict(),
        "folds": folds,
        "comparison": pd.DataFrame.from_dict(comparison, "index"),
    }


def _breakdowns(scorer: _Scorer, tables: Mapping[str, pd.DataFrame], patients: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The C-index in each project, and the AUC over time."""
    risks = {
        name: table["risk_score"] for name, table in tables.items() if "survival_1y" in table and name != "no predictor"
    }
    projects, last = tables["model"]["project"], min(scorer.supported.max() / DAYS_PER_YEAR, _MOST_YEARS)
    step = 0.5 if last > 4 else 0.25 if last > 1 else 1 / 12
    rows = {
        "groups": [
            {"group": project, "predictor": name, "n_samples": len(part), "n_events": part["event"].sum()}
            | _ranged("c_index", scorer.c_index(risk, (projects == project).to_numpy()))
            for project, part in patients.groupby("project")
            for name, risk in risks.items()
            if projects.nunique() > 1
        ],
        "auc_over_time": [
            {"predictor": name, "years": years} | _ranged("auc", scorer.auc(risk, years))
            for name, risk in risks.items()
            for years in step * np.arange(1, last // step + 1)
        ],
    }
    return {name: storable_table(pd.DataFrame(found)) for name, found in rows.items() if found}


def _panel_sizes(scorer: _Scorer, tables: Mapping[str, pd.DataFrame], n_genes: int) -> pd.DataFrame:
    """The C-index of the genes alone at each size, with NaN for the size of all genes; and what it loses to those."""
    sizes = {name: float(name.removeprefix(_PANEL)) for name in tables if name.startswith(_PANEL)}
    sizes |= {"model": float(n_genes), _ALL_GENES: np.nan}
    found = {name: scorer.c_index(tables[name]["gene_score"]) for name in sizes}
    rows = [
        {"n_genes": size} | _ranged("c_index", found[name]) | _ranged("loss", found[_ALL_GENES] - found[name])
        for name, size in sizes.items()
    ]
    return pd.DataFrame(rows).sort_values("n_genes", ignore_index=True)


def _findings(model: SurvivalModel, patients: pd.DataFrame, result: Mapping[str, Any]) -> list[str]:
    findings = []
    if model.covariates and (count := (patients["basis"] == GENES).sum()):
        findings.append(f"{count} of {len(patients)} patients lack a usable covariate, and are scored on genes alone.")
    if count := patients["risk_score"].isna().sum():
        findings.append(
            f"{count} of {len(patients)} patients have too few of the model's genes, and count as of average risk."
        )
    if not result["comparison"].loc["model", "c_index_lower"] > 0.5:
        findings.append("The model is not shown to order the patients better than chance.")
    if (p := result.get("p_proportional_hazards", 1)) < 0.05:
        ratios = result["hazard_ratios"].drop_duplicates("term", keep="last").set_index("term")
        findings.append(
            f"The hazards are not proportional (p = {p:.2g}), least of all for {ratios['p_proportional'].idxmin()!r}, "
            "so a hazard ratio is an average over the follow-up."
        )
    return findings


def scores(
    model: Model, held_out: dict[str, pd.DataFrame], tested: AnnData, label: str, batches: pd.DataFrame, seed: int
) -> dict[str, Any]:
    """From the predictions of the ``model`` and its baselines."""
    model, table = cast(SurvivalModel, model), held_out["model"]
    (days, event, strata), names = outcome_of(tested, pd.Index(table["sample"]))
    if not event.any():
        raise InputError("The patients to score have no events; check which value --event marks, or add patients.")
    table = table.drop(columns=["label", "truth"]).assign(project=np.array(names)[strata], days=days, event=event)
    tables = {name: one for name, one in held_out.items() if not name.startswith(_PANEL)} | {"model": table}
    scorer, patients = _Scorer(table, seed), table[table["repeat"] == 1]
    result = _compared(scorer, tables) | _breakdowns(scorer, tables, patients) | status_fractions(table)
    if _ALL_GENES in held_out:
        result["panel_sizes"] = _panel_sizes(scorer, held_out, cast(int, model.n_genes))
    if batches.shape[1]:
        alone = result["comparison"]["c_index"].reindex(batches.columns + " only").to_numpy()
        within = partial(scorer.within, table["risk_score"])
        # Where nobody is censored, patients are told apart by their times alone.
        outcomes = table.assign(truth=days if event.all() else event)
        result["batches"] = scores_within(outcomes, batches, "c_index", within, seed).assign(c_index_alone=alone)
    if (scored := patients.dropna(subset="risk_score"))["event"].sum() >= MIN_EVENTS:
        result |= hazard_ratios.hazard_ratios(
            scored, tested.obs.loc[scored["sample"]], model.covariates or [STAGE_LABEL]
        )
        result |= hazard_ratios.risk_groups(scored) | hazard_ratios.calibration(scored)
        result["hazard_ratios"] = storable_table(result["hazard_ratios"])
    return result | {"predictions": storable_table(table), "findings": _findings(model, patients, result)}


def summary(result: Mapping[str, Any]) -> list[str]:
    """For the console: the gene score's hazard ratios and the log-rank test, if the evaluation has them."""
    if "hazard_ratios" not in result:
        return []
    ratios = result["hazard_ratios"][result["hazard_ratios"]["term"] == hazard_ratios.GENE_TERM].itertuples()
    said = [f"{row.model} {row.hazard_ratio:.2f} ({row.lower:.2f} to {row.upper:.2f})" for row in ratios]
    return [
        f"Hazard ratio per SD of the held-out gene score: {', '.join(said)}.",
        f"Between the risk groups, the log-rank p is {result['log_rank']['p']:.2g}.",
    ]
