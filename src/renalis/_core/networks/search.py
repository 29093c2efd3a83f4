"""Train and score networks, from a process that need not hold torch."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from renalis._core.networks.network import Network, NetworkSpec
from renalis._core.torch_runs import in_torch_process
from renalis._core.wilcoxon import rank_sum_test


def _train_networks(*arguments: Any) -> list[list[Network]]:
    from renalis._core.networks.training import train_networks

    return train_networks(*arguments)


def train_network(x: np.ndarray, codes: np.ndarray, spec: NetworkSpec, batch_size: int, seed: int) -> Network:
    """One network on all rows."""
    return in_torch_process(_train_networks, x, codes, [np.arange(len(x))], [spec], batch_size, seed, 1)[0][0]


def cross_validate_networks(
    x: np.ndarray,
    codes: np.ndarray,
    folds: np.ndarray,
    specs: Sequence[NetworkSpec],
    batch_size: int,
    seed: int,
    n_jobs: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Held-out accuracy and AUROC, each as specs x folds."""
    row_sets = [np.flatnonzero(folds != fold) for fold in range(folds.max() + 1)]
    networks = in_torch_process(_train_networks, x, codes, row_sets, specs, batch_size, seed, n_jobs)
    accuracy, auroc = np.zeros((2, len(specs), len(row_sets)))
    for fold in range(len(row_sets)):
        truth = codes[folds == fold]
        probabilities = np.array([by_fold[fold].probabilities(x[folds == fold]) for by_fold in networks]).T
        accuracy[:, fold] = (probabilities.argmax(axis=0) == truth[:, None]).mean(axis=0)
        one_against_rest = [rank_sum_test(p[truth == k], p[truth != k])[1] for k, p in enumerate(probabilities)]
        auroc[:, fold] = np.mean(one_against_rest, axis=0)
    return accuracy, auroc
