"""The origin paper's final genes."""

from typing import Any, NamedTuple

import pandas as pd
from anndata import AnnData

from renalis._core.relief.estimators import ReliefFk
from renalis._core.relief.weights import N_NEIGHBOURS
from renalis._data.results import params, result_holder, store
from renalis._data.tissues import ORIGIN_LABEL, origin_rows
from renalis._util.errors import check_count
from renalis.tl._inputs import all_genes
from renalis.tl._relief import ReliefWeights, weigh_genes
from renalis.tl.origin.degs import Degs, find_degs

# The number that the paper ends with. It gives no rule, so they are those of highest weight.
_N_GENES = 60


class OriginPanel(NamedTuple):
    """The panel, and the two steps that led to it."""

    genes: pd.DataFrame  # a row per top DEG: panel, specific_to, relief_weight
    counts: pd.DataFrame  # of each cancer's genes after each step
    notes: list[str]
    degs: Degs
    relief: ReliefWeights


def choose_origin_panel(
    adata: AnnData, label: str, layer: str | None = None,
    *, n_genes: int = _N_GENES, k: int = N_NEIGHBOURS, n_jobs: int = -1, **settings: Any,
) -> OriginPanel:  # fmt: skip
    """The result of `origin_panel` on logged values, not stored. `settings` are options of `degs`."""
    check_count("n_genes", n_genes)
    degs = find_degs(adata, label, layer=layer, **settings)
    top, labels = degs.genes.query("top"), origin_rows(adata, label, normals=False, metastases=False).labels
    relief = weigh_genes(adata, labels, ReliefFk(n_genes, k=k, n_jobs=n_jobs), adata.var_names.isin(top.index), layer)
    panel, cancer = relief.genes["selected"], top["specific_to"]
    genes = pd.DataFrame({"panel": panel, "specific_to": cancer, "relief_weight": relief.genes["weight"]})
    counts = degs.summary["counts"].assign(panel=cancer[panel].value_counts())
    return OriginPanel(genes, counts, degs.summary["notes"], degs, relief)


def origin_panel(
    adata: AnnData,
    label: str = ORIGIN_LABEL,
    *,
    n_genes: int = _N_GENES,
    k: int = N_NEIGHBOURS,
    n_jobs: int = -1,
    layer: str | None = None,
    key_added: str | None = None,
    copy: bool = False,
    **settings: Any,
) -> AnnData | None:
    """Choose the origin paper's genes: the top genes of `degs`, then the best of those by ReliefFk.

    Parameters
    ----------
    adata
        Samples of several cancers, on a log scale.
    label
        The column of `obs` that names each sample's cancer.
    n_genes
        The size of the panel; by default 60.
    k
        Neighbours from each class, as in `relief`.
    n_jobs
        Cores to use; -1 is all. The result does not depend on it.
    layer
        The layer that holds the values, if not ``X``.
    key_added
        A name for the results, in place of the default names below.
    copy
        Write to a copy and return it, instead of changing `adata`.
    **settings
        Of `degs`: ``max_fdr``, ``min_log2_change``, ``top_share`` and ``mask_var``.

    Returns
    -------
    AnnData or None
        A copy if `copy`. Writes:

        - ``var["origin_panel"]``: whether the gene is in the panel.
        - ``uns["origin_panel"]``: each cancer's ``counts`` of genes after each step, and the ``params``.
        - All that `degs` and `relief` write.

    Examples
    --------
    >>> import renalis as rn
    >>> adata = rn.datasets.kipan()
    >>> rn.tl.origin_panel(adata, "project", n_genes=15)
    >>> adata.uns["origin_panel"]["counts"]
               degs  specific  top  panel
    TCGA-KICH  1151       431   22     11
    TCGA-KIRC   972        45    5      3
    TCGA-KIRP   924        36    5      1
    """
    found = choose_origin_panel(adata, label, layer, n_genes=n_genes, k=k, n_jobs=n_jobs, **settings)
    adata, key = result_holder(adata, copy), key_added or "origin_panel"
    found.degs.store(adata, "degs")
    found.relief.store(adata, "relief")
    result = {"counts": found.counts, "params": params(label=label, n_genes=n_genes, k=k, layer=layer)}
    store(adata, False, var={key: all_genes(adata, found.genes)["panel"]}, uns={key: result})
    return adata if copy else None
