"""A paragraph on an evaluation's methods, for a manuscript."""

from collections.abc import Mapping
from typing import Any

from renalis._data.survival import meaning_of_alive
from renalis.evaluation.verdict import answered, verdict

_CITATIONS = {
    "anndata": "Virshup I, Rybakov S, Theis FJ, Angerer P, Wolf FA. anndata: access and store annotated data matrices. "
    "Journal of Open Source Software 2024, 9(101):4371.",
    "cost-hdl": "Shon HS, Batbaatar E, Kim KO, Cha EJ, Kim K-A. Classification of kidney cancer data using "
    "cost-sensitive hybrid deep learning approach. Symmetry 2020, 12(1):154. doi:10.3390/sym12010154.",
    "staging": "Lee S, Jung J, Park I, Park K, Kim D-S. A deep learning and similarity-based hierarchical clustering "
    "approach for pathological stage prediction of papillary renal cell carcinoma. Computational and Structural "
    "Biotechnology Journal 2020, 18:2639-2646.",
    "relief": "An improved random forest algorithm for tracing the origin of metastatic renal cancer tissues. Archives "
    "of Medical Science. https://www.archivesofmedicalscience.com/An-improved-random-forest-algorithm-for-tracing-the-"
    "origin-of-metastatic-renal-cancer,168973,0,2.html",
    "cox": "Cox DR. Regression models and life-tables. Journal of the Royal Statistical Society B 1972, 34(2):187-220.",
    "lasso": "Simon N, Friedman J, Hastie T, Tibshirani R. Regularization paths for Cox's proportional hazards model "
    "via coordinate descent. Journal of Statistical Software 2011, 39(5):1-13.",
    "decoupler": "Badia-i-Mompel P, et al. decoupleR: ensemble of computational methods to infer biological activities "
    "from omics data. Bioinformatics Advances 2022, 2(1):vbac016.",
}
_NORMALISED = (
    "Each sample was scaled by its median ratio to steady reference genes of the training samples, and logged."
)
_COST_HDL = "COST-HDL, an autoencoder whose features feed a classifier with a focal loss [cost-hdl]"
_COX = (
    "The held-out gene scores, with any covariates, entered a Cox model with a baseline hazard for each project [cox]."
)
_METHODS = {
    ("stage", "ordinal"): f"{_NORMALISED} Stage was modelled by a blend of ridge regressions on its order.",
    ("stage", "paper"): "Genes were chosen by Wilcoxon tests and a stability lasso, and a searched neural network told "
    "early from late stages [staging].",
    ("prognosis", "rowspace"): f"{_NORMALISED} The classes were modelled by {_COST_HDL}, with early stopping.",
    ("prognosis", "paper"): f"{_NORMALISED} The classes were modelled by {_COST_HDL}.",
    ("origin", "biopsies"): "Each sample was quantile-normalised on marker genes, and classified by neural networks "
    "that were trained on simulated biopsies of the training samples.",
    ("origin", "ranks"): "Samples were classified by a logistic regression on their own ranks of marker genes.",
    ("origin", "paper"): "Cancer-specific genes were ranked by ReliefFk for an error-weighted forest [relief].",
    ("survival", "ridge"): f"{_NORMALISED} A gene score was learned by a blend of ridge regressions on the patients' "
    f"ranks in survival. {_COX}",
    ("survival", "lasso"): f"{_NORMALISED} A gene score was learned by a penalised Cox model [lasso]. {_COX}",
    ("survival", "cost-hdl"): f"{_NORMALISED} A gene score was learned by the autoencoder of COST-HDL [cost-hdl], with "
    f"Cox's partial likelihood as its loss. {_COX}",
}  # fmt: skip


def _design(params: Mapping[str, Any], sizes: Mapping[str, int], timed: bool) -> str:
    cohort = f"{sum(sizes.values())} patients with {sizes.get('Dead', 0)} events" if timed else (
        f"{sum(sizes.values())} samples ({', '.join(f'{count} {name}' for name, count in sizes.items())})"
    )  # fmt: skip
    if params["external"]:
        return f"The trained model was scored on {cohort}, none of whom had trained it."
    folds = f"whole batches ({params['held_out_batches']})" if "held_out_batches" in params else "patients"
    return (
        f"It was cross-validated on {cohort}, in {params['repeats']} x {params['folds']} folds of {folds} with the "
        f"seed {params['seed']}. Every step, the choice of genes included, was refitted without the held-out patients."
    )


def methods(result: Mapping[str, Any]) -> tuple[str, list[str]]:
    """The paragraph, and the references that it numbers."""
    params, versions = result["params"], dict(result.get("versions", {}))
    own, others = versions.pop("renalis", ""), ", ".join(f"{name} {number}" for name, number in versions.items())
    sentences = [
        f"The analysis used renalis {own}".rstrip()
        + f" with {others}" * bool(others)
        + ", on AnnData objects [anndata].",
        f"The model was {params['model']}.",
        _METHODS.get((params.get("task"), params.get("method")), ""),
        "" if "c_index" in result else meaning_of_alive(params["label"]).partition(" So ")[0],
        _design(params, result["class_sizes"]["n_samples"].to_dict(), "c_index" in result),
        "Intervals are the middle 95% of 1,000 bootstrap samples of the patients.",
        verdict(result),
        answered(result),
        *result.get("findings", []),
        "Pathways were scored by a univariate linear model of the genes' contributions [decoupler]."
        * ("pathways" in result),
    ]
    text = " ".join(filter(None, sentences))
    cited = sorted((key for key in _CITATIONS if f"[{key}]" in text), key=lambda key: text.index(f"[{key}]"))
    for number, key in enumerate(cited, start=1):
        text = text.replace(f"[{key}]", f"[{number}]")
    return text, [_CITATIONS[key] for key in cited]
