"""The staging paper's filters for genes that follow stage and sub-stage."""

from itertools import pairwise

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis._core.wilcoxon import rank_sum_test
from renalis._data.results import params, result_holder
from renalis._data.samples import reference_normals
from renalis._data.scale import check_logged
from renalis._data.slots import GeneMask
from renalis._data.stages import MIN_PER_GROUP, STAGE_GROUPS, STAGE_LABEL, STAGES, early_or_late, staged_tumours
from renalis._data.values import expression
from renalis._util.errors import check_fraction
from renalis._util.messages import info, note
from renalis.tl._inputs import analysed_values, grouped_values, per_gene
from renalis.tl._wilcoxon import interval_table

MIN_GENES = 5
# With fewer values no 95% signed-rank interval exists.
MIN_NORMALS = 6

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
    if passed.sum() >= min(MIN_GENES, len(passed)):
        return passed
    chosen = np.zeros_like(passed)
    chosen[np.lexsort([*ranks[::-1], ~passed])[:MIN_GENES]] = True
    notes.append(note(f"Only {passed.sum()} genes passed {step}, so the {chosen.sum()} best-ranked are used."))
    return chosen


def _normals(adata: AnnData, notes: list[str]) -> pd.Index:
    names = reference_normals(adata)
    if len(names) >= MIN_NORMALS:
        return names
    found = f"only {len(names)} normal samples, and {MIN_NORMALS} are needed" if len(names) else "no normal samples"
    notes.append(note(f"There are {found}, so genes are chosen by the early-late comparison alone."))
    return names[:0]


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


def stage_genes(
    adata: AnnData,
    label: str = STAGE_LABEL,
    *,
    max_p: float = 0.05,
    level: float = 0.95,
    drop_zeros: bool = True,
    mask_var: GeneMask = None,
    layer: str | None = None,
    key_added: str = "stage_genes",
    copy: bool = False,
) -> AnnData | None:
    """Find genes that differ between normal and tumour, and between early and late, in one of four patterns.

    A gene passes two Wilcoxon tests at `max_p`; then its early, late and normal intervals must not
    overlap, with normal at one end. Without normals only early and late are compared.

    Returns
    -------
    A copy if `copy`. Writes ``var[key_added]`` (passed), ``var[key_added + "_p_normal"]``, ``"_p_stage"``
    and ``"_pattern"``, ``varm[key_added]`` (the intervals) and ``uns[key_added]`` (``counts`` of genes after
    each step, ``n_normals``, ``notes``, ``params``).
    """
    check_fraction("max_p", max_p, one=True)
    check_logged(adata, layer)
    notes: list[str] = []
    half = early_or_late(adata, label, MIN_PER_GROUP).labels
    tumours, genes = analysed_values(adata, layer, mask_var, half.sort_values(kind="stable").index)
    groups = dict(zip(STAGE_GROUPS, np.split(tumours, [(half == "early").sum()]), strict=True))
    counts = {"tested": len(genes)}

    p_normal, differs = np.full(len(genes), np.nan), np.ones(len(genes), dtype=bool)
    if len(normals := _normals(adata, notes)):
        groups["normal"] = expression(adata, layer, samples=normals, genes=genes)
        p_normal, _ = rank_sum_test(groups["normal"], tumours)
        differs = p_normal <= max_p
        counts["normal_vs_tumour"] = int(differs.sum())
    p_stage, _ = rank_sum_test(groups["early"], groups["late"])
    significant = differs & (p_stage <= max_p)

    limits = interval_table({name: x[:, significant] for name, x in groups.items()}, level, drop_zeros)
    limits = limits.set_axis(genes[significant]).reindex(genes)
    pattern = pd.Series(_pattern_names(limits), genes)
    counts |= {"early_vs_late": int(significant.sum()), "intervals": int(pattern.count())}
    passed = with_best_ranked(pattern.notna().to_numpy(), [~differs, p_stage], "the Wilcoxon filters", notes)
    info(f"{counts['early_vs_late']} genes pass the Wilcoxon tests, and {counts['intervals']} the intervals.")

    adata = result_holder(adata, copy)
    adata.var[key_added] = per_gene(adata, genes, passed, False)
    adata.var[f"{key_added}_p_normal"] = per_gene(adata, genes, p_normal)
    adata.var[f"{key_added}_p_stage"] = per_gene(adata, genes, p_stage)
    adata.var[f"{key_added}_pattern"] = pattern
    adata.varm[key_added] = limits.reindex(adata.var_names)
    settings = params(label=label, max_p=max_p, level=level, drop_zeros=drop_zeros, layer=layer)
    adata.uns[key_added] = {"counts": counts, "n_normals": len(normals), "notes": notes, "params": settings}
    return adata if copy else None


def substage_genes(
    adata: AnnData,
    label: str = STAGE_LABEL,
    *,
    max_p: float = 0.05,
    early_quantile: float = 0.3,
    late_quantile: float = 0.25,
    mask_var: GeneMask = None,
    layer: str | None = None,
    key_added: str = "substage",
    copy: bool = False,
) -> AnnData | None:
    """Find genes that tell stage I from II, and III from IV.

    A gene passes a Wilcoxon test at `max_p`, and one stage's lower quantile (`early_quantile` or
    `late_quantile`) lies above the other's matching upper quantile. A half with a single stage has no such
    genes; it gets its most variable ones, so that its patients still have a dendrogram.

    Returns
    -------
    A copy if `copy`. Writes ``var[key_added + "_early"]``, ``var[key_added + "_late"]`` and
    ``uns[key_added]`` (``notes``, ``params``).
    """
    for name, share in {
        "max_p": max_p,
        "early_quantile": early_quantile,
        "late_quantile": late_quantile,
    }.items():
        check_fraction(name, share, one=name == "max_p")
    check_logged(adata, layer)
    early_or_late(adata, label, 1)
    by_stage, genes = grouped_values(
        adata, layer, mask_var, staged_tumours(adata, label).labels, (*STAGES, *STAGE_GROUPS)
    )
    notes: list[str] = []
    chosen = {}
    for (name, (lower, higher)), quantile in zip(STAGE_GROUPS.items(), (early_quantile, late_quantile), strict=True):
        first, second = by_stage[lower], by_stage[higher]
        if not (len(first) and len(second)):
            notes.append(note(f"Stages {lower} and {higher} are not both present, so they cannot be told apart."))
            variance = np.vstack([first, second, by_stage[name]]).var(axis=0)
            chosen[name] = np.isin(np.arange(len(genes)), np.argsort(-variance)[:MIN_GENES])
            continue
        p, _ = rank_sum_test(first, second)
        passed = p <= max_p
        first_range, second_range = (
            np.quantile(v[:, passed], [quantile, 1 - quantile], axis=0) for v in (first, second)
        )
        passed[passed.copy()] = (first_range[0] > second_range[1]) | (second_range[0] > first_range[1])
        chosen[name] = with_best_ranked(passed, [p], f"the filters for stage {lower} against {higher}", notes)

    adata = result_holder(adata, copy)
    for name, passed in chosen.items():
        adata.var[f"{key_added}_{name}"] = per_gene(adata, genes, passed, False)
    settings = params(label=label, max_p=max_p, early_quantile=early_quantile, late_quantile=late_quantile, layer=layer)
    adata.uns[key_added] = {"notes": notes, "params": settings}
    return adata if copy else None
