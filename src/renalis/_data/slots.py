"""The ids, columns and stored results of an AnnData, checked."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis._util.errors import InputError, listing

GeneMask = str | Sequence[bool] | np.ndarray | None


def check_unique(ids: pd.Index, what: str) -> None:
    """Refuse repeated sample or gene ids."""
    if not ids.is_unique:
        repeated = listing(ids[ids.duplicated()].unique())
        raise InputError(f"These {what} ids are repeated: {repeated}. Keep one of each, or rename them.")


def check_samples(adata: AnnData) -> None:
    """Refuse anything but an AnnData with samples that can be told apart."""
    if not isinstance(adata, AnnData):
        raise InputError(f"Expected an AnnData, not {type(adata).__name__}; renalis.io.read makes one from a file.")
    if 0 in adata.shape:
        raise InputError(f"The data have {adata.n_obs} samples and {adata.n_vars} genes; give at least one of each.")
    check_unique(adata.obs_names, "sample")


def column(table: pd.DataFrame, name: str, slot: str) -> pd.Series:
    """A column of `obs` or `var`."""
    if name not in table:
        raise InputError(
            f"There is no column {name!r} in {slot}; it has {listing(table.columns, 12)}. Name one of those, or add it."
        )
    return table[name]


def masked_genes(adata: AnnData, mask_var: GeneMask) -> pd.Index:
    """The genes that a boolean column of `var`, or a boolean array, marks."""
    if mask_var is None:
        return adata.var_names
    mask = np.asarray(column(adata.var, mask_var, "var") if isinstance(mask_var, str) else mask_var)
    if mask.dtype != bool or mask.shape != (adata.n_vars,) or not mask.any():
        raise InputError("mask_var must hold True or False for every gene, and True for at least one.")
    return adata.var_names[mask]


def read_account(adata: AnnData) -> list[str]:
    """What `io.read` said of these samples."""
    record = adata.uns.get("read", {})
    return [str(line) for part in ("summary", "notes") for line in record.get(part, [])]
