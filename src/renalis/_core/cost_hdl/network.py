"""COST-HDL's settings, and its trained encoder and head without torch."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

LOSSES = ("total", "focal", "mse")
AUTOENCODERS = ("plain", "denoising", "variational")
# Midpoints on the straight path from the mean sample, at which integrated gradients are taken.
_INTEGRATION_STEPS = 16


@dataclass(frozen=True)
class CostHDLSpec:
    """The shape, loss and schedule of one network."""

    hidden: tuple[int, ...]
    head: int
    dropout: float
    gamma: float
    loss: str
    autoencoder: str
    noise: float
    epochs: int
    learning_rate: float
    batch_size: int

    def widths(self, n_inputs: int, n_classes: int) -> list[tuple[int, int]]:
        """Inputs and outputs of each layer, from the first of the encoder to the last of the head."""
        return list(pairwise([n_inputs, *self.hidden, self.head, n_classes]))


@dataclass(frozen=True)
class CostHDLNetwork:
    """One or more networks whose scores are averaged. Each layer is members x outputs x inputs.

    Genes are scaled to [0, 1] by `low` and `span`. With a `basis` the first layer reads coordinates of the
    centred genes, so its weights on the genes themselves are the product of the two.
    """

    low: np.ndarray
    span: np.ndarray
    mean: np.ndarray
    weights: list[np.ndarray]
    biases: list[np.ndarray]
    basis: np.ndarray | None = None

    def __post_init__(self) -> None:
        if [weight.shape[:2] for weight in self.weights] != [bias.shape for bias in self.biases]:
            raise ValueError("the weights and the biases differ in shape")

    def _scaled(self, x: np.ndarray) -> np.ndarray:
        return np.clip((x - self.low) / self.span, 0, 1)

    def _has_relu(self, depth: int) -> bool:
        """Every layer ends in a ReLU, but for the deep features and the scores."""
        return depth not in (len(self.weights) - 3, len(self.weights) - 1)

    def _forward(self, first: np.ndarray) -> list[np.ndarray]:
        """Each layer's output (members x rows x units), given the first's weighted sums."""
        signals: list[np.ndarray] = []
        for depth, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            signal = (signals[-1] @ weight.mT if depth else first) + bias[:, None]
            signals.append(np.maximum(signal, 0) if self._has_relu(depth) else signal)
        return signals

    def _first(self, scaled: np.ndarray) -> np.ndarray:
        return (scaled if self.basis is None else (scaled - self.mean) @ self.basis) @ self.weights[0].mT

    def features(self, x: np.ndarray) -> np.ndarray:
        """The deep features, of the first member."""
        return self._forward(self._first(self._scaled(x)))[-3][0]

    def scores(self, x: np.ndarray) -> np.ndarray:
        """Rows x classes."""
        return self._forward(self._first(self._scaled(x)))[-1].mean(axis=0)

    def contributions(self, x: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """Integrated gradients: what each gene adds to a class's score, beside the mean sample."""
        scaled = self._scaled(x)
        start, end = self._first(self.mean[None].astype(float)), self._first(scaled)
        n_classes = self.weights[-1].shape[1]
        integrated = np.zeros_like(end)
        for fraction in (np.arange(_INTEGRATION_STEPS) + 0.5) / _INTEGRATION_STEPS:
            signals = self._forward(start + fraction * (end - start))
            gradient = np.eye(n_classes)[codes] - 1 / n_classes
            for depth in range(len(self.weights) - 2, -1, -1):
                gradient = gradient @ self.weights[depth + 1]
                gradient = gradient * (signals[depth] > 0) if self._has_relu(depth) else gradient
            integrated += gradient / _INTEGRATION_STEPS
        by_input = (integrated @ self.weights[0]).mean(axis=0)
        return (by_input if self.basis is None else by_input @ self.basis.T) * (scaled - self.mean)

    def gene_weights(self) -> np.ndarray:
        """The first member's first layer, as units x genes."""
        return self.weights[0][0] if self.basis is None else self.weights[0][0] @ self.basis.T
