import numpy as np
import pytest
import torch
from sklearn.utils.estimator_checks import parametrize_with_checks

from renalis._core.networks.network import ACTIVATIONS, Network, NetworkSpec, draw_specs
from renalis._core.networks.training import _initial_layers, _NetworkBatch, train_networks
from renalis.models import NetworkClassifier


def maxout(x):
    first, second = x.chunk(2)
    return torch.where(first > second, first, second)  # on a tie one channel still takes the whole gradient


def plain_logits(layers, activation, x, masks):
    for depth, (layer, mask) in enumerate(zip(layers, masks, strict=True)):
        if depth:
            x = maxout(x) if activation == "maxout" else x.tanh() if activation == "tanh" else x.relu()
        x = layer[:, :-1] @ (x * mask) + layer[:, -1:]
    return x


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_a_stack_trains_each_network_as_autograd_and_torchs_adadelta_would(activation):
    rng = np.random.default_rng(0)
    specs = [
        NetworkSpec((4, 3), activation, 1, 0.2, 0.5, 0.01, 0.1),
        NetworkSpec((4, 3), activation, 1, 0, 0, 0, 0),
    ]
    start = _initial_layers(specs[0], 6, 2, 2, rng)
    stack = _NetworkBatch(specs, start, batch_size=1)
    alone = [[torch.tensor(layer[k], dtype=torch.float32, requires_grad=True) for layer in start] for k in range(2)]
    optimisers = [torch.optim.Adadelta(layers, rho=0.99, eps=1e-8) for layers in alone]
    for _ in range(30):
        x, truth = (
            torch.tensor(rng.normal(size=(2, 6, 8)), dtype=torch.float32),
            torch.tensor(rng.integers(2, size=(2, 8))),
        )
        noise = [torch.tensor(rng.random((width, 8)), dtype=torch.float32) for width in (6, 4, 3)]
        stack.descend(stack.gradient(x, torch.eye(2)[truth].mT, noise))
        for k, (spec, layers, optimiser) in enumerate(zip(specs, alone, optimisers, strict=True)):
            keeps = [1 - spec.input_dropout, 1 - spec.hidden_dropout, 1 - spec.hidden_dropout]
            masks = [(draw < keep) / keep for draw, keep in zip(noise, keeps, strict=True)]
            loss = torch.nn.functional.cross_entropy(plain_logits(layers, activation, x[k], masks).T, truth[k])
            loss += sum(spec.l1 * layer.abs().sum() + spec.l2 / 2 * layer.square().sum() for layer in layers)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()

    for k, layers in enumerate(alone):
        for stacked, layer, initial in zip(stack.layers, layers, start, strict=True):
            assert np.abs(stacked[k].numpy() - initial[k]).max() > 1e-3
            np.testing.assert_allclose(stacked[k], layer.detach(), atol=1e-5)
        network = Network(activation, np.zeros(6), np.ones(6), [layer.detach().numpy() for layer in layers])
        expected = plain_logits(layers, activation, x[k], [1, 1, 1]).softmax(0).T.detach()
        np.testing.assert_allclose(network.probabilities(x[k].T.numpy()), expected, atol=1e-5)


def test_a_network_learns_from_its_own_rows_only_and_ignores_n_jobs():
    rng = np.random.default_rng(0)
    x, codes, specs = rng.normal(size=(60, 5)), np.arange(60) % 2, draw_specs(8, rng)
    altered = np.vstack([x[:40], x[40:] + 9])
    threads = torch.get_num_threads()
    first, second = (
        train_networks(values, codes, [np.arange(40), np.arange(20, 60)], specs, batch_size=32, seed=3, n_jobs=n_jobs)
        for values, n_jobs in ((x, 1), (altered, 2))
    )
    assert torch.get_num_threads() == threads
    for one, other in zip(first, second, strict=True):
        np.testing.assert_array_equal(one[0].probabilities(x), other[0].probabilities(x))
        assert not np.allclose(one[1].probabilities(x), other[1].probabilities(x))


def test_the_search_draws_400_distinct_networks_of_the_papers_kinds():
    specs = draw_specs(400, np.random.default_rng(0))
    assert len(set(specs)) == 400
    assert {spec.activation for spec in specs} == {"rectifier", "tanh", "maxout"}
    assert {spec.epochs for spec in specs} == {10, 50, 100}
    assert {len(spec.hidden) for spec in specs} == {1, 2}


@parametrize_with_checks([NetworkClassifier(epochs=40, batch_size=32)])
def test_scikit_learn_contract(estimator, check):
    check(estimator)
