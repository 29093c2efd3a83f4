"""Small feed-forward networks: their settings, and prediction without torch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from renalis._core.occlusion import occlusion
from renalis._core.uncertainty.calibration import softmax
from renalis._util.errors import InputError, check_choice, check_count, check_fraction

ACTIVATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "rectifier": lambda signal: np.maximum(signal, 0),
    "tanh": np.tanh,
    "maxout": lambda signal: np.maximum(*np.hsplit(signal, 2)),
}


@dataclass(frozen=True)
class NetworkSpec:
    """The shape and training of one network. The defaults are the staging paper's Table 4.

    Parameters
    ----------
    hidden
        Width of each hidden layer.
    activation
        ``"rectifier"``, ``"tanh"`` or ``"maxout"``.
    epochs
        Passes over the data.
    input_dropout
        The fraction of inputs dropped in training.
    hidden_dropout
        The fraction of hidden units dropped in training.
    l1
        The penalty on the weights' absolute values.
    l2
        The penalty on their squares.

    Examples
    --------
    >>> import renalis as rn
    >>> spec = rn.models.NetworkSpec(hidden=[10, 10], activation="tanh")
    >>> rn.models.StageClassifier(networks=spec).method
    'paper'
    """

    hidden: Sequence[int] = (5, 5)
    activation: str = "rectifier"
    epochs: int = 10
    input_dropout: float = 0.0
    hidden_dropout: float = 0.0
    l1: float = 1e-4
    l2: float = 1e-3

    def __post_init__(self) -> None:
        object.__setattr__(self, "hidden", tuple(self.hidden))
        for width in self.hidden:
            check_count("hidden", width)
        check_choice("activation", self.activation, ACTIVATIONS)
        check_count("epochs", self.epochs)
        for name in ("input_dropout", "hidden_dropout", "l1", "l2"):
            check_fraction(name, getattr(self, name), zero=True)


TABLE_4 = NetworkSpec()

# The paper gives the epochs, activations and depths. The widths, dropout rates and penalties are ours.
_GRID: dict[str, list] = {
    "hidden": [(5,), (10,), (20,), (5, 5), (10, 10), (20, 20)],
    "activation": list(ACTIVATIONS),
    "epochs": [10, 50, 100],
    "input_dropout": [0.0, 0.1, 0.2],
    "hidden_dropout": [0.0, 0.2, 0.5],
    "l1": [0.0, 1e-4, 1e-3],
    "l2": [0.0, 1e-4, 1e-3],
}


def draw_specs(count: int, rng: np.random.Generator) -> list[NetworkSpec]:
    """Draw distinct points of the search grid."""
    points = list(product(*_GRID.values()))
    if count > len(points):
        raise InputError(f"networks={count} is more than the grid holds; use at most {len(points)}.")
    return [NetworkSpec(*points[index]) for index in rng.choice(len(points), count, replace=False)]


@dataclass(frozen=True)
class Network:
    """A trained network. Each layer is a matrix of outputs x inputs, with the bias as a last column."""

    activation: str
    mean: np.ndarray
    sd: np.ndarray
    layers: list[np.ndarray]

    def probabilities(self, x: np.ndarray) -> np.ndarray:
        """Class probabilities, a row per row of `x`."""
        return softmax(self.scores(x))

    def contributions(self, x: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """What each gene adds to the score of each row's class."""
        return occlusion(self.scores, x, codes, self.mean)

    def scores(self, x: np.ndarray) -> np.ndarray:
        """Rows x classes, with a mean of 0 in each row."""
        signal = (x - self.mean) / self.sd
        for depth, layer in enumerate(self.layers):
            signal = (ACTIVATIONS[self.activation](signal) if depth else signal) @ layer[:, :-1].T + layer[:, -1]
        return signal - signal.mean(axis=1, keepdims=True)
