"""The simple answers that a model has to beat."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis._core.tuned_ridge import tuned_ridge
from renalis._core.uncertainty.calibration import Calibration, Rule
from renalis._data.normaliser import standardised
from renalis._data.samples import as_text
from renalis._data.stages import STAGE_LABEL, holds_stages, read_stages

_PENALTIES_PER_GENE = np.geomspace(1e-3, 30, 10)


def calls_table(classes: Sequence[str] | pd.Index, p: np.ndarray, calls: np.ndarray) -> pd.DataFrame:
    """The columns of a prediction, for a method that has no status of its own."""
    table = {"prediction": np.asarray(classes)[calls], "status": "ok"}
    return pd.DataFrame(table | {f"p_{name}": column for name, column in zip(classes, p.T, strict=True)})


def majority(sizes: pd.Series, n_samples: int) -> pd.DataFrame:
    """The largest class, with the classes' fractions as probabilities."""
    p = np.tile(sizes / sizes.sum(), (n_samples, 1))
    return calls_table(sizes.index, p, p.argmax(axis=1))


def by_category(train: pd.Series, test: pd.Series, labels: pd.Series) -> pd.DataFrame:
    """The class that a category holds most of, beyond its fraction of all."""
    overall = labels.value_counts(normalize=True).sort_index()
    counts = pd.crosstab(train[labels.index], labels).reindex(index=test, columns=overall.index).fillna(0) + overall
    p = counts.to_numpy() / counts.to_numpy().sum(axis=1, keepdims=True)
    return calls_table(overall.index, p, (p / overall.to_numpy() + 1e-9 * p).argmax(axis=1))


def _ridge(train: AnnData, test: AnnData, labels: pd.Series, rule: Rule) -> pd.DataFrame:
    """Ridge regression on the classes, from standardised genes; its penalty and calibration by leave-one-out."""
    codes, classes = pd.factorize(labels, sort=True)
    x, new = standardised(train, labels.index, test)
    held_out, scores = tuned_ridge(x, np.eye(len(classes))[codes], _PENALTIES_PER_GENE * x.shape[1], new)
    calibration = Calibration.learn(held_out, codes, rule)
    p = calibration.probabilities(scores)
    return calls_table(classes, p, calibration.calls(p))


def baseline_calls(train: AnnData, test: AnnData, labels: pd.Series, label: str, rule: Rule) -> dict[str, pd.DataFrame]:
    """Each baseline's calls on `test`. The ridge makes its calls by the model's own `rule`."""
    tables = {"majority": majority(labels.value_counts().sort_index(), test.n_obs)}
    tables["ridge"] = _ridge(train, test, labels, rule)
    if label == "project":
        return tables
    if "project" in train.obs and "project" in test.obs and train.obs["project"][labels.index].nunique() > 1:
        tables["subtype only"] = by_category(as_text(train.obs["project"]), as_text(test.obs["project"]), labels)
    staged = all(STAGE_LABEL in side.obs and holds_stages(side, STAGE_LABEL) for side in (train, test))
    if staged and "stage" not in label.lower():
        tables["stage only"] = by_category(read_stages(train, STAGE_LABEL), read_stages(test, STAGE_LABEL), labels)
    return tables
