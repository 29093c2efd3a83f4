"""The staging paper's gene panel, and how much it depends on the patients."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis._core.folds import stratified_folds
from renalis._data.results import params, result_holder, store, stored_result
from renalis._data.samples import patient_strata, patients
from renalis._data.scale import check_logged
from renalis._data.slots import GeneMask, column, masked_genes
from renalis._data.stages import MIN_PER_GROUP, STAGE_LABEL, early_or_late
from renalis._data.values import expression
from renalis._util.errors import check_count
from renalis._util.messages import progress, quiet
from renalis.tl._inputs import all_genes
from renalis.tl._lasso import stability_lasso
from renalis.tl.staging.genes import StageGenes, filter_stage_genes, with_best_ranked


class StagePanel(NamedTuple):
    """The panel, and the two steps that led to it."""

    genes: pd.DataFrame  # a row per tested gene: panel, p_stage, pattern, lasso_frequency
    counts: dict[str, int]  # of genes after each step
    notes: list[str]
    filtered: StageGenes
    candidates: AnnData  # the genes that passed the filters, after `stability_lasso`


def choose_stage_panel(
    adata: AnnData, label: str, mask_var: GeneMask = None, layer: str | None = None, **settings: Any
) -> StagePanel:
    """The result of `stage_panel` on logged values, not stored. `settings` are options of either step."""
    of_filters = {name: settings.pop(name) for name in ("max_p", "level", "drop_zeros") if name in settings}
    filtered = filter_stage_genes(adata, label, mask_var, layer, **of_filters)
    passed, groups = filtered.genes.query("passed"), early_or_late(adata, label).labels
    x = expression(adata, layer, samples=groups.index, genes=passed.index)
    candidates = AnnData(x, adata.obs.loc[groups.index].assign(**{label: groups}), passed[[]])
    stability_lasso(candidates, label, **settings)

    selected, frequency = candidates.var["lasso_selected"], candidates.var["lasso_frequency"]
    notes, genes = list(filtered.summary["notes"]), filtered.genes[["p_stage", "pattern"]].copy()
    panel = with_best_ranked(selected.to_numpy(), [-frequency, passed["p_stage"]], "the stability lasso", notes)
    genes.insert(0, "panel", genes.index.isin(passed.index[panel]))
    genes["lasso_frequency"] = frequency.reindex(genes.index, fill_value=0)
    return StagePanel(genes, filtered.summary["counts"] | {"lasso": int(selected.sum())}, notes, filtered, candidates)


def stage_panel(
    adata: AnnData,
    label: str = STAGE_LABEL,
    *,
    mask_var: GeneMask = None,
    layer: str | None = None,
    key_added: str | None = None,
    copy: bool = False,
    **settings: Any,
) -> AnnData | None:
    """Choose the genes that tell early from late: `stage_genes`, then `stability_lasso`.

    Parameters
    ----------
    adata
        Tumours and any normals, on a log scale.
    label
        The column of `obs` with the pathological stage.
    mask_var
        The genes to use: a boolean column of `var`, or a boolean per gene. By default all.
    layer
        The layer that holds the values, if not ``X``.
    key_added
        A name for the results, in place of the default names below.
    copy
        Write to a copy and return it, instead of changing `adata`.
    **settings
        Of either step, such as ``max_p``, ``n_subsamples``, ``n_fits`` or ``backend``.

    Returns
    -------
    AnnData or None
        A copy if `copy`. Writes:

        - ``var["stage_panel"]`` and ``var["stage_panel_tested"]``: whether the gene is in the panel, and whether it was
          tested.
        - ``uns["stage_panel"]``: ``counts`` of genes after each step, ``notes`` and the ``params``.
        - All that both steps write.

    Examples
    --------
    >>> import renalis as rn
    >>> kirp = rn.datasets.kipan("TCGA-KIRP")[:, :100].copy()
    >>> rn.tl.stage_panel(kirp, n_subsamples=3, n_fits=3)
    >>> kirp.uns["stage_panel"]["counts"]
    {'tested': 100, 'early_vs_late': 59, 'intervals': 43, 'lasso': 12}
    """
    found, key = choose_stage_panel(adata, label, mask_var, layer, **settings), key_added or "stage_panel"
    adata = result_holder(adata, copy)
    found.filtered.store(adata, "stage_genes")
    store(adata, False, var=all_genes(adata, found.candidates.var, fill=0), uns=found.candidates.uns)
    var = all_genes(adata, pd.DataFrame({key: found.genes["panel"], f"{key}_tested": True}))
    result = {"counts": found.counts, "notes": found.notes, "params": params(label=label, layer=layer, **settings)}
    store(adata, False, var=var, uns={key: result})
    return adata if copy else None


def panel_overlap(
    adata: AnnData,
    *,
    n_splits: int = 5,
    cohort: AnnData | None = None,
    seed: int = 0,
    panel_key: str = "stage_panel",
    key_added: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Choose the panel again on other sets of patients, and count the genes shared (the paper's section 3.2).

    Each set is all patients but one fold, and is treated with the settings that `stage_panel` recorded.

    Parameters
    ----------
    adata
        The patients, after `stage_panel`.
    n_splits
        The number of sets.
    cohort
        Where to draw the sets from, with the same genes and scale; by default `adata`. The paper draws them from
        training and validation patients together.
    seed
        Of the sets.
    panel_key
        The `key_added` of `stage_panel`, if it was given one.
    key_added
        A name for the results, in place of the default names below.
    copy
        Write to a copy and return it, instead of changing `adata`.

    Returns
    -------
    AnnData or None
        A copy if `copy`. Writes:

        - ``varm["panel_overlap"]``: each set's panel.
        - ``uns["panel_overlap"]``: a ``table`` of ``n_genes``, ``n_shared``, ``share_of_panel`` and ``jaccard`` per
          set, and the ``params``.

    Examples
    --------
    >>> import renalis as rn
    >>> kirp = rn.datasets.kipan("TCGA-KIRP")[:, :100].copy()
    >>> rn.tl.stage_panel(kirp, n_subsamples=3, n_fits=3)
    >>> rn.tl.panel_overlap(kirp, n_splits=3)
    >>> kirp.uns["panel_overlap"]["table"].round(1)
           n_genes  n_shared  share_of_panel  jaccard
    set_1        8         5             0.4      0.3
    set_2        7         6             0.5      0.5
    set_3        6         3             0.2      0.2
    """
    check_count("n_splits", n_splits, 2)
    recorded = stored_result(adata, "stage_panel", panel_key)["params"]
    settings = {name: np.asarray(value).item() for name, value in recorded.items()}
    label, layer = settings.pop("label"), settings.pop("layer", None)
    cohort = adata if cohort is None else cohort
    check_logged(cohort, layer)
    groups = early_or_late(cohort, label, max(n_splits, 2 * MIN_PER_GROUP)).labels
    patient_number, strata = patient_strata(patient := patients(cohort), groups)
    # A stream of its own: with pp.split's, one of the sets would be the very patients that gave the panel.
    folds = stratified_folds(strata, n_splits, np.random.default_rng([seed, n_splits]))[patient_number]
    tested = masked_genes(adata, f"{panel_key}_tested")
    x = expression(cohort, layer, genes=tested)

    panels = pd.DataFrame(index=tested)
    for fold in progress(range(n_splits), "Panels"):
        kept = ~patient.isin(patient[groups.index[folds == fold]]).to_numpy()
        subset = AnnData(x[kept], cohort.obs[kept].copy(), pd.DataFrame(index=tested))
        with quiet():
            panels[f"set_{fold + 1}"] = choose_stage_panel(subset, label, **settings).genes["panel"]

    panels, panel, key = all_genes(adata, panels), column(adata.var, panel_key, "var"), key_added or "panel_overlap"
    sizes, shared = panels.sum(), panels[panel].sum()
    table = pd.DataFrame({"n_genes": sizes, "n_shared": shared, "share_of_panel": shared / panel.sum()})
    table["jaccard"] = shared / (sizes + panel.sum() - shared)
    result = {"table": table, "params": params(n_splits=n_splits, seed=seed, panel_key=panel_key)}
    return store(adata, copy, varm={key: panels}, uns={key: result})
