"""What the three models share: units and genes, calibration, refusal, reasons and saving."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis._core.low_rank import Imputer
from renalis._core.uncertainty.calibration import MIN_FOR_COVERAGE, Calibration
from renalis._core.uncertainty.out_of_distribution import NormalTissue
from renalis._data.profile import Profile
from renalis._data.samples import Labelled, check_classes
from renalis._data.scale import Scale
from renalis._data.units import LOG, settle_unit
from renalis._util.errors import InputError, check_count, listing
from renalis._util.files import StrPath
from renalis._util.messages import info, note, quiet
from renalis._util.threads import map_blocks, worker_count
from renalis.models._cohort import Cohort
from renalis.models._file import pack, unpack, write_model
from renalis.models._novelty import learn_checks
from renalis.models._provenance import Provenance
from renalis.models._reasons import strongest_genes
from renalis.models._recipe import Learned, Reading, Recipe

# Of where and how a fit runs, not of what it learns.
_NOT_SAVED = ("n_jobs", "device", "checkpoint")
# Each block reads all of a model's weights once.
_LEAST_ROWS = 128

R = TypeVar("R")


def _stacked(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Blocks of rows as one table. Unlike `concat`, this keeps a column's type where a block has only gaps."""
    return pd.DataFrame({name: np.concatenate([table[name].to_numpy() for table in tables]) for name in tables[0]})


