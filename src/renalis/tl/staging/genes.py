"""The staging paper's filters for genes that follow stage and sub-stage."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis._core.wilcoxon import rank_sum_test
from renalis._data.results import params, store
from renalis._data.samples import reference_normals
from renalis._data.scale import check_logged
from renalis._data.slots import GeneMask
from renalis._data.stages import MIN_PER_GROUP, STAGE_GROUPS, STAGE_LABEL, STAGES, early_or_late, staged_tumours
from renalis._data.values import expression
from renalis._util.errors import check_fraction
from renalis._util.messages import info, note
from renalis.tl._inputs import all_genes, analysed_values, grouped_values
from renalis.tl._wilcoxon import interval_table

# The paper's thresholds: of each test, of the intervals, and of the quantile rule in each stage group.
_MAX_P, _LEVEL, _EARLY_QUANTILE, _LATE_QUANTILE = 0.05, 0.95, 0.3, 0.25
# A step that passes fewer genes, as on small folds, is topped up so that the next can run.
_MIN_GENES = 5
# With fewer values no 95% signed-rank interval exists.
_MIN_NORMALS = 6

# The paper's equations 1 to 4: the groups from lowest to highest.
_PATTERNS = [
    ("early", "late", "normal"),
    ("late", "early", "normal"),
    ("normal", "late", "early"),
    ("normal", "early", "late"),
]
_PATTERNS_WITHOUT_NORMALS = [("early", "late"), ("late", "early")]


def with_best_ranked(passed: np.ndarray, ranks: list[np.ndarray], step: str, notes: list[str]) -> np.ndarray:
    """Top up too short a list with the genes of lowest `ranks`, the first of which counts most."""
    if passed.sum() >= min(_MIN_GENES, len(passed)):
        return passed
    chosen = np.zeros_like(passed)
    chosen[np.lexsort([*ranks[::-1], ~passed])[:_MIN_GENES]] = True
    notes.append(note(f"Only {passed.sum()} genes passed {step}, so the {chosen.sum()} best-ranked are used."))
    return chosen


def _pattern_names(limits: pd.DataFrame) -> pd.Categorical:
    patterns = _PATTERNS if "normal_lower" in limits else _PATTERNS_WITHOUT_NORMALS
    names = [" < ".join(order) for order in patterns]
    holds = [
        np.all([limits[f"{low}_upper"] <= limits[f"{high}_lower"] for low, high in pairwise(order)], axis=0)
        for order in patterns
    ]
    # Both orders of early and late hold only if the two intervals are one and the same point.
    apart = limits["early_lower"].ne(limits["late_upper"]) | limits["early_upper"].ne(limits["late_lower"])
    return pd.Categorical.from_codes(np.where(apart, np.select(holds, range(len(names)), -1), -1), names)


class StageGenes(NamedTuple):
    """What the Wilcoxon filters found, with a row per tested gene."""

    genes: pd.DataFrame  # passed, p_normal, p_stage, pattern
    intervals: pd.DataFrame
    summary: dict[str, Any]  # counts, n_normals, notes, params

    def store(self, adata: AnnData, key: str, copy: bool = False) -> AnnData | None:
        """Write what `stage_genes` lists."""
        var = all_genes(adata, self.genes.add_prefix(f"{key}_").rename(columns={f"{key}_passed": key}))
        return store(adata, copy, var=var, varm={key: all_genes(adata, self.intervals)}, uns={key: self.summary})


def filter_stage_genes(
    adata: AnnData, label: str, mask_var: GeneMask, layer: str | None,
    *, max_p: float = _MAX_P, level: float = _LEVEL, drop_zeros: bool = True,
) -> StageGenes:  # fmt: skip
    """The result of `stage_genes`, not stored."""
    check_fraction("max_p", max_p, one=True)
    check_logged(adata, layer)
    labels = early_or_late(adata, label, MIN_PER_GROUP).labels
    tumours, genes = analysed_values(adata, layer, mask_var, labels.sort_values(kind="stable").index)
    groups = dict(zip(STAGE_GROUPS, np.split(tumours, [(labels == "early").sum()]), strict=True))
    counts, notes = {"tested": len(genes)}, []

    p_normal, differs = np.full(len(genes), np.nan), np.ones(len(genes), dtype=bool)
    normals = reference_normals(adata)
    if (n_normals := len(normals)) >= _MIN_NORMALS:
        groups["normal"] = expression(adata, layer, samples=normals, genes=genes)
        p_normal, _ = rank_sum_test(groups["normal"], tumours)
        differs = p_normal <= max_p
        counts["normal_vs_tumour"] = int(differs.sum())
    else:
        few = f"only {n_normals} normal samples, and {_MIN_NORMALS} are needed" if n_normals else "no normal samples"
        notes.append(note(f"There are {few}, so genes are chosen by the early-late comparison alone."))
    p_stage, _ = rank_sum_test(groups["early"], groups["late"])
    significant = differs & (p_stage <= max_p)

    limits = interval_table({name: x[:, significant] for name, x in groups.items()}, level, drop_zeros)
    limits = limits.set_axis(genes[significant]).reindex(genes)
    pattern = _pattern_names(limits)
    counts |= {"early_vs_late": int(significant.sum()), "intervals": int(pattern.notna().sum())}
    passed = with_best_ranked(pattern.notna(), [~differs, p_stage], "the Wilcoxon filters", notes)
    info(f"{counts['early_vs_late']} genes pass the Wilcoxon tests, and {counts['intervals']} the intervals.")

    table = pd.DataFrame({"passed": passed, "p_normal": p_normal, "p_stage": p_stage, "pattern": pattern}, genes)
    settings = params(label=label, max_p=max_p, level=level, drop_zeros=drop_zeros, layer=layer)
    summary = {"counts": counts, "n_normals": len(groups.get("normal", ())), "notes": notes, "params": settings}
    return StageGenes(table, limits, summary)


def stage_genes(
    adata: AnnData,
    label: str = STAGE_LABEL,
    *,
    max_p: float = _MAX_P,
    level: float = _LEVEL,
    drop_zeros: bool = True,
    mask_var: GeneMask = None,
    layer: str | None = None,
    key_added: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Find genes that differ between normal and tumour, and between early and late, in one of four patterns.

    A gene passes two Wilcoxon tests; then its early, late and normal intervals must not overlap, with normal at one
    end. Without normals only early and late are compared.

    Parameters
    ----------
    adata
        Tumours and any normals, on a log scale.
    label
        The column of `obs` with the pathological stage.
    max_p
        The largest p-value that passes; by default 0.05.
    level
        The confidence level of the intervals; by default 0.95.
    drop_zeros
        Leave zeros out of the intervals, as R does.
    mask_var
        The genes to use: a boolean column of `var`, or a boolean per gene. By default all.
    layer
        The layer that holds the values, if not ``X``.
    key_added
        A name for the results, in place of the default names below.
    copy
        Write to a copy and return it, instead of changing `adata`.

    Returns
    -------
    AnnData or None
        A copy if `copy`. Writes:

        - ``var["stage_genes"]``: whether the gene passed.
        - ``var["stage_genes_p_normal"]``, ``var["stage_genes_p_stage"]`` and ``var["stage_genes_pattern"]``.
        - ``varm["stage_genes"]``: the intervals.
        - ``uns["stage_genes"]``: ``counts`` of genes after each step, ``n_normals``, ``notes`` and the ``params``.

    Examples
    --------
    >>> import renalis as rn
    >>> kirp = rn.datasets.kipan("TCGA-KIRP")
    >>> rn.tl.stage_genes(kirp)
    >>> kirp.uns["stage_genes"]["counts"]
    {'tested': 2284, 'early_vs_late': 1141, 'intervals': 761}
    """
    found = filter_stage_genes(adata, label, mask_var, layer, max_p=max_p, level=level, drop_zeros=drop_zeros)
    return found.store(adata, key_added or "stage_genes", copy)


