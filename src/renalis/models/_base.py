"""What every model shares. A sample goes down once: read, match genes, normalise, score, answer, check."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis._core.low_rank import Imputer
from renalis._core.origin.model import BiopsyModel, Reading
from renalis._data.genes import match_genes, of_rodent, symbols
from renalis._data.intake import in_memory, in_usual_unit
from renalis._data.normaliser import Expression, Normaliser
from renalis._data.samples import Labelled
from renalis._data.survival import with_horizon
from renalis._data.units import LOG, checked_unit
from renalis._util.errors import InputError, check_choice, check_count, listing
from renalis._util.files import StrPath
from renalis._util.messages import info, note, quiet
from renalis._util.threads import map_blocks, one_blas_thread, worker_count
from renalis.io.gene_sets import GeneSets
from renalis.models._checks import Checks
from renalis.models._cohort import Cohort
from renalis.models._contributions import top_genes
from renalis.models._file import write_model
from renalis.models._method import Answer, Block, Learned, Learner, Method, Results
from renalis.models._pathways import genes_to_rank, sets_among, top_pathways
from renalis.models._provenance import Provenance
from renalis.models._tissue import tissue_reader

# Of where and how a fit runs, not of what it learns.
_NOT_SAVED = ("n_jobs", "device", "checkpoint", "checkpoint_file_")
# Each block reads all of a model's weights once.
_LEAST_ROWS = 128
_RODENT = "has gene ids like a mouse's or a rat's, not like the model's; human symbols are in capitals"


def _stacked(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Blocks of rows as one table. Unlike `concat`, this keeps a column's type where a block has only gaps."""
    return pd.DataFrame({name: np.concatenate([table[name].to_numpy() for table in tables]) for name in tables[0]})


def varies(x: np.ndarray) -> np.ndarray:
    """Mark the rows whose measured values are not all the same, as those of an empty library are."""
    return np.fmin.reduce(x, axis=1) < np.fmax.reduce(x, axis=1)


def _too_few(coverage: float, needed: float) -> str:
    if not coverage:
        return "has no usable value of the model's genes: an empty library, or other gene ids"
    return f"has {np.floor(100 * coverage):.0f}% of the model's genes, and {needed:.0%} are needed"


