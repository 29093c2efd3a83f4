"""The staging model."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import anndata
import numpy as np
import pandas as pd
from anndata import AnnData

from renalis import tl
from renalis._core.networks.network import TABLE_4, Network, NetworkSpec
from renalis._core.ordinal_ridge import OrdinalRidge, two_sided
from renalis._data.genes import annotation
from renalis._data.samples import Labelled, as_text
from renalis._data.slots import column
from renalis._data.stages import (
    MIN_PER_GROUP,
    STAGE_GROUPS,
    STAGE_LABEL,
    STAGES,
    early_or_late,
    stage_groups,
    staged_tumours,
)
from renalis._data.values import expression
from renalis._r.session import BACKENDS, resolve_backend
from renalis._util.errors import InputError, check_choice, check_count, check_fraction
from renalis._util.files import StrPath
from renalis._util.messages import note, progress, quiet
from renalis.models._base import Model
from renalis.models._cohort import Cohort
from renalis.models._file import pack, unpack
from renalis.models._recipe import Learned, Reading, Recipe
from renalis.models._substage import Substages

__all__ = ["TABLE_4", "NetworkSpec", "StageClassifier"]

_GENE_COLUMNS = {
    "stage_panel": "panel", "substage_early": "substage_early", "substage_late": "substage_late",
    "stage_genes_p_stage": "p_stage", "stage_genes_pattern": "pattern", "lasso_frequency": "lasso_frequency",
}  # fmt: skip
_PANEL_SETTINGS = ("n_subsamples", "n_fits", "min_frequency", "min_subsamples", "drop_zeros")
_RECIPES = {
    "ordinal": Recipe(OrdinalRidge, n_folds=10, rule="balanced"),
    "paper": Recipe(Network, n_folds=3, rule="own", min_coverage=1.0),
}
_DENDROGRAM_GENES, _MOST_NEIGHBOURS = 25, 50
_PLACE = {"I": 0, "II": 1, "III": 2, "IV": 3, "early": 0.5, "late": 2.5}


@dataclass(eq=False, repr=False, kw_only=True)
class StageClassifier(Model):
    """Calls a tumour early (I, II) or late (III, IV), and gives a probability for each of the four stages.

    `predict` adds ``substage``, which lies in the called half, and ``p_I`` to ``p_IV``.

    Parameters
    ----------
    method
        ``"ordinal"``: a blend of ridge regressions over all expressed genes. ``"paper"``: filter, Wilcoxon tests
        and intervals, stability lasso, network search, nearest patient. The first, unless a setting of the
        paper's recipe is given.
    project
        Stage only this value of ``obs["project"]``, and let the other projects help.
    backend
        ``"python"``, ``"r"`` (glmnet) or ``"auto"``, for the paper's lasso.
    networks
        How many networks the paper's recipe searches, by default 400, or one `NetworkSpec` to use, such as `TABLE_4`.
    n_subsamples, n_fits, min_frequency, min_subsamples, drop_zeros
        As in `tl.stage_panel`.
    neighbour_share
        As in `tl.nearest_stage`. The ordinal method's dendrograms hold at most 50 neighbours.
    store_patients
        Save each training patient's stage and values of a few dozen genes, so that a loaded model can draw
        dendrograms. The paper's method needs them for the sub-stage, and always does.
    store_sample_ids
        Save their ids too, to name them in dendrograms. Otherwise they are numbered.

    Attributes
    ----------
    substage_reliability_
        How well the ordinal method told I from II and III from IV, on training patients that it held out.
    gene_counts_, search_
        Of the paper's recipe: the genes left after each step, and the networks tried, best first.
    """

    kind: ClassVar[str] = "stage"
    default_label: ClassVar[str] = STAGE_LABEL
    min_per_class: ClassVar[int] = MIN_PER_GROUP

    method: str | None = None
    project: str | None = None
    backend: str = "python"
    networks: int | NetworkSpec | None = None
    n_subsamples: int | None = None
    n_fits: int | None = None
    min_frequency: float | None = None
    min_subsamples: int | None = None
    drop_zeros: bool | None = None
    neighbour_share: float = 0.2
    store_patients: bool = False
    store_sample_ids: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.networks, Mapping):
            self.networks = NetworkSpec(**self.networks)
        of_paper = ("networks", *_PANEL_SETTINGS)
        self.method = self.method or ("paper" if self._given(of_paper) or self.backend == "r" else "ordinal")
        check_choice("method", self.method, _RECIPES)
        check_choice("backend", self.backend, BACKENDS)
        self._refuse_unless(self.method == "paper", of_paper, "method='paper'")
        if self.backend == "r" and self.method != "paper":
            raise InputError("backend='r' runs the lasso of method='paper' in glmnet; use that, or leave it out.")
        check_fraction("neighbour_share", self.neighbour_share, one=True)
        if not isinstance(self.networks, NetworkSpec | None):
            check_count("networks", self.networks)

    @property
    def recipe(self) -> Recipe:
        """How the shared steps treat the chosen method."""
        return _RECIPES[str(self.method)]

    def targets(self, adata: AnnData, label: str = STAGE_LABEL) -> Labelled:
        """The staged primary tumours, one per patient, each as early or late."""
        rows = early_or_late(adata, label)
        projects = as_text(adata.obs.get("project", pd.Series(None, adata.obs_names)))
        if self.project is None or self.project not in set(projects):
            return rows
        return rows.without(projects[rows.labels.index] != self.project, "of another project")

    def training_rows(self, adata: AnnData, label: str) -> Labelled:
        """The same rows, of a `project` that the data must hold."""
        rows = self.targets(adata, label)
        if self.project is not None:
            check_choice("project", self.project, list(as_text(column(adata.obs, "project", "obs")).dropna().unique()))
        return rows

    def _helpers(self, adata: AnnData, label: str) -> pd.Index:
        sharing = self.project is not None and self.method == "ordinal"
        return staged_tumours(adata, label).labels.index if sharing else adata.obs_names[:0]

    def _learn(self, cohort: Cohort) -> Learned:
        stages = staged_tumours(cohort.adata, cohort.label).labels
        learned = self._learn_paper(cohort) if self.method == "paper" else self._learn_ordinal(cohort, stages)
        stages, marking = stages[cohort.rows.labels.index], _marks_substages(learned.genes)
        # Ordered by their values, so that a number does not betray a place in a sorted list of ids.
        order = np.argsort(learned.x[:, marking].sum(axis=1))
        names = stages.index[order] if self.store_sample_ids else [f"ref {at + 1}" for at in range(len(order))]
        self._set_reference(learned.x[:, marking][order], learned.genes, list(stages.iloc[order]), list(names))
        return learned

    def _learn_ordinal(self, cohort: Cohort, stages: pd.Series) -> Learned:
        own, genes = cohort.rows.labels.index, cohort.profile.genes.index
        helpers = cohort.others.intersection(stages.index)
        projects = as_text(cohort.adata.obs["project"][helpers]).fillna("") if len(helpers) else pd.Series()
        groups = np.concatenate([np.zeros(len(own), int), 1 + pd.factorize(projects, sort=True)[0]])
        used, folds = own.append(helpers), np.pad(cohort.folds, (0, len(helpers)), constant_values=-1)
        places, lengths = stages[used].map(_PLACE).to_numpy(float), annotation(genes)["length"].to_numpy(float)
        learner, held_out = OrdinalRidge.learn(cohort.levels_of(used), places, groups, folds, lengths, self.n_jobs)
        self.substages_, self.substage_reliability_ = Substages.learn(held_out[:, 1:], stages[own])

        overall, early, late = learner.strongest(_DENDROGRAM_GENES).T
        roles = pd.DataFrame({"panel": True, "substage_early": overall | early, "substage_late": overall | late}, genes)
        return Learned(learner, roles, cohort.x, two_sided(held_out[:, 0]))

    def _learn_paper(self, cohort: Cohort) -> Learned:
        from renalis.models._stage_paper import held_out_scores, run_recipe

        backend = resolve_backend(self.backend, "glmnet")
        self.provenance_ = replace(self.provenance_, backend=backend)
        settings = self._given([*_PANEL_SETTINGS, "seed", "n_jobs"]) | {"backend": backend}
        scale, logged = cohort.on_log_scale()
        network = run_recipe(logged, cohort.label, self.networks or 400, **settings)
        tl.substage_genes(logged, cohort.label, mask_var="expressed")

        found = logged.var[list(_GENE_COLUMNS)].rename(columns=_GENE_COLUMNS)
        genes = found[found.select_dtypes(bool).any(axis=1)].astype({"pattern": object}).fillna({"pattern": ""})
        genes = genes.infer_objects()
        self.gene_counts_ = {"given": logged.n_vars} | logged.uns["stage_panel"]["counts"]
        self.search_ = logged.uns["networks"]["table"]
        self.notes_ += logged.uns["stage_panel"]["notes"] + logged.uns["substage"]["notes"]
        x = expression(logged, samples=cohort.rows.labels.index, genes=genes.index)
        return Learned(network, genes, x, held_out_scores(cohort, logged, **settings), scale)

    def _set_reference(self, x: np.ndarray, genes: pd.DataFrame, stages: list[str], names: list[str]) -> None:
        obs = pd.DataFrame({STAGE_LABEL: stages, "sample_type": "Primary Tumor"}, index=names)
        self.reference_: AnnData | None = AnnData(x, obs, genes[_marks_substages(genes)].copy())

    def _called(self, reading: Reading) -> AnnData:
        """The samples on the reference's genes, with the early-late call in `obs`."""
        half = pd.Categorical.from_codes(np.where(reading.covered, reading.calls, -1), list(STAGE_GROUPS))
        obs = pd.DataFrame({"prediction": half}, reading.samples)
        return AnnData(
            reading.x[:, _marks_substages(self.genes_)], obs, self.genes_.loc[_marks_substages(self.genes_), []]
        )

    def _more_columns(self, reading: Reading) -> dict[str, Any]:
        if isinstance(self.learner_, OrdinalRidge):
            calls, shares = reading.calls, self.substages_.shares(self.learner_.all_scores(reading.x)[:, 1:])
            higher = shares[np.arange(len(calls)), 2 * calls + 1]
            substage = pd.Series(np.array(STAGES, dtype=object)[2 * calls + (higher > 0.5)]).where(~np.isnan(higher))
        else:
            called = self._called(reading)
            tl.nearest_stage(called, self.reference_, "prediction", neighbour_share=self.neighbour_share)
            shares, substage = called.obsm["substage"].to_numpy(), called.obs["substage"].astype(object).to_numpy()
        chances = np.repeat(reading.p, 2, axis=1) * shares
        return {"substage": substage, **{f"p_{stage}": chances[:, at] for at, stage in enumerate(STAGES)}}

    def dendrograms(
        self, adata: AnnData, *, unit: str | None = None, layer: str | None = None, **options: Any
    ) -> dict[str, AnnData]:
        """For each sample with a call, its neighbours with their bootstrapped tree, for `pl.dendrogram`.

        `options` go to `tl.bootstrap_cluster`: ``n_boot``, ``seed``, ``backend``.
        """
        self._check_fitted()
        if self.reference_ is None:
            raise InputError(
                "This model was saved without its training patients, which a dendrogram shows; train it with "
                "store_patients=True or --store-patients."
            )
        with quiet():
            called = anndata.concat(self._read(adata, unit, layer, self._called))
        options.setdefault("n_jobs", self.n_jobs)
        trees = {}
        shares = dict.fromkeys(STAGE_GROUPS, self.neighbour_share)
        if self.method == "ordinal":  # its trees decide nothing, and a large one can be neither read nor waited for
            sizes = stage_groups(self.reference_.obs[STAGE_LABEL]).value_counts()
            shares = ((_MOST_NEIGHBOURS + 0.5) / sizes).clip(upper=self.neighbour_share).to_dict()
        for sample, half in progress(list(called.obs["prediction"].dropna().items()), "Dendrograms"):
            trees[sample] = tl.stage_neighbours(
                called, self.reference_, sample, half=half, neighbour_share=shares[half]
            )
            with quiet():
                tl.bootstrap_cluster(trees[sample], **options)
        return trees

    @property
    def _saves_patients(self) -> bool:
        return self.method == "paper" or self.store_patients or self.store_sample_ids

    def save(self, path: StrPath) -> None:
        """Write one file of JSON and plain arrays, whole or not at all."""
        super().save(path)
        if self.method == "paper":
            note(
                "The paper's method needs its training patients, so this file holds each one's stage and values of "
                f"{_marks_substages(self.genes_).sum()} genes; share it as you would the data."
            )

    def _own_parts(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        header: dict[str, Any] = {}
        arrays = {}
        if self._saves_patients and self.reference_ is not None:
            reference = {"stages": list(self.reference_.obs[STAGE_LABEL]), "names": list(self.reference_.obs_names)}
            header, arrays = {"reference": reference}, {"reference": self.reference_.X}
        if self.method == "paper":
            return header | {"gene_counts": self.gene_counts_, "search": self.search_.to_dict("list")}, arrays
        reliability = self.substage_reliability_.to_dict("index")
        return header | {"substage_reliability": reliability}, arrays | pack("substages", self.substages_)

    def _restore_own(self, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
        self.reference_ = None
        if self._saves_patients:
            self._set_reference(arrays["reference"], self.genes_, **header["reference"])
        if self.method == "paper":
            self.gene_counts_, self.search_ = header["gene_counts"], pd.DataFrame(header["search"])
        else:
            self.substage_reliability_ = pd.DataFrame.from_dict(dict(header["substage_reliability"]), orient="index")
            self.substages_ = unpack(Substages, "substages", arrays)


def _marks_substages(genes: pd.DataFrame) -> np.ndarray:
    return (genes["substage_early"] | genes["substage_late"]).to_numpy()
