"""What tools ask of a model, and scikit-learn classifiers dressed to fit."""

from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis._data.matrix import expression
from renalis._data.samples import labelled_rows
from renalis._data.scale import Scale
from renalis._data.units import settle_unit


class Model(Protocol):
    """Anything that learns from an AnnData and calls new samples.

    A model whose classes are not the label's own values also has ``targets(adata, label)``.
    """

    def fit(self, adata: AnnData, label: str) -> Self:
        """Learn everything anew from these samples alone."""

    def predict(self, adata: AnnData, *, unit: str | None = None, layer: str | None = None) -> pd.DataFrame:
        """A row per sample, in order, with ``sample``, ``prediction``, ``status`` and ``p_<class>``."""


@dataclass
class OnLogValues:
    """A scikit-learn classifier or pipeline, fitted to the log values of all genes."""

    estimator: Any

    def fit(self, adata: AnnData, label: str) -> Self:
        """Fit a fresh clone."""
        from sklearn.base import clone

        labels = labelled_rows(adata, label).labels
        self.genes_ = adata.var_names
        self.scale_, x = Scale.learn(expression(adata, samples=labels.index), settle_unit(adata, None), adata.var)
        self.fitted_ = clone(self.estimator).fit(x, labels.to_numpy(dtype=str))
        return self

    def predict(self, adata: AnnData, *, unit: str | None = None, layer: str | None = None) -> pd.DataFrame:
        """Calls and probabilities."""
        chances = self.fitted_.predict_proba(self.scale_.apply(adata, self.genes_, unit, layer))
        classes = self.fitted_.classes_
        table = {"sample": adata.obs_names, "prediction": classes[np.argmax(chances, axis=1)], "status": "ok"}
        return pd.DataFrame(table | {f"p_{name}": p for name, p in zip(classes, chances.T, strict=True)})
