"""Train many networks of one shape, on several sets of rows, as one batch of tensors in torch.

Initial weights, penalties and ADADELTA follow h2o, which the staging paper used. h2o updates after every
row. With B rows to a step, rho becomes rho ** B, and epsilon grows so that an epoch moves the weights
about as far: by B if gradients were all noise, by B ** 2 if none were, and here by B ** 1.5.
"""

from collections import ChainMap
from collections.abc import Sequence

import numpy as np
import torch

from renalis._core.networks.network import Network, NetworkSpec
from renalis._core.torch_runs import one_torch_thread
from renalis._util.threads import thread_map

# h2o's defaults for ADADELTA.
_RHO, _EPSILON = 0.99, 1e-8


def _initial_layers(
    spec: NetworkSpec, inputs: int, classes: int, count: int, rng: np.random.Generator
) -> list[np.ndarray]:
    layers = []
    for depth, (fan_in, fan_out) in enumerate(zip([inputs, *spec.hidden], [*spec.hidden, classes], strict=True)):
        output = depth == len(spec.hidden)
        channels = 2 if spec.activation == "maxout" and not output else 1
        limit = np.sqrt(6 / (fan_in + fan_out)) * (4 if output else 1)
        layer = rng.uniform(-limit, limit, (count, channels * fan_out, fan_in + 1))
        layer[..., -1] = 0 if output or spec.activation == "tanh" else 1 if depth else 0.5
        layers.append(layer)
    return layers


