"""Measure the survival model on real patients, beside its peers.

pip install scikit-survival
python benchmarks/survival_accuracy.py [methods] [goals] [melanoma] [ready] [shuffled] [kidney_peers] [other_peers]

Only the cohorts of `methods` shaped the design. The last two take about half an hour each.
"""

import anndata
import numpy as np
import pandas as pd
from common import COHORTS, row, run
from survival_peers import FILES, cv_glmnet, patients

import renalis as rn
from renalis._core.folds import stratified_folds
from renalis._core.survival.metrics import c_index
from renalis._core.uncertainty.metrics import mean_of_known
from renalis._data.covariates import covariate_terms, learn_covariates
from renalis._data.genes import annotation
from renalis._data.normaliser import Normaliser
from renalis._data.results import outcome_in
from renalis._data.survival import outcome_of
from renalis._util.messages import quiet
from renalis.evaluation.scores import resampled_weights, with_interval
from renalis.models._checks import portable
from renalis.models._ready import KIDNEY_RECIPES

Model, CLINICAL = rn.models.SurvivalModel, ["stage", "age"]
KIDNEY, OTHERS = ("KIRC", "KIRP"), ("LIHC", "LUAD", "PAAD")


def evaluated(adata, model, **design):
    with quiet():
        rn.tl.evaluate(adata, model, **design)
    return adata.uns["evaluate"]


def ranged(figures, name="c_index"):
    return f"{figures[name]:.3f} ({figures[f'{name}_lower']:.2f} to {figures[f'{name}_upper']:.2f})"


def outside(name):
    return anndata.read_h5ad(COHORTS.parent / "other_labs" / f"{name}.h5ad")


def methods():
    """Genes alone, on other folds than those of the goals."""
    settings = {
        "ridge": {},
        "ridge, without stages": {"learn_from_stage": False},
        "ridge, 20 genes": {"n_genes": 20},
        "lasso": {"method": "lasso"},
        "elastic net, alpha 0.2": {"alpha": 0.2},
        "cost-hdl": {"method": "cost-hdl"},
    }
    cohorts = {name: patients(name) for name in FILES}
    row("Method", *cohorts, "Mean")
    for name, own in settings.items():
        found = [
            evaluated(adata, Model(metastases=project == "SKCM", **own), repeats=1, seed=100, baselines=False)[
                "c_index"
            ]
            for project, adata in cohorts.items()
        ]
        row(name, *(f"{value:.3f}" for value in [*found, np.mean(found)]))


def goals():
    row("Cohort", "Patients", "Events", "Genes", "Without stages", "Stage and age", "Genes, stage and age", "20 genes")
    for name in (*KIDNEY, *OTHERS):
        adata = patients(name)
        alone, unstaged, panel = (
            evaluated(adata, Model(**own), baselines=False)
            for own in ({}, {"learn_from_stage": False}, {"n_genes": 20})
        )
        both, sizes = evaluated(adata, Model(covariates=CLINICAL))["comparison"], alone["class_sizes"]["n_samples"]
        genes, unstaged, panel = (ranged(one["comparison"].loc["model"]) for one in (alone, unstaged, panel))
        row(
            name,
            sizes.sum(),
            sizes["Dead"],
            genes,
            unstaged,
            *map(ranged, (both.loc["covariates only"], both.loc["model"])),
            panel,
        )
    print(evaluated(patients("KIRC"), Model(n_genes=20))["panel_sizes"].round(3).to_string(index=False))


def melanoma():
    skcm, names = patients("SKCM"), [f"melanoma_{name}" for name in ("gide", "riaz", "van_allen", "nathanson")]
    row("Trained on", *names, "Mean")
    for title, training in {"all tumours": skcm, "primaries": skcm[skcm.obs["sample_type"] == "Primary Tumor"]}.items():
        with quiet():
            model = Model(metastases=True).fit(training)
        found = [evaluated(outside(name), model, refit=False) for name in names]
        figures = [f"{ranged(one['comparison'].loc['model'])}, {one['ok_share']:.0%} ok" for one in found]
        row(title, *figures, f"{np.mean([one['c_index'] for one in found]):.3f}")


