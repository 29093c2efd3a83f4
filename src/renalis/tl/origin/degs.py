"""The origin paper's differentially expressed genes: each cancer's, the specific ones, and the strongest."""

from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy.stats import false_discovery_control, ttest_ind_from_stats

from renalis._core.moments import gene_sums, moments
from renalis._data.results import params, storable_names, store
from renalis._data.samples import check_classes
from renalis._data.scale import check_logged
from renalis._data.slots import GeneMask, masked_genes
from renalis._data.tissues import ORIGIN_LABEL, normals_by_origin, origin_rows
from renalis._data.units import doublings_per_step
from renalis._data.values import Values
from renalis._util.errors import check_fraction, listing
from renalis._util.messages import note
from renalis._util.threads import thread_map
from renalis.tl._inputs import all_genes

# The paper's thresholds, and the fraction of each cancer's specific genes that it keeps.
_MAX_FDR, _MIN_LOG2_CHANGE, _TOP_FRACTION = 0.05, 1.0, 0.05
# A cancer with fewer normals is tested against the other cancers; one with fewer top genes is topped up.
_MIN_NORMALS, _MIN_GENES = 3, 5


class Degs(NamedTuple):
    """Differential expression, with a row per tested gene."""

    genes: pd.DataFrame  # specific_to, top
    by_cancer: dict[str, pd.DataFrame]  # under the suffixes of their keys in varm
    summary: dict[str, Any]  # counts, notes, params

    def store(self, adata: AnnData, key: str, copy: bool = False) -> AnnData | None:
        """Write what `degs` lists."""
        var = all_genes(adata, self.genes.add_prefix(f"{key}_"))
        varm = {key + suffix: all_genes(adata, table) for suffix, table in self.by_cancer.items()}
        return store(adata, copy, var=var, varm=varm, uns={key: self.summary})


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


def _top_genes(specific: np.ndarray, change: np.ndarray, fdr: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Genes x cancers: so many specific genes by their change, then others by their FDR. No gene is taken twice."""
    top = np.zeros_like(specific)
    for at, count in enumerate(wanted):
        ranks, needed = np.where(specific[:, at], -1, fdr[:, at]), min(top.sum() + count, len(top))
        leading = np.flatnonzero(ranks <= np.partition(ranks, needed - 1)[needed - 1])
        ranked = leading[np.lexsort([-np.abs(change[leading, at]), ranks[leading]])]
        top[ranked[~top[ranked].any(axis=1)][:count], at] = True
    return top


def find_degs(
    adata: AnnData, label: str, mask_var: GeneMask = None, layer: str | None = None,
    *, max_fdr: float = _MAX_FDR, min_log2_change: float = _MIN_LOG2_CHANGE, top_share: float = _TOP_FRACTION,
) -> Degs:  # fmt: skip
    """The result of `degs`, not stored."""
    check_fraction("max_fdr", max_fdr, one=True)
    check_fraction("top_share", top_share, one=True)
    check_logged(adata, layer)
    rows, normals = origin_rows(adata, label, normals=False, metastases=False), normals_by_origin(adata, label)
    check_classes(rows, label, 1)
    genes, cancers = masked_genes(adata, mask_var), sorted(rows.labels.unique())

    def sums(labels: pd.Series, cancer: str) -> np.ndarray:
        return reduce(np.add, Values(adata, layer, labels.index[labels == cancer], genes).map(gene_sums))

    tumours = {name: sums(rows.labels, name) for name in cancers}
    lacking, total = [name for name in cancers if (normals == name).sum() < _MIN_NORMALS], sum(tumours.values())
    controls = {name: total - tumours[name] if name in lacking else sums(normals, name) for name in cancers}
    change, fdr = np.stack(thread_map(lambda name: _welch(tumours[name], controls[name]), cancers, -1, "Tests"), axis=2)
    change *= doublings_per_step(adata, layer)
    found = (fdr < max_fdr) & (np.abs(change) > min_log2_change)
    specific = found & (found.sum(axis=1, keepdims=True) == 1)
    wanted = (top_share * specific.sum(axis=0) + 0.5).astype(int)
    top = _top_genes(specific, change, fdr, wanted.clip(_MIN_GENES))

    codes = np.select([top.any(axis=1), specific.any(axis=1)], [top.argmax(axis=1), specific.argmax(axis=1)], -1)
    table = pd.DataFrame({"specific_to": pd.Categorical.from_codes(codes, cancers), "top": top.any(axis=1)}, genes)
    by_cancer = {
        suffix: pd.DataFrame(values, genes, storable_names(cancers))
        for suffix, values in {"": found, "_log2_change": change, "_fdr": fdr}.items()
    }
    counts = pd.DataFrame(np.sum([found, specific, top], axis=1).T, cancers, ["degs", "specific", "top"])
    messages = {
        f"had fewer than {_MIN_NORMALS} normals, so their tumours are compared with the other cancers'": lacking,
        f"had too few specific genes, so the {_MIN_GENES} best-ranked are used": counts.index[wanted < _MIN_GENES],
    }
    notes = [note(f"{listing(names, 9)} {message}.") for message, names in messages.items() if len(names)]
    settings = params(label=label, max_fdr=max_fdr, min_log2_change=min_log2_change, top_share=top_share, layer=layer)
    return Degs(table, by_cancer, {"counts": counts, "notes": notes, "params": settings})


def degs(
    adata: AnnData,
    label: str = ORIGIN_LABEL,
    *,
    max_fdr: float = _MAX_FDR,
    min_log2_change: float = _MIN_LOG2_CHANGE,
    top_share: float = _TOP_FRACTION,
    mask_var: GeneMask = None,
    layer: str | None = None,
    key_added: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Find each cancer's differentially expressed genes, those of one cancer only, and the strongest of these.

    Primary tumours meet their cancer's normals, or the other cancers' tumours if it has fewer than three, in a Welch
    t-test.

    Parameters
    ----------
    adata
        Samples of several cancers, on a log scale.
    label
        The column of `obs` that names each sample's cancer.
    max_fdr
        A DEG's Benjamini-Hochberg FDR is below this; by default 0.05.
    min_log2_change
        Its absolute log2 fold change is above this; by default 1.
    top_share
        The fraction of its specific genes that each cancer keeps, by size of the change; by default 0.05. It keeps at
        least five.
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

        - ``varm["degs"]``: whether each gene is a DEG of each cancer.
        - ``varm["degs_log2_change"]`` and ``varm["degs_fdr"]``: genes x cancers.
        - ``var["degs_specific_to"]`` and ``var["degs_top"]``.
        - ``uns["degs"]``: each cancer's ``counts`` of genes, ``notes`` and the ``params``.

    Examples
    --------
    >>> import renalis as rn
    >>> adata = rn.datasets.kipan()
    >>> rn.tl.degs(adata, "project")
    >>> adata.uns["degs"]["counts"]
               degs  specific  top
    TCGA-KICH  1151       431   22
    TCGA-KIRC   972        45    5
    TCGA-KIRP   924        36    5
    """
    found = find_degs(
        adata, label, mask_var, layer, max_fdr=max_fdr, min_log2_change=min_log2_change, top_share=top_share
    )
    return found.store(adata, key_added or "degs", copy)
