"""The staging paper's recipe, from a cohort to a network on a gene panel."""

from typing import Any

import numpy as np
from anndata import AnnData

from renalis import pp, tl
from renalis._core.networks.network import Network, NetworkSpec
from renalis._core.networks.search import SEARCH_BATCH_SIZE, search_networks
from renalis._data.library_size import LibrarySize
from renalis._data.stages import MIN_PER_GROUP
from renalis._data.values import expression
from renalis._util.messages import progress, quiet
from renalis.models._cohort import Cohort
from renalis.models._method import Learned

# A lighter stability lasso for the inner folds, which only calibrate.
_INNER_LASSO: dict[str, Any] = {"n_subsamples": 3, "n_fits": 1, "min_subsamples": 2, "backend": "python"}


def _run_recipe(logged: AnnData, label: str, networks: int | NetworkSpec, **settings: Any) -> Network:
    """Choose the panel and the network, leaving each step's results in `logged`."""
    pp.filter_low_expression(logged)
    tl.stage_panel(logged, label, mask_var="expressed", **settings)
    tl.search_networks(logged, label, networks=networks, seed=settings["seed"], n_jobs=settings["n_jobs"])
    found = logged.uns["networks"]
    return Network.from_arrays(found["table"]["activation"][0], found["weights"])


def _held_out_scores(cohort: Cohort, logged: AnnData, **settings: Any) -> np.ndarray:
    """Each row's scores from the winning kind of network, on a panel that was chosen without the row."""
    table = logged.uns["networks"]["table"]
    best = table.iloc[0].drop(["accuracy", "auroc"]).to_dict()
    spec = NetworkSpec(**best | {"hidden": [int(width) for width in best["hidden"].split("-") if width]})
    running = {"batch_size": 1 if len(table) == 1 else SEARCH_BATCH_SIZE, "seed": settings["seed"], "n_jobs": 1}
    scores = np.full((len(cohort.codes), 2), np.nan)
    for fold in progress(np.unique(cohort.folds), "Calibration"):
        held, inner = cohort.folds == fold, cohort.without(fold, logged)
        if np.bincount(cohort.codes[~held], minlength=2).min() < MIN_PER_GROUP:
            continue
        with quiet():
            tl.stage_panel(inner, cohort.label, mask_var="expressed", **settings | _INNER_LASSO)
            x = expression(inner, samples=cohort.rows.labels.index, genes=inner.var_names[inner.var["stage_panel"]])
            network = search_networks(x[~held], cohort.codes[~held], None, [spec], **running).network
        scores[held] = network.scores(x[held])
    return scores


def learn_by_paper(cohort: Cohort, networks: int | NetworkSpec, backend: str, settings: dict[str, Any]) -> Learned:
    """The whole recipe."""
    settings = settings | {"backend": backend}
    library, logged = LibrarySize.learn(cohort.adata, cohort.samples)
    network = _run_recipe(logged, cohort.label, networks, **settings)
    tl.substage_genes(logged, cohort.label, mask_var="expressed")
    names = {
        "stage_panel": "panel",
        "substage_early": "substage_early",
        "substage_late": "substage_late",
        "stage_genes_p_stage": "p_stage",
        "stage_genes_pattern": "pattern",
        "lasso_frequency": "lasso_frequency",
    }
    found = logged.var[list(names)].rename(columns=names)
    genes = (
        found[found.select_dtypes(bool).any(axis=1)].astype({"pattern": object}).fillna({"pattern": ""}).infer_objects()
    )
    details = {
        "gene_counts": {"given": logged.n_vars} | logged.uns["stage_panel"]["counts"],
        "search": logged.uns["networks"]["table"],
        "backend": backend,
    }
    x = expression(logged, samples=cohort.rows.labels.index, genes=genes.index)
    return Learned(
        network,
        genes,
        x,
        _held_out_scores(cohort, logged, **settings),
        details,
        logged.uns["stage_panel"]["notes"] + logged.uns["substage"]["notes"],
        library,
    )
