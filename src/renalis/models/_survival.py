"""The survival model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self, cast

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis._core.survival.gene_score import GeneScore
from renalis._core.survival.hazards import MIN_AT_RISK, STEPS_PER_YEAR, HazardModel
from renalis._core.survival.likelihood import Outcome
from renalis._core.survival.metrics import c_index
from renalis._data.covariates import Covariate, complete, covariate_terms, lacking, learn_covariates
from renalis._data.samples import Labelled, class_key
from renalis._data.stages import STAGE_LABEL, stages_in
from renalis._data.survival import (
    DAYS_PER_YEAR,
    RISK_GROUPS,
    STRATA,
    SURVIVAL_COLUMNS,
    VITAL_LABEL,
    check_event_label,
    check_events,
    followed_tumours,
    outcome_of,
    strata_of,
)
from renalis._r.session import BACKENDS
from renalis._util.errors import InputError, check_choice, check_count, check_fraction, listing
from renalis._util.messages import info, note
from renalis.models._base import Model
from renalis.models._coefficients import coefficient_table, strongest_genes
from renalis.models._cohort import Cohort
from renalis.models._method import Answer, Block, Learned, Method, Results
from renalis.models._prognosis import CostHDL
from renalis.models._survival_methods import Scored, Standardised

GENES, BOTH, COVARIATES, NEITHER = "genes", "genes and covariates", "covariates", "neither"
DIRECTIONS = np.array(["lower risk", "higher risk"], dtype=object)
_NETWORK_SETTINGS = ("hidden", "autoencoder", "epochs", "learning_rate", "device")
# Held-out scores of one cohort are not independent: of those that know nothing, about 3 in 100 reach this p.
_SIGNIFICANT = 0.01
_CHANCE = "predicted held-out training patients no better than chance"


def risk_columns(hazards: HazardModel, terms: np.ndarray, strata: np.ndarray) -> dict[str, np.ndarray]:
    """The columns of a prediction that one Cox model gives."""
    risk = hazards.risk(terms, strata)
    percentile = hazards.percentile(risk)
    survival = hazards.survival(risk, strata, STEPS_PER_YEAR * np.array(list(SURVIVAL_COLUMNS)))
    return {
        "risk_score": risk,
        "risk_group": np.array(RISK_GROUPS, dtype=object)[np.digitize(percentile, [100 / 3, 200 / 3])],
        **dict(zip(SURVIVAL_COLUMNS.values(), survival.T, strict=True)),
        "risk_percentile": percentile,
    }


@dataclass(eq=False, repr=False, kw_only=True)
class SurvivalModel(Model):
    """Predicts the time to an event, from ``obs["survival_days"]`` and ``obs["vital_status"]``.

    A method sums the genes up in one score. A Cox model of the training patients' held-out scores, with any
    covariates unpenalised beside them, turns it into survival. Each ``obs["project"]`` has its own baseline hazard.

    `predict` gives ``risk_score`` (the log hazard ratio against the average training patient); ``risk_group`` (low,
    intermediate or high: the thirds of the training patients); ``survival_1y``, ``survival_3y`` and ``survival_5y``,
    each empty unless ten training patients of the project were followed so long; ``risk_percentile``; ``gene_score``
    (the risk score from genes alone); ``stratum`` (the sample's project if the model knows it, else the one that its
    expression is closest to); and ``basis`` (``"genes and covariates"``, or ``"genes"`` if it lacks any).

    Parameters
    ----------
    method
        ``"ridge"``, the default: a blend of ridge regressions on the patients' ranks in survival. ``"lasso"``: the Cox
        lasso or elastic net. ``"cost-hdl"``: COST-HDL's autoencoder with Cox's loss. A method's setting implies it.
    covariates
        Columns of `obs`. Stages and grades count in steps, numbers as they are, and other text as categories.
    n_genes
        For ``"ridge"``: choose a panel of so many genes, and read only those and ten reference genes.
    learn_from_stage
        For ``"ridge"``: whether the training patients' stages help to weigh the genes, as by default if `obs` has them.
        Prediction never needs them for that.
    metastases
        Also take a metastasis or recurrence, of a patient who has no primary tumour.
    alpha
        For ``"lasso"``: its fraction of the penalty; by default 1.
    backend
        For ``"lasso"``: ``"python"``, ``"r"`` (glmnet) or ``"auto"``.
    hidden
        For ``"cost-hdl"``: widths of the encoder, as in `models.CostHDL`.
    autoencoder
        For ``"cost-hdl"``: ``"plain"``, ``"variational"`` or ``"denoising"``.
    epochs
        For ``"cost-hdl"``: the most passes over the data.
    learning_rate
        For ``"cost-hdl"``: the step size.
    device
        For ``"cost-hdl"``: where torch trains, such as ``"cpu"`` or ``"cuda"``.
    seed
        Of the inner folds and the network.
    n_jobs
        Cores to use; -1 is all. The result does not depend on it.

    Attributes
    ----------
    strata_
        The projects that it knows.
    covariates_
        How it reads each covariate.
    hazards_
        Its Cox models, under what they know: ``"genes"`` and ``"neither"``, and perhaps ``"genes and covariates"`` and
        ``"covariates"``. Each has the ``percentiles`` 1 to 99 of the training patients' risk, smoothed.

    Examples
    --------
    >>> import renalis as rn
    >>> kirc = rn.datasets.kipan("TCGA-KIRC")
    >>> model = rn.models.SurvivalModel(covariates=["stage", "age"]).fit(kirc[3:])
    >>> model.predict(kirc[:3])[["sample", "risk_group", "survival_1y", "survival_5y"]].round(2)
             sample    risk_group  survival_1y  survival_5y
    0  TCGA-3Z-A93Z           low         0.97         0.89
    1  TCGA-6D-AA2E           low         0.97         0.88
    2  TCGA-A3-3357  intermediate         0.95         0.81
    """

    kind: ClassVar[str] = "survival"
    default_label: ClassVar[str] = VITAL_LABEL
    call_column: ClassVar[str] = "risk_group"
    methods: ClassVar = {"ridge": Method(n_folds=10), "lasso": Method(n_folds=10), "cost-hdl": Method(n_folds=4)}
    strata_: ClassVar[list[str]]
    covariates_: ClassVar[list[Covariate]]
    hazards_: ClassVar[dict[str, HazardModel]]

    covariates: Sequence[str] = ()
    n_genes: int | None = None
    learn_from_stage: bool | None = None
    metastases: bool = False
    alpha: float | None = None
    backend: str = "python"
    hidden: Sequence[int] | None = None
    autoencoder: str | None = None
    epochs: int | None = None
    learning_rate: float | None = None
    device: str | None = None

    def __post_init__(self) -> None:
        self.method = None if self.method == "default" else self.method
        self._only_for("ridge", ["n_genes", "learn_from_stage"])
        self._only_for("lasso", ["alpha", *["backend"] * (self.backend == "r")])
        self._only_for("cost-hdl", _NETWORK_SETTINGS)
        super().__post_init__()
        self.covariates = tuple(
            np.ravel(np.array(() if self.covariates is None else self.covariates, dtype=object)).tolist()
        )
        if not all(isinstance(name, str) for name in self.covariates) or len({*self.covariates}) < len(self.covariates):
            raise InputError(f"covariates={self.covariates!r} cannot be used; name columns of obs, each once.")
        check_choice("backend", self.backend, BACKENDS)
        if self.n_genes is not None:
            check_count("n_genes", self.n_genes)
        if self.alpha is not None:
            check_fraction("alpha", self.alpha, one=True)
        self.hidden = None if self.hidden is None else self._classifier().hidden
        self._classifier()

    def _classifier(self) -> CostHDL:
        """Which checks the network's settings, and knows their defaults."""
        return CostHDL(**self._given(_NETWORK_SETTINGS))

    @property
    def steps(self) -> Method:
        """As `Model.steps`; but no gene of a panel can be estimated from the few others."""
        return super().steps if self.n_genes is None else super().steps._replace(min_coverage=1.0)

    @property
    def clinical_columns(self) -> Sequence[str]:
        """The covariates."""
        return self.covariates

    @property
    def is_linear(self) -> bool:
        """Whether the method gives `coefficients`."""
        return self.method != "cost-hdl"

    def targets(self, adata: AnnData, label: str = VITAL_LABEL) -> Labelled:
        """The followed tumours, one per patient, as Dead or Alive. If most have every covariate, only those."""
        check_event_label(label)
        rows = followed_tumours(adata, metastases=self.metastases)
        gaps = pd.DataFrame({name: lacking(adata.obs.loc[rows.labels.index], name) for name in self.covariates})
        return rows.without(gaps.any(axis=1), "without a covariate") if gaps.any(axis=1).mean() < 0.5 else rows

    def training_rows(self, adata: AnnData, label: str = VITAL_LABEL) -> Labelled:
        """All the followed tumours: one that lacks a covariate still trains the genes."""
        check_event_label(label)
        check_events(rows := followed_tumours(adata, metastases=self.metastases))
        outcome, strata = outcome_of(adata, rows.labels.index)
        if not np.ptp(outcome.days):
            raise InputError(
                f"Every patient has a time of {outcome.days[0]:g} days; check the column that --time names."
            )
        if len(strata) > 1 and np.bincount(outcome.strata).max() < MIN_AT_RISK:
            raise InputError(
                f"Each {STRATA} has its own baseline hazard, and none of these {len(strata)} has {MIN_AT_RISK} "
                f"patients; merge them, or drop the column {STRATA!r}."
            )
        learn_covariates(adata.obs.loc[rows.labels.index], self.covariates, outcome)  # refuses before any long work
        return rows

    def _scored(self, cohort: Cohort, outcome: Outcome, obs: pd.DataFrame) -> Scored:
        genes = Standardised.of(cohort, outcome)
        if self.method == "lasso":
            return genes.by_lasso(self.alpha or 1.0, self.backend, self.n_jobs)
        if self.method == "cost-hdl":
            return genes.by_network(self._classifier()._spec, self.device or "cpu", self.seed, self.n_jobs)
        stages = stages_in(obs) if self.learn_from_stage is not False else np.full(len(obs), np.nan)
        if self.learn_from_stage and np.isnan(stages).all():
            raise InputError(f"learn_from_stage needs stages in {STAGE_LABEL!r}; add them, or leave it out.")
        return genes.by_ridge(stages, self.n_genes, self.n_jobs)

    def _learn(self, cohort: Cohort) -> Learned:
        obs = cohort.adata.obs.loc[cohort.rows.labels.index]
        outcome, strata = outcome_of(cohort.adata, obs.index)
        covariates, scored = learn_covariates(obs, self.covariates, outcome), self._scored(cohort, outcome, obs)
        terms, notes = covariate_terms(covariates, obs)[0], []

        def cox(rows: np.ndarray, x: np.ndarray, score: np.ndarray | None = None) -> HazardModel:
            own = None if score is None else score[rows]
            return HazardModel.learn(x[rows], outcome.take(rows), len(strata), DAYS_PER_YEAR, own)

        everyone, known = np.ones(len(obs), dtype=bool), complete(terms)
        hazards = {GENES: cox(everyone, terms[:, :0], scored.held_out), NEITHER: cox(everyone, terms[:, :0])}
        if covariates:
            hazards |= {BOTH: cox(known, terms, scored.held_out), COVARIATES: cox(known, terms)}
        if not known.all():
            names = listing(one.name for one in covariates if not complete(one.read(obs)[0]).all())
            notes.append(note(f"Patients who train only the genes: {(~known).sum()}. Without a usable value: {names}."))
        if hazards[GENES].p_value >= _SIGNIFICANT:
            notes.append(note(f"The genes {_CHANCE}, so no answer from genes alone is ok."))
        own = scored.cohort
        genes = pd.DataFrame({"panel": scored.inputs, "reference": own.normaliser.references}, own.genes)
        (concordance,) = c_index(outcome, scored.held_out, np.ones((1, len(obs))))
        accuracy = f"C-index {concordance:.2f} from genes alone, on {len(obs):,} training patients in inner folds."
        details = {"strata": strata, "covariates": covariates, "hazards": hazards, "accuracy": accuracy}
        read = genes.any(axis=1).to_numpy()
        return Learned(scored.score, genes[read], own.x[:0, read], scored.held_out[:, None], details, notes, cohort=own)

    @property
    def _score(self) -> GeneScore:
        self._check_fitted()
        return cast(GeneScore, self.learner_)

    def _completed(self, x: np.ndarray, measured: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        x, coverage = super()._completed(x, measured)
        if self.n_genes is not None:  # a panel can spare half of its reference genes
            spare = 2 * (~measured[:, ~self._panel]).sum(axis=1) <= (~self._panel).sum()
            coverage = np.where(spare & measured[:, self._panel].all(axis=1), 1, coverage)
        return x, coverage

    def _stated_strata(self, obs: pd.DataFrame) -> np.ndarray:
        """Each sample's place in `strata_`, or -1. KIRC is TCGA-KIRC."""
        places = {class_key(name).removeprefix("tcga-"): at for at, name in enumerate(self.strata_)}
        keys = strata_of(obs).map(lambda name: class_key(name).removeprefix("tcga-"), na_action="ignore")
        return keys.map(places).fillna(-1).to_numpy(int) if len(self.strata_) > 1 else np.zeros(len(obs), int)

    def _answer(self, block: Block) -> Answer:
        strata = self._stated_strata(block.obs)
        if (unknown := strata < 0).any():
            strata[unknown] = self._score.nearest(block.x[np.ix_(unknown, self._panel)])
        score = block.scores[np.arange(len(strata)), strata]
        columns = alone = risk_columns(self.hazards_[GENES], score[:, None], strata)
        terms, doubts = covariate_terms(self.covariates_, block.obs)
        basis = np.full(len(strata), GENES, dtype=object)
        if self.covariates_:
            # A project in which nobody had the covariates has no baseline hazard for them.
            usable = complete(terms) & ((self.hazards_[BOTH].years >= 0) | (self.hazards_[GENES].years < 0))[strata]
            basis[usable], doubts = BOTH, np.where(doubts == "", "", doubts + ", so the answer is from genes alone")
            adjusted = risk_columns(self.hazards_[BOTH], np.column_stack([score, np.nan_to_num(terms)]), strata)
            columns = {name: np.where(usable, adjusted[name], alone[name]) for name in alone}
        for name, hazards in self.hazards_.items():
            own = (basis == name) & (doubts == "")
            doubts[own & (hazards.years[strata] < 0)] = "too few patients of its project trained for a survival curve"
            doubts[own & (hazards.p_value >= _SIGNIFICANT)] = f"the model's {name} {_CHANCE}"
        about = {"gene_score": alone["risk_score"], "stratum": np.array(self.strata_, object)[strata], "basis": basis}
        higher = (score > 0).astype(int)
        return Answer(columns | about, ["risk_score", *about], doubts, 2 * strata + higher, DIRECTIONS[higher])

    def apply(self, adata: AnnData, **options: Any) -> Results:
        """As `Model.apply`. It says how many samples lack a covariate, or a project that the model knows."""
        results = super().apply(adata, **options)
        if self.covariates_ and (count := (results.table["basis"] == GENES).sum()):
            names = listing(one.name for one in self.covariates_ if not complete(one.read(adata.obs)[0]).all())
            note(f"Samples answered from genes alone: {count}. Without a usable value: {names}.")
        if count := (self._stated_strata(adata.obs) < 0).sum():
            info(
                f"Samples whose {STRATA} is none of {listing(self.strata_)}: {count}. Each is taken for the one that "
                "its expression is closest to; see the column stratum."
            )
        return results

    def survival_curves(
        self, adata: AnnData | Results | pd.DataFrame, *, unit: str | None = None, layer: str | None = None
    ) -> pd.DataFrame:
        """Each sample's probability of being free of the event, for `pl.survival_curves`.

        Parameters
        ----------
        adata
            Samples in rows; or what ``predict`` or ``apply`` gave for them.
        unit
            The unit of the values, such as ``"counts"`` or ``"log2_tpm"``, unless the data state it.
        layer
            The layer that holds the values, if not ``X``.

        Returns
        -------
        DataFrame
            A row for each half month, indexed by ``years``, and a column for each sample that has a call. A curve is
            NaN from the time at which fewer than ten training patients of its project were still followed.

        Examples
        --------
        >>> import renalis as rn
        >>> kirc = rn.datasets.kipan("TCGA-KIRC")[:, :500]
        >>> curves = rn.models.SurvivalModel().fit(kirc[2:]).survival_curves(kirc[:2])
        >>> curves.loc[[1, 3, 5]].round(2)
               TCGA-3Z-A93Z  TCGA-6D-AA2E
        years
        1.0            0.92          0.94
        3.0            0.83          0.86
        5.0            0.75          0.79
        """
        self._check_fitted()
        table = adata.table if isinstance(adata, Results) else adata
        table = table if isinstance(table, pd.DataFrame) else self.predict(table, unit=unit, layer=layer)
        table = table[table["risk_group"].notna()]
        steps = np.arange(self.hazards_[GENES].cumulative.shape[1])
        risk, strata = table["risk_score"].to_numpy(float), pd.Index(self.strata_).get_indexer(table["stratum"])
        curves = np.full((len(table), len(steps)), np.nan)
        for name, hazards in self.hazards_.items():
            own = (table["basis"] == name).to_numpy()
            curves[own] = hazards.survival(risk[own], strata[own], steps)
        years = pd.Index(steps / STEPS_PER_YEAR, name="years")
        return pd.DataFrame(curves.T, years, table["sample"].to_numpy()).dropna(how="all")

    def coefficients(self) -> pd.DataFrame:
        """The whole formula of a ``"ridge"`` or ``"lasso"`` model, from which its risk score can be had by hand.

        Returns
        -------
        DataFrame
            A row per ``term``, with its ``symbol`` and ``role``. A ``gene`` adds its ``coefficient`` times the distance
            of its normalised expression from its ``mean``, which counts up to ``limit`` either way. A ``reference``
            gene's ``mean`` is its usual expression, for the size factor. A ``covariate`` adds its coefficient times its
            value, and the ``intercept`` of the sample's project is added last. With covariates,
            ``coefficient_adjusted`` is for samples that have them. With several projects, each has its own column
            ``mean_<project>``.

        Examples
        --------
        >>> import renalis as rn
        >>> model = rn.models.SurvivalModel(n_genes=20).fit(rn.datasets.kipan("TCGA-KIRC"))
        >>> model.coefficients()["role"].value_counts().to_dict()
        {'gene': 20, 'reference': 10, 'intercept': 1}
        """
        if not self.is_linear:
            raise InputError("A network has no coefficients; use class_genes, or train with method='ridge' or 'lasso'.")
        fits = {"coefficient": GENES, "coefficient_adjusted": BOTH}
        return coefficient_table(
            self._score, self.genes_.index[self._panel], self.normaliser_.genes["reference"].dropna(), self.strata_,
            [term for covariate in self.covariates_ for term in covariate.terms],
            {column: self.hazards_[name] for column, name in fits.items() if name in self.hazards_},
        )  # fmt: skip

    def class_genes(self, n_genes: int = 20) -> pd.DataFrame:
        """The top `n_genes` whose high expression goes with ``higher risk``, and those with ``lower risk``."""
        check_count("n_genes", n_genes)
        return strongest_genes(self._score, self.genes_.index[self._panel], DIRECTIONS, n_genes)

    @classmethod
    def restore(cls, saved: dict[str, Any]) -> Self:
        """As `Model.restore`, whose one sample tries only one of the projects."""
        model = super().restore(saved)
        by_project = [part for fit in model.hazards_.values() for part in (fit.offsets, fit.cumulative)]
        if {len(part) for part in (*by_project, model._score.means)} != {len(model.strata_)}:
            raise ValueError("its parts differ in their projects")
        return model

    def describe(self) -> dict[str, str]:
        """As `Model.describe`, with the follow-up of each project and any covariates."""
        lines, sizes = super().describe(), self.provenance_.class_sizes
        deciding = self._panel.sum() if self._score.network else np.count_nonzero(self._score.weights)
        spans = zip(self.strata_, self.hazards_[GENES].years, strict=True)
        own = {
            "Learned": f"The time to {sizes['Dead']} events among {sum(sizes.values())} patients, in "
            f"{self.provenance_.unit}.",
            "Genes": f"{len(self.genes_):,} are read, and {deciding:,} decide the risk.",
            "Follow-up": ", ".join(f"{max(years, 0):.1f} years ({name})" for name, years in spans) + ".",
        }
        if self.n_genes:
            own["Genes"] += " So few cannot tell normal tissue from a tumour, and may miss another cancer."
        if self.covariates_:
            own["Covariates"] = f"{listing(self.covariates, 99)}. A sample that lacks any is answered from genes alone."
        return lines | own | self.card_
