"""Steps of Adam on COST-HDL's loss, in torch.

The first layer and its transpose are nearly all of the work, so their gradient is taken by hand: in blocks of
inputs that stay in the cache. Decoding skips units that are zero for the whole batch. Autograd does the rest.
"""

from collections.abc import Callable, Iterable
from functools import partial, reduce
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.optim.adam import adam

from renalis._core.cost_hdl.network import CostHDLSpec

# Inputs to a block, and the fraction of active units below which the others are skipped.
_BLOCK, _MAX_ACTIVE_FRACTION = 1024, 0.8
# A KL term of full weight would drown a reconstruction error that is a mean over genes.
_KL_WEIGHT = 1e-3

Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]


def focal_loss(scores: Tensor, codes: Tensor, class_weights: Tensor, gamma: float) -> Tensor:
    """Cross-entropy that counts rare classes more, and rows that are already right less."""
    log_p = functional.log_softmax(scores, dim=1).gather(1, codes[:, None])[:, 0]
    return -(class_weights[codes] * (1 - log_p.exp()).clamp(min=1e-12) ** gamma * log_p).mean()


def _select(values: Tensor, axis: int, kept: Tensor | None) -> Tensor:
    return values if kept is None else values.index_select(axis, kept)


class _Adam:
    """torch's fused Adam, on gradients that are handed to it."""

    def __init__(self, values: list[Tensor], learning_rate: float) -> None:
        self.values, self.learning_rate = values, learning_rate
        self.means, self.squares = ([torch.zeros_like(value) for value in values] for _ in range(2))
        self.steps = [torch.zeros((), device=value.device) for value in values]

    @torch.no_grad()
    def step(self, gradients: list[Tensor]) -> None:
        adam(
            self.values, gradients, self.means, self.squares, [], self.steps, fused=True, amsgrad=False, beta1=0.9,
            beta2=0.999, lr=self.learning_rate, weight_decay=0, eps=1e-8, maximize=False,
        )  # fmt: skip


