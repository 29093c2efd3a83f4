"""What tools share: reading the values that they analyse, and storing results."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis._data.samples import Labelled, labelled_rows
from renalis._data.scale import log_values
from renalis._data.slots import GeneMask, check_unique, masked_genes
from renalis._data.units import LOG, settle_unit, stated_unit
from renalis._data.values import Values
from renalis._util.messages import info, note


def analysed_values(
    adata: AnnData, layer: str | None, mask_var: GeneMask, samples: pd.Index | None = None
) -> tuple[np.ndarray, pd.Index]:
    """The values, which must not be changed, and their genes. Counts would compare depths, so they become log2 CPM."""
    check_unique(adata.var_names, "gene")
    genes, unit = masked_genes(adata, mask_var), stated_unit(adata, layer)
    if unit not in ("counts", LOG + "counts"):
        return Values(adata, layer, samples, genes).whole(), genes
    info(f"Using these {unit} as log2 CPM.")
    x, _ = log_values(Values(adata, layer, samples), settle_unit(adata, unit, layer))
    return x if mask_var is None else x.take(adata.var_names.get_indexer(genes), axis=1), genes


def grouped_values(
    adata: AnnData, layer: str | None, mask_var: GeneMask, labels: pd.Series, groups: Iterable[str]
) -> tuple[dict[str, np.ndarray], pd.Index]:
    """The same for the samples of each of `groups`, as consecutive parts of one array."""
    members = {name: labels.index[labels == name] for name in groups}
    x, genes = analysed_values(adata, layer, mask_var, labels.index[:0].append(list(members.values())))
    return dict(zip(members, np.split(x, np.cumsum(list(map(len, members.values())))[:-1]), strict=True)), genes


def per_gene(adata: AnnData, genes: pd.Index, values: np.ndarray, otherwise: Any = np.nan) -> np.ndarray:
    """Results for some genes, spread over all."""
    spread = np.full((adata.n_vars, *values.shape[1:]), otherwise, dtype=values.dtype)
    spread[adata.var_names.get_indexer(genes)] = values
    return spread


def compared_rows(adata: AnnData, label: str, all_samples: bool) -> Labelled:
    """The rows that a general tool compares. It says which are left out, as the label may not be a patient's."""
    rows = labelled_rows(adata, label, all_samples=all_samples)
    if rows.left_out:
        note(
            rows.describe()
            + " all_samples=True uses every labelled sample." * (rows.left_out.keys() != {"without a label"})
        )
    return rows