@dataclass(eq=False, repr=False, kw_only=True)
class Model(ABC):
    """The base of every model: it reads a sample's genes, checks the sample, and is saved.

    Parameters
    ----------
    method
        One of the model's methods; by default its first.
    seed
        Of the inner folds, and of all else that is drawn.
    n_jobs
        Cores to use; -1 is all. The result does not depend on it.

    Attributes
    ----------
    genes_
        A row per gene that prediction reads, with ``panel`` marking those that decide the answer.
    notes_
        Where the fit departed from its method.
    provenance_
        The cohort that it learned from.
    card_
        For a ready model, its model card.

    Examples
    --------
    >>> import renalis as rn
    >>> model = rn.models.StageClassifier().fit(rn.datasets.kipan("TCGA-KIRP")[:, :500])
    >>> isinstance(model, rn.models.Model), model.name
    (True, 'stage model (ordinal), trained on 250 samples')
    """

    kind: ClassVar[str]
    default_label: ClassVar[str]
    methods: ClassVar[dict[str, Method]]  # the first is the default
    call_column: ClassVar[str] = "prediction"

    method: str | None = None
    seed: int = 0
    n_jobs: int = -1

    def __post_init__(self) -> None:
        if self.method in (None, "default"):
            self.method = next(iter(self.methods))
        check_choice("method", self.method, self.methods)
        check_count("seed", self.seed, 0)
        worker_count(self.n_jobs)

    def _given(self, names: Iterable[str]) -> dict[str, Any]:
        return {name: value for name in names if (value := getattr(self, name)) is not None}

    def _only_for(self, method: str, names: Sequence[str]) -> None:
        """Settings of one method imply it, and are refused with another."""
        if given := self._given(names):
            self.method = self.method or method
            if self.method != method:
                raise InputError(f"{listing(given)} only apply to method={method!r}; use that, or leave them out.")

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The settings, as for a scikit-learn estimator."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **settings: Any) -> Self:
        """Change settings. The model must then be fitted anew."""
        self.__dict__ = vars(replace(self, **settings))
        return self

    def __sklearn_clone__(self) -> Self:
        return replace(self)

    def __repr__(self) -> str:
        changed = [f.name for f in fields(self) if getattr(self, f.name) != f.default and f.name not in _NOT_SAVED]
        return f"{type(self).__name__}({', '.join(f'{name}={getattr(self, name)!r}' for name in changed)})"

    @property
    def steps(self) -> Method:
        """How the shared steps treat the chosen method."""
        return self.methods[str(self.method)]

    @property
    def clinical_columns(self) -> Sequence[str]:
        """The columns of `obs` that prediction reads, which a reader must not take for genes."""
        return ()

    @abstractmethod
    def targets(self, adata: AnnData, label: str) -> Labelled:
        """The rows that can be scored, each with its class."""

    def training_rows(self, adata: AnnData, label: str) -> Labelled:
        """The rows that `fit` learns from, each with its class."""
        return self.targets(adata, label)

    def _related_rows(self, adata: AnnData, label: str) -> pd.Index:
        return adata.obs_names[:0]

    @abstractmethod
    def _learn(self, cohort: Cohort) -> Learned: ...

    def _calibrated(self, learned: Learned, cohort: Cohort) -> Learned:
        """The same, with what its held-out scores justify."""
        return learned

    def fit(
        self, adata: AnnData, label: str | None = None, *, unit: str | None = None, layer: str | None = None
    ) -> Self:
        """Learn everything from these samples: genes, normalisation, weights, calibration and checks.

        Parameters
        ----------
        adata
            Samples in rows.
        label
            The column of `obs` to learn; by default the model's usual one.
        unit
            The unit of the values, such as ``"counts"`` or ``"log2_tpm"``, unless the data state it.
        layer
            The layer that holds the values, if not ``X``.

        Returns
        -------
        Self
            The model, now trained.

        Examples
        --------
        >>> import renalis as rn
        >>> kirp = rn.datasets.kipan("TCGA-KIRP")[:, :500]
        >>> model = rn.models.StageClassifier().fit(kirp, "ajcc_pathologic_stage")
        >>> model.provenance_.class_sizes
        {'early': 185, 'late': 65}
        """
        label = label or self.default_label
        adata = with_horizon(in_memory(adata, unit, layer), label)
        rows = self.training_rows(adata, label)
        cohort = Cohort.of(adata, label, rows, self._related_rows(adata, label), self.steps, self.seed)
        info(rows.describe())
        learned = self._calibrated(self._learn(cohort), cohort)
        cohort = learned.cohort or cohort
        library = learned.library and learned.library.narrowed(learned.genes.index)
        by_order = isinstance(learned.learner, BiopsyModel)
        with one_blas_thread():
            checks, kept = Checks.learn(cohort, self.steps, learned)
            # Nothing is set before here, so that a fit that fails leaves this model whole.
            self.imputer_ = None if library or by_order else Imputer.learn(cohort.rows_on(kept))
        self.normaliser_: Normaliser = replace(cohort.normaliser.narrowed(kept, library), by_order=by_order)
        self.genes_ = learned.genes if library else learned.genes.reindex(cohort.genes[kept], fill_value=False)
        self.means_ = self.imputer_.mean if self.imputer_ else learned.x.mean(axis=0)
        self.learner_: Learner = learned.learner
        self.checks_, self.provenance_ = checks, Provenance.of(cohort)
        self.notes_: list[str] = [*rows.notes, *learned.notes]
        self.card_: dict[str, str] = {}
        vars(self).update({f"{name}_": value for name, value in learned.details.items()})
        return self

    def _check_fitted(self) -> None:
        if "genes_" not in vars(self):
            raise InputError("This model is not trained yet; call fit, or open one with renalis.models.load.")

    @property
    def name(self) -> str:
        """A ready model's name, or else the model's kind, method and cohort."""
        self._check_fitted()
        size = sum(self.provenance_.class_sizes.values())
        return self.card_.get("Name") or f"{self.kind} model ({self.method}), trained on {size:,} samples"

    @property
    def accuracy(self) -> str:
        """What was measured of the model: by its card, or else as it was fitted. `tl.evaluate` is stricter."""
        self._check_fitted()
        return self.card_.get("Accuracy") or vars(self).get("accuracy_", "Its accuracy was not measured.")

    @property
    def _panel(self) -> np.ndarray:
        return self.genes_["panel"].to_numpy()

    def _scores(self, inputs: np.ndarray) -> np.ndarray:
        return self.learner_.scores(inputs)

    @abstractmethod
    def _answer(self, block: Block) -> Answer: ...

    def _features(self, block: Block) -> np.ndarray:
        return np.empty((len(block.x), 0))

    def _completed(self, x: np.ndarray, measured: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The values with their gaps filled, and the fraction of the needed genes that each sample has."""
        if self.imputer_:
            return x if measured.all() else self.imputer_.fill(x.copy()), measured.mean(axis=1)
        return np.where(measured, x, self.means_), measured[:, self._panel].mean(axis=1) * varies(x)

    def _of_block(
        self, obs: pd.DataFrame, expression: Expression, tissue: Reading | None, faults: np.ndarray,
        n_genes: int | None, features: bool,
    ) -> Results:  # fmt: skip
        measured, panel = ~np.isnan(expression.inputs), self._panel
        x, coverage = self._completed(expression.inputs, measured)
        inputs = x if panel.all() else x.compress(panel, axis=1)
        answer = self._answer(block := Block(obs, x, self._scores(inputs)))
        refusals, doubts = self.checks_.run(expression.normalised, block.scores, answer, tissue, self.steps, self.kind)
        covered, needed = coverage >= self.steps.min_coverage, self.steps.min_coverage
        reasons = {
            "low_coverage": [_too_few(part, needed) if part < needed else "" for part in coverage],
            "unlike_training": np.where(faults == "", refusals, faults),
            "uncertain": doubts,
        }  # fmt: skip
        applies = [np.asarray(reason) != "" for reason in reasons.values()]
        table = pd.DataFrame(answer.columns).where(pd.Series(covered), axis=0)
        table.insert(0, "sample", obs.index)
        table.insert(2, "status", np.select(applies, list(reasons), "ok"))
        table["reason"] = np.select(applies, [np.array(reason, object) for reason in reasons.values()], np.nan)
        table["model"] = self.name
        called, checked, genes = covered & ~applies[1], table.copy(), None
        checked.loc[~called, [name for name in answer.columns if name not in answer.evidence]] = np.nan
        if n_genes:
            means = pd.Series(self.means_, self.genes_.index)[panel]
            genes = top_genes(
                self.learner_, means, inputs[called], answer.outputs[called], measured[called][:, panel], n_genes
            )
            rows = np.flatnonzero(called)[genes.pop("row")]
            genes.insert(0, "class", answer.names[rows])
            genes.insert(0, "sample", obs.index[rows])
        return Results(
            checked, table, genes, np.where(covered[:, None], self._features(block), np.nan) if features else None
        )

    def apply(
        self, adata: AnnData, *, n_genes: int | None = None, features: bool = False, gene_sets: GeneSets | None = None,
        n_sets: int = 5, unit: str | None = None, layer: str | None = None,
    ) -> Results:  # fmt: skip
        """Prepare each sample once, for the table of `predict` and, on request, those of `explain` and `pathways`.

        Parameters
        ----------
        adata
            Samples in rows, under any gene ids.
        n_genes
            Also give so many top contributing genes of each sample.
        features
            Also give a `models.CostHDL`'s deep features, or the genes that a stage model's dendrograms cluster.
        gene_sets
            Also give the gene sets behind each call, as in `models.Model.pathways`.
        n_sets
            At most so many of those for each sample.
        unit
            The unit of the values, such as ``"counts"`` or ``"log2_tpm"``, unless the data state it.
        layer
            The layer that holds the values, if not ``X``.

        Returns
        -------
        Results
            ``table``, as from ``predict``; ``unchecked``, the same as if no sample had been refused as unlike training;
            and ``genes``, ``features`` and ``pathways``, each None unless asked for.

        Examples
        --------
        >>> import renalis as rn
        >>> kirp = rn.datasets.kipan("TCGA-KIRP")[:, :500]
        >>> results = rn.models.StageClassifier().fit(kirp[3:]).apply(kirp[:3], n_genes=5)
        >>> len(results.table), len(results.genes)
        (3, 15)
        """
        self._check_fitted()
        panel = self.genes_.index[self._panel]
        sets = None if gene_sets is None else sets_among(gene_sets, panel)
        n_ranked = n_genes if sets is None else max(n_genes or 0, genes_to_rank(panel))
        adata, unit, layer = in_usual_unit(adata, unit, layer)
        unit, faults = checked_unit(adata, unit, layer)
        read, seen = self.normaliser_.reader(adata, unit, layer), np.zeros(len(self.genes_), dtype=bool)
        read_tissue = self.checks_.tissue and tissue_reader(adata, unit, layer)

        def of_block(rows: slice) -> Results:
            expression = read(rows)
            seen[~np.isnan(expression.inputs).all(axis=0)] = True
            tissue = read_tissue(rows) if read_tissue else None
            return self._of_block(adata.obs.iloc[rows], expression, tissue, faults[rows], n_ranked, features)

        blocks = map_blocks(of_block, adata.shape, "Calling", _LEAST_ROWS)
        ranked = _stacked([block.genes for block in blocks]) if n_ranked else pd.DataFrame()
        shown = ranked if n_ranked == n_genes else ranked.groupby("sample", sort=False).head(n_genes or 0)
        results = Results(
            _stacked([block.table for block in blocks]),
            _stacked([block.unchecked for block in blocks]),
            shown.reset_index(drop=True) if n_genes else None,
            np.vstack([block.features for block in blocks if block.features is not None]) if features else None,
            None if sets is None else top_pathways(ranked, sets, panel, n_sets),
        )
        if of_rodent(adata.var_names) and not of_rodent(self.genes_.index):
            results.table.loc[results.table["status"] == "low_coverage", "reason"] = _RODENT
        self._say_what_is_missing(adata, ~seen, (results.table["status"] != "low_coverage").any())
        if known := self.provenance_.trained_on(adata).sum():
            note(f"Samples with the ids of training patients: {known}. Their calls will look better than new ones.")
        return results

    def _say_what_is_missing(self, adata: AnnData, unused: np.ndarray, any_call: bool) -> None:
        # Those that decide the call come first.
        missing = self.genes_.index[unused][np.argsort(~self._panel[unused], kind="stable")]
        if not any_call:  # genes that are there go unused if they cannot be normalised
            missing = missing[~missing.isin(match_genes(adata.var, self.genes_.index).index)]
        message = f"{len(missing)} of the model's {len(self.genes_)} genes are missing: {listing(symbols(missing))}."
        if len(missing) and any_call:
            info(message + " They are estimated from the others." * bool(self.imputer_))
        elif len(missing):
            more = " adata.raw.to_adata() has more." * bool(adata.raw and adata.raw.n_vars > adata.n_vars)
            note(
                f"{message} These data have {adata.n_vars:,} genes, with ids like {listing(adata.var_names[:2])}.{more}"
            )

    def predict(self, adata: AnnData, *, unit: str | None = None, layer: str | None = None) -> pd.DataFrame:
        """Answer for each sample on its own.

        Parameters
        ----------
        adata
            Samples in rows, under any gene ids.
        unit
            The unit of the values, such as ``"counts"`` or ``"log2_tpm"``, unless the data state it.
        layer
            The layer that holds the values, if not ``X``.

        Returns
        -------
        DataFrame
            A row per sample: ``sample``, the model's answer, ``status``, ``reason`` and ``model``. The status is the
            first that applies of ``low_coverage`` and ``unlike_training``, which get no call, ``uncertain`` and ``ok``.

        Examples
        --------
        >>> import renalis as rn
        >>> kirp = rn.datasets.kipan("TCGA-KIRP")[:, :500]
        >>> model = rn.models.StageClassifier().fit(kirp[3:])
        >>> model.predict(kirp[:3])[["sample", "prediction", "p_late", "status"]].round(2)
                 sample prediction  p_late     status
        0  TCGA-2K-A9WE      early    0.10  uncertain
        1  TCGA-2Z-A9J1      early    0.05         ok
        2  TCGA-2Z-A9J2       late    0.37  uncertain
        """
        return self.apply(adata, unit=unit, layer=layer).table

    def explain(
        self, adata: AnnData, *, n_genes: int = 10, unit: str | None = None, layer: str | None = None
    ) -> pd.DataFrame:
        """The top contributing genes of each sample's call, strongest first.

        Parameters
        ----------
        adata
            Samples in rows, under any gene ids.
        n_genes
            How many for each sample.
        unit
            The unit of the values, such as ``"counts"`` or ``"log2_tpm"``, unless the data state it.
        layer
            The layer that holds the values, if not ``X``.

        Returns
        -------
        DataFrame
            A row per sample and gene: ``sample``, ``class``, ``gene``, ``symbol``, ``level`` (high or low beside the
            training mean) and ``contribution``. These are associations in the model, not causes.

        Examples
        --------
        >>> import renalis as rn
        >>> kirp = rn.datasets.kipan("TCGA-KIRP")[:, :500]
        >>> model = rn.models.StageClassifier().fit(kirp[1:])
        >>> model.explain(kirp[:1], n_genes=3).round(2)
                 sample  class         gene symbol level  contribution
        0  TCGA-2K-A9WE  early    ALOX5_240  ALOX5  high          0.12
        1  TCGA-2K-A9WE  early    CD52_1043   CD52  high          0.10
        2  TCGA-2K-A9WE  early  CDH23_64072  CDH23  high          0.10
        """
        check_count("n_genes", n_genes)
        return self.apply(adata, n_genes=n_genes, unit=unit, layer=layer).genes

    @abstractmethod
    def class_genes(self, n_genes: int = 20) -> pd.DataFrame:
        """The top contributing genes behind each of the model's answers, such as each class.

        Parameters
        ----------
        n_genes
            How many for each answer.

        Returns
        -------
        DataFrame
            A row per answer and gene, with the columns of `models.Model.explain` but for ``sample``.

        Examples
        --------
        >>> import renalis as rn
        >>> model = rn.models.OriginClassifier(method="ranks").fit(rn.datasets.kipan()[::2, :500])
        >>> model.class_genes(1)[["class", "symbol", "level"]]
               class    symbol level
        0  TCGA-KICH   SLC26A7  high
        1  TCGA-KIRC     TMCC1  high
        2  TCGA-KIRP  SLC26A11  high
        """

    def pathways(
        self, gene_sets: GeneSets, adata: AnnData | None = None, *, n_sets: int = 5, unit: str | None = None,
        layer: str | None = None,
    ) -> pd.DataFrame:  # fmt: skip
        """The gene sets behind each of the model's answers or, given samples, behind each sample's call.

        Parameters
        ----------
        gene_sets
            A GMT file, or a mapping from names to genes, under any ids.
        adata
            Samples in rows, under any gene ids.
        n_sets
            At most so many for each answer.
        unit
            The unit of the values, such as ``"counts"`` or ``"log2_tpm"``, unless the data state it.
        layer
            The layer that holds the values, if not ``X``.

        Returns
        -------
        DataFrame
            A row per answer and set with a false discovery rate of at most 0.05, strongest first: any ``sample``, then
            ``class``, ``gene_set``, ``level`` (whether its genes are high or low), ``score`` and ``fdr`` (of
            decoupler's ULM, which takes genes as independent), and its leading ``genes``.

        Examples
        --------
        >>> import renalis as rn
        >>> model = rn.models.StageClassifier().fit(rn.datasets.kipan("TCGA-KIRP"))
        >>> collagens = ["COL1A2", "COL3A1", "COL5A1", "COL5A2", "COL5A3", "COL6A3", "COL8A1", "COL12A1"]
        >>> model.pathways({"collagens": collagens})[["class", "gene_set", "level"]]
           class   gene_set level
        0  early  collagens   low
        1   late  collagens  high
        """
        self._check_fitted()
        check_count("n_sets", n_sets)
        if adata is not None:
            return self.apply(adata, gene_sets=gene_sets, n_sets=n_sets, unit=unit, layer=layer).pathways
        panel = self.genes_.index[self._panel]
        return top_pathways(self.class_genes(genes_to_rank(panel)), sets_among(gene_sets, panel), panel, n_sets)

    def describe(self) -> dict[str, str]:
        """The model in words, under headings: its settings, cohort, notes and, if it has one, its card.

        Returns
        -------
        dict
            Each heading with its text, as ``renalis describe`` prints them.

        Examples
        --------
        >>> import renalis as rn
        >>> model = rn.models.StageClassifier().fit(rn.datasets.kipan("TCGA-KIRP")[:, :500])
        >>> print(model.describe()["Learned"])
        'ajcc_pathologic_stage' from 185 early, 65 late samples, in log2_normalized_counts.
        """
        self._check_fitted()
        cohort = self.provenance_
        sizes = ", ".join(f"{size} {name}" for name, size in cohort.class_sizes.items())
        lines = {
            "Name": self.name,
            "Model": f"{self!r}, trained by renalis {cohort.renalis_version}.",
            "Learned": f"{cohort.label!r} from {sizes} samples, in {cohort.unit}.",
            "Genes": f"{len(self.genes_):,} are read, and {self._panel.sum():,} decide the call.",
            "Accuracy": self.accuracy,
        }
        return lines | ({"Notes": " ".join(self.notes_)} if self.notes_ else {}) | self.card_

    def _saved(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in _NOT_SAVED}

    def save(self, path: StrPath) -> None:
        """Write the model as one file of JSON and plain arrays, whole or not at all.

        Parameters
        ----------
        path
            The file, by custom ending in ``.renalis``. Python, R and the command line all read it.

        Examples
        --------
        >>> import renalis as rn
        >>> model = rn.models.StageClassifier().fit(rn.datasets.kipan("TCGA-KIRP")[:, :500])
        >>> model.save("stage.renalis")
        >>> rn.models.load("stage.renalis").name
        'stage model (ordinal), trained on 250 samples'
        """
        self._check_fitted()
        write_model(path, self.kind, self._saved())

    @classmethod
    def restore(cls, saved: dict[str, Any]) -> Self:
        """Rebuild a model from its file. It then calls a made-up sample, so that parts that do not fit show."""
        model = cls(**{name: value for name, value in saved.items() if not name.endswith("_")})
        vars(model).update({name: value for name, value in saved.items() if name.endswith("_")})
        normaliser = model.normaliser_
        genes = model.genes_.index.union(normaliser.genes.index)
        if not (genes.is_unique and all(isinstance(gene, str) for gene in genes)):
            raise ValueError("a gene has no name of its own")
        unit = normaliser.library.unit if normaliser.library else LOG * (normaliser.unit != "scaled") + normaliser.unit
        with quiet():
            table = model.predict(
                AnnData(np.linspace([1] * 7, 2, len(genes)).T, var=pd.DataFrame(index=genes)), unit=unit
            )
            model.describe()
        if not np.isfinite(table.select_dtypes(float).iloc[0, :1]).all():
            raise ValueError("it gives no answer")
        return model
