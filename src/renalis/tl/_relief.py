"""Gene weights by ReliefF or ReliefFk."""

from typing import Any, NamedTuple

import pandas as pd
from anndata import AnnData

from renalis._core.relief.estimators import ReliefF, ReliefFk
from renalis._core.relief.weights import N_NEIGHBOURS
from renalis._data.results import params, store
from renalis._data.slots import GeneMask
from renalis.tl._inputs import all_genes, analysed_values, compared_rows


class ReliefWeights(NamedTuple):
    """Each weighed gene's ``weight`` and whether it is ``selected``, and the settings."""

    genes: pd.DataFrame
    params: dict[str, Any]

    def store(self, adata: AnnData, key: str, copy: bool = False) -> AnnData | None:
        """Write what `relief` lists."""
        var = all_genes(adata, self.genes.add_prefix(f"{key}_"))
        return store(adata, copy, var=var, uns={key: {"params": self.params}})


def weigh_genes(
    adata: AnnData, labels: pd.Series, selector: ReliefF, mask_var: GeneMask, layer: str | None
) -> ReliefWeights:
    """Fit `selector` to the labelled rows."""
    x, genes = analysed_values(adata, layer, mask_var, labels.index)
    selector.fit(x, labels.to_numpy(dtype=str))
    table = pd.DataFrame({"weight": selector.feature_importances_, "selected": selector.get_support()}, genes)
    settings = params(method=type(selector).__name__, k=selector.k, n_genes=selector.n_features_to_select, layer=layer)
    return ReliefWeights(table, settings)


def relief(
    adata: AnnData,
    label: str,
    *,
    n_genes: int | None = None,
    k: int = N_NEIGHBOURS,
    uneven: bool = True,
    all_samples: bool = False,
    n_jobs: int = -1,
    mask_var: GeneMask = None,
    layer: str | None = None,
    key_added: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Weigh genes by `models.ReliefFk` or, unless `uneven`, by `models.ReliefF`, and select the `n_genes` best.

    Returns
    -------
    A copy if `copy`. Writes ``var["relief_weight"]``, ``"_selected"`` (by default if positive) and ``uns["relief"]``.
    """
    selector = (ReliefFk if uneven else ReliefF)(n_genes, k=k, n_jobs=n_jobs)
    found = weigh_genes(adata, compared_rows(adata, label, all_samples).labels, selector, mask_var, layer)
    return found.store(adata, key_added or "relief", copy)
