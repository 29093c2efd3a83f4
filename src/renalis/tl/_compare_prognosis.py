"""The COST-HDL paper's comparisons: its loss ablation, its 20 baselines, and its three kinds of features."""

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

from renalis._core.folds import deal_folds
from renalis._core.lasso import cross_validate
from renalis._core.low_rank import principal_axes, spaced_rows
from renalis._data.matrix import result_holder
from renalis._data.profile import Profile
from renalis._data.samples import check_classes
from renalis._data.stages import STAGE_LABEL, class_rows
from renalis._data.survival import VITAL_LABEL
from renalis._data.units import settle_unit
from renalis._util.errors import InputError, check_count
from renalis._util.messages import hushed, progress, tell
from renalis.tl._evaluate import evaluate
from renalis.tl._inputs import params, storable_table
from renalis.tl._scores import fold_means
from renalis.tl._splits import Split, in_memory, patient_splits

# The columns that can stand for each of the paper's tasks, best first.
_TASKS = (("sample_type",), ("icd_10_code", "primary_diagnosis", "project"), (STAGE_LABEL,), (VITAL_LABEL,))
_PAPER_MEASURES = {
    "accuracy": "accuracy",
    "macro_precision": "precision",
    "balanced_accuracy": "recall",
    "macro_f1": "f1",
}
_COMPONENTS, _NEIGHBOURS, _LEAST_GENES = 100, 5, 2


def _lasso_genes(x: np.ndarray, labels: pd.Series, seed: int, n_jobs: int) -> np.ndarray:
    """Mark the standardised genes that are selected at ``lambda.min``, or at the first penalty that selects two."""
    usable = labels.duplicated(keep=False).to_numpy()
    x, codes = x[usable].astype(float), pd.factorize(labels[usable], sort=True)[0]
    folds, classes = deal_folds(codes, 5, np.random.default_rng(seed)), np.eye(codes.max() + 1)[codes]
    highest = np.abs((classes - classes.mean(axis=0)).T @ x).max() / len(x)
    # The small penalties take nearly all the time, so the path goes on only while the error still falls.
    for steps in (16, 28, 46):
        lambdas = highest * 0.9 ** np.arange(steps)
        path, curve = cross_validate(x, codes, folds, alpha=1, loss="deviance", lambdas=lambdas, n_jobs=n_jobs)
        if curve.best("min") < steps - 3:
            break
    sizes = path.selected.sum(axis=1)
    return path.selected[max(curve.best("min"), int(np.argmax(sizes >= min(_LEAST_GENES, sizes[-1]))))]


