"""COST-HDL's two schedules: the paper's on all genes, and a short one in the row space."""

import hashlib
import time
import zipfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil

from renalis._core.calibration import softmax
from renalis._core.hybrid_network import HybridNetwork, HybridSpec
from renalis._core.low_rank import principal_axes, spaced_rows
from renalis._core.torch_runs import one_torch_thread
from renalis._util.errors import InputError, TrainingError
from renalis._util.files import staged
from renalis._util.messages import progress, tell
from renalis._util.threads import worker_count

_CHECKPOINT_SECONDS = 120
_ROWS_FOR_BASIS = 2000
_PATIENCE, _LEAST_GAIN = 4, 0.003
# In a few dozen steps a network cannot unlearn a random start of the usual size.
_FIRST_SCALE = 0.05
_TEMPERATURES = np.geomspace(0.1, 30, 40)[:, None, None]


@dataclass(frozen=True)
class Trained:
    """A network; each row's held-out scores, or NaN; per epoch its mse, focal, total and held-out loss."""

    network: HybridNetwork
    held_out: np.ndarray
    history: np.ndarray
    best_epoch: int
    checkpoint: Path | None = None


def check_device(name: str) -> str:
    """The device that `name` asks for, if this machine has it."""
    import torch

    counts = {"cuda": torch.cuda.device_count(), "mps": int(torch.backends.mps.is_available()), "cpu": 1}
    if name == "auto":
        return next(kind for kind, count in counts.items() if count)
    kind, _, number = name.partition(":")
    if not (number or "0").isdecimal() or int(number or 0) >= counts.get(kind, 0):
        present = ", ".join(repr(kind) for kind, count in counts.items() if count)
        raise InputError(f"torch finds no device {name!r} here; use one of {present}, or install torch for your GPU.")
    return name


@contextmanager
def _room_for(spec: HybridSpec, shape: tuple[int, int], members: int, device: str) -> Iterator[None]:
    """Refuse a job that cannot fit before it starts, and name the cause if it runs out all the same."""
    import torch

    # The weights, Adam's two moments, the best weights so far, and the result.
    needed = 4 * (5 * members * sum(a * b for a, b in spec.widths(shape[1], 2)) + shape[0] * shape[1])
    free = torch.cuda.mem_get_info(device)[0] if device.startswith("cuda") else psutil.virtual_memory().available
    remedy = "use solver='rowspace', fewer genes, narrower layers or a larger machine"
    if needed > free:
        raise TrainingError(
            f"Training needs {needed / 1e9:.1f} GB and {device} has {free / 1e9:.1f} GB free; {remedy}."
        )
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, MemoryError) or "memory" in str(error):
            raise TrainingError(f"Training needs {needed / 1e9:.1f} GB and ran out of memory; {remedy}.") from error
        raise


def _check_loss(history: list[np.ndarray], spec: HybridSpec) -> None:
    total = history[-1][2]
    # An untrained network has a loss of about 1.
    if not total < 100 * max(1, spec.gamma):
        raise TrainingError(
            f"The loss diverged to {total:.3g} in epoch {len(history)}; use a learning_rate below "
            f"{spec.learning_rate:g}."
        )


def _unit_range(x: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each gene's lowest value and span, and the values scaled by them to [0, 1]."""
    low = x.min(axis=0)
    span = x.max(axis=0) - low
    span[span == 0] = 1
    scaled = x - low
    scaled /= span
    return low, span, scaled


def _class_weights(codes: np.ndarray) -> np.ndarray:
    sizes = np.bincount(codes)
    return len(codes) / (len(sizes) * sizes)


def _stacked(members: list[list], spec: HybridSpec) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """The members' `Trainer.layers` as weights and biases."""
    depth = len(spec.hidden) + 2
    arrays = [np.stack([tensor.cpu().numpy() for tensor in layer]) for layer in zip(*members, strict=True)]
    n_blocks = len(arrays) - 2 * depth + 1
    return [np.concatenate(arrays[:n_blocks], axis=2), *arrays[n_blocks:-depth]], arrays[-depth:]


def _tempered_loss(scores: np.ndarray, codes: np.ndarray, weights: np.ndarray) -> float:
    """Weighted cross-entropy at the best temperature, as overconfidence alone is mended by calibration."""
    right = softmax(scores * _TEMPERATURES)[:, np.arange(len(codes)), codes]
    return float(-(np.log(right.clip(1e-12)) * weights[codes]).mean(axis=1).max())


def solve_in_row_space(
    x: np.ndarray,
    codes: np.ndarray,
    folds: np.ndarray,
    spec: HybridSpec,
    rank: int,
    device: str,
    seed: int,
    n_jobs: int,
) -> Trained:
    """Train a network without each fold, side by side, and keep them as they were when the folds scored best."""
    import torch

    from renalis._core.hybrid_trainer import Trainer

    place = torch.device(check_device(device))
    low, span, centred = _unit_range(x)
    mean = centred.mean(axis=0)
    centred -= mean
    basis, spread = principal_axes(spaced_rows(centred, _ROWS_FOR_BASIS), rank)
    unit = float(np.sqrt(np.square(spread).mean()))  # inputs of variance 1 suit the initial weights
    basis /= unit
    coordinates, weights = centred @ basis, _class_weights(codes)
    held_rows = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]

    with (
        _room_for(spec, coordinates.shape, len(held_rows), str(place)),
        one_torch_thread() as limit,
        ThreadPoolExecutor(worker_count(n_jobs), initializer=limit) as pool,
    ):
        inputs, targets = torch.as_tensor(coordinates, device=place), torch.as_tensor(codes, device=place)
        common = {"bounded": False, "error_scale": unit**2 / x.shape[1], "device": place, "first_scale": _FIRST_SCALE}
        members = [Trainer(spec, basis.shape[1], weights, seed=[seed, at], **common) for at in range(len(held_rows))]
        history: list[np.ndarray] = []
        scores, lowest, best_epoch = np.empty((len(x), len(weights))), np.inf, 0

        def advance(at: int) -> list[float]:
            member, held = members[at], held_rows[at]
            losses = member.epoch(inputs, targets, np.setdiff1d(np.arange(len(x)), held), len(history))
            scores[held] = member.scores(inputs[held])
            return [*losses, member.error(inputs[held]) if spec.loss == "mse" else np.nan]

        for epoch in progress(range(spec.epochs), "Epochs"):
            history.append(np.mean(list(pool.map(advance, range(len(members)))), axis=0))
            _check_loss(history, spec)
            if spec.loss != "mse":
                history[-1][3] = _tempered_loss(scores, codes, weights)
            if history[-1][3] < lowest - _LEAST_GAIN * history[0][3]:
                lowest, best_epoch, held_out = history[-1][3], epoch, scores.copy()
                best = _stacked([member.layers() for member in members], spec)
            elif epoch >= best_epoch + _PATIENCE:
                break
    return Trained(HybridNetwork(low, span, mean, *best, basis), held_out, np.array(history), best_epoch + 1)


