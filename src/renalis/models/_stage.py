"""The staging model."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis import tl
from renalis._core.networks.network import TABLE_4, NetworkSpec
from renalis._core.ordinal_ridge import OrdinalRidge, two_sided
from renalis._data.genes import annotation
from renalis._data.protocol_bias import protocol_biases
from renalis._data.samples import Labelled, as_text
from renalis._data.slots import column
from renalis._data.stages import (
    MIN_PER_GROUP,
    STAGE_GROUPS,
    STAGE_LABEL,
    STAGES,
    early_or_late,
    staged_tumours,
)
from renalis._r.session import BACKENDS, resolve_backend
from renalis._util.errors import InputError, check_choice, check_count, check_fraction
from renalis._util.messages import note, quiet
from renalis._util.threads import thread_map
from renalis.models._classifier import Classifier
from renalis.models._cohort import Cohort
from renalis.models._method import Answer, Block, Learned, Method, Results
from renalis.models._substage import Substages
from renalis.tl.staging.nearest_stage import NEIGHBOUR_FRACTION, Patients, nearest_stages

__all__ = ["TABLE_4", "NetworkSpec", "StageClassifier"]

_PANEL_SETTINGS = ("n_subsamples", "n_fits", "min_frequency", "min_subsamples", "drop_zeros")
# A larger tree can be neither read nor waited for.
_DENDROGRAM_GENES, _MOST_NEIGHBOURS = 25, 30
_PLACE = {"I": 0, "II": 1, "III": 2, "IV": 3, "early": 0.5, "late": 2.5}


@dataclass(eq=False, repr=False, kw_only=True)
class StageClassifier(Classifier):
    """Calls a tumour early (I, II) or late (III, IV), and gives a probability for each of the four stages.

    `predict` adds ``substage``, which lies in the called stage group, and ``p_I`` to ``p_IV``.

    Parameters
    ----------
    method
        ``"ordinal"``: a blend of ridge regressions over all expressed genes. ``"paper"``: filter, Wilcoxon tests and
        intervals, stability lasso, network search, nearest patient. The first, unless a setting of the paper's recipe
        is given.
    project
        Stage only this value of ``obs["project"]``, and let the other projects help.
    backend
        ``"python"``, ``"r"`` (glmnet) or ``"auto"``, for the paper's lasso.
    networks
        How many networks the paper's recipe searches, by default 400, or one `NetworkSpec` to use, such as `TABLE_4`.
    n_subsamples
        Draws of patients in the paper's `tl.stability_lasso`; by default 10.
    n_fits
        Cross-validations of each draw; by default 100.
    min_frequency
        A gene passes in a draw if more than this fraction of its fits select it; by default 0.2.
    min_subsamples
        The number of draws in which a gene must pass; by default 80% of them.
    drop_zeros
        Whether the intervals of the paper's `tl.stage_genes` leave zeros out, as by default.
    neighbour_share
        As in `tl.nearest_stage`. The ordinal method's dendrograms draw at most 30 neighbours, from all stages.
    store_patients
        Save each training patient's stage and values of a few dozen genes, so that a loaded model can draw dendrograms.
        The paper's method needs them for the sub-stage, and always does.
    store_sample_ids
        Save their ids too, to name them in dendrograms. Otherwise they are numbered.
    seed
        Of the inner folds, and of the paper's lasso and networks.
    n_jobs
        Cores to use; -1 is all. The result does not depend on it.

    Attributes
    ----------
    substage_reliability_
        How well the ordinal method told I from II and III from IV, on training patients that it held out.
    gene_counts_
        Of the paper's recipe: the genes left after each step.
    search_
        Of the paper's recipe: the networks tried, best first.

    Examples
    --------
    >>> import renalis as rn
    >>> kirc = rn.datasets.kipan("TCGA-KIRC")
    >>> model = rn.models.StageClassifier().fit(kirc[3:])
    >>> model.predict(kirc[:3])[["sample", "prediction", "p_late", "substage"]].round(2)
             sample prediction  p_late substage
    0  TCGA-3Z-A93Z      early    0.09        I
    1  TCGA-6D-AA2E      early    0.12        I
    2  TCGA-A3-3357      early    0.28        I
    """

    kind: ClassVar[str] = "stage"
    default_label: ClassVar[str] = STAGE_LABEL
    min_per_class: ClassVar[int] = MIN_PER_GROUP
    # The paper's network cannot do without any gene of its small panel, and its recipe is slow to rerun.
    methods: ClassVar = {
        "ordinal": Method(n_folds=10, rule="balanced", any_protocol=True),
        "paper": Method(n_folds=3, rule="own", min_coverage=1.0),
    }
    patients_: ClassVar[Any]  # a table, or None once saved without them
    patient_stages_: ClassVar[list[str]]
    substages_: ClassVar[Substages | None]
    substage_reliability_: ClassVar[pd.DataFrame]

    project: str | None = None
    backend: str = "python"
    networks: int | NetworkSpec | None = None
    n_subsamples: int | None = None
    n_fits: int | None = None
    min_frequency: float | None = None
    min_subsamples: int | None = None
    drop_zeros: bool | None = None
    neighbour_share: float = NEIGHBOUR_FRACTION
    store_patients: bool = False
    store_sample_ids: bool = False

    def __post_init__(self) -> None:
        self._only_for("paper", ["networks", *_PANEL_SETTINGS, *["backend"] * (self.backend == "r")])
        super().__post_init__()
        check_choice("backend", self.backend, BACKENDS)
        check_fraction("neighbour_share", self.neighbour_share, one=True)
        if not isinstance(self.networks, NetworkSpec | None):
            check_count("networks", self.networks)

    def targets(self, adata: AnnData, label: str = STAGE_LABEL) -> Labelled:
        """The staged primary tumours, one per patient, each as early or late."""
        rows = early_or_late(adata, label)
        projects = as_text(adata.obs.get("project", pd.Series(None, adata.obs_names)))
        if self.project is None or self.project not in set(projects):
            return rows
        return rows.without(projects[rows.labels.index] != self.project, "of another project")

    def training_rows(self, adata: AnnData, label: str) -> Labelled:
        """The same rows, of a `project` that the data must hold."""
        if self.project is not None:
            check_choice("project", self.project, list(as_text(column(adata.obs, "project", "obs")).dropna().unique()))
        return super().training_rows(adata, label)

    def _related_rows(self, adata: AnnData, label: str) -> pd.Index:
        sharing = self.project is not None and self.method == "ordinal"
        return staged_tumours(adata, label).labels.index if sharing else adata.obs_names[:0]

    def _learn(self, cohort: Cohort) -> Learned:
        stages = staged_tumours(cohort.adata, cohort.label).labels
        if self.method == "paper":
            from renalis.models._stage_paper import learn_by_paper

            settings = self._given([*_PANEL_SETTINGS, "seed", "n_jobs"]) | {
                "backend": resolve_backend(self.backend, "glmnet")
            }
            learned = learn_by_paper(cohort, self.networks, settings)
        else:
            learned = self._learn_ordinal(cohort, stages)
        stages, marking = stages[cohort.rows.labels.index], _marks_substages(learned.genes)
        # Ordered by their values, so that a number does not betray a place in a sorted list of ids.
        order = np.argsort(learned.x[:, marking].sum(axis=1))
        names = stages.index[order] if self.store_sample_ids else [f"ref {at + 1}" for at in range(len(order))]
        patients = pd.DataFrame(learned.x[:, marking][order], names, learned.genes.index[marking])
        details = {"substages": None, "substage_reliability": pd.DataFrame(), **learned.details}
        return replace(learned, details=details | {"patients": patients, "patient_stages": list(stages.iloc[order])})

    def _learn_ordinal(self, cohort: Cohort, stages: pd.Series) -> Learned:
        own, related = cohort.rows.labels.index, cohort.others.intersection(stages.index)
        projects = as_text(cohort.adata.obs["project"][related]).fillna("") if len(related) else pd.Series()
        groups = np.concatenate([np.zeros(len(own), int), 1 + pd.factorize(projects, sort=True)[0]])
        used, folds = own.append(related), np.pad(cohort.folds, (0, len(related)), constant_values=-1)
        places, lengths = stages[used].map(_PLACE).to_numpy(float), annotation(cohort.genes)["length"].to_numpy(float)
        learner, held_out = OrdinalRidge.learn(
            cohort.expression_of(used), places, groups, folds, lengths, protocol_biases(cohort.genes), self.n_jobs
        )
        substages, reliability = Substages.learn(held_out[:, 1:], stages[own])
        overall, early, late = learner.strongest(_DENDROGRAM_GENES).T
        genes = {"panel": True, "substage_early": overall | early, "substage_late": overall | late}
        details = {"substages": substages, "substage_reliability": reliability}
        return Learned(learner, pd.DataFrame(genes, cohort.genes), cohort.x, two_sided(held_out[:, 0]), details)

    def _features(self, block: Block) -> np.ndarray:
        return block.x[:, _marks_substages(self.genes_)]

    def _patients_of(self, group: str | None) -> tuple[pd.DataFrame, pd.Series]:
        """The training patients on one stage group's genes, or on those of both; and their stages."""
        genes = self.patients_.columns if group is None else self.genes_.index[self.genes_[f"substage_{group}"]]
        return self.patients_[genes], pd.Series(self.patient_stages_, self.patients_.index)

    def _scores(self, inputs: np.ndarray) -> np.ndarray:
        """Those of early and late; then, of the ordinal method, the score within each."""
        if not isinstance(self.learner_, OrdinalRidge):
            return super()._scores(inputs)
        scores = self.learner_.all_scores(inputs)
        return np.hstack([two_sided(scores[:, 0]), scores[:, 1:]])

    def _answer(self, block: Block) -> Answer:
        answer = super()._answer(block._replace(scores=block.scores[:, :2]))
        if self.substages_:
            within = self.substages_.probabilities(block.scores[:, 2:])
            higher = within[np.arange(len(within)), 2 * answer.outputs + 1]
            substage = np.where(np.isnan(higher), np.nan, np.array(STAGES, object)[2 * answer.outputs + (higher > 0.5)])
        else:
            samples = pd.DataFrame(self._features(block), columns=self.patients_.columns)
            early, late = (
                nearest_stages(samples, *self._patients_of(name), name, self.neighbour_share) for name in STAGE_GROUPS
            )
            substage, within = np.where(answer.outputs, late[0], early[0]), np.hstack([early[1], late[1]])
            substage[pd.isna(substage)] = np.nan
        p = np.repeat([answer.columns[f"p_{name}"] for name in STAGE_GROUPS], 2, axis=0) * within.T
        probabilities = {f"p_{stage}": column for stage, column in zip(STAGES, p, strict=True)}
        answer.columns.update(substage=substage, **probabilities)
        answer.evidence.extend(probabilities)
        return answer

    def tells_apart(self, stage_group: str) -> bool:
        """Whether the two stages of a stage group were told apart better than by chance, on held-out patients.

        Parameters
        ----------
        stage_group
            ``"early"`` for I against II, or ``"late"`` for III against IV.

        Returns
        -------
        bool
            If False, do not rely on ``substage`` in that group.

        Examples
        --------
        >>> import renalis as rn
        >>> model = rn.models.StageClassifier().fit(rn.datasets.kipan("TCGA-KIRP")[:, :500])
        >>> model.tells_apart("late")
        False
        """
        if (pair := " or ".join(STAGE_GROUPS[stage_group])) not in self.substage_reliability_.index:
            return False
        n, auroc, majority = self.substage_reliability_.loc[pair, ["n_patients", "auroc", "majority"]]
        # The Mann-Whitney test at a two-sided 5%, with twice the variance: folds share their training patients.
        return bool(auroc - 0.5 > 1.96 * np.sqrt(2) * np.sqrt((n + 1) / (12 * n * majority * n * (1 - majority))))

    def dendrograms(
        self, adata: AnnData | Results, *, unit: str | None = None, layer: str | None = None, **options: Any
    ) -> dict[str, AnnData]:
        """For each sample with a call, its neighbours with their bootstrapped tree, for `pl.dendrogram`.

        Parameters
        ----------
        adata
            Samples in rows, or what ``apply(features=True)`` gave for them.
        unit
            The unit of the values, such as ``"counts"`` or ``"log2_tpm"``, unless the data state it.
        layer
            The layer that holds the values, if not ``X``.
        **options
            Of `tl.bootstrap_cluster`: ``n_boot``, ``seed``, ``backend``.

        Returns
        -------
        dict
            Under each sample's name, an AnnData of its neighbours and itself, with their ``stage`` and ``correlation``
            in ``obs``.

        Examples
        --------
        >>> import renalis as rn
        >>> kirp = rn.datasets.kipan("TCGA-KIRP")[:, :500]
        >>> trees = rn.models.StageClassifier().fit(kirp[1:]).dendrograms(kirp[:1], n_boot=100)
        >>> {sample: tree.n_obs for sample, tree in trees.items()}
        {'TCGA-2K-A9WE': 31}
        """
        self._check_fitted()
        if self.patients_ is None:
            raise InputError(
                "This model was saved without its training patients, which a dendrogram shows; train it with "
                "store_patients=True or --store-patients."
            )
        with quiet():
            results = adata if isinstance(adata, Results) else self.apply(adata, features=True, unit=unit, layer=layer)
        # The paper looks within the called group. Elsewhere such a tree would always seem to agree with the call.
        groups, limit = (list(STAGE_GROUPS), None) if self.method == "paper" else ([None], _MOST_NEIGHBOURS)
        patients = {group: Patients(*self._patients_of(group), group, self.neighbour_share) for group in groups}
        features, trees = pd.DataFrame(results.features, columns=self.patients_.columns, dtype=float), {}
        values = {group: features[reference.genes].to_numpy() for group, reference in patients.items()}
        for row, (sample, called) in enumerate(results.table[["sample", "prediction"]].itertuples(index=False)):
            if pd.notna(called):
                group = called if called in patients else None
                trees[sample] = patients[group].around(sample, values[group][row], limit)
        n_jobs = options.pop("n_jobs", self.n_jobs)
        together = len(trees) > 1 and options.get("backend", "python") == "python"  # R takes one call at a time

        def bootstrap(tree: AnnData) -> None:
            with quiet():
                tl.bootstrap_cluster(tree, n_jobs=1 if together else n_jobs, **options)

        thread_map(bootstrap, list(trees.values()), n_jobs if together else 1, "Dendrograms")
        return trees

    def _saved(self) -> dict[str, Any]:
        if self.method == "paper":
            note(
                "The paper's method needs its training patients, so its file holds each one's stage and values of "
                f"{_marks_substages(self.genes_).sum()} genes; share it as you would the data."
            )
        keeps = self.method == "paper" or self.store_patients or self.store_sample_ids
        return super()._saved() | ({} if keeps else {"patients_": None, "patient_stages_": []})


def _marks_substages(genes: pd.DataFrame) -> np.ndarray:
    return (genes["substage_early"] | genes["substage_late"]).to_numpy()
