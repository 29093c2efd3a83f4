"""The origin paper's comparison of five classifiers."""

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from renalis._core.relief.estimators import ReliefFkRF, ReliefFkRFw
from renalis._data.intake import in_memory
from renalis._data.replicates import independent_patients
from renalis._data.results import params, storable_table, store
from renalis._data.samples import only_these
from renalis._data.scale import log_values
from renalis._data.tissues import ORIGIN_LABEL, origin_rows
from renalis._data.units import settle_unit
from renalis._data.values import Values, expression
from renalis._util.messages import info, progress, quiet
from renalis.evaluation.scores import class_scores
from renalis.evaluation.splits import patient_splits
from renalis.tl.origin.panel import choose_origin_panel

_PAPER_MEASURES = ["accuracy", "precision", "sensitivity", "specificity", "f1"]


def compare_origin(
    adata: AnnData,
    label: str = ORIGIN_LABEL,
    *,
    folds: int = 5,
    repeats: int = 1,
    n_trees: int = 500,
    seed: int = 0,
    n_jobs: int = -1,
    unit: str | None = None,
    layer: str | None = None,
    key_added: str | None = None,
    copy: bool = False,
    **settings: Any,
) -> AnnData | None:
    """Score an SVM, a tree, a random forest, ReliefFk_RF and ReliefFk_RFw on the same patient-wise folds.

    All five get the genes that `origin_panel` chooses within the fold.

    Parameters
    ----------
    adata
        Samples of several cancers.
    label
        The column of `obs` that names each sample's cancer.
    folds
        Folds of patients.
    repeats
        How often the folds are drawn anew.
    n_trees
        Trees in each forest.
    seed
        Of the folds and the trees.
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
    **settings
        Of `origin_panel`, such as ``n_genes``.

    Returns
    -------
    AnnData or None
        A copy if `copy`. Writes ``uns["compare_origin"]``:

        - ``per_class``: the paper's five measures of each class against the rest.
        - ``table``: their means. The paper's accuracy is ``one_vs_rest_accuracy``; ``accuracy`` is the plain fraction
          of right calls.
        - ``predictions``, for `pl.confusion`, and the ``params``.

    Examples
    --------
    >>> import renalis as rn
    >>> adata = rn.datasets.kipan()[::2, :500].copy()
    >>> rn.tl.compare_origin(adata, "project", folds=2, n_trees=30)
    >>> adata.uns["compare_origin"]["table"][["accuracy", "f1"]].round(2)
                   accuracy    f1
    SVM                0.92  0.92
    Decision tree      0.85  0.81
    Random forest      0.93  0.92
    ReliefFk_RF        0.92  0.92
    ReliefFk_RFw       0.91  0.91
    """
    rows = origin_rows(adata, label, normals=False, metastases=False)
    splits = patient_splits(
        independent_patients(in_memory(adata, unit, layer)), rows, label, folds=folds, repeats=repeats, seed=seed
    )
    info(rows.describe())
    # Each sample is logged on its own, so doing it once for all folds leaks nothing.
    x, log_unit = log_values(Values(adata, layer), settle_unit(adata, unit, layer))
    logged = AnnData(x, adata.obs.copy(), adata.var[[]], {"unit": log_unit})
    forest: dict[str, Any] = {"n_estimators": n_trees, "random_state": seed, "n_jobs": n_jobs}
    classifiers = {
        "SVM": make_pipeline(StandardScaler(), SVC()),
        "Decision tree": DecisionTreeClassifier(random_state=seed),
        "Random forest": RandomForestClassifier(**forest),
        "ReliefFk_RF": ReliefFkRF(**forest),
        "ReliefFk_RFw": ReliefFkRFw(**forest),
    }
    tables = []
    for split in progress(splits, "Folds"):
        train, labels = only_these(logged, split.train), rows.labels.drop(split.truth.index)
        with quiet():
            panel = choose_origin_panel(train, label, n_jobs=n_jobs, **settings).genes.query("panel").index
            known, new = (expression(logged, samples=side.index, genes=panel) for side in (labels, split.truth))
            for name, classifier in classifiers.items():
                calls = classifier.fit(known, labels.to_numpy(dtype=str)).predict(new)
                design = {"classifier": name, "repeat": split.repeat, "fold": split.fold, "sample": split.truth.index}
                tables.append(pd.DataFrame(design | {"prediction": calls, "truth": split.truth.to_numpy()}))

    predictions, classes = pd.concat(tables, ignore_index=True), sorted(rows.labels.unique())
    by_classifier = dict(list(predictions.groupby("classifier", sort=False)))
    per_class = pd.concat(
        {
            name: class_scores(part.assign(fold=1), classes, np.ones((1, len(part))))[_PAPER_MEASURES]
            for name, part in by_classifier.items()
        },
        names=["classifier", "class"],
    )
    table = per_class.groupby("classifier", sort=False).mean().rename(columns={"accuracy": "one_vs_rest_accuracy"})
    table.insert(0, "accuracy", [(part["prediction"] == part["truth"]).mean() for part in by_classifier.values()])
    result = {
        "table": table.rename_axis(None),
        "per_class": storable_table(per_class.reset_index()),
        "predictions": storable_table(predictions),
        "params": params(
            label=label, folds=folds, repeats=repeats, n_trees=n_trees, seed=seed, layer=layer, **settings
        ),
    }
    return store(adata, copy, uns={key_added or "compare_origin": result})
