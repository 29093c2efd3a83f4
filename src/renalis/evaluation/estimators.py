"""A scikit-learn classifier in the place of a renalis model."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis._data.library_size import LibrarySize
from renalis._data.normaliser import Normaliser
from renalis._data.samples import Labelled, labelled_rows
from renalis._data.values import check_present
from renalis.evaluation.baselines import calls_table
from renalis.models._classifier import Classifier
from renalis.models._cohort import Cohort
from renalis.models._method import Learned, Method, Results


@dataclass(eq=False, repr=False, kw_only=True)
class SklearnClassifier(Classifier):
    """It is fitted to the log values of all genes, and is neither calibrated nor checked."""

    kind: ClassVar[str] = "scikit-learn"
    default_label: ClassVar[str] = ""
    methods: ClassVar = {"estimator": Method(n_folds=0)}

    estimator: Any = None

    def __repr__(self) -> str:
        return " ".join(repr(self.estimator).split())

    def targets(self, adata: AnnData, label: str) -> Labelled:
        """The labelled primary tumours, one per patient; or all tissues, if the label tells them apart."""
        return labelled_rows(adata, label)

    def _learn(self, cohort: Cohort) -> Learned:
        raise NotImplementedError

    def fit(self, adata: AnnData, label: str | None = None, **_: Any) -> Self:
        """Fit a fresh clone."""
        from sklearn.base import clone

        labels = self.training_rows(adata, str(label)).labels
        library, logged = LibrarySize.learn(adata, labels.index)
        no_genes = pd.DataFrame(columns=["length", "reference"], dtype=float)
        self.normaliser_, self.notes_ = (
            Normaliser(library.unit.removeprefix("log2_"), 1, library.floor < 0, no_genes, library),
            [],
        )
        self.genes_, self.fitted_ = logged.var, clone(self.estimator).fit(logged.X, labels.to_numpy(dtype=str))
        return self

    def apply(self, adata: AnnData, **_: Any) -> Results:
        """Calls and probabilities."""
        x = self.normaliser_.apply(adata)
        check_present(self.genes_.index, self.genes_.index[~np.isnan(x).any(axis=0)], adata.var_names)
        p = self.fitted_.predict_proba(x)
        table = calls_table(self.fitted_.classes_, p, p.argmax(axis=1))
        return Results(table, table)

    def class_genes(self, n_genes: int = 20) -> pd.DataFrame:
        """None are known."""
        return pd.DataFrame({"gene": []})
