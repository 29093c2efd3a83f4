"""The tissue-of-origin model."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis._core.marker_ranks import MarkerRanks
from renalis._core.origin.model import SURE, BiopsyModel
from renalis._core.relief.forest import Forest
from renalis._core.uncertainty.out_of_distribution import ClassFit
from renalis._data.genes import annotation
from renalis._data.library_size import LibrarySize
from renalis._data.sample_types import names_normal_tissue
from renalis._data.samples import Labelled
from renalis._data.tissues import CANCER_GROUPS, ORIGIN_LABEL, in_words, origin_rows, suggested_classes
from renalis._data.values import expression
from renalis._util.errors import check_count
from renalis._util.messages import progress, quiet
from renalis.models._base import varies
from renalis.models._biopsies import host_columns, learn_from_biopsies, uncalibrated, with_own_checks
from renalis.models._checks import portable
from renalis.models._classifier import Classifier
from renalis.models._cohort import Cohort
from renalis.models._method import Answer, Block, Learned, Method

if TYPE_CHECKING:
    from renalis.tl.origin.panel import OriginPanel

_PAPER_SETTINGS = ("n_genes", "k", "n_trees", "weighted", "weights_per_tree")
_RANKED, _TREES = 3, 500
# A group is named if it adds so much probability; a wider one must add the second for each further cancer.
_GROUP_GAIN, _GAIN_PER_CANCER = 0.05, 0.02


def _group_columns(p: np.ndarray, classes: list[str]) -> dict[str, np.ndarray]:
    members = np.array([np.isin(classes, names) for names in CANCER_GROUPS.values()])
    totals, called, rows = p @ members.T, p.argmax(axis=1), np.arange(len(p))
    best = np.where(members.T[called], totals - _GAIN_PER_CANCER * members.sum(axis=1), -1).argmax(axis=1)
    helps = members[best, called] & (p[rows, called] < SURE) & (totals[rows, best] - p[rows, called] >= _GROUP_GAIN)
    return {
        "group": np.where(helps, np.array(list(CANCER_GROUPS), object)[best], np.nan),
        "group_probability": np.where(helps, totals[rows, best], np.nan),
    }


@dataclass(eq=False, repr=False, kw_only=True)
class OriginClassifier(Classifier):
    """Names the cancer that a sample comes from. It learns from primary tumours, never from metastases.

    `predict` adds the call's ``name`` in plain words and its ``probability``; ``ranking`` and ``ranking_names``, the
    three most probable classes in order; and, where the call is not sure but that of its relatives is more so, their
    ``group`` and ``group_probability``. The method ``"biopsies"`` adds the ``host_tissue`` that a tumour lies in and
    roughly its ``host_fraction``, and takes ``obs["biopsy_site"]`` as a hint.

    Parameters
    ----------
    method
        ``"biopsies"``: a small network trained on simulated biopsies of the samples, which holds up best on other labs'
        samples. ``"ranks"``: a logistic regression on the ranks of marker genes, which trains several times faster and
        without torch. Both have a class for each organ's normal tissue. ``"paper"``: cancer-specific DEGs, ReliefFk and
        the error-weighted forest. The first, unless a setting of the paper's recipe is given.
    n_genes
        The size of the paper's `tl.origin_panel`; by default 60.
    k
        The neighbours of its ReliefFk; by default 10.
    n_trees
        Trees in the paper's forest; by default 500.
    weighted
        Whether that forest is `models.ReliefFkRFw`, as by default, or `models.ReliefFkRF`.
    weights_per_tree
        Weigh the genes anew on each tree's sample.
    seed
        Of the inner folds and the forest.
    n_jobs
        Cores to use; -1 is all. The result does not depend on it.

    Attributes
    ----------
    gene_counts_
        Of the paper's recipe: each cancer's genes after each step.

    Examples
    --------
    >>> import renalis as rn
    >>> cohort = rn.datasets.kipan()[:, :500]
    >>> model = rn.models.OriginClassifier(method="ranks").fit(cohort[1::2], "project")
    >>> model.predict(cohort[::500])[["sample", "prediction", "status"]]
             sample prediction status
    0  TCGA-2K-A9WE  TCGA-KIRP     ok
    1  TCGA-HE-A5NI  TCGA-KIRP     ok
    """

    kind: ClassVar[str] = "origin"
    default_label: ClassVar[str] = ORIGIN_LABEL
    # The paper's recipe is slow, and its forest has no way to impute many of its 60 genes.
    methods: ClassVar = {
        "biopsies": Method(n_folds=3, rule="own", check=None, any_protocol=True, names_tissue=True),
        "ranks": Method(n_folds=5, rule="own", check=ClassFit, any_protocol=True, names_tissue=True),
        "paper": Method(n_folds=3, rule="own", min_coverage=0.9, check=ClassFit, names_tissue=True),
    }

    n_genes: int | None = None
    k: int | None = None
    n_trees: int | None = None
    weighted: bool | None = None
    weights_per_tree: bool | None = None

    def __post_init__(self) -> None:
        self._only_for("paper", _PAPER_SETTINGS)
        super().__post_init__()
        for name, count in self._given(["n_genes", "k", "n_trees"]).items():
            check_count(name, count)

    def targets(self, adata: AnnData, label: str = ORIGIN_LABEL) -> Labelled:
        """Tumours with their origin, metastases too; and, but for the paper's recipe, normals with their organ."""
        return origin_rows(adata, label, normals=self.method != "paper", metastases=True)

    def training_rows(self, adata: AnnData, label: str) -> Labelled:
        """The same rows, but for the metastases."""
        return self._learnable(origin_rows(adata, label, normals=self.method != "paper", metastases=False), label)

    def _learn(self, cohort: Cohort) -> Learned:
        if self.method == "paper":
            return self._learn_paper(cohort)
        genes = cohort.genes
        offered = portable(annotation(genes))
        if self.method == "biopsies":
            return learn_from_biopsies(cohort, offered, self.seed)
        x, normal = cohort.rows_on(offered), cohort.rows.labels.map(names_normal_tissue).to_numpy(bool)
        learner, columns, held_out = MarkerRanks.learn(
            x, cohort.codes, normal, cohort.folds, seed=self.seed, n_jobs=self.n_jobs
        )
        return Learned(learner, pd.DataFrame({"panel": True}, genes[offered][columns]), x[:, columns], held_out)

    def _grow(self, cohort: Cohort, logged: AnnData, used: np.ndarray) -> tuple[Forest, "OriginPanel", np.ndarray]:
        """The paper's forest from the `used` rows, its genes, and all rows' values of them."""
        from renalis._core.relief.estimators import ReliefFkRF, ReliefFkRFw
        from renalis.tl.origin.panel import choose_origin_panel

        panel = choose_origin_panel(logged, cohort.label, **self._given(["n_genes", "k", "n_jobs"]))
        x = expression(logged, samples=cohort.rows.labels.index, genes=panel.genes.query("panel").index)
        forest = (ReliefFkRF if self.weighted is False else ReliefFkRFw)(
            self.n_trees or _TREES, random_state=self.seed, **self._given(["k", "weights_per_tree", "n_jobs"])
        )
        return forest.fit(x[used], cohort.codes[used]).forest_, panel, x

    def _learn_paper(self, cohort: Cohort) -> Learned:
        library, logged = LibrarySize.learn(cohort.adata, cohort.samples)
        held_out = np.full((len(cohort.codes), len(cohort.classes)), np.nan)
        for fold in progress(np.unique(cohort.folds), "Calibration"):
            held = cohort.folds == fold
            if np.bincount(cohort.codes[~held], minlength=len(cohort.classes)).min() >= self.min_per_class:
                with quiet():
                    forest, _, x = self._grow(cohort, cohort.without(fold, logged), ~held)
                held_out[held] = forest.scores(x[held])
        forest, panel, x = self._grow(cohort, logged, np.ones(len(cohort.codes), dtype=bool))
        genes = panel.genes.query("panel").astype({"specific_to": object}).infer_objects()
        return Learned(forest, genes, x, held_out, {"gene_counts": panel.counts}, panel.notes, library)

    @property
    def _network(self) -> BiopsyModel | None:
        learner = vars(self).get("learner_")
        return learner if isinstance(learner, BiopsyModel) else None

    @property
    def steps(self) -> Method:
        """As `Model.steps`; a network needs few of its genes."""
        network = self._network
        return (
            super().steps._replace(min_coverage=network.min_genes / len(network.centre)) if network else super().steps
        )

    @property
    def _centroids(self) -> np.ndarray:
        return self._network.profiles.means + self._network.centre if self._network else self.centroids_

    def _calibrated(self, learned: Learned, cohort: Cohort) -> Learned:
        learned = super()._calibrated(learned, cohort)
        return replace(learned, details=uncalibrated(learned, cohort)) if self.method == "biopsies" else learned

    def _completed(self, x: np.ndarray, measured: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if not self._network:
            return super()._completed(x, measured)
        return self._network.normaliser(x), measured.mean(axis=1) * varies(x)

    def _answer(self, block: Block) -> Answer:
        classes, hosts = np.array(self.classes_, object), {}
        if self._network:
            reading = self._network.read(block.x, suggested_classes(block.obs, self.classes_))
            answer = with_own_checks(self._answer_of, reading, self.calibration_)
            hosts = host_columns(reading, self._network.normal, classes)
        else:
            answer = super()._answer(block)
        p = np.column_stack([answer.columns[f"p_{name}"] for name in classes])
        ranked, names = (
            np.argsort(-p, axis=1, kind="stable")[:, :_RANKED],
            np.array(list(map(in_words, classes)), object),
        )
        first = {
            "prediction": answer.names,
            "candidates": answer.columns["candidates"],
            "name": names[answer.outputs],
            "probability": p[np.arange(len(p)), answer.outputs],
            "ranking": ["|".join(row) for row in classes[ranked]],
            "ranking_names": ["|".join(row) for row in names[ranked]],
        }
        columns = first | _group_columns(p, self.classes_) | hosts | answer.columns
        return answer._replace(columns=columns, evidence=[*answer.evidence, "probability", "ranking", "ranking_names"])
