"""The origin paper's genes: each cancer's DEGs, the specific ones, and their ReliefFk weights."""

from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy.stats import false_discovery_control, ttest_ind_from_stats

from renalis._core.moments import gene_sums, moments
from renalis._core.relief.estimators import ReliefF, ReliefFk
from renalis._data.results import params, result_holder, storable_names
from renalis._data.samples import check_classes
from renalis._data.scale import check_logged
from renalis._data.slots import GeneMask, masked_genes
from renalis._data.tissues import ORIGIN_LABEL, normals_by_origin, origin_rows
from renalis._data.units import LARGEST_LOG, doublings_per_step, stated_unit
from renalis._data.values import Values
from renalis._util.errors import InputError, check_count, check_fraction, listing
from renalis._util.messages import note
from renalis._util.threads import thread_map
from renalis.tl._inputs import analysed_values, compared_rows, per_gene

_MIN_NORMALS, _MIN_GENES = 3, 5


def _sums(adata: AnnData, layer: str | None, samples: pd.Index, genes: pd.Index | None) -> np.ndarray:
    return reduce(np.add, Values(adata, layer, samples, genes).map(gene_sums))


def _welch(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From two groups' `gene_sums`: the difference of their means, and its FDR over the genes that vary."""
    sizes = first[0, 0], second[0, 0]
    means, variances = np.stack([moments(first), moments(second)], axis=1)
    tested, fdr = variances.any(axis=0) & (min(sizes) > 1), np.ones(first.shape[1])
    if tested.any():
        groups = [
            (mean[tested], np.sqrt(variance[tested] * n / (n - 1)), n)
            for mean, variance, n in zip(means, variances, sizes, strict=True)
        ]
        fdr[tested] = false_discovery_control(ttest_ind_from_stats(*groups[0], *groups[1], equal_var=False).pvalue)
    return means[0] - means[1], fdr


def degs(
    adata: AnnData,
    label: str = ORIGIN_LABEL,
    *,
    max_fdr: float = 0.05,
    min_log2_change: float = 1.0,
    top_share: float = 0.05,
    mask_var: GeneMask = None,
    layer: str | None = None,
    key_added: str = "degs",
    copy: bool = False,
) -> AnnData | None:
    """Find each cancer's differentially expressed genes, those of one cancer only, and the strongest of these.

    Primary tumours meet their cancer's normals in a Welch t-test, with Benjamini-Hochberg's FDR. A cancer with
    fewer than three normals meets the other cancers' tumours instead. Each keeps at least five genes.

    Parameters
    ----------
    top_share
        The share of a cancer's specific genes that is kept, by size of the log2 fold change.

    Returns
    -------
    A copy if `copy`. Writes ``varm[key_added]`` (whether each gene is a DEG of each cancer), ``varm[key_added +
    "_log2_change"]`` and ``varm[key_added + "_fdr"]``; ``var[key_added + "_specific_to"]`` and ``var[key_added +
    "_top"]``; and ``uns[key_added]`` (``counts`` per cancer, ``notes``, ``params``).
    """
    check_fraction("max_fdr", max_fdr, one=True)
    check_fraction("top_share", top_share, one=True)
    check_logged(adata, layer)
    rows, normals = origin_rows(adata, label, normals=False, metastases=False), normals_by_origin(adata, label)
    check_classes(rows, label, 1)
    genes, cancers = masked_genes(adata, mask_var), sorted(rows.labels.unique())
    read = None if mask_var is None else genes
    tumours = {name: _sums(adata, layer, rows.labels.index[rows.labels == name], read) for name in cancers}
    lacking = [name for name in cancers if (normals == name).sum() < _MIN_NORMALS]
    everyone = reduce(np.add, tumours.values())
    if stated_unit(adata, layer) is None and moments(everyone)[0].max() > LARGEST_LOG:
        raise InputError("These values are too high for logarithms; run renalis.pp.log2 first.")
    references = {
        name: everyone - sums if name in lacking else _sums(adata, layer, normals.index[normals == name], read)
        for name, sums in tumours.items()
    }
    change, fdr = np.stack(
        thread_map(lambda name: _welch(tumours[name], references[name]), cancers, -1, "Tests"), axis=2
    )
    change *= doublings_per_step(adata, layer)
    found = (fdr < max_fdr) & (np.abs(change) > min_log2_change)
    specific = found & (found.sum(axis=1, keepdims=True) == 1)

    top, short = np.zeros_like(found), []
    for at, name in enumerate(cancers):
        wanted = int(top_share * specific[:, at].sum() + 0.5)
        # Specific genes by their change; should they be too few, the others by their FDR.
        ranks, most = np.where(specific[:, at], -1, fdr[:, at]), min(top.sum() + max(wanted, _MIN_GENES), len(genes))
        leading = np.flatnonzero(ranks <= np.partition(ranks, most - 1)[most - 1])
        ranked = leading[np.lexsort([-np.abs(change[leading, at]), ranks[leading]])]
        top[ranked[~top[ranked].any(axis=1)][: max(wanted, _MIN_GENES)], at] = True
        short += [name] * (wanted < _MIN_GENES)
    messages = {
        f"had fewer than {_MIN_NORMALS} normals, so their tumours are compared with the other cancers'": lacking,
        f"had too few specific genes, so the {_MIN_GENES} best-ranked are used": short,
    }

    adata = result_holder(adata, copy)
    columns = storable_names(cancers)
    for suffix, values, otherwise in (("", found, False), ("_log2_change", change, np.nan), ("_fdr", fdr, np.nan)):
        adata.varm[key_added + suffix] = pd.DataFrame(
            per_gene(adata, genes, values, otherwise), adata.var_names, columns
        )
    owner = np.where(top.any(axis=1), top.argmax(axis=1), np.where(specific.any(axis=1), specific.argmax(axis=1), -1))
    adata.var[f"{key_added}_specific_to"] = pd.Categorical.from_codes(per_gene(adata, genes, owner, -1), cancers)
    adata.var[f"{key_added}_top"] = per_gene(adata, genes, top.any(axis=1), False)
    steps = {"degs": found, "specific": specific, "top": top}
    adata.uns[key_added] = {
        "counts": pd.DataFrame({step: passed.sum(axis=0) for step, passed in steps.items()}, cancers),
        "notes": [note(f"{listing(names, 9)} {message}.") for message, names in messages.items() if names],
        "params": params(
            label=label, max_fdr=max_fdr, min_log2_change=min_log2_change, top_share=top_share, layer=layer
        ),
    }
    return adata if copy else None


def _weigh(
    adata: AnnData, labels: pd.Series, selector: ReliefF, mask_var: GeneMask, layer: str | None, key: str
) -> None:
    x, genes = analysed_values(adata, layer, mask_var, labels.index)
    selector.fit(x, labels.to_numpy(dtype=str))
    adata.var[f"{key}_weight"] = per_gene(adata, genes, selector.feature_importances_)
    adata.var[f"{key}_selected"] = per_gene(adata, genes, selector.get_support(), False)
    settings = params(method=type(selector).__name__, k=selector.k, n_genes=selector.n_features_to_select, layer=layer)
    adata.uns[key] = {"params": settings}


def relief(
    adata: AnnData,
    label: str,
    *,
    n_genes: int | None = None,
    k: int = 10,
    uneven: bool = True,
    all_samples: bool = False,
    n_jobs: int = -1,
    mask_var: GeneMask = None,
    layer: str | None = None,
    key_added: str = "relief",
    copy: bool = False,
) -> AnnData | None:
    """Weigh genes by `models.ReliefFk` or, unless `uneven`, by `models.ReliefF`, and select the `n_genes` best.

    Returns
    -------
    A copy if `copy`. Writes ``var[key_added + "_weight"]``, ``var[key_added + "_selected"]`` (by default those of
    positive weight) and ``uns[key_added]["params"]``.
    """
    rows = compared_rows(adata, label, all_samples)
    check_classes(rows, label, 1)
    adata = result_holder(adata, copy)
    _weigh(
        adata, rows.labels, (ReliefFk if uneven else ReliefF)(n_genes, k=k, n_jobs=n_jobs), mask_var, layer, key_added
    )
    return adata if copy else None


def origin_panel(
    adata: AnnData,
    label: str = ORIGIN_LABEL,
    *,
    n_genes: int = 60,
    k: int = 10,
    n_jobs: int = -1,
    layer: str | None = None,
    key_added: str = "origin_panel",
    copy: bool = False,
    **settings: Any,
) -> AnnData | None:
    """Choose the origin paper's final genes: `degs` with these `settings`, then the best of its top ones by ReliefFk.

    Returns
    -------
    A copy if `copy`. Writes what `degs` and `relief` write, ``var[key_added]`` and ``uns[key_added]`` (``counts`` of
    each cancer's genes after each step, ``params``).
    """
    check_count("n_genes", n_genes)
    adata = result_holder(adata, copy)
    degs(adata, label, layer=layer, **settings)
    labels = origin_rows(adata, label, normals=False, metastases=False).labels
    _weigh(adata, labels, ReliefFk(n_genes, k=k, n_jobs=n_jobs), "degs_top", layer, "relief")
    adata.var[key_added] = panel = adata.var["relief_selected"]
    counts = adata.uns["degs"]["counts"].assign(panel=adata.var["degs_specific_to"][panel].value_counts())
    adata.uns[key_added] = {"counts": counts, "params": params(label=label, n_genes=n_genes, k=k, layer=layer)}
    return adata if copy else None
