"""The staging paper's recipe, from a cohort to a network on a gene panel."""

from typing import Any

import numpy as np
from anndata import AnnData

from renalis import pp
from renalis._core.networks.network import NetworkSpec
from renalis._core.networks.search import train_network
from renalis._data.library_size import LibrarySize
from renalis._data.stages import MIN_PER_GROUP
from renalis._data.values import expression
from renalis._util.messages import progress, quiet
from renalis.models._cohort import Cohort
from renalis.models._method import Learned
from renalis.tl.staging.genes import choose_substage_genes
from renalis.tl.staging.networks import N_NETWORKS, NetworkSearch, choose_network
from renalis.tl.staging.panel import choose_stage_panel

# A lighter stability lasso for the inner folds, which only calibrate.
_INNER_LASSO: dict[str, Any] = {"n_subsamples": 3, "n_fits": 1, "min_subsamples": 2, "backend": "python"}


def _held_out_scores(cohort: Cohort, logged: AnnData, search: NetworkSearch, settings: dict[str, Any]) -> np.ndarray:
    """Each row's scores from the winning kind of network, on a panel that was chosen without the row."""
    scores = np.full((len(cohort.codes), 2), np.nan)
    for fold in progress(np.unique(cohort.folds), "Calibration"):
        held, inner = cohort.folds == fold, cohort.without(fold, logged)
        if np.bincount(cohort.codes[~held], minlength=2).min() >= MIN_PER_GROUP:
            with quiet():
                genes = choose_stage_panel(inner, cohort.label, "expressed", **settings | _INNER_LASSO).genes
                x = expression(inner, samples=cohort.rows.labels.index, genes=genes.query("panel").index)
                network = train_network(x[~held], cohort.codes[~held], search.spec, search.batch_size, settings["seed"])
            scores[held] = network.scores(x[held])
    return scores


def learn_by_paper(cohort: Cohort, networks: int | NetworkSpec | None, settings: dict[str, Any]) -> Learned:
    """Filter the genes, choose the panel and the network, and find the sub-stage genes. `settings` are the panel's."""
    (library, logged), rows = LibrarySize.learn(cohort.adata, cohort.samples), cohort.rows.labels.index
    pp.filter_low_expression(logged)
    panel = choose_stage_panel(logged, cohort.label, "expressed", **settings)
    x = expression(logged, samples=rows, genes=panel.genes.query("panel").index)
    search = choose_network(x, cohort.codes, networks or N_NETWORKS, seed=settings["seed"], n_jobs=settings["n_jobs"])
    substage, notes = choose_substage_genes(logged, cohort.label, "expressed")
    genes = panel.genes.join(substage.add_prefix("substage_")).query("panel | substage_early | substage_late")
    genes = genes.astype({"pattern": object}).fillna({"pattern": ""}).infer_objects()
    details = {
        "gene_counts": {"given": logged.n_vars} | panel.counts,
        "search": search.table,
        "backend": settings["backend"],
    }
    x, held_out = (
        expression(logged, samples=rows, genes=genes.index),
        _held_out_scores(cohort, logged, search, settings),
    )
    return Learned(search.network, genes, x, held_out, details, panel.notes + notes, library)
