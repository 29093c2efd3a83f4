"""COST-HDL on the paper's schedule, on all genes."""

import hashlib
import time
import zipfile
from pathlib import Path

import numpy as np

from renalis._core.cost_hdl import runs
from renalis._core.cost_hdl.network import CostHDLNetwork, CostHDLSpec
from renalis._util.errors import InputError
from renalis._util.files import atomic_write
from renalis._util.messages import info, progress

_CHECKPOINT_SECONDS = 120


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
        info(f"Resuming after epoch {len(history)}.")
        return history

    def write(self, tensors: list, history: list[np.ndarray], *, last: bool) -> None:
        """After the first epoch, the `last`, and every two minutes between."""
        if last or time.monotonic() - self.written >= _CHECKPOINT_SECONDS:
            with atomic_write(self.path) as draft:
                np.savez(draft, *(tensor.cpu().numpy() for tensor in tensors), history=history)
            self.written = time.monotonic()


def solve_in_full(
    x: np.ndarray,
    codes: np.ndarray,
    held: np.ndarray,
    spec: CostHDLSpec,
    folder: Path | None,
    device: str,
    seed: int,
    n_jobs: int,
) -> runs.Trained:
    """Train one network on the rows not `held`, and keep it as it was after the epoch of lowest training loss."""
    import torch

    from renalis._core.cost_hdl.trainer import Trainer

    place = torch.device(runs.check_device(device))
    with runs.training_pool(spec, x.shape, 1, str(place), n_jobs) as pool:
        low, span, scaled = runs.min_max_scale(x[~held])
        inputs, targets = torch.as_tensor(scaled, device=place), torch.as_tensor(codes[~held], device=place)
        trainer = Trainer(
            spec, x.shape[1], runs.class_weights(codes[~held]), bounded=True, error_scale=1 / x.shape[1], seed=[seed],
            device=place, map_blocks=pool.map if place.type == "cpu" else map,
        )  # fmt: skip
        best = [layer.clone() for layer in trainer.layers()]
        checkpoint = _Checkpoint(folder, scaled, codes[~held], spec, seed, place.type) if folder else None
        history = checkpoint.resume(trainer.state() + best) if checkpoint else []
        for epoch in progress(range(len(history), spec.epochs), "Epochs"):
            history.append(np.append(trainer.epoch(inputs, targets, np.arange(len(scaled)), epoch), np.nan))
            runs.check_loss(history, spec)
            if np.argmin([losses[2] for losses in history]) == epoch:
                for kept, layer in zip(best, trainer.layers(), strict=True):
                    kept.copy_(layer)
            if checkpoint:
                checkpoint.write(trainer.state() + best, history, last=epoch == spec.epochs - 1)
        del trainer  # frees Adam's state before the weights are copied
        network = CostHDLNetwork(low, span, scaled.mean(axis=0), *runs.as_arrays(best, spec))
    held_out = np.full((len(x), codes.max() + 1), np.nan)
    held_out[held] = network.scores(x[held])
    best_epoch = int(np.argmin([losses[2] for losses in history])) + 1
    return runs.Trained(network, held_out, np.array(history), best_epoch, checkpoint.path if checkpoint else None)