def choose_substage_genes(
    adata: AnnData, label: str, mask_var: GeneMask = None, layer: str | None = None,
    *, max_p: float = _MAX_P, early_quantile: float = _EARLY_QUANTILE, late_quantile: float = _LATE_QUANTILE,
) -> tuple[pd.DataFrame, list[str]]:  # fmt: skip
    """The result of `substage_genes`: the masks ``early`` and ``late`` over the tested genes, and notes."""
    check_fraction("max_p", max_p, one=True)
    check_logged(adata, layer)
    early_or_late(adata, label, 1)
    stages = staged_tumours(adata, label).labels
    by_stage, genes = grouped_values(adata, layer, mask_var, stages, (*STAGES, *STAGE_GROUPS))
    chosen, notes = pd.DataFrame(index=genes), []
    for (group, (lower, higher)), quantile in zip(STAGE_GROUPS.items(), (early_quantile, late_quantile), strict=True):
        check_fraction(f"{group}_quantile", quantile)
        pair = by_stage[lower], by_stage[higher]
        if not all(map(len, pair)):
            notes.append(note(f"Stages {lower} and {higher} are not both present, so they cannot be told apart."))
            variance = np.vstack([*pair, by_stage[group]]).var(axis=0)
            chosen[group] = genes.isin(genes[np.argsort(-variance)[:_MIN_GENES]])
            continue
        p, _ = rank_sum_test(*pair)
        passed = p <= max_p
        first, second = (np.quantile(x[:, passed], [quantile, 1 - quantile], axis=0) for x in pair)
        passed[p <= max_p] = (first[0] > second[1]) | (second[0] > first[1])
        chosen[group] = with_best_ranked(passed, [p], f"the filters for stage {lower} against {higher}", notes)
    return chosen, notes