@dataclass(eq=False, repr=False, kw_only=True)
class Model(ABC):
    """The base of `StageClassifier`, `CostHDL` and `OriginClassifier`.

    Attributes
    ----------
    classes_, genes_
        The classes; a row per gene that prediction reads, with ``panel`` marking those that decide the call.
    notes_, provenance_, card_
        Where the fit departed from the recipe; the cohort behind it; for a ready model, its model card.
    """

    kind: ClassVar[str]
    default_label: ClassVar[str]
    min_per_class: ClassVar[int] = 2

    seed: int = 0
    n_jobs: int = -1

    def __post_init__(self) -> None:
        check_count("seed", self.seed, 0)
        worker_count(self.n_jobs)

    def __repr__(self) -> str:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        shown = [f.name for f in fields(self) if values[f.name] != f.default and f.name not in _NOT_SAVED]
        return f"{type(self).__name__}({', '.join(f'{name}={values[name]!r}' for name in shown)})"

    def _given(self, names: Iterable[str]) -> dict[str, Any]:
        return {name: value for name in names if (value := getattr(self, name)) is not None}

    def _refuse_unless(self, applies: bool, names: Iterable[str], condition: str) -> None:
        if not applies and (given := self._given(names)):
            raise InputError(f"{listing(given)} only apply to {condition}; use that, or leave them out.")

    @property
    @abstractmethod
    def recipe(self) -> Recipe:
        """How the shared steps treat the chosen method."""

    @abstractmethod
    def targets(self, adata: AnnData, label: str) -> Labelled:
        """The rows that can be scored, each with its class."""

    @abstractmethod
    def _learn(self, cohort: Cohort) -> Learned: ...

    def training_rows(self, adata: AnnData, label: str) -> Labelled:
        """The rows that `fit` learns from, each with its class."""
        return self.targets(adata, label)

    def _without_lone_classes(self, rows: Labelled) -> Labelled:
        """Leave out classes too small to learn, as long as two remain."""
        least, sizes = self.min_per_class, rows.labels.value_counts()
        rare = sizes.index[sizes < least]
        if rare.empty or len(sizes) - len(rare) < 2:
            return rows
        self.notes_.append(note(f"{listing(rare)} had fewer than {least} patients and can never be called."))
        return rows.without(rows.labels.isin(rare), "of a class too small to learn")

    def _helpers(self, adata: AnnData, label: str) -> pd.Index:
        return adata.obs_names[:0]

    def fit(
        self, adata: AnnData, label: str | None = None, *, unit: str | None = None, layer: str | None = None
    ) -> Self:
        """Learn everything from these samples: genes, scaling, the classifier, its calibration and its limits."""
        fitted = replace(self)  # so that a fit that fails leaves this model whole
        fitted._fit(adata, label or self.default_label, unit, layer)
        vars(self).update(vars(fitted))
        return self

    def _fit(self, adata: AnnData, label: str, unit: str | None, layer: str | None) -> None:
        self.notes_: list[str] = []
        self.card_: dict[str, Any] = {}
        rows, recipe = self._without_lone_classes(self.training_rows(adata, label)), self.recipe
        check_classes(rows, label, self.min_per_class)
        cohort = Cohort.of(
            adata, label, settle_unit(adata, unit, layer), layer, rows, helpers=self._helpers(adata, label),
            n_folds=recipe.n_folds, seed=self.seed, expressed_only=recipe.expressed_only,
        )  # fmt: skip
        info(rows.describe())
        self.classes_, self.provenance_ = cohort.classes, Provenance.of(cohort)
        self.learner_, genes, x, held_out, self.scale_ = self._learn(cohort)
        self._calibrate(held_out, cohort)
        panel = genes["panel"].to_numpy()
        self.centroids_ = np.array([x[cohort.codes == code].mean(axis=0)[panel] for code in range(len(self.classes_))])

        read_as_levels = genes.index if self.scale_ is None else genes.index[:0]
        novelty, normal_tissue, kept = learn_checks(cohort, recipe.novelty, held_out, read_as_levels)
        profile = cohort.profile.narrowed(kept)
        # Without anchors a profile converts no unit, which would bind a model that has its own scale.
        checked = self.scale_ is None or profile.anchors.any() or profile.unit == "scaled"
        self.profile_ = profile if checked else None
        self.novelty_, self.normal_tissue_ = novelty if checked else None, normal_tissue if checked else None
        self.filler_ = None if self.scale_ else Imputer.learn(cohort.rows_on(kept))
        self.genes_ = genes if self.scale_ else genes.reindex(profile.genes.index, fill_value=False)
        self.means_ = self.filler_.mean if self.filler_ else x.mean(axis=0)

    def _calibrate(self, held_out: np.ndarray, cohort: Cohort) -> None:
        calibration = Calibration.learn(held_out, cohort.codes, self.recipe.rule)
        self.calibration_: Calibration | None = calibration
        seen = np.bincount(cohort.codes[np.isfinite(held_out).all(axis=1)], minlength=len(self.classes_))
        if np.count_nonzero(seen) < 2:
            self.notes_.append(note("No patients were held out, so nothing is calibrated and every call is uncertain."))
        elif few := [name for name, count in zip(self.classes_, seen, strict=True) if count < MIN_FOR_COVERAGE]:
            calls = "no call" if len(seen) - len(few) < 2 else "no call of them"
            cause = f"had fewer than {MIN_FOR_COVERAGE} held-out patients, too few for a 90% candidate set"
            self.notes_.append(note(f"{listing(few)} {cause}, so {calls} is ok."))

    def _check_fitted(self) -> None:
        if not hasattr(self, "genes_"):
            raise InputError("This model is not trained yet; call fit, or open one with renalis.models.load.")

    @property
    def _panel(self) -> np.ndarray:
        return self.genes_["panel"].to_numpy()

    def _read(self, adata: AnnData, unit: str | None, layer: str | None, use: Callable[[Reading], R]) -> list[R]:
        """What `use` makes of each block of samples. No more than a few blocks are held at once."""
        self._check_fitted()
        unit = settle_unit(adata, unit, layer)
        read_levels = self.profile_.reader(adata, unit, layer) if self.profile_ else None
        scaled = self.scale_.apply(adata, self.genes_.index, unit, layer) if self.scale_ else None

        def of_block(rows: slice) -> tuple[R, Any, bool]:
            samples = adata.obs_names[rows]
            levels = read_levels(rows) if read_levels else np.empty((len(samples), 0))
            reading = self._reading(samples, levels, levels if scaled is None else scaled[rows])
            return use(reading), reading.measured.any(axis=0), bool(reading.covered.any())

        found, measured, covered = zip(*map_blocks(of_block, adata.shape, "Calling", _LEAST_ROWS), strict=True)
        self._say_what_is_missing(adata, ~np.any(measured, axis=0), any(covered))
        return list(found)

    def _reading(self, samples: pd.Index, levels: np.ndarray, x: np.ndarray) -> Reading:
        measured, panel = ~np.isnan(x), self._panel
        if self.filler_:
            x, coverage = x if measured.all() else self.filler_.fill(x.copy()), measured.mean(axis=1)
        else:
            silent = np.where(measured, x, np.inf).min(axis=1) == np.where(measured, x, -np.inf).max(axis=1)
            x, coverage = np.where(measured, x, self.means_), measured[:, panel].mean(axis=1) * ~silent
        scores = self.learner_.scores(x if panel.all() else x.compress(panel, axis=1))
        calibration = self.calibration_ or Calibration.none(len(self.classes_))
        p, covered = calibration.probabilities(scores), coverage >= self.recipe.min_coverage
        return Reading(
            samples, x, measured, covered, levels, scores, p, calibration.calls(p), calibration.candidates(p)
        )

    def _say_what_is_missing(self, adata: AnnData, absent: np.ndarray, any_call: bool) -> None:
        # Those that decide the call come first.
        missing = self.genes_.index[absent][np.argsort(~self._panel[absent], kind="stable")]
        if not len(missing):
            return
        message = f"{len(missing)} of the model's {len(self.genes_)} genes are missing: {listing(missing)}."
        if any_call:
            info(f"{message} They are estimated from the training samples.")
        else:
            note(
                f"{message} A call needs {self.recipe.min_coverage:.0%} of {'its panel' if self.scale_ else 'them'}; "
                f"these data's ids look like {listing(adata.var_names[:2])}."
                + (" adata.raw.to_adata() has more genes." if adata.raw and adata.raw.n_vars > adata.n_vars else "")
            )

    def _more_columns(self, reading: Reading) -> dict[str, Any]:
        return {}

    def _rows(self, reading: Reading) -> tuple[pd.DataFrame, int]:
        """A block of `predict`, and how many of its samples had too few genes for the check of foreign ones."""
        classes, unlike, unjudged = np.array(self.classes_, dtype=object), np.zeros(len(reading.x), dtype=bool), 0
        if self.novelty_:
            excess = self.novelty_.excess(reading.levels, reading.scores)
            unlike = np.fmax(excess, self.normal_tissue_.excess(reading.levels) if self.normal_tissue_ else np.nan) > 0
            unjudged = (reading.covered & np.isnan(excess)).sum()
        answers = {
            "prediction": classes[reading.calls],
            "candidates": ["|".join(classes[row]) if self.calibration_ else np.nan for row in reading.candidates],
            **{f"p_{name}": column for name, column in zip(classes, reading.p.T, strict=True)},
            **self._more_columns(reading),
        }
        table = pd.DataFrame(answers).astype({"candidates": object}).where(pd.Series(reading.covered), axis=0)
        uncertain = (reading.candidates.sum(axis=1) > 1) & (self.calibration_ is not None)
        reasons = {"low_coverage": ~reading.covered, "unlike_training": unlike, "uncertain": uncertain}
        table.insert(0, "sample", reading.samples)
        table.insert(2, "status", np.select(list(reasons.values()), list(reasons), "ok"))
        return table, unjudged

    def predict(self, adata: AnnData, *, unit: str | None = None, layer: str | None = None) -> pd.DataFrame:
        """Call each sample on its own.

        Returns
        -------
        A row per sample: ``sample``, ``prediction``, ``status``, ``candidates`` (the 90% conformal set, joined by
        ``|``) and ``p_<class>``. The status is the first that applies of ``low_coverage`` (no call),
        ``unlike_training``, ``uncertain`` (several candidates) and ``ok``.
        """
        tables, unjudged = zip(*self._read(adata, unit, layer, self._rows), strict=True)
        if seen := self.provenance_.trained_on(adata).sum():
            note(f"Samples with the ids of training patients: {seen}. Their calls will look better than new ones.")
        if self.calibration_ is None:
            note("This model is from renalis 0.1: it is not calibrated and flags no sample. Train it anew for that.")
        if sum(unjudged):
            note(f"Samples with too few genes to tell whether they are like the training samples: {sum(unjudged)}.")
        return _stacked(tables)

    def _strongest(self, x: np.ndarray, codes: np.ndarray, measured: np.ndarray, n_genes: int) -> pd.DataFrame:
        means = pd.Series(self.means_, self.genes_.index)[self._panel]
        return strongest_genes(self.learner_, means, self.classes_, x, codes, measured, n_genes)

    def explain(
        self, adata: AnnData, *, n_genes: int = 10, unit: str | None = None, layer: str | None = None
    ) -> pd.DataFrame:
        """The genes that speak most for each sample's call, strongest first.

        Returns
        -------
        A row per sample and gene: ``sample``, ``class``, ``gene``, ``symbol``, ``level`` (high or low beside the
        training mean) and ``contribution``. These are associations in the model, not causes.
        """

        def of_block(reading: Reading) -> pd.DataFrame:
            x, measured = (
                values[reading.covered].compress(self._panel, axis=1) for values in (reading.x, reading.measured)
            )
            table = self._strongest(x, reading.calls[reading.covered], measured, n_genes)
            table.insert(0, "sample", reading.samples[reading.covered][table.pop("row")])
            return table

        return _stacked(self._read(adata, unit, layer, of_block))

    def class_genes(self, n_genes: int = 20) -> pd.DataFrame:
        """The genes behind each class: `explain` for the mean of its training samples."""
        self._check_fitted()
        x = self.centroids_.astype(float)
        return self._strongest(x, np.arange(len(x)), np.ones(x.shape, dtype=bool), n_genes).drop(columns="row")

    def describe(self) -> dict[str, str]:
        """The model in words, under headings: its settings, cohort, notes and, if it has one, its card."""
        self._check_fitted()
        cohort = self.provenance_
        sizes = ", ".join(f"{size} {name}" for name, size in cohort.class_sizes.items())
        lines = {
            "Model": f"{self!r}, trained by renalis {cohort.renalis_version}.",
            "Learned": f"{cohort.label!r} from {sizes} samples, in {cohort.unit}.",
            "Genes": f"{len(self.genes_):,} are read, and {self._panel.sum():,} decide the call.",
        }
        return lines | ({"Notes": " ".join(self.notes_)} if self.notes_ else {}) | self.card_

    @property
    def _part_kinds(self) -> dict[str, type]:
        shared = {"calibration": Calibration, "normal_tissue": NormalTissue, "filler": Imputer}
        return {"learner": self.recipe.learner, "novelty": self.recipe.novelty, **shared}

    def _own_parts(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        return {}, {}

    def _restore_own(self, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
        return

    def save(self, path: StrPath) -> None:
        """Write one file of JSON and plain arrays, whole or not at all."""
        self._check_fitted()
        header, arrays = self._own_parts()
        header |= {
            "settings": {name: value for name, value in asdict(self).items() if name not in _NOT_SAVED},
            "classes": self.classes_,
            "genes": self.genes_.reset_index(names="gene").to_dict("list"),
            "notes": self.notes_,
            "card": self.card_,
            "provenance": asdict(self.provenance_),
        }
        arrays |= {"means": self.means_, "centroids": self.centroids_}
        for name in self._part_kinds:
            arrays |= pack(name, getattr(self, f"{name}_"))
        for name in ("profile", "scale"):
            if part := getattr(self, f"{name}_"):
                header[name], more = part.to_parts()
                arrays |= more
        write_model(path, self.kind, header, arrays)

    @classmethod
    def restore(cls, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Self:
        """Rebuild a model from the contents of its file; `models.load` calls this."""
        model = cls(**header["settings"])
        model.classes_, model.notes_, model.card_ = header["classes"], header["notes"], header["card"]
        model.genes_ = pd.DataFrame(header["genes"]).set_index("gene").rename_axis(None)
        model.provenance_ = Provenance(**header["provenance"])
        model.means_, model.centroids_ = arrays["means"], arrays["centroids"]
        for name, kind in model._part_kinds.items():
            setattr(model, f"{name}_", unpack(kind, name, arrays))
        model.profile_ = Profile.from_parts(header["profile"], arrays) if "profile" in header else None
        model.scale_ = Scale.from_parts(header["scale"], arrays) if "scale" in header else None
        model._restore_own(header, arrays)
        model._try_out()
        return model

    def _try_out(self) -> None:
        """Call a made-up sample, so that parts that do not fit each other show as damage."""
        if (self.scale_ is None) != bool(self.filler_ and self.profile_):
            raise ValueError("it has no way to read samples")
        genes = self.genes_.index.union(self.profile_.genes.index) if self.profile_ else self.genes_.index
        unit = self.scale_.unit if self.scale_ else self.provenance_.unit
        unit = unit if unit == "scaled" else LOG + unit.removeprefix(LOG)
        with quiet():
            table = self.predict(AnnData(np.linspace(1, 2, len(genes))[None], var=pd.DataFrame(index=genes)), unit=unit)
        if not np.isfinite(table[[f"p_{name}" for name in self.classes_]].to_numpy(dtype=float)).all():
            raise ValueError("it does not give a probability for each class")