class _NetworkBatch:
    """Networks of one shape, longest training first, each once per set of rows.

    Tensors are networks x units x rows. The gradient is written out, because on layers this small
    autograd's bookkeeping costs more than the arithmetic.
    """

    def __init__(self, specs: Sequence[NetworkSpec], layers: list[np.ndarray], batch_size: int) -> None:
        self.activation = specs[0].activation
        self.shapes = [layer.shape[1:] for layer in layers]
        self.rho, self.epsilon = _RHO**batch_size, torch.tensor(_EPSILON * batch_size**1.5)
        weights = torch.tensor(np.hstack([layer.reshape(len(specs), -1) for layer in layers]), dtype=torch.float32)
        self.state = torch.stack([weights, self.epsilon.expand_as(weights), self.epsilon.expand_as(weights)])
        settings = [[1 - spec.input_dropout, 1 - spec.hidden_dropout, spec.l1, spec.l2] for spec in specs]
        self.settings = torch.tensor(settings, dtype=torch.float32).T[..., None]
        self.keep_training(len(specs))

    def keep_training(self, count: int) -> None:
        """From now on, train only the first `count` networks. Taking these views anew would be a third of a step."""
        self.weights, self.mean_square_gradient, self.mean_square_step = self.state[:, :count]
        pieces = self.weights.split([rows * columns for rows, columns in self.shapes], dim=1)
        self.layers = [piece.view(count, *shape) for piece, shape in zip(pieces, self.shapes, strict=True)]
        keep_input, keep_hidden, self.l1, self.l2 = self.settings[:, :count]
        rates = [keep_input, *[keep_hidden] * (len(pieces) - 1)]
        self.keep_rates = [None if (keep == 1).all() else keep[:, None] for keep in rates]

    def gradient(self, x: torch.Tensor, y: torch.Tensor, noise: Sequence[torch.Tensor]) -> torch.Tensor:
        """Of the mean cross-entropy. `x` and `y` hold a batch per set of rows; `noise` decides the dropout."""
        layers, rows = self.layers, x.shape[2]
        inputs, derivatives = [], []
        signal = x.repeat(len(layers[0]) // len(x), 1, 1) if len(layers[0]) > len(x) else x
        for depth, (layer, keep) in enumerate(zip(layers, self.keep_rates, strict=True)):
            mask = None if keep is None else (keep - noise[depth]).ceil_().div_(keep)
            if depth:
                signal, derivative = self._activate(signal)
                derivatives.append(derivative if mask is None else derivative.mul_(mask[:, None]))
            inputs.append(torch.constant_pad_nd(signal if mask is None else mask.mul_(signal), (0, 0, 0, 1), 1))
            signal = torch.bmm(layer, inputs[-1])

        error = (signal.softmax(dim=1).view(-1, *y.shape) - y).flatten(0, 1).div_(rows)
        gradients = []
        for depth in reversed(range(len(layers))):
            gradients.append(torch.bmm(error, inputs[depth].mT).flatten(1))
            if depth:
                error = (torch.bmm(layers[depth].mT, error)[:, None, :-1] * derivatives[depth - 1]).flatten(1, 2)
        return torch.cat(gradients[::-1], dim=1)

    def _activate(self, signal: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The activation, and its derivative for each channel."""
        if self.activation == "maxout":
            first, second = signal.chunk(2, dim=1)
            first_wins = (first - second).sign_().clamp_min_(0)
            return torch.maximum(first, second), torch.stack([first_wins, 1 - first_wins], dim=1)
        output = signal.tanh_() if self.activation == "tanh" else signal.relu_()
        return output, (1 - output * output if self.activation == "tanh" else output.sign())[:, None]

    def descend(self, gradient: torch.Tensor) -> None:
        """One penalised ADADELTA step. The running means are stored with epsilon added."""
        weights, squares, steps, floor = self.weights, self.mean_square_gradient, self.mean_square_step, self.epsilon
        gradient.addcmul_(weights.sign(), self.l1).addcmul_(weights, self.l2)
        squares.lerp_(floor, 1 - self.rho).addcmul_(gradient, gradient, value=1 - self.rho)
        step = gradient.mul_((squares / steps).rsqrt_())
        steps.lerp_(floor, 1 - self.rho).addcmul_(step, step, value=1 - self.rho)
        weights.sub_(step)


def _train_shape(
    x: np.ndarray,
    codes: np.ndarray,
    row_sets: Sequence[np.ndarray],
    specs: Sequence[NetworkSpec],
    batch_size: int,
    rng: np.random.Generator,
) -> list[list[Network]]:
    """Train `specs`, which share a shape and fall in epochs; return networks by spec, then by set of rows."""
    sets, classes = len(row_sets), codes.max() + 1
    means = [x[rows].mean(axis=0) for rows in row_sets]
    # A gene that is constant in training gets no weight, whatever it holds later.
    sds = [np.where(np.ptp(x[rows], axis=0) > 0, x[rows].std(axis=0, ddof=1), np.inf) for rows in row_sets]
    scaled = np.array([(x - mean) / sd for mean, sd in zip(means, sds, strict=True)], dtype=np.float32)
    targets = np.eye(classes, dtype=np.float32)[codes]

    members = [spec for spec in specs for _ in row_sets]
    networks = _NetworkBatch(members, _initial_layers(specs[0], x.shape[1], classes, len(members), rng), batch_size)
    widths = [x.shape[1], *specs[0].hidden]
    steps = -(-max(map(len, row_sets)) // batch_size)
    for epoch in range(specs[0].epochs):
        networks.keep_training(sum(spec.epochs > epoch for spec in members))
        order = np.stack([np.resize(rng.permutation(rows), (steps, batch_size)) for rows in row_sets], axis=1)
        batches = torch.from_numpy(scaled[np.arange(sets)[:, None], order]).mT.contiguous()
        truths = torch.from_numpy(targets[order]).mT.contiguous()
        noises = torch.from_numpy(rng.random((steps, sum(widths), batch_size), dtype=np.float32))
        for batch, truth, noise in zip(batches, truths, noises, strict=True):
            networks.descend(networks.gradient(batch, truth, noise.split_with_sizes(widths)))

    networks.keep_training(len(members))
    trained = [layer.double().unflatten(0, (len(specs), sets)).numpy() for layer in networks.layers]
    return [
        [Network(spec.activation, means[k], sds[k], [layer[at, k] for layer in trained]) for k in range(sets)]
        for at, spec in enumerate(specs)
    ]


def train_networks(
    x: np.ndarray, codes: np.ndarray, row_sets: Sequence[np.ndarray], specs: Sequence[NetworkSpec],
    batch_size: int, seed: int, n_jobs: int,
) -> list[list[Network]]:  # fmt: skip
    """Train every spec on every set of rows; the result is indexed in that order."""
    by_shape: dict[tuple, list[int]] = {}
    for index in sorted(range(len(specs)), key=lambda index: -specs[index].epochs):
        by_shape.setdefault((specs[index].activation, specs[index].hidden), []).append(index)

    def train(group: list[int]) -> dict[int, list[Network]]:
        limit()
        rng = np.random.default_rng([seed, group[0]])
        with torch.inference_mode():
            trained = _train_shape(x, codes, row_sets, [specs[index] for index in group], batch_size, rng)
        return dict(zip(group, trained, strict=True))

    with one_torch_thread() as limit:
        by_spec = ChainMap(*thread_map(train, list(by_shape.values()), n_jobs, "Networks"))
    return [by_spec[index] for index in range(len(specs))]
