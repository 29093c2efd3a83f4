"""What tools ask of a model, and scikit-learn classifiers dressed to fit."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis._data.samples import labelled_rows
from renalis._data.scale import Scale
from renalis._data.units import settle_unit
from renalis._data.values import Values, check_present


class Model(Protocol):
    """Anything that learns from an AnnData and calls new samples.

    A model whose classes are not the label's own values also has ``targets(adata, label)``.
    """

    def fit(self, adata: AnnData, label: str) -> Self:
        """Learn everything anew from these samples alone."""

    def predict(self, adata: AnnData, *, unit: str | None = None, layer: str | None = None) -> pd.DataFrame:
        """A row per sample, in order, with ``sample``, ``prediction``, ``status`` and ``p_<class>``."""


def calls_table(classes: Sequence[str] | pd.Index, p: np.ndarray, calls: np.ndarray) -> pd.DataFrame:
    """The columns of a prediction, for a method that has no status of its own."""
    table = {"prediction": np.asarray(classes)[calls], "status": "ok"}
    return pd.DataFrame(table | {f"p_{name}": column for name, column in zip(classes, p.T, strict=True)})


@dataclass
class OnLogValues:
    """A scikit-learn classifier or pipeline, fitted to the log values of all genes."""

    estimator: Any

    def fit(self, adata: AnnData, label: str) -> Self:
        """Fit a fresh clone."""
        from sklearn.base import clone

        labels = labelled_rows(adata, label).labels
        self.genes_ = adata.var_names
        self.scale_, x = Scale.learn(Values(adata, samples=labels.index), settle_unit(adata, None), adata.var)
        self.fitted_ = clone(self.estimator).fit(x, labels.to_numpy(dtype=str))
        return self

    def predict(self, adata: AnnData, *, unit: str | None = None, layer: str | None = None) -> pd.DataFrame:
        """Calls and probabilities."""
        x = self.scale_.apply(adata, self.genes_, settle_unit(adata, unit, layer), layer)
        check_present(self.genes_, self.genes_[~np.isnan(x[0])], adata.var_names)
        chances = self.fitted_.predict_proba(x)
        table = calls_table(self.fitted_.classes_, chances, np.argmax(chances, axis=1))
        table.insert(0, "sample", adata.obs_names)
        return table
