"""An ensemble of small networks, from centred expression to class scores and tissue fractions."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np

_HIDDEN = (128, 192)
_SATURATION = 3  # log2 units from the centre, beyond which a gene counts little more
_BATCH, _BATCHES_KEPT, _USES_PER_BATCH = 256, 100, 3
_LEARNING_RATE, _WEIGHT_DECAY, _LABEL_SMOOTHING = 4e-3, 0.3, 0.1


def _inputs(centred: np.ndarray) -> np.ndarray:
    """A gene that was not measured adds nothing, and the others make up for it."""
    measured = np.isfinite(centred).mean(axis=1, keepdims=True, dtype=np.float32).clip(0.01)
    return np.nan_to_num(np.tanh(centred / _SATURATION), copy=False) * (0.75 / measured)


def _layers(inputs: Any, weights: Any, biases: Any) -> list[Any]:
    """Each layer's members x rows x units before its ReLU, for NumPy arrays and torch tensors alike."""
    layers = [inputs @ weights[0] + biases[0]]
    for weight, bias in zip(weights[1:], biases[1:], strict=True):
        layers.append(layers[-1].clip(0) @ weight + bias)
    return layers


def _heads(last: Any) -> tuple[Any, Any]:
    """The last layer holds a score for each class, then the logits of `Biopsies.fractions`."""
    n_classes = last.shape[-1] // 2
    return last[..., :n_classes], last[..., n_classes:]


@dataclass(frozen=True)
class Ensemble:
    """For each layer, `weights` is members x inputs x units and `biases` is members x 1 x units."""

    weights: list[np.ndarray]
    biases: list[np.ndarray]

    @classmethod
    def learn(
        cls, draw: Callable[[int], tuple[np.ndarray, ...]], members: int, steps: int, rng: np.random.Generator
    ) -> Self:
        """From what `draw` gives for a number of rows: centred expression, classes and fractions."""
        import torch
        from torch.nn.functional import cross_entropy

        n_genes, _, n_fractions = (array.shape[-1] for array in draw(1))
        shapes = list(pairwise([n_genes, *_HIDDEN, 2 * n_fractions - 1]))
        starts = [rng.uniform(-1, 1, (members, *shape)) / np.sqrt(shape[0]) for shape in shapes]
        starts[0] /= 10  # what is left of a random start passes on a protocol's noise
        weights = [torch.tensor(start, dtype=torch.float32, requires_grad=True) for start in starts]
        biases = [torch.zeros(members, 1, units, dtype=torch.float32, requires_grad=True) for _, units in shapes]
        optimiser = torch.optim.AdamW(weights + biases, weight_decay=_WEIGHT_DECAY, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(
            optimiser, _LEARNING_RATE, steps, pct_start=0.1, cycle_momentum=False
        )
        recent: deque[list[torch.Tensor]] = deque(maxlen=_BATCHES_KEPT)
        for step in range(steps):
            if fresh := step % _USES_PER_BATCH == 0:  # simulating costs more than learning
                centred, *targets = draw(_BATCH)
                recent.append([torch.from_numpy(array) for array in (_inputs(centred), *targets)])
            inputs, codes, fractions = recent[-1 if fresh else rng.integers(len(recent))]
            losses = [
                cross_entropy(scores, codes, label_smoothing=_LABEL_SMOOTHING) + cross_entropy(logits, fractions)
                for scores, logits in map(_heads, _layers(inputs, weights, biases)[-1])
            ]
            optimiser.zero_grad()
            torch.stack(losses).sum().backward()
            optimiser.step()
            schedule.step()
        return cls(*([tensor.detach().numpy() for tensor in group] for group in (weights, biases)))

    def outputs(self, centred: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The members' mean scores, and mean logits of the fractions."""
        return _heads(_layers(_inputs(centred), self.weights, self.biases)[-1].mean(axis=0))

    def contributions(self, centred: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """Input times gradient, of the score of each row's class above the mean score."""
        inputs, to_scores = _inputs(centred), _heads(self.weights[-1])[0].mT
        gradient = to_scores[:, codes] - to_scores.mean(axis=1, keepdims=True)
        hidden = _layers(inputs, self.weights, self.biases)[:-1]
        for weight, layer in zip(self.weights[-2::-1], hidden[::-1], strict=True):
            gradient = (gradient * (layer > 0)) @ weight.mT
        return inputs * gradient.mean(axis=0)
