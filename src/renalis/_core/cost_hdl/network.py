"""COST-HDL's settings, and its trained encoder and head without torch."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

LOSSES = ("total", "focal", "mse")
AUTOENCODERS = ("plain", "denoising", "variational")
_PATH_STEPS = 16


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
        sizes = [n_inputs, *self.hidden, self.head, n_classes]
        return list(pairwise(sizes))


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

    def _inputs(self, scaled: np.ndarray) -> np.ndarray:
        return scaled if self.basis is None else (scaled - self.mean) @ self.basis

    def _scaled(self, x: np.ndarray) -> np.ndarray:
        return np.clip((x - self.low) / self.span, 0, 1)

    def _rectified(self, depth: int) -> bool:
        """All layers are, but for the deep features and the scores."""
        return depth not in (len(self.weights) - 3, len(self.weights) - 1)

    def _forward(self, first: np.ndarray) -> list[np.ndarray]:
        """Each layer's output (members x rows x units), given the first's weighted sums."""
        signals: list[np.ndarray] = []
        for depth, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            signal = (signals[-1] @ weight.mT if depth else first) + bias[:, None]
            signals.append(np.maximum(signal, 0) if self._rectified(depth) else signal)
        return signals

    def _first(self, scaled: np.ndarray) -> np.ndarray:
        return self._inputs(scaled) @ self.weights[0].mT

    def features(self, x: np.ndarray) -> np.ndarray:
        """The deep features, of the first member."""
        return self._forward(self._first(self._scaled(x)))[-3][0]

    def scores(self, x: np.ndarray) -> np.ndarray:
        """Rows x classes."""
        return self._forward(self._first(self._scaled(x)))[-1].mean(axis=0)

    def contributions(self, x: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """Integrated gradients: each gene's part in how far a class's score has moved from the mean sample's."""
        scaled = self._scaled(x)
        start, end = self._first(self.mean[None].astype(float)), self._first(scaled)
        n_classes = self.weights[-1].shape[1]
        slopes = np.zeros_like(end)
        for share in (np.arange(_PATH_STEPS) + 0.5) / _PATH_STEPS:
            signals = self._forward(start + share * (end - start))
            slope = np.eye(n_classes)[codes] - 1 / n_classes
            for depth in range(len(self.weights) - 2, -1, -1):
                slope = slope @ self.weights[depth + 1]
                slope = slope * (signals[depth] > 0) if self._rectified(depth) else slope
            slopes += slope / _PATH_STEPS
        by_input = (slopes @ self.weights[0]).mean(axis=0)
        return (by_input if self.basis is None else by_input @ self.basis.T) * (scaled - self.mean)

    def gene_weights(self, member: int = 0) -> np.ndarray:
        """The first layer as units x genes."""
        return self.weights[0][member] if self.basis is None else self.weights[0][member] @ self.basis.T
