"""Plain strings for h5ad. anndata writes pandas 3's text as nullable strings, on which readers in R fail."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from anndata import AnnData
from pandas.api.extensions import ExtensionArray
from pandas.api.types import infer_dtype, is_string_dtype

from renalis._data.values import named_layers

_SLOTS = ("obs", "var", "uns", "obsm", "varm", "obsp", "varp")


def _plain_text(values: Any) -> pd.Index | None:
    """Text as Python strings, or as categories if it has gaps, which plain strings cannot; None if it is no text."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        categories = _plain_text(values.dtype.categories)
        return None if categories is None else pd.CategoricalIndex(pd.Categorical(values).rename_categories(categories))
    if not is_string_dtype(values.dtype) or infer_dtype(values) not in ("string", "empty"):
        return None
    text = pd.Index(values, dtype=object)
    return _plain_text(pd.Categorical(text)) if text.hasnans else text


def _plain(value: Any) -> Any:
    """`value` with all its text plain. Containers are new, and numbers are shared."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, pd.DataFrame):
        table = pd.DataFrame(value).copy(deep=False)
        if (index := _plain_text(table.index)) is not None:
            table.index = index.rename(table.index.name)
        for at, (_, column) in enumerate(value.items()):
            if (text := _plain_text(column)) is not None:
                table.isetitem(at, pd.Series(text, table.index, text.dtype))
        return table
    if isinstance(value, ExtensionArray) and (text := _plain_text(value)) is not None:
        return text.values
    return value


def with_plain_strings(adata: AnnData) -> AnnData:
    """A new AnnData on the same matrices. anndata's own setting for this is global, and refuses text with gaps."""
    raw = None if adata.raw is None else {slot: _plain(getattr(adata.raw, slot)) for slot in ("X", "var", "varm")}
    slots = {slot: _plain(getattr(adata, slot)) for slot in _SLOTS}
    return AnnData(adata.X, layers=named_layers(adata), raw=raw, **slots)
