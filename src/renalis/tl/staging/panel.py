"""The staging paper's gene panel, and how much it depends on the patients."""

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis._core.folds import deal_folds
from renalis._data.results import params, result_holder, stored_result
from renalis._data.samples import patient_strata, patients
from renalis._data.scale import check_logged
from renalis._data.slots import GeneMask, column, masked_genes
from renalis._data.stages import MIN_PER_GROUP, STAGE_LABEL, early_or_late
from renalis._data.values import expression
from renalis._util.errors import check_count
from renalis._util.messages import progress, quiet
from renalis.tl._inputs import analysed_values, per_gene
from renalis.tl._lasso import stability_lasso
from renalis.tl.staging.genes import stage_genes, with_best_ranked

_FILTER_SETTINGS = ("max_p", "level", "drop_zeros")


def stage_panel(
    adata: AnnData,
    label: str = STAGE_LABEL,
    *,
    mask_var: GeneMask = None,
    layer: str | None = None,
    key_added: str = "stage_panel",
    copy: bool = False,
    **settings: Any,
) -> AnnData | None:
    """Choose the genes that tell early from late: `stage_genes`, then `stability_lasso` on those that pass.

    Parameters
    ----------
    settings
        Options of either step.

    Returns
    -------
    A copy if `copy`. Writes what both steps write, ``var[key_added]`` and ``uns[key_added]`` (``counts`` of
    genes after each step, ``notes``, ``params``).
    """
    adata = result_holder(adata, copy)
    filter_settings = {name: value for name, value in settings.items() if name in _FILTER_SETTINGS}
    lasso_settings = {name: value for name, value in settings.items() if name not in _FILTER_SETTINGS}
    stage_genes(adata, label, mask_var=mask_var, layer=layer, **filter_settings)

    half = early_or_late(adata, label).labels
    x, genes = analysed_values(adata, layer, "stage_genes", half.index)
    candidates = AnnData(x, adata.obs.loc[half.index].assign(half=half), pd.DataFrame(index=genes))
    stability_lasso(candidates, "half", **lasso_settings)
    for name, values in candidates.var.items():
        adata.var[name] = per_gene(adata, genes, values.to_numpy(), 0)
    adata.uns["lasso"] = {"params": candidates.uns["lasso"]["params"] | {"label": label}}

    found = adata.var.loc[genes]
    notes = list(adata.uns["stage_genes"]["notes"])
    ranks = [-found["lasso_frequency"].to_numpy(), found["stage_genes_p_stage"].to_numpy()]
    panel = with_best_ranked(found["lasso_selected"].to_numpy(), ranks, "the stability lasso", notes)
    adata.var[key_added] = per_gene(adata, genes, panel, False)
    counts = adata.uns["stage_genes"]["counts"] | {"lasso": int(found["lasso_selected"].sum())}
    adata.var[f"{key_added}_tested"] = adata.var_names.isin(masked_genes(adata, mask_var))
    adata.uns[key_added] = {
        "counts": counts,
        "notes": notes,
        "params": params(label=label, layer=layer, **settings),
    }
    return adata if copy else None


def panel_overlap(
    adata: AnnData,
    *,
    n_splits: int = 5,
    cohort: AnnData | None = None,
    seed: int = 0,
    panel_key: str = "stage_panel",
    key_added: str = "panel_overlap",
    copy: bool = False,
) -> AnnData | None:
    """Choose the panel again on other sets of patients, and count the genes shared (the paper's section 3.2).

    Each set is all patients but one fold, and is treated with the settings that `stage_panel` recorded.

    Parameters
    ----------
    cohort
        Where to draw the sets from, with the same genes and scale; by default `adata`. The paper draws
        them from training and validation patients together.

    Returns
    -------
    A copy if `copy`. Writes ``varm[key_added]`` (each set's panel) and ``uns[key_added]`` (``table`` of
    ``n_genes``, ``n_shared``, ``share_of_panel`` and ``jaccard`` per set; ``params``).
    """
    check_count("n_splits", n_splits, 2)
    recorded = stored_result(adata, "stage_panel", panel_key)["params"]
    settings = {name: np.asarray(value).item() for name, value in recorded.items()}
    label, layer = settings.pop("label"), settings.pop("layer", None)
    cohort = adata if cohort is None else cohort
    check_logged(cohort, layer)
    half = early_or_late(cohort, label, max(n_splits, 2 * MIN_PER_GROUP)).labels
    owner, strata = patient_strata(patient := patients(cohort), half)
    # A stream of its own: with pp.split's, one of the sets would be the very patients that gave the panel.
    folds = deal_folds(strata, n_splits, np.random.default_rng([seed, n_splits]))[owner]
    tested = masked_genes(adata, f"{panel_key}_tested")
    x = expression(cohort, layer, genes=tested)

    panels = pd.DataFrame(index=adata.var_names)
    for fold in progress(range(n_splits), "Panels"):
        kept = ~patient.isin(patient[half.index[folds == fold]]).to_numpy()
        subset = AnnData(x[kept], cohort.obs[kept].copy(), pd.DataFrame(index=tested))
        with quiet():
            stage_panel(subset, label, **settings)
        panels[f"set_{fold + 1}"] = per_gene(adata, tested, subset.var["stage_panel"].to_numpy(), False)

    panel = column(adata.var, panel_key, "var")
    sizes, shared = panels.sum(), panels[panel].sum()
    table = pd.DataFrame({"n_genes": sizes, "n_shared": shared, "share_of_panel": shared / panel.sum()})
    table["jaccard"] = shared / (sizes + panel.sum() - shared)
    adata = result_holder(adata, copy)
    adata.varm[key_added] = panels
    adata.uns[key_added] = {
        "table": table,
        "params": params(n_splits=n_splits, seed=seed, panel_key=panel_key),
    }
    return adata if copy else None