class _Checkpoint:
    """A file in `folder`, named after the job, so that only the same job resumes from it."""

    def __init__(self, folder: Path, *job: object) -> None:
        digest = hashlib.blake2b(digest_size=8)
        for part in job:
            digest.update(np.ascontiguousarray(part).data if isinstance(part, np.ndarray) else repr(part).encode())
        self.path, self.written = folder / f"cost-hdl-{digest.hexdigest()}.npz", -np.inf

    def resume(self, tensors: list) -> list[np.ndarray]:
        """Fill `tensors` and return the history, if the job has been started before."""
        if not self.path.exists():
            return []
        try:
            with self.path.open("rb") as file, np.load(file) as saved:
                for at, tensor in enumerate(tensors):
                    tensor.copy_(tensor.new_tensor(saved[f"arr_{at}"]))
                history = list(saved["history"])
        except (zipfile.BadZipFile, EOFError, KeyError, ValueError) as error:
            raise InputError(f"The checkpoint {self.path} is damaged ({error}); delete it to start anew.") from error
        tell(f"Resuming after epoch {len(history)}.")
        return history

    def write(self, tensors: list, history: list[np.ndarray], *, last: bool) -> None:
        """After the first epoch, the `last`, and every two minutes between."""
        if last or time.monotonic() - self.written >= _CHECKPOINT_SECONDS:
            with staged(self.path) as draft:
                np.savez(draft, *(tensor.cpu().numpy() for tensor in tensors), history=history)
            self.written = time.monotonic()


def solve_in_full(
    x: np.ndarray,
    codes: np.ndarray,
    held: np.ndarray,
    spec: HybridSpec,
    folder: Path | None,
    device: str,
    seed: int,
    n_jobs: int,
) -> Trained:
    """Train one network on the rows not `held`, and keep it as it was after the epoch of lowest training loss."""
    import torch

    from renalis._core.hybrid_trainer import Trainer

    place = torch.device(check_device(device))
    with (
        _room_for(spec, x.shape, 1, str(place)),
        one_torch_thread() as limit,
        ThreadPoolExecutor(worker_count(n_jobs), initializer=limit) as pool,
    ):
        low, span, scaled = _unit_range(x[~held])
        inputs, targets = torch.as_tensor(scaled, device=place), torch.as_tensor(codes[~held], device=place)
        trainer = Trainer(
            spec, x.shape[1], _class_weights(codes[~held]), bounded=True, error_scale=1 / x.shape[1], seed=[seed],
            device=place, spread=pool.map if place.type == "cpu" else map,
        )  # fmt: skip
        best = [layer.clone() for layer in trainer.layers()]
        checkpoint = _Checkpoint(folder, scaled, codes[~held], spec, seed, place.type) if folder else None
        history = checkpoint.resume(trainer.state() + best) if checkpoint else []
        for epoch in progress(range(len(history), spec.epochs), "Epochs"):
            history.append(np.append(trainer.epoch(inputs, targets, np.arange(len(scaled)), epoch), np.nan))
            _check_loss(history, spec)
            if np.argmin([losses[2] for losses in history]) == epoch:
                for kept, layer in zip(best, trainer.layers(), strict=True):
                    kept.copy_(layer)
            if checkpoint:
                checkpoint.write(trainer.state() + best, history, last=epoch == spec.epochs - 1)
        del trainer
        network = HybridNetwork(low, span, scaled.mean(axis=0), *_stacked([best], spec))
    held_out = np.full((len(x), codes.max() + 1), np.nan)
    held_out[held] = network.scores(x[held])
    best_epoch = int(np.argmin([losses[2] for losses in history])) + 1
    return Trained(network, held_out, np.array(history), best_epoch, checkpoint.path if checkpoint else None)
