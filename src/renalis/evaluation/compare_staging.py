"""The staging paper's Table 5: the network beside four tuned classifiers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy.stats import loguniform
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, f1_score
from sklearn.model_selection import PredefinedSplit, RandomizedSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from renalis._core.folds import stratified_folds
from renalis._core.networks.network import NetworkSpec
from renalis._core.uncertainty.metrics import HEADLINE, score
from renalis._data.results import params, store
from renalis._data.samples import patients
from renalis._data.scale import check_logged
from renalis._data.slots import GeneMask
from renalis._data.stages import STAGE_GROUPS, STAGE_LABEL, early_or_late
from renalis._data.units import check_same_unit
from renalis._data.values import expression
from renalis._util.errors import InputError, check_count, listing
from renalis._util.messages import progress
from renalis.tl._inputs import analysed_values
from renalis.tl.staging.networks import choose_network


def _rivals(seed: int) -> dict[str, tuple[Any, dict[str, Any]]]:
    forest = {"max_features": ["sqrt", 0.1, 0.35, 0.5, 0.75, 1.0], "min_samples_leaf": [1, 2, 3, 5, 7, 10]}
    return {
        "random forest": (RandomForestClassifier(200, random_state=seed), forest),
        "SVM": (SVC(), {"C": loguniform(0.1, 100), "gamma": loguniform(1e-3, 1)}),
        # Like cforest's tests, random thresholds do not favour genes with many possible splits.
        "extra trees (stand-in for cforest)": (
            ExtraTreesClassifier(200, bootstrap=True, random_state=seed),
            forest,
        ),
        "GLM": (LogisticRegression(max_iter=5000), {"C": loguniform(1e-3, 1e3)}),
    }


def _row(by_fold: np.ndarray, truth: np.ndarray, late_score: np.ndarray, calls: np.ndarray) -> dict[str, float]:
    measures = score(truth, calls, np.column_stack([-late_score, late_score]), list(STAGE_GROUPS))
    return {
        "training_accuracy": by_fold.mean(),
        "training_sd": by_fold.std(ddof=1),
        **{name: measures[name] for name in HEADLINE},
        "f1_early": f1_score(truth == "early", calls == "early"),
        "pr_auc_late": average_precision_score(truth == "late", late_score),
    }


def compare_classifiers(
    adata: AnnData,
    validation: AnnData,
    label: str = STAGE_LABEL,
    *,
    networks: int | NetworkSpec | Sequence[NetworkSpec] = 400,
    n_settings: int = 10,
    folds: int = 10,
    seed: int = 0,
    n_jobs: int = -1,
    mask_var: GeneMask = "stage_panel",
    layer: str | None = None,
    key_added: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Tune five kinds of classifier on the same folds of `adata`, and score each once on `validation`.

    They are the network, a random forest, a radial SVM, extremely randomised trees (a stand-in for R's cforest, which
    has no Python version) and a ridge logistic GLM.

    Parameters
    ----------
    adata
        The training tumours, on a log scale.
    validation
        Tumours of other patients, on the same scale.
    label
        The column of `obs` with the pathological stage.
    networks
        How many networks to search, or the `models.NetworkSpec` or specs to try.
    n_settings
        The settings that each of the other four tries.
    folds
        Of the tuning.
    seed
        Of the folds, the settings drawn and the training.
    n_jobs
        Cores to use; -1 is all. The result does not depend on it.
    mask_var
        The genes to use: a boolean column of `var`, a boolean per gene, or None for all.
    layer
        The layer that holds the values, if not ``X``.
    key_added
        A name for the results, in place of the default names below.
    copy
        Write to a copy and return it, instead of changing `adata`.

    Returns
    -------
    AnnData or None
        A copy if `copy`. Writes ``uns["compare_classifiers"]``:

        - ``table``: a row per classifier, with its figures on `validation` and its ``settings``. ``training_accuracy``
          is the paper's column: it runs high, as the genes were chosen on those patients.
        - The ``params``.

    Examples
    --------
    >>> import renalis as rn
    >>> kirp = rn.datasets.kipan("TCGA-KIRP")[:, :40]
    >>> training, validation = kirp[::2].copy(), kirp[1::2].copy()
    >>> rn.tl.stage_genes(training)
    >>> quick = {"networks": 2, "n_settings": 1, "folds": 2, "n_jobs": 1}
    >>> rn.tl.compare_classifiers(training, validation, mask_var="stage_genes", **quick)
    >>> training.uns["compare_classifiers"]["table"][["auroc"]].round(1)
                                        auroc
    network                               0.7
    random forest                         0.7
    SVM                                   0.7
    extra trees (stand-in for cforest)    0.7
    GLM                                   0.7
    """
    check_count("n_settings", n_settings)
    check_logged(adata, layer)
    check_same_unit(adata, validation, layer)
    groups, truth = early_or_late(adata, label, folds).labels, early_or_late(validation, label, 1).labels
    if shared := sorted(set(patients(adata)) & set(patients(validation))):
        raise InputError(f"Patients {listing(shared)} are on both sides; split them with renalis.pp.split.")
    x, genes = analysed_values(adata, layer, mask_var, groups.index)
    held = expression(validation, layer, samples=truth.index, genes=genes)
    answers = truth.to_numpy(dtype=str)

    codes = pd.Index(STAGE_GROUPS).get_indexer(groups)
    search = choose_network(x, codes, networks, folds=folds, seed=seed, n_jobs=n_jobs)
    best, late = search.table.iloc[0].drop(["accuracy", "auroc"]).to_dict(), search.network.probabilities(held)[:, 1]
    rows = {"network": _row(search.accuracy_by_fold, answers, late, np.where(late > 0.5, "late", "early"))}
    chosen = [best]

    split = PredefinedSplit(stratified_folds(codes, folds, np.random.default_rng(seed)))
    for name, (estimator, space) in progress(_rivals(seed).items(), "Classifiers"):
        tuned = RandomizedSearchCV(
            Pipeline([("scale", StandardScaler()), ("model", estimator)]),
            {f"model__{setting}": values for setting, values in space.items()},
            n_iter=n_settings,
            scoring=["accuracy", "roc_auc"],
            refit=lambda results: np.argmax(results["mean_test_accuracy"] + results["mean_test_roc_auc"]),
            cv=split,
            random_state=seed,
            n_jobs=n_jobs,
        ).fit(x, groups.to_numpy(dtype=str))
        by_fold = np.array([tuned.cv_results_[f"split{k}_test_accuracy"][tuned.best_index_] for k in range(folds)])
        late = tuned.decision_function(held) if name == "SVM" else tuned.predict_proba(held)[:, 1]
        rows[name] = _row(by_fold, answers, late, tuned.predict(held))
        chosen.append({setting.removeprefix("model__"): value for setting, value in tuned.best_params_.items()})

    table = pd.DataFrame.from_dict(rows, orient="index")
    table["settings"] = [
        ", ".join(f"{name}={value:{'.3g' if isinstance(value, float) else ''}}" for name, value in settings.items())
        for settings in chosen
    ]
    result = {
        "table": table,
        "params": params(label=label, n_settings=n_settings, folds=folds, seed=seed, layer=layer),
    }
    return store(adata, copy, uns={key_added or "compare_classifiers": result})
