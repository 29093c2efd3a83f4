"""Results as an AnnData holds them, so that they survive h5ad and read in R."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis._core.survival.likelihood import Outcome
from renalis._data.migrations import upgraded_result
from renalis._data.slots import check_samples
from renalis._util.errors import InputError

_SLASH = "\N{DIVISION SLASH}"


def storable_names(names: Iterable[str]) -> list[str]:
    """Classes' names as parts of keys, in which h5ad allows no slash. CR/PR must not become its neighbour CR_PR."""
    names = list(names)
    return [name.replace("/", _SLASH if name.replace("/", "_") in names else "_") for name in names]


def stored_column(table: pd.DataFrame, name: str) -> str:
    """Where `storable_names` put `name`."""
    return next((own for own in (name, name.replace("/", _SLASH)) if own in table), name.replace("/", "_"))


def probabilities_of(table: pd.DataFrame, classes: list[str]) -> np.ndarray:
    """Samples x classes, from a table of predictions; 0 for a class that the model does not know."""
    return table.reindex(columns=[stored_column(table, f"p_{name}") for name in classes], fill_value=0).to_numpy(float)


def storable_table(table: pd.DataFrame) -> pd.DataFrame:
    """Text as categories, which h5ad can hold with gaps."""
    return table.astype(dict.fromkeys(table.select_dtypes(exclude=["number", bool]), "category"))


def params(**settings: Any) -> dict[str, Any]:
    """Settings as h5ad can hold them and R can read them."""
    plain = (str, bool, int, float, np.generic)
    return {
        name: value if isinstance(value, plain) else getattr(value, "__name__", None) or np.asarray(value)
        for name, value in settings.items()
        if value is not None
    }


def result_holder(adata: AnnData, copy: bool) -> AnnData:
    """Where a tool writes: the data themselves, or a copy in memory."""
    check_samples(adata)
    if copy:
        return adata.to_memory(copy=True) if adata.isbacked else adata.copy()
    if adata.isbacked and adata.is_view:
        raise InputError("A view of a backed AnnData cannot hold results; pass copy=True.")
    return adata


def store(adata: AnnData, copy: bool, **slots: Mapping[str, Any]) -> AnnData | None:
    """Write a tool's results, given by slot and key. As in scanpy, only a `copy` is returned."""
    adata = result_holder(adata, copy)
    for slot, results in slots.items():
        for key, result in results.items():
            getattr(adata, slot)[key] = result
    return adata if copy else None


def stored_result(adata: AnnData, tool: str, key: str | None = None) -> dict[str, Any]:
    """What `tool` left in `uns`: under its own name, unless it was given a `key`."""
    if (found := upgraded_result(adata.uns, tool, key)) is None:
        raise InputError(f"There is no result in uns[{key or tool!r}]; run renalis.tl.{tool} first.")
    return found


def evaluation_part(adata: AnnData, key: str | None, name: str, needs: str) -> Any:
    """What `tl.evaluate` stored under `name`, which only an evaluation with what it `needs` has."""
    result = stored_result(adata, "evaluate", key)
    if name not in result:
        raise InputError(f"This evaluation has no {name} results; they need {needs}.")
    return result[name]


def outcome_in(table: pd.DataFrame) -> Outcome:
    """From a survival model's held-out predictions."""
    strata = pd.factorize(table["project"].astype(str), sort=True)[0]
    return Outcome(table["days"].to_numpy(float), table["event"].to_numpy(bool), strata)
