"""The measures by which calls are scored."""

from collections.abc import Sequence

import numpy as np
from sklearn.metrics import f1_score, recall_score, roc_auc_score

MEASURES = ("accuracy", "balanced_accuracy", "macro_f1", "auroc")


def score(truth: np.ndarray, calls: np.ndarray, chances: np.ndarray, classes: Sequence[str]) -> dict[str, float]:
    """`MEASURES`, averaged over the classes in `truth`. `chances` has a column for each of `classes`.

    A sample without a call counts as wrong, and as equally likely to be any class.
    """
    if not len(truth):
        return dict.fromkeys(MEASURES, np.nan)
    truth, calls = truth.astype(str), calls.astype(str)
    present = np.unique(truth)
    chance_of = dict(zip(classes, np.nan_to_num(chances, nan=1 / len(classes)).T, strict=True))
    never = np.zeros(len(truth))
    aurocs = [roc_auc_score(truth == name, chance_of.get(name, never)) for name in present if len(present) > 1]
    return {
        "accuracy": float(np.mean(truth == calls)),
        "balanced_accuracy": float(recall_score(truth, calls, labels=present, average="macro")),
        "macro_f1": float(f1_score(truth, calls, labels=present, average="macro")),
        "auroc": float(np.mean(aurocs)) if aurocs else np.nan,
    }
