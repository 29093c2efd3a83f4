"""The tissue-of-origin model."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis import tl
from renalis._core.marker_ranks import MarkerRanks
from renalis._core.relief.forest import Forest
from renalis._core.uncertainty.out_of_distribution import ClassFit
from renalis._data.genes import annotation
from renalis._data.sample_types import names_normal_tissue
from renalis._data.samples import Labelled
from renalis._data.tissues import ORIGIN_LABEL, origin_rows
from renalis._data.values import expression
from renalis._util.errors import check_choice, check_count
from renalis._util.messages import progress, quiet
from renalis.models._base import Model
from renalis.models._cohort import Cohort
from renalis.models._novelty import portable
from renalis.models._recipe import Learned, Reading, Recipe

_RECIPES = {
    "ranks": Recipe(MarkerRanks, n_folds=5, rule="own", novelty=ClassFit),
    "paper": Recipe(Forest, n_folds=3, rule="own", min_coverage=0.9, novelty=ClassFit),
}
_GENE_COLUMNS = {"origin_panel": "panel", "degs_specific_to": "specific_to", "relief_weight": "relief_weight"}
_PAPER_SETTINGS = ("n_genes", "k", "n_trees", "weighted", "weights_per_tree")
_RANKED = 3


@dataclass(eq=False, repr=False, kw_only=True)
class OriginClassifier(Model):
    """Names the cancer that a sample comes from. It learns from primary tumours, never from metastases.

    `predict` adds ``ranking``, the three most probable classes in order.

    Parameters
    ----------
    method
        ``"ranks"``: a logistic regression on the ranks of marker genes within each sample, with a class for each
        organ's normal tissue. ``"paper"``: cancer-specific DEGs, ReliefFk and the error-weighted forest. The
        first, unless a setting of the paper's recipe is given.
    n_genes, k
        Of the paper's recipe, as in `tl.origin_panel`: by default 60 and 10.
    n_trees, weighted, weights_per_tree
        Of its forest, by default 500 trees; it is `ReliefFkRF` if not `weighted`, and else `ReliefFkRFw`.

    Attributes
    ----------
    gene_counts_
        Of the paper's recipe: each cancer's genes after each step.
    """

    kind: ClassVar[str] = "origin"
    default_label: ClassVar[str] = ORIGIN_LABEL

    method: str | None = None
    n_genes: int | None = None
    k: int | None = None
    n_trees: int | None = None
    weighted: bool | None = None
    weights_per_tree: bool | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.method = self.method or ("paper" if self._given(_PAPER_SETTINGS) else "ranks")
        check_choice("method", self.method, _RECIPES)
        self._refuse_unless(self.method == "paper", _PAPER_SETTINGS, "method='paper'")
        for name, count in self._given(["n_genes", "k", "n_trees"]).items():
            check_count(name, count)

    @property
    def recipe(self) -> Recipe:
        """How the shared steps treat the chosen method."""
        return _RECIPES[str(self.method)]

    def targets(self, adata: AnnData, label: str = ORIGIN_LABEL) -> Labelled:
        """Tumours with their origin, metastases too; and, but for the paper's recipe, normals with their organ."""
        return origin_rows(adata, label, normals=self.method != "paper", metastases=True)

    def training_rows(self, adata: AnnData, label: str) -> Labelled:
        """The same rows, but for the metastases."""
        return origin_rows(adata, label, normals=self.method != "paper", metastases=False)

    def _learn(self, cohort: Cohort) -> Learned:
        if self.method == "paper":
            return self._learn_paper(cohort)
        genes = cohort.profile.genes.index
        offered = portable(annotation(genes))
        x, normal = cohort.rows_on(offered), cohort.rows.labels.map(names_normal_tissue).to_numpy(bool)
        learner, columns, held_out = MarkerRanks.learn(
            x, cohort.codes, normal, cohort.folds, seed=self.seed, n_jobs=self.n_jobs
        )
        return Learned(learner, pd.DataFrame({"panel": True}, genes[offered][columns]), x[:, columns], held_out)

    def _grow(self, cohort: Cohort, logged: AnnData, used: np.ndarray) -> tuple[Forest, np.ndarray]:
        """The paper's forest from the `used` rows, and all rows' values of its genes."""
        from renalis._core.relief.estimators import ReliefFkRF, ReliefFkRFw

        tl.origin_panel(logged, cohort.label, **self._given(["n_genes", "k"]), n_jobs=self.n_jobs)
        x = expression(logged, samples=cohort.rows.labels.index, genes=logged.var_names[logged.var["origin_panel"]])
        forest = (ReliefFkRF if self.weighted is False else ReliefFkRFw)(
            self.n_trees or 500, **self._given(["k", "weights_per_tree"]), random_state=self.seed, n_jobs=self.n_jobs
        )
        return forest.fit(x[used], cohort.codes[used]).forest_, x

    def _learn_paper(self, cohort: Cohort) -> Learned:
        scale, logged = cohort.on_log_scale()
        held_out = np.full((len(cohort.codes), len(cohort.classes)), np.nan)
        for fold in progress(np.unique(cohort.folds), "Calibration"):
            held = cohort.folds == fold
            if np.bincount(cohort.codes[~held], minlength=len(cohort.classes)).min() >= self.min_per_class:
                with quiet():
                    forest, x = self._grow(cohort, cohort.without(fold, logged), ~held)
                held_out[held] = forest.scores(x[held])
        forest, x = self._grow(cohort, logged, np.ones(len(cohort.codes), dtype=bool))
        genes = logged.var.loc[logged.var["origin_panel"], list(_GENE_COLUMNS)].rename(columns=_GENE_COLUMNS)
        self.gene_counts_ = logged.uns["origin_panel"]["counts"]
        self.notes_ += logged.uns["degs"]["notes"]
        return Learned(forest, genes.astype({"specific_to": object}).infer_objects(), x, held_out, scale)

    def _more_columns(self, reading: Reading) -> dict[str, Any]:
        ranked = np.array(self.classes_)[np.argsort(-reading.p, axis=1, kind="stable")[:, :_RANKED]]
        return {"ranking": ["|".join(names) for names in ranked]}

    def _own_parts(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        return ({"gene_counts": self.gene_counts_.to_dict("index")} if self.method == "paper" else {}), {}

    def _restore_own(self, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
        if self.method == "paper":
            self.gene_counts_ = pd.DataFrame.from_dict(header["gene_counts"], orient="index")
