"""The samples and values that a tool analyses, and the way from its genes back to all."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis._data.samples import Labelled, check_classes, labelled_rows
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


def compared_rows(adata: AnnData, label: str, all_samples: bool, min_per_class: int = 1) -> Labelled:
    """The rows that a general tool compares. It says which are left out, as the label may not be a patient's."""
    rows = labelled_rows(adata, label, all_samples=all_samples)
    if rows.left_out:
        remedy = "" if rows.left_out.keys() == {"without a label"} else " all_samples=True uses every labelled sample."
        note(rows.describe() + remedy)
    if min_per_class:
        check_classes(rows, label, min_per_class)
    return rows


def all_genes(adata: AnnData, table: pd.DataFrame, fill: float = np.nan) -> pd.DataFrame:
    """A table of some genes with a row for every gene. The others get False, or `fill` in a column of numbers."""
    masks = table.select_dtypes(bool).reindex(adata.var_names, fill_value=False)
    return masks.join(table.drop(columns=masks.columns).reindex(adata.var_names, fill_value=fill))[table.columns]
