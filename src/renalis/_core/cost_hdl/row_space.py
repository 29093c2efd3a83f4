"""COST-HDL in the row space of the training matrix, with early stopping."""

import math
from concurrent.futures import Executor

import numpy as np

from renalis._core.cost_hdl import runs
from renalis._core.cost_hdl.network import CostHDLNetwork, CostHDLSpec
from renalis._core.cost_hdl.objectives import Classes, Hazard
from renalis._core.low_rank import row_mixtures, spaced_rows
from renalis._util.messages import progress
from renalis._util.threads import thread_map

# The principal components come from a Gram matrix of at most so many rows, which bounds its time and memory.
_MAX_PCA_ROWS = 2000
# Early stopping waits so many steps of Adam, as an epoch of a small cohort is only one.
_PATIENCE = 24
# As fractions of the first held-out loss. Reconstruction alone would creep on for hundreds of epochs.
_MIN_IMPROVEMENT = {"total": 0.003, "focal": 0.003, "mse": 0.05}
# In a few dozen steps a network cannot unlearn a random start of the usual size.
_INIT_SCALE = 0.05


class _RowSpace:
    """The principal components of the `used` rows, and every row's coordinates, scaled to a mean variance of 1.

    Held-out rows must have no part in the components. They would lie on them as no new sample does, and score worse.
    """

    def __init__(self, gram: np.ndarray, spanning: np.ndarray, used: np.ndarray, rank: int) -> None:
        self.rows, self.held_out, inside = np.flatnonzero(used), np.flatnonzero(~used), used[spanning]
        mixtures, sd = row_mixtures(gram[np.ix_(spanning[inside], inside)], rank)
        self.variance = float(np.square(sd).mean())
        self.mixtures = np.zeros((len(spanning), len(sd)), np.float32)
        self.mixtures[inside] = mixtures / np.sqrt(self.variance)
        self.coordinates = gram @ self.mixtures


class _Run:
    """One network in training on a row space."""

    def __init__(
        self, space: _RowSpace, task: Classes | Hazard, n_genes: int, spec: CostHDLSpec, seed: list[int], device: str
    ) -> None:
        import torch

        from renalis._core.cost_hdl.trainer import Trainer

        self.space = space
        self.x, self.codes = (torch.as_tensor(values, device=device) for values in (space.coordinates, task.targets))
        self.trainer = Trainer(
            spec, self.x.shape[1], task.weights, bounded=False, error_scale=space.variance / n_genes,
            seed=seed, device=self.x.device, init_scale=_INIT_SCALE, head_loss=task.batch_loss,
        )  # fmt: skip

    def offsets(self) -> np.ndarray:
        """The scores of the mean sample. They differ between networks by chance, so they are taken off."""
        return self.trainer.scores(0 * self.x[:1])[0]

    def layers(self) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """Weights and biases, as the network stands."""
        weights, biases = runs.as_arrays(self.trainer.layers(), self.trainer.spec)
        return weights, [*biases[:-1], biases[-1] - self.offsets()]


def _train(members: list[_Run], task: Classes | Hazard, spec: CostHDLSpec, pool: Executor) -> tuple:
    """Train side by side. Returns the layers and held-out scores of the best epoch, all losses, and that epoch."""
    history = []
    patience = math.ceil(_PATIENCE / math.ceil(len(members[0].space.rows) / spec.batch_size))
    scores, lowest, best_epoch = np.empty((len(task.targets), len(task.weights))), np.inf, 0

    def advance(run: _Run, epoch: int) -> list[float]:
        losses = run.trainer.epoch(run.x, run.codes, run.space.rows, epoch)
        held = run.x[run.space.held_out]
        scores[run.space.held_out] = run.trainer.scores(held) - run.offsets()
        return [*losses, run.trainer.error(held) if spec.loss == "mse" else np.nan]

    for epoch in progress(range(spec.epochs), "Epochs"):
        history.append(np.mean(list(pool.map(advance, members, [epoch] * len(members))), axis=0))
        runs.check_loss(history, spec)
        if spec.loss != "mse":
            history[-1][3] = task.held_out_loss(scores)
        if history[-1][3] < lowest - _MIN_IMPROVEMENT[spec.loss] * history[0][3]:
            lowest, best_epoch, held_out = history[-1][3], epoch, scores.copy()
            best = [run.layers() for run in members]
        elif epoch >= best_epoch + patience:
            break
    return best, held_out, np.array(history), best_epoch + 1


def _factored(firsts: list[np.ndarray], spaces: list[_RowSpace], spanning: np.ndarray, rank: int) -> tuple:
    """All networks' first layers as a product of this `rank`: the weights, and the basis as combinations of rows.

    On the genes themselves they would take hundreds of megabytes.
    """
    # The R of a layer's QR decomposition has its principal components in fewer rows.
    r_factors = [np.asarray(np.linalg.qr(first, mode="r")) for first in firsts]
    mixtures = np.hstack([space.mixtures @ part.T for space, part in zip(spaces, r_factors, strict=True)])
    overlaps = [space.coordinates[spanning].T @ mixtures for space in spaces]
    basis, _ = row_mixtures(np.vstack(list(map(np.matmul, r_factors, overlaps))), rank)
    weights = [first @ (overlap @ basis) for first, overlap in zip(firsts, overlaps, strict=True)]
    return np.stack(weights), mixtures @ basis


def solve_in_row_space(
    x: np.ndarray,
    task: Classes | Hazard,
    folds: np.ndarray,
    spec: CostHDLSpec,
    rank: int,
    device: str,
    seed: int,
    n_jobs: int,
) -> runs.Trained:
    """Train a network without each fold, and keep them as they were when the folds scored best."""
    device = runs.check_device(device)
    low, span, centred = runs.min_max_scale(x)
    mean = centred.mean(axis=0)
    centred -= mean
    spanning, spanning_rows = spaced_rows(np.arange(len(x)), _MAX_PCA_ROWS), spaced_rows(centred, _MAX_PCA_ROWS)
    gram = centred @ spanning_rows.T
    spaces = thread_map(
        lambda fold: _RowSpace(gram, spanning, folds != fold, rank), list(np.unique(folds)), n_jobs, "PCA"
    )
    with runs.training_pool(spec, spaces[0].coordinates.shape, len(spaces), device, n_jobs) as pool:
        members = [_Run(space, task, x.shape[1], spec, [seed, at], device) for at, space in enumerate(spaces)]
        best, *outcome = _train(members, task, spec, pool)
    (firsts, *later), by_layer = (zip(*kind, strict=True) for kind in zip(*best, strict=True))
    first, basis = _factored([one[0] for one in firsts], spaces, spanning, rank)
    weights, biases = [first, *map(np.concatenate, later)], list(map(np.concatenate, by_layer))
    return runs.Trained(CostHDLNetwork(low, span, mean, weights, biases, spanning_rows.T @ basis), *outcome)
