"""Choose among networks on folds of the training rows, and train the winner on all of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from renalis._core.networks.network import Network, NetworkSpec
from renalis._core.torch_runs import in_torch_process
from renalis._core.wilcoxon import rank_sum_test

SEARCH_BATCH_SIZE = 32


@dataclass(frozen=True)
class Search:
    """The winner, the candidates from best to worst, and their held-out scores (candidates x folds)."""

    network: Network
    ranking: np.ndarray
    accuracy: np.ndarray
    auroc: np.ndarray


def search_networks(
    x: np.ndarray,
    codes: np.ndarray,
    folds: np.ndarray | None,
    specs: Sequence[NetworkSpec],
    *,
    batch_size: int,
    seed: int,
    n_jobs: int,
) -> Search:
    """Pick the highest sum of accuracy and AUROC. Without `folds`, train the first spec unscored."""
    return in_torch_process(_search, x, codes, folds, specs, batch_size, seed, n_jobs)


def _search(
    x: np.ndarray,
    codes: np.ndarray,
    folds: np.ndarray | None,
    specs: Sequence[NetworkSpec],
    batch_size: int,
    seed: int,
    n_jobs: int,
) -> Search:
    from renalis._core.networks.training import train_networks

    def train(row_sets: list[np.ndarray], candidates: Sequence[NetworkSpec]) -> list[list[Network]]:
        return train_networks(x, codes, row_sets, candidates, batch_size=batch_size, seed=seed, n_jobs=n_jobs)

    held_rows = [] if folds is None else [folds == fold for fold in range(folds.max() + 1)]
    accuracy, auroc = np.zeros((2, len(specs), len(held_rows)))
    ranking = np.arange(len(specs))
    if held_rows:
        networks = train([np.flatnonzero(~held) for held in held_rows], specs)
        for fold, held in enumerate(held_rows):
            truth = codes[held]
            chances = np.array([by_fold[fold].probabilities(x[held]) for by_fold in networks]).T
            accuracy[:, fold] = (chances.argmax(axis=0) == truth[:, None]).mean(axis=0)
            one_against_rest = [rank_sum_test(p[truth == k], p[truth != k])[1] for k, p in enumerate(chances)]
            auroc[:, fold] = np.mean(one_against_rest, axis=0)
        ranking = np.argsort(-(accuracy + auroc).mean(axis=1), kind="stable")
    return Search(train([np.arange(len(x))], [specs[ranking[0]]])[0][0], ranking, accuracy, auroc)