def ready():
    """The recipe of kidney-survival: all three subtypes in one model."""
    kipan = rn.datasets.kipan()
    kidney_survival = KIDNEY_RECIPES["kidney-survival"].model
    result = evaluated(kipan, kidney_survival())
    print(result["comparison"].filter(regex="^(c_index|uno|auc|brier)").round(3).T.to_string())
    for table in ("groups", "hazard_ratios", "risk_groups"):
        print(result[table].round(3).to_string())
    print(result["calibration"].query("bin == 0").round(3).to_string(), result["calibration_slope"], result["status"])

    with quiet():
        model = kidney_survival().fit(kipan)
        nearest = []
        for fold in range(5):
            held = np.arange(kipan.n_obs) % 5 == fold
            new = kipan[held].copy()
            projects = new.obs.pop("project").to_numpy()
            nearest += list(kidney_survival().fit(kipan[~held]).apply(new).unchecked["stratum"] == projects)
    print(f"Held-out patients without a project who are taken for their own: {np.mean(nearest):.1%}")
    miao = outside("kidney_miao")
    result = evaluated(miao, model, refit=False)
    row(
        "kidney_miao",
        ranged(result["comparison"].loc["model"]),
        result["class_sizes"]["n_samples"].to_dict(),
        result["status"],
    )
    print(result["calibration"].query("bin == 0").round(3).to_string(), result["findings"])
    del miao.obs["project"]
    with quiet():
        print("Without its project, taken for", model.apply(miao).unchecked["stratum"].value_counts().to_dict())


def shuffled():
    """Follow-up dealt to the wrong patients, twenty times."""
    adata, found = patients("KIRC"), []
    for seed in range(20):
        order = np.random.default_rng(seed).permutation(adata.n_obs)
        for name in ("vital_status", "survival_days"):
            adata.obs[name] = adata.obs[name].to_numpy()[order]
        result = evaluated(adata, Model(), repeats=1, baselines=False)
        found.append([result["c_index"], result["log_rank"]["p"] < 0.05, result["ok_share"]])
    print(
        pd.DataFrame(found, columns=["c_index", "log-rank p < 0.05", "ok"], dtype=float).agg(["mean", "std"]).round(3)
    )


def peer_risks(adata, train, test, covariates):
    """The peers get the same normalised genes as renalis. The forest cannot leave a covariate unpenalised."""
    from sksurv.ensemble import RandomSurvivalForest
    from sksurv.util import Surv

    normaliser, _ = Normaliser.learn(adata, train)
    rows, (outcome, _) = adata[train.append(test)], outcome_of(adata, train.append(test))
    x = np.nan_to_num(normaliser.apply(rows))[:, portable(annotation(normaliser.genes.index))]
    (days, event, _), n = outcome, len(train)
    terms = covariate_terms(learn_covariates(rows.obs[:n], covariates, outcome.take(np.arange(n))), rows.obs)[0]
    folds = np.append(stratified_folds(event[:n], 10, np.random.default_rng(0)), np.full(len(test), -1))
    risks = {
        name: cv_glmnet(np.hstack([x, terms]), days, event, folds, alpha, terms.shape[1])[1][n:]
        for name, alpha in {"glmnet, lasso": 1, "glmnet, ridge": 0}.items()
    }
    if not covariates:
        forest = RandomSurvivalForest(500, low_memory=True, random_state=0)
        risks["random survival forest"] = forest.fit(x[:n], Surv.from_arrays(event[:n], days[:n])).predict(x[n:])
    return pd.DataFrame(risks, test)


def beside_peers(name, covariates=(), repeats=3):
    adata = patients(name)
    table = evaluated(adata, Model(covariates=covariates), repeats=repeats, baselines=False)["predictions"]
    samples, weights, found = pd.Index(table["sample"].astype(str)), resampled_weights(table["patient"], 0), {}
    for rows in table.groupby(["repeat", "fold"]).indices.values():
        risks = peer_risks(adata, samples.unique().difference(samples[rows]), samples[rows], covariates)
        for predictor, risk in {"renalis": table["risk_score"].iloc[rows], **risks}.items():
            figures = c_index(outcome_in(table.iloc[rows]), risk.to_numpy(), weights[:, rows])
            found.setdefault(predictor, []).append(figures)
    found = {predictor: mean_of_known(np.array(figures)) for predictor, figures in found.items()}
    for predictor, figures in found.items():
        lead = with_interval("lead", found["renalis"] - figures)
        interval = f"{lead['lead']:+.3f} ({lead['lead_lower']:+.3f} to {lead['lead_upper']:+.3f})"
        row(name, " and ".join(["genes", *covariates]), predictor, f"{figures[0]:.3f}", interval)


def kidney_peers():
    for covariates in ((), CLINICAL):
        for name in KIDNEY:
            beside_peers(name, covariates)


def other_peers():
    """On the first repeat's folds, as the peers take minutes on a whole genome."""
    for name in OTHERS:
        beside_peers(name, repeats=1)


if __name__ == "__main__":
    run(methods, goals, melanoma, ready, shuffled, kidney_peers, other_peers)
