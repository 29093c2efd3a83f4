from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import torch
from torch.nn import functional

from renalis._core.cost_hdl import trainer as training
from renalis._core.cost_hdl.full import solve_in_full
from renalis._core.cost_hdl.network import CostHDLSpec
from renalis._core.cost_hdl.objectives import Classes
from renalis._core.cost_hdl.row_space import solve_in_row_space

SPEC = CostHDLSpec((20, 12, 6), 7, 0.0, 2.0, "total", "plain", 0.2, 5, 1e-2, 16)
DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")),
    pytest.param("mps", marks=pytest.mark.skipif(not torch.backends.mps.is_available(), reason="no MPS device")),
]


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    codes = np.arange(48) % 4 % 3
    return (rng.random((48, 50)) + np.eye(3, 50)[codes]).astype(np.float32), codes


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("skipping", [True, False])
@pytest.mark.parametrize("bounded", [True, False])
@pytest.mark.parametrize("loss", ["total", "focal", "mse"])
def test_steps_equal_the_papers_equations_under_plain_autograd_and_adam(
    data, monkeypatch, loss, bounded, skipping, device
):
    monkeypatch.setattr(training, "_BLOCK", 16)
    monkeypatch.setattr(training, "_MAX_ACTIVE_FRACTION", 1 if skipping else 0)
    x, codes = map(torch.as_tensor, data)
    alpha = np.array([0.5, 1.0, 2.0])
    trainer = training.Trainer(
        replace(SPEC, loss=loss), 50, alpha, bounded=bounded, error_scale=1 / 50, seed=[0], device=torch.device(device)
    )

    def current():
        layers, blocks = [layer.cpu().clone() for layer in trainer.layers()], len(trainer.blocks)
        return [torch.cat(layers[:blocks], dim=1), *layers[blocks:]]

    start = current()
    w1, w2, w3, w4, w5, b1, b2, b3, b4, b5 = plain = [layer.clone().requires_grad_() for layer in start]
    c3, c2, c1 = decoder = [torch.zeros(width, requires_grad=True) for width in (12, 20, 50)]
    adam = torch.optim.Adam([*plain, *decoder], SPEC.learning_rate)
    for rows in torch.arange(48).split(8):
        features = ((x[rows] @ w1.T + b1).relu() @ w2.T + b2).relu() @ w3.T + b3
        rebuilt = ((features @ w3 + c3).relu() @ w2 + c2).relu() @ w1 + c1
        mse = functional.mse_loss(rebuilt.tanh() if bounded else rebuilt, x[rows])
        p = ((features @ w4.T + b4).relu() @ w5.T + b5).softmax(dim=1)[range(8), codes[rows]]
        focal = (-torch.as_tensor(alpha)[codes[rows]] * (1 - p) ** 2 * p.log()).mean()
        expected = {"total": mse + focal, "focal": focal, "mse": mse}[loss]
        adam.zero_grad()
        expected.backward()
        adam.step()
        found = trainer.step(x[rows].to(device), codes[rows].to(device), np.random.default_rng(0))
        assert found[2].item() == pytest.approx(expected.item(), rel=1e-4)
    for ours, theirs in zip(current(), plain, strict=True):
        torch.testing.assert_close(ours, theirs.detach(), atol=1e-4, rtol=0)
    assert (current()[0] - start[0]).abs().max() > 0.02


def test_the_full_solver_keeps_the_epoch_of_lowest_training_loss(data):
    spec, nobody = replace(SPEC, epochs=30, learning_rate=0.1, dropout=0.5), np.zeros(48, dtype=bool)
    long = solve_in_full(*data, nobody, spec, None, "cpu", 0, 1)
    assert long.best_epoch == long.history[:, 2].argmin() + 1 < 30
    short = solve_in_full(*data, nobody, replace(spec, epochs=long.best_epoch), None, "cpu", 0, 1)
    np.testing.assert_array_equal(long.network.scores(data[0]), short.network.scores(data[0]))


@pytest.fixture
def in_row_space(data):
    return solve_in_row_space(data[0], Classes(data[1]), np.arange(48) // 12, replace(SPEC, epochs=60), 30, "cpu", 0, 1)


def test_weights_folded_back_to_genes_give_the_same_features(data, in_row_space):
    network = in_row_space.network
    assert network.basis.shape == (50, 30)
    signal = ((data[0] - network.low) / network.span - network.mean) @ network.gene_weights().T + network.biases[0][0]
    for weight, bias in zip(network.weights[1:3], network.biases[1:3], strict=True):
        signal = np.maximum(signal, 0) @ weight[0].T + bias[0]
    np.testing.assert_allclose(signal, network.features(data[0]), atol=1e-4)


def test_training_stops_soon_after_the_held_out_loss_does(in_row_space):
    held_out = in_row_space.history[:, 3]
    assert len(held_out) == in_row_space.best_epoch + 8 < 60
    assert held_out[in_row_space.best_epoch - 1] < held_out[0] - 0.03
    assert all(later < earlier for earlier, later in pairwise(in_row_space.history[:9:4, 2]))


def test_held_out_rows_score_as_new_samples_do_when_genes_outnumber_them():
    rng = np.random.default_rng(0)
    codes = np.arange(400) % 2
    x = (rng.normal(size=(400, 600)) + codes[:, None] * (np.arange(600) < 30) * 0.8).astype(np.float32)
    trained = solve_in_row_space(
        x[:100], Classes(codes[:100]), np.arange(100) // 25, replace(SPEC, epochs=30), 256, "cpu", 0, 1
    )
    inner, outer = (
        np.mean(s.argmax(axis=1) == codes[: len(s)]) for s in (trained.held_out, trained.network.scores(x[100:]))
    )
    assert inner > outer - 0.12 > 0.65


def test_contributions_add_up_to_the_change_in_score(data, in_row_space):
    network, (x, codes) = in_row_space.network, data
    change = network.scores(x) - network.scores((network.low + network.mean * network.span)[None])
    change = change[np.arange(48), codes] - change.mean(axis=1)
    np.testing.assert_allclose(network.contributions(x, codes).sum(axis=1), change, atol=0.03 * np.abs(change).max())