def substage_genes(
    adata: AnnData,
    label: str = STAGE_LABEL,
    *,
    max_p: float = _MAX_P,
    early_quantile: float = _EARLY_QUANTILE,
    late_quantile: float = _LATE_QUANTILE,
    mask_var: GeneMask = None,
    layer: str | None = None,
    key_added: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Find genes that tell stage I from II, and III from IV.

    A gene passes a Wilcoxon test, and one stage's lower quantile lies above the other's matching upper quantile. A
    stage group with a single stage has no such genes; it gets its most variable ones, so that its patients still have a
    dendrogram.

    Parameters
    ----------
    adata
        Tumours on a log scale.
    label
        The column of `obs` with the pathological stage.
    max_p
        The largest p-value that passes; by default 0.05.
    early_quantile
        The lower quantile for I against II; by default 0.3.
    late_quantile
        The lower quantile for III against IV; by default 0.25.
    mask_var
        The genes to use: a boolean column of `var`, or a boolean per gene. By default all.
    layer
        The layer that holds the values, if not ``X``.
    key_added
        A name for the results, in place of the default names below.
    copy
        Write to a copy and return it, instead of changing `adata`.

    Returns
    -------
    AnnData or None
        A copy if `copy`. Writes:

        - ``var["substage_early"]`` and ``var["substage_late"]``: whether the gene passed for that stage group.
        - ``uns["substage_genes"]``: ``notes`` and the ``params``.

    Examples
    --------
    >>> import renalis as rn
    >>> adata = rn.pp.log2(rn.datasets.simulate(100, 0, 200), copy=True)
    >>> rn.tl.substage_genes(adata)
    >>> adata.var.groupby("planted", observed=True)[["substage_early", "substage_late"]].sum()
                    substage_early  substage_late
    planted
    none                         1              0
    stage                        0              0
    substage_early              12              0
    substage_late                0             12
    tumour                       0              0
    """
    thresholds = {"max_p": max_p, "early_quantile": early_quantile, "late_quantile": late_quantile}
    chosen, notes = choose_substage_genes(adata, label, mask_var, layer, **thresholds)
    var = all_genes(adata, chosen.add_prefix(f"{key_added or 'substage'}_"))
    result = {"notes": notes, "params": params(label=label, **thresholds, layer=layer)}
    return store(adata, copy, var=var, uns={key_added or "substage_genes": result})
