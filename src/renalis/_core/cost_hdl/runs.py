"""What COST-HDL's two solvers share: scaling, the checks on a run, and its result."""

from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil

from renalis._core.cost_hdl.network import CostHDLNetwork, CostHDLSpec
from renalis._core.torch_runs import one_torch_thread
from renalis._util.errors import InputError, TrainingError
from renalis._util.threads import worker_count


@dataclass(frozen=True)
class Trained:
    """A network; each row's held-out scores, or NaN; per epoch its mse, focal, total and held-out loss."""

    network: CostHDLNetwork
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
def training_pool(spec: CostHDLSpec, shape: tuple, members: int, device: str, n_jobs: int) -> Iterator[Executor]:
    """Threads to train on. A job that cannot fit in memory is refused, and one that runs out all the same says so."""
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
        with one_torch_thread() as limit, ThreadPoolExecutor(worker_count(n_jobs), initializer=limit) as pool:
            yield pool
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, MemoryError) or "memory" in str(error):
            raise TrainingError(f"Training needs {needed / 1e9:.1f} GB and ran out of memory; {remedy}.") from error
        raise


def check_loss(history: list[np.ndarray], spec: CostHDLSpec) -> None:
    """Stop a run whose last epoch has diverged."""
    total = history[-1][2]
    # An untrained network has a loss of about 1.
    if not total < 100 * max(1, spec.gamma):
        raise TrainingError(
            f"The loss diverged to {total:.3g} in epoch {len(history)}; use a learning_rate below "
            f"{spec.learning_rate:g}."
        )


def min_max_scale(x: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each gene's lowest value and span, and the values scaled by them to [0, 1]."""
    low = x.min(axis=0)
    span = x.max(axis=0) - low
    span[span == 0] = 1
    scaled = x - low
    scaled /= span
    return low, span, scaled


def class_weights(codes: np.ndarray) -> np.ndarray:
    """Inverse to frequency, with a mean of 1 over the rows."""
    sizes = np.bincount(codes)
    return len(codes) / (len(sizes) * sizes)


def as_arrays(layers: list, spec: CostHDLSpec) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """A copy of `Trainer.layers`, as the weights and biases of a `CostHDLNetwork` with one member."""
    depth, arrays = len(spec.hidden) + 2, [tensor.cpu().numpy()[None].copy() for tensor in layers]
    n_blocks = len(arrays) - 2 * depth + 1
    return [np.concatenate(arrays[:n_blocks], axis=2), *arrays[n_blocks:-depth]], arrays[-depth:]