def _shallow_features(
    train: AnnData, labels: pd.Series, test: AnnData, seed: int, n_jobs: int
) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """100 principal components, and the genes that a lasso selects: for the labelled rows, and for `test`."""
    profile, x = Profile.learn(train, labels.index, train.uns["unit"], None)
    mean, sd = x.mean(axis=0), x.std(axis=0).clip(1e-3)
    x, new = (x - mean) / sd, np.nan_to_num((profile.apply(test, None, None) - mean) / sd)
    axes, spread = principal_axes(spaced_rows(x, 2000), _COMPONENTS)
    axes = axes / np.sqrt(np.square(spread).mean())  # a mean variance of 1, as the kernel SVM and the network expect

    genes = _lasso_genes(x, labels, seed, n_jobs)
    return {"PCA": (x @ axes, new @ axes), "LASSO": (x[:, genes].astype(float), new[:, genes])}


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
    features = _shallow_features(train, labels, cohort[split.truth.index].copy(), seed, n_jobs)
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
    key_added: str = "prognosis_tables",
    copy: bool = False,
) -> AnnData | None:
    """Rebuild the paper's Tables 5 to 9: `model` with each loss, and the 20 baselines, on the same folds.

    The baselines are five classifiers on PCA or LASSO features, with and without SMOTE, all fitted within the fold.

    Parameters
    ----------
    model
        A `models.CostHDL`.
    labels
        By default those of the paper's tasks that the data hold: sample type, diagnosis, stage, vital status.

    Returns
    -------
    A copy if `copy`. Writes ``uns[key_added]``: ``losses`` (Table 5) and ``classifiers`` (Tables 6 to 9), each with
    ``label``, ``accuracy`` and macro ``precision``, ``recall`` and ``f1`` as means over folds; and ``params``.
    """
    if not hasattr(model, "loss"):
        raise InputError(f"The tables compare a CostHDL model, not {type(model).__name__}; give one.")
    holder, cohort = result_holder(adata, copy), in_memory(adata, settle_unit(adata, unit, layer), layer)
    labels = _tasks_of(cohort, folds) if labels is None else [labels] if isinstance(labels, str) else list(labels)
    crossed: dict[str, Any] = {"folds": folds, "repeats": repeats, "seed": seed}
    losses, classifiers = [], []
    for label in labels:
        rows = class_rows(cohort, label)
        splits = patient_splits(cohort, rows, label, **crossed)
        tell(f"{label}: {rows.describe()}")
        for loss in progress(("mse", "focal", "total"), "Losses"):
            with hushed():
                evaluate(cohort, replace(model, loss=loss), label, baselines=False, **crossed)
            losses.append({"label": label, "loss": loss} | _paper_measures(cohort.uns["evaluate"]))
        calls = [_baseline_calls(cohort, label, split, seed, n_jobs) for split in progress(splits, "Baselines")]
        design = ["classifier", "features", "sampling"]
        for names, table in pd.concat(calls).groupby(design):
            figures = _paper_measures(fold_means(table, sorted(rows.labels.unique())))
            classifiers.append({"label": label} | dict(zip(design, names, strict=True)) | figures)
        ours = {name: losses[-1][name] for name in _PAPER_MEASURES.values()}
        classifiers.append({"label": label, "classifier": "COST-HDL", "features": "deep", "sampling": "none"} | ours)
    holder.uns[key_added] = {
        "losses": storable_table(pd.DataFrame(losses)),
        "classifiers": storable_table(pd.DataFrame(classifiers)),
        "params": params(model=repr(model), layer=layer, **crossed),
    }
    return holder if copy else None


def feature_maps(
    adata: AnnData,
    model: Any,
    *,
    training: AnnData | None = None,
    seed: int = 0,
    n_jobs: int = -1,
    unit: str | None = None,
    layer: str | None = None,
    key_added: str = "tsne",
    copy: bool = False,
) -> AnnData | None:
    """Place the samples by t-SNE of a trained CostHDL's deep features, of PCA and of LASSO (Figures 2 to 5).

    Parameters
    ----------
    training
        The samples that `model` learned from, on which PCA and LASSO are fitted too; by default `adata`. Training
        samples separate even on meaningless labels, so judge by held-out ones.

    Returns
    -------
    A copy if `copy`. Writes ``obsm["X_" + key_added + "_deep"]`` and its ``_pca`` and ``_lasso`` kin, for
    `pl.feature_map` or scanpy's ``pl.embedding``, and ``uns[key_added + "_maps"]`` (``n_features``, ``params``).
    """
    from sklearn.manifold import TSNE

    if not hasattr(model, "transform"):
        raise InputError(f"Deep features come from a CostHDL model, not {type(model).__name__}; give one.")
    shown = in_memory(adata, settle_unit(adata, unit, layer), layer)
    check_count("samples", shown.n_obs, 4)
    features = {"deep": np.nan_to_num(model.transform(shown))}
    train = shown if training is None else in_memory(training, settle_unit(training, unit, layer), layer)
    label = model.provenance_.label
    rows = class_rows(train, label)
    check_classes(rows, label, 1)
    features |= {
        name.lower(): new for name, (_, new) in _shallow_features(train, rows.labels, shown, seed, n_jobs).items()
    }
    adata = result_holder(adata, copy)
    for name, values in progress(features.items(), "t-SNE"):
        tsne = TSNE(
            perplexity=min(30, (len(values) - 1) / 3),
            random_state=seed,
            init="pca" if values.shape[1] > 1 else "random",
        )
        adata.obsm[f"X_{key_added}_{name}"] = tsne.fit_transform(values)
    adata.uns[f"{key_added}_maps"] = {
        "n_features": {name: values.shape[1] for name, values in features.items()},
        "params": params(model=repr(model), label=label, seed=seed, layer=layer),
    }
    return adata if copy else None
