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
    """Weigh genes by how well they tell near samples of different classes apart, and select the best.

    Parameters
    ----------
    adata
        Samples in rows, genes in columns.
    label
        The column of `obs` with the classes.
    n_genes
        How many to select; by default those of positive weight.
    k
        Neighbours from each class.
    uneven
        Use `models.ReliefFk`, whose numbers of neighbours follow the classes' sizes; else `models.ReliefF`.
    all_samples
        Also use normals, metastases and a patient's further samples, as suits a label such as the batch.
    n_jobs
        Cores to use; -1 is all. The result does not depend on it.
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

        - ``var["relief_weight"]`` and ``var["relief_selected"]``.
        - ``uns["relief"]``: the ``params``.

    Examples
    --------
    >>> import renalis as rn
    >>> adata = rn.datasets.kipan()[::3, :500].copy()
    >>> rn.tl.relief(adata, "project", n_genes=20)
    >>> adata.var.nlargest(3, "relief_weight")[["relief_weight", "relief_selected"]].round(2)
                  relief_weight  relief_selected
    PHKA2_5256             0.23             True
    CYYR1_116159           0.21             True
    RASGRF2_5924           0.21             True
    """
    selector = (ReliefFk if uneven else ReliefF)(n_genes, k=k, n_jobs=n_jobs)
    found = weigh_genes(adata, compared_rows(adata, label, all_samples).labels, selector, mask_var, layer)
    return found.store(adata, key_added or "relief", copy)