class Trainer:
    """One network in training.

    Parameters
    ----------
    bounded
        Whether the decoder ends in tanh, as for genes, or is linear, as for coordinates.
    error_scale
        What a sample's summed squared error is multiplied by to give its mean over genes.
    init_scale
        Shrinks the first layer's initial weights.
    map_blocks
        Maps a function over the blocks, in order.
    head_loss
        From a batch's scores and targets, in place of the focal loss.
    """

    def __init__(
        self,
        spec: CostHDLSpec,
        n_inputs: int,
        class_weights: np.ndarray,
        *,
        bounded: bool,
        error_scale: float,
        seed: list[int],
        device: torch.device,
        init_scale: float = 1.0,
        map_blocks: Map = map,
        head_loss: Callable[[Tensor, Tensor], Tensor] | None = None,
    ) -> None:
        self.spec, self.bounded, self.error_scale = spec, bounded, error_scale
        self.seed, self.device, self.map_blocks = seed, device, map_blocks
        self.head_loss = head_loss or partial(focal_loss, class_weights=self._tensor(class_weights), gamma=spec.gamma)
        rng = np.random.default_rng(seed)

        def uniform(fan_in: int, *shape: int) -> Tensor:  # as torch.nn.Linear starts
            return self._tensor((2 * rng.random(shape, np.float32) - 1) * np.float32(fan_in**-0.5))

        widths = spec.widths(n_inputs, len(class_weights))
        block = _BLOCK if device.type == "cpu" else n_inputs
        self.blocks = [slice(start, min(start + block, n_inputs)) for start in range(0, n_inputs, block)]
        sizes = [part.stop - part.start for part in self.blocks]
        first = [uniform(n_inputs, spec.hidden[0], size).mul_(init_scale) for size in sizes]
        # Each block has its part of the first layer, and of the decoder's last bias.
        self.by_block = [_Adam([weight, weight.new_zeros(weight.shape[1])], spec.learning_rate) for weight in first]
        self.weights = [uniform(inputs, outputs, inputs) for inputs, outputs in widths[1:]]
        self.biases = [uniform(inputs, outputs) for inputs, outputs in widths]
        self.decoder_biases = [torch.zeros(width, device=device) for width in spec.hidden[:-1]]
        # The variational form's log variance, which starts low so that the features carry signal.
        self.variance = [torch.zeros_like(self.weights[-3]), torch.full_like(self.biases[-3], -4)]
        parameters = [*self.weights, *self.biases, *self.decoder_biases, *self.variance]
        self.optimiser = _Adam([value.requires_grad_() for value in parameters], spec.learning_rate)

    def _tensor(self, values: np.ndarray) -> Tensor:
        return torch.as_tensor(values, dtype=torch.float32, device=self.device)

    def _first(self, x: Tensor) -> Tensor:
        weights = [block.values[0] for block in self.by_block]
        parts = self.map_blocks(lambda at: x[:, self.blocks[at]] @ weights[at].T, range(len(weights)))
        return reduce(Tensor.add_, parts)

    def _encode(self, first: Tensor) -> tuple[Tensor, Tensor]:
        """The deep features, and the layer before them."""
        signal = before = first + self.biases[0]
        for weight, bias in zip(self.weights[:-2], self.biases[1:-2], strict=True):
            before = signal.relu()
            signal = functional.linear(before, weight, bias)
        return signal, before

    def _head(self, features: Tensor, kept: Tensor | float = 1.0) -> Tensor:
        hidden = functional.linear(features, self.weights[-2], self.biases[-2]).relu()
        return functional.linear(hidden * kept, self.weights[-1], self.biases[-1])

    def _decode(self, signal: Tensor) -> Tensor:
        """Back up to the last hidden layer."""
        for weight, bias in zip(self.weights[-3::-1], self.decoder_biases[::-1], strict=True):
            signal = torch.addmm(bias, signal, weight).relu()
        return signal

    def _active_units(self, signal: Tensor) -> Tensor | None:
        """The units that are not zero for the whole batch; None if too few are zero to be worth leaving out."""
        if len(self.blocks) == 1:
            return None
        active = signal.any(dim=0).nonzero()[:, 0]
        return active if len(active) < _MAX_ACTIVE_FRACTION * signal.shape[1] else None

    def _reconstruct(self, hidden: Tensor, active: Tensor | None, x: Tensor) -> tuple[Tensor, Tensor, list[Tensor]]:
        """From the `active` units: the mean squared error, and its gradients to them and to each block's output."""

        def block(at: int) -> tuple[Tensor, Tensor, Tensor]:
            weight, bias = self.by_block[at].values
            weight = _select(weight, 0, active)
            output = (hidden @ weight).add_(bias)
            output = output.tanh_() if self.bounded else output
            error = output - x[:, self.blocks[at]]
            gradient = error * (2 * self.error_scale / len(x))
            gradient = gradient.mul_(1 - output.square_()) if self.bounded else gradient
            return error.square_().sum(), gradient @ weight.T, gradient

        errors, to_hidden, to_outputs = zip(*self.map_blocks(block, range(len(self.blocks))), strict=True)
        return reduce(torch.add, errors) * self.error_scale / len(x), reduce(Tensor.add_, to_hidden), list(to_outputs)

    def _dropout(self, shape: tuple[int, ...], rate: float, rng: np.random.Generator) -> Tensor:
        return self._tensor((rng.random(shape, np.float32) >= rate) / np.float32(1 - rate))

    def step(self, x: Tensor, codes: Tensor, rng: np.random.Generator) -> Tensor:
        """Update on one batch. Returns its reconstruction, focal and total loss."""
        spec = self.spec
        given = x * self._dropout(x.shape, spec.noise, rng) if spec.autoencoder == "denoising" else x
        first = self._first(given).requires_grad_()
        features, before = self._encode(first)
        penalty = first.new_zeros(()).requires_grad_()
        if spec.autoencoder == "variational":
            log_variance = functional.linear(before, *self.variance)
            penalty = _KL_WEIGHT * (features.square() + log_variance.exp() - 1 - log_variance).mean() / 2
            features = features + (log_variance / 2).exp() * self._tensor(rng.standard_normal(features.shape))
        scores = self._head(features, self._dropout((len(x), spec.head), spec.dropout, rng))
        focal = self.head_loss(scores, codes)
        counted = penalty if spec.loss == "mse" else penalty + focal

        mse, target = torch.full_like(focal, torch.nan), counted
        if spec.loss != "focal":
            hidden = self._decode(features)
            units_used = self._active_units(hidden)
            active = _select(hidden, 1, units_used)
            mse, to_active, to_outputs = self._reconstruct(active.detach(), units_used, x)
            target = counted + (active * to_active).sum()  # has the gradient of the reconstruction error
        to_first, *gradients = torch.autograd.grad(target, [first, *self.optimiser.values], materialize_grads=True)
        # The encoder's and the decoder's gradients add up, so they are one product.
        units = (to_first if spec.loss == "focal" else torch.cat([to_first, hidden.detach()])).T.contiguous()

        def update(at: int) -> None:
            inputs, to_bias = given[:, self.blocks[at]], torch.zeros_like(self.by_block[at].values[1])
            if spec.loss != "focal":
                inputs, to_bias = torch.cat([inputs, to_outputs[at]]), to_outputs[at].sum(dim=0)
            self.by_block[at].step([units @ inputs.contiguous(), to_bias])

        list(self.map_blocks(update, range(len(self.blocks))))
        self.optimiser.step([gradient.contiguous() for gradient in gradients])
        return torch.stack([mse, focal, counted + mse.nan_to_num(0 if spec.loss == "focal" else torch.nan)]).detach()

    def epoch(self, x: Tensor, codes: Tensor, rows: np.ndarray, number: int) -> np.ndarray:
        """One pass over `rows`, in an order that depends only on the seed and `number`. Returns the mean losses."""
        rng = np.random.default_rng([*self.seed, number + 1])
        batches = torch.as_tensor(rng.permutation(rows), device=self.device).split(self.spec.batch_size)
        losses = torch.stack([self.step(x[batch], codes[batch], rng) * len(batch) for batch in batches])
        return losses.sum(dim=0).cpu().numpy().astype(float) / len(rows)

    @torch.no_grad()
    def scores(self, x: Tensor) -> np.ndarray:
        """Rows x classes, as the network stands."""
        return self._head(self._encode(self._first(x))[0]).cpu().numpy().astype(float)

    @torch.no_grad()
    def error(self, x: Tensor) -> float:
        """The reconstruction error, as the network stands."""
        hidden = self._decode(self._encode(self._first(x))[0])
        return float(self._reconstruct(hidden, None, x)[0])

    def layers(self) -> list[Tensor]:
        """The first layer's blocks, the other weights of encoder and head, and then their biases."""
        first = [block.values[0] for block in self.by_block]
        return [value.detach() for value in (*first, *self.weights, *self.biases)]

    def state(self) -> list[Tensor]:
        """Every tensor that a step changes."""
        optimisers = [*self.by_block, self.optimiser]
        return [part.detach() for one in optimisers for part in (*one.values, *one.means, *one.squares, *one.steps)]
