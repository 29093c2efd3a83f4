"""The COST-HDL paper's comparisons: its loss ablation and its 20 baselines."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC, LinearSVC

from renalis._data.intake import in_memory
from renalis._data.replicates import independent_patients
from renalis._data.results import params, result_holder, storable_table
from renalis._data.stages import STAGE_LABEL, class_rows
from renalis._data.survival import VITAL_LABEL
from renalis._util.errors import InputError
from renalis._util.messages import info, progress, quiet
from renalis.evaluation.evaluate import evaluate
from renalis.evaluation.feature_maps import shallow_features
from renalis.evaluation.scores import fold_means
from renalis.evaluation.splits import Split, patient_splits
from renalis.models._load import load
from renalis.models._prognosis import CostHDL

# The columns that can stand for each of the paper's tasks, best first.
_TASKS = (("sample_type",), ("icd_10_code", "primary_diagnosis", "project"), (STAGE_LABEL,), (VITAL_LABEL,))
_PAPER_MEASURES = {
    "accuracy": "accuracy",
    "macro_precision": "precision",
    "balanced_accuracy": "recall",
    "macro_f1": "f1",
}
_NEIGHBOURS = 5


def _oversampled(x: np.ndarray, y: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    from imblearn.over_sampling import SMOTE

    sizes = pd.Series(y).value_counts()
    sizes = sizes[sizes > 1]  # a lone sample has no neighbour to mix with
    wanted = dict.fromkeys(sizes.index, int(sizes.max()))
    neighbours = min(_NEIGHBOURS, int(sizes.min()) - 1)
    return SMOTE(sampling_strategy=wanted, k_neighbors=neighbours, random_state=seed).fit_resample(x, y)


def _baseline_calls(cohort: AnnData, label: str, split: Split, seed: int, n_jobs: int) -> pd.DataFrame:
    train = cohort[split.train].copy()
    labels = class_rows(train, label).labels
    classifiers = {
        "KNN": KNeighborsClassifier(min(_NEIGHBOURS, len(labels))),
        "Linear SVM": LinearSVC(random_state=seed),
        "Kernel SVM": SVC(),
        "RF": RandomForestClassifier(random_state=seed, n_jobs=n_jobs),
        "NN": MLPClassifier(random_state=seed),
    }
    features = shallow_features(train, labels, cohort[split.truth.index].copy(), seed, n_jobs)
    tables = []
    for (feature, (x, new)), smote in product(features.items(), (False, True)):
        y = labels.to_numpy(dtype=str)
        x, y = _oversampled(x, y, seed) if smote else (x, y)
        for name, classifier in classifiers.items():
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", ConvergenceWarning)  # the paper's baselines run as they come
                calls = clone(classifier).fit(x, y).predict(new)
            design = {"classifier": name, "features": feature, "sampling": "SMOTE" if smote else "none"}
            tables.append(pd.DataFrame({**design, "prediction": calls, "truth": split.truth.to_numpy()}))
    return pd.concat(tables).assign(repeat=split.repeat, fold=split.fold)


def _paper_measures(figures: dict[str, Any]) -> dict[str, float]:
    return {column: figures[name] for name, column in _PAPER_MEASURES.items()}


def _tasks_of(cohort: AnnData, folds: int) -> list[str]:
    def usable(label: str) -> bool:
        return label in cohort.obs and (class_rows(cohort, label).labels.value_counts() >= folds).sum() > 1

    labels = [label for names in _TASKS for label in [*filter(usable, names)][:1]]
    if not labels:
        raise InputError("None of the paper's tasks has two classes in these data; name columns with labels=.")
    return labels


def compare_prognosis(
    adata: AnnData,
    model: Any,
    labels: str | Sequence[str] | None = None,
    *,
    folds: int = 5,
    repeats: int = 1,
    seed: int = 0,
    n_jobs: int = -1,
    unit: str | None = None,
    layer: str | None = None,
    key_added: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Rebuild the paper's Tables 5 to 9: `model` with each loss, and the 20 baselines, on the same folds.

    The baselines are five classifiers on PCA or LASSO features, with and without SMOTE, all fitted within the fold.

    Parameters
    ----------
    adata
        Samples in rows, genes in columns.
    model
        A `models.CostHDL`, whose settings each fold trains anew.
    labels
        Columns of `obs` to learn. By default those of the paper's tasks that the data hold: sample type, diagnosis,
        stage, vital status.
    folds
        Folds of patients.
    repeats
        How often the folds are drawn anew.
    seed
        Of the folds and the baselines.
    n_jobs
        Cores to use; -1 is all. The result does not depend on it.
    unit
        The unit of the values, such as ``"counts"`` or ``"log2_tpm"``, unless the data state it.
    layer
        The layer that holds the values, if not ``X``.
    key_added
        A name for the results, in place of the default names below.
    copy
        Write to a copy and return it, instead of changing `adata`.

    Returns
    -------
    AnnData or None
        A copy if `copy`. Writes ``uns["compare_prognosis"]``:

        - ``losses`` (Table 5) and ``classifiers`` (Tables 6 to 9), each with ``label``, ``accuracy`` and macro
          ``precision``, ``recall`` and ``f1`` as means over folds.
        - The ``params``.

    Examples
    --------
    >>> import renalis as rn
    >>> adata = rn.datasets.kipan()[::8, :500].copy()
    >>> model = rn.models.CostHDL(hidden=[16, 8], epochs=2)  # tiny, to be quick
    >>> rn.tl.compare_prognosis(adata, model, "vital_status", folds=2)
    >>> adata.uns["compare_prognosis"]["losses"].columns.tolist()
    ['label', 'loss', 'accuracy', 'precision', 'recall', 'f1']
    >>> len(adata.uns["compare_prognosis"]["classifiers"])
    21
    """
    if not isinstance(model := load(model), CostHDL):
        raise InputError(f"The tables compare a CostHDL model, not {type(model).__name__}; give one.")
    holder, cohort = result_holder(adata, copy), in_memory(adata, unit, layer)
    labels = _tasks_of(cohort, folds) if labels is None else [labels] if isinstance(labels, str) else list(labels)
    crossed: dict[str, Any] = {"folds": folds, "repeats": repeats, "seed": seed}
    losses, classifiers = [], []
    for label in labels:
        rows = class_rows(cohort, label)
        splits = patient_splits(independent_patients(cohort), rows, label, **crossed)
        info(f"{label}: {rows.describe()}")
        for loss in progress(("mse", "focal", "total"), "Losses"):
            with quiet():
                evaluate(cohort, replace(model, loss=loss), label, baselines=False, **crossed)
            losses.append({"label": label, "loss": loss} | _paper_measures(cohort.uns["evaluate"]))
        calls = [_baseline_calls(cohort, label, split, seed, n_jobs) for split in progress(splits, "Baselines")]
        design = ["classifier", "features", "sampling"]
        for names, table in pd.concat(calls).groupby(design):
            figures = _paper_measures(fold_means(table, sorted(rows.labels.unique())))
            classifiers.append({"label": label} | dict(zip(design, names, strict=True)) | figures)
        ours = {name: losses[-1][name] for name in _PAPER_MEASURES.values()}
        classifiers.append({"label": label, "classifier": "COST-HDL", "features": "deep", "sampling": "none"} | ours)
    holder.uns[key_added or "compare_prognosis"] = {
        "losses": storable_table(pd.DataFrame(losses)),
        "classifiers": storable_table(pd.DataFrame(classifiers)),
        "params": params(model=repr(model), layer=layer, **crossed),
    }
    return holder if copy else None
