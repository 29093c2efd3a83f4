"""Classification: classes, calibrated probabilities and conformal sets."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis._core.uncertainty.calibration import MIN_FOR_COVERAGE, Calibration
from renalis._core.uncertainty.metrics import score
from renalis._data.samples import Labelled, check_classes
from renalis._data.tissues import in_words
from renalis._util.errors import check_count, listing
from renalis._util.messages import note
from renalis.models._base import Model
from renalis.models._cohort import Cohort
from renalis.models._contributions import top_genes
from renalis.models._method import Answer, Block, Learned


def held_out_record(
    calibration: Calibration, scores: np.ndarray, codes: np.ndarray, classes: list[str]
) -> dict[str, Any]:
    """The details ``held_out_counts`` and ``accuracy``, from the rows that have `scores`."""
    held = np.isfinite(scores).all(axis=1)
    if len(np.unique(codes := codes[held])) < 2:
        return {}
    p, names = calibration.probabilities(scores[held]), np.array(classes)
    calls, two = calibration.calls(p), len(classes) == 2
    figures = score(names[codes], names[calls], p, classes)
    rows, probability = (codes, p[:, 1]) if two else (calls == codes, p[np.arange(len(p)), calls])
    counts = np.histogram2d(rows, probability, [[0, 1, 2], np.linspace(0, 1, 11)])[0].astype(int)
    measure = f"AUROC {figures['auroc']:.2f}" if two else f"Accuracy {figures['accuracy']:.2f}"
    return {
        "held_out_counts": pd.DataFrame(counts, classes if two else ["wrong", "right"], map(str, range(10))),
        "accuracy": f"{measure} on {len(p):,} training samples in inner folds.",
    }


@dataclass(eq=False, repr=False, kw_only=True)
class Classifier(Model):
    """The base of `StageClassifier`, `CostHDL` and `OriginClassifier`.

    `predict` gives ``prediction``, ``candidates`` (the 90% conformal set, joined by ``|``) and ``p_<class>``.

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
    classes_
        In sort order.
    held_out_counts_
        The held-out training patients in ten bins of probability. With two classes it is that of the second, and each
        class has a row; with more, it is that of the call, and the rows are ``wrong`` and ``right``.

    Examples
    --------
    >>> import renalis as rn
    >>> model = rn.models.OriginClassifier(method="ranks").fit(rn.datasets.kipan()[::3, :500])
    >>> isinstance(model, rn.models.Classifier), model.classes_
    (True, ['TCGA-KICH', 'TCGA-KIRC', 'TCGA-KIRP'])
    """

    min_per_class: ClassVar[int] = 2
    classes_: ClassVar[list[str]]
    calibration_: ClassVar[Calibration]
    centroids_: ClassVar[np.ndarray]
    held_out_counts_: ClassVar[pd.DataFrame | None] = None  # 0.3 kept none

    def _learnable(self, rows: Labelled, label: str) -> Labelled:
        """Without the classes that are too small to learn, as long as two remain."""
        least, sizes = self.min_per_class, rows.labels.value_counts()
        if len(rare := sizes.index[sizes < least]) and len(sizes) - len(rare) > 1:
            rows = rows.without(rows.labels.isin(rare), "of a class too small to learn")
            rows = replace(
                rows, notes=[note(f"{listing(rare)} had fewer than {least} patients and can never be called.")]
            )
        check_classes(rows, label, least)
        return rows

    def training_rows(self, adata: AnnData, label: str) -> Labelled:
        """The rows that `fit` learns from, each with its class."""
        return self._learnable(self.targets(adata, label), label)

    def _calibrated(self, learned: Learned, cohort: Cohort) -> Learned:
        classes, codes, notes = cohort.classes, cohort.codes, []
        held = np.bincount(codes[np.isfinite(learned.held_out).all(axis=1)], minlength=len(classes))
        if np.count_nonzero(held) < 2:
            notes.append(note("No patients were held out, so nothing is calibrated and every call is uncertain."))
        elif few := [name for name, count in zip(classes, held, strict=True) if count < MIN_FOR_COVERAGE]:
            calls = "no call" if len(classes) - len(few) < 2 else "no call of them"
            cause = f"had fewer than {MIN_FOR_COVERAGE} held-out patients, too few for a 90% candidate set"
            notes.append(note(f"{listing(few)} {cause}, so {calls} is ok."))
        panel = learned.genes["panel"].to_numpy()
        calibration = Calibration.learn(learned.held_out, codes, self.steps.rule)
        details = held_out_record(calibration, learned.held_out, codes, classes) | {
            "classes": classes,
            "calibration": calibration,
            "centroids": np.array([learned.x[codes == code].mean(axis=0)[panel] for code in range(len(classes))]),
        }
        return replace(learned, details=details | learned.details, notes=learned.notes + notes)

    def _doubt(self, p: np.ndarray, call: int, candidates: np.ndarray) -> str:
        names, top, weights = self.classes_, int(p.argmax()), self.calibration_.class_weights
        if top != call:
            threshold = weights[top] * (p[top] + p[call]) / (weights[top] + weights[call])
            return f"{names[top]} is more probable, but the rarer {names[call]} is called from {threshold:.2f} up"
        others = [
            in_words(name) for name, possible in zip(names, candidates, strict=True) if possible and name != names[call]
        ]
        return f"could also be {', '.join(others[:3])}{' or others' * (len(others) > 3)}" if others else ""

    def _answer(self, block: Block) -> Answer:
        p = self.calibration_.probabilities(block.scores)
        return self._answer_of(p, self.calibration_.candidates(p))

    def _answer_of(self, p: np.ndarray, candidates: np.ndarray) -> Answer:
        classes, calls = np.array(self.classes_, dtype=object), self.calibration_.calls(p)
        probabilities = {f"p_{name}": column for name, column in zip(classes, p.T, strict=True)}
        sets = np.array(["|".join(classes[row]) for row in candidates], dtype=object)
        doubts = np.array(list(map(self._doubt, p, calls, candidates)), dtype=object)
        columns = {"prediction": classes[calls], "candidates": sets, **probabilities}
        return Answer(columns, list(probabilities), doubts, calls, classes[calls])

    @property
    def _centroids(self) -> np.ndarray:
        return self.centroids_

    def class_genes(self, n_genes: int = 20) -> pd.DataFrame:
        """The top `n_genes` behind each class: `explain` for the mean of its training samples."""
        self._check_fitted()
        check_count("n_genes", n_genes)
        x, means = self._centroids.astype(float), pd.Series(self.means_, self.genes_.index)[self._panel]
        genes = top_genes(self.learner_, means, x, np.arange(len(x)), np.ones(x.shape, dtype=bool), n_genes)
        genes.insert(0, "class", np.array(self.classes_, dtype=object)[genes.pop("row")])
        return genes
