import copy

import pytest
import torch
from torch.nn import functional as F

from plc_lightning.errors import InputError
from plc_lightning.models.networks import mlp, small_cnn
from plc_lightning.optim.muon import Muon, orthogonalise

SETTINGS = {"lr": 0.1, "weight_decay": 0.01, "momentum": 0.9, "filter_lr": 0.02, "filter_decay": 0.2}
SHAPE = (3, 8, 8)


def train(network, optimizer, steps):
    generator = torch.Generator().manual_seed(0)
    inputs, labels = (
        torch.randn(32, *SHAPE, generator=generator),
        torch.randint(4, (32,), generator=generator),
    )
    for _ in range(steps):
        optimizer.zero_grad()
        loss = F.cross_entropy(network(inputs), labels)
        loss.backward()
        optimizer.step()
    return loss.item()


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_orthogonalising_keeps_the_singular_vectors_and_evens_out_the_values(seed, layout):
    torch.manual_seed(seed)
    left, _, right = torch.linalg.svd(torch.randn(8, 36), full_matrices=False)
    values = torch.logspace(0, -1, 8) * 10.0 ** (seed - 2)
    filters = (left * values @ right).view(8, 4, 3, 3).contiguous(memory_format=layout)
    in_their_basis = left.T @ orthogonalise(filters).flatten(1) @ right.T
    assert torch.allclose(in_their_basis, in_their_basis.diag().diag(), atol=1e-4)
    assert 0.6 < in_their_basis.diag().min() <= in_their_basis.diag().max() < 1.25


def test_without_convolutions_it_is_sgd():
    ours = mlp(SHAPE, 4, hidden=8)
    theirs = copy.deepcopy(ours)
    train(ours, Muon(ours.parameters(), **SETTINGS), 5)
    train(theirs, torch.optim.SGD(theirs.parameters(), 0.1, 0.9, weight_decay=0.01, nesterov=True), 5)
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_filters_with_no_gradient_only_decay():
    filters = torch.nn.Parameter(torch.ones(4, 4, 3, 3))
    filters.grad = torch.zeros_like(filters)
    Muon([filters], **SETTINGS).step()
    assert torch.allclose(filters, torch.tensor(1 - 0.02 * 0.2))


def test_the_hidden_filters_alone_can_fit_a_batch():
    torch.manual_seed(0)
    network = small_cnn(SHAPE, 4, width=8)
    optimizer = Muon(network.parameters(), **SETTINGS | {"lr": 0.0})
    assert train(network, optimizer, 1) > 1.2
    assert train(network, optimizer, 30) < 0.7


def test_it_goes_on_from_its_saved_state():
    network = small_cnn(SHAPE, 4, width=4)
    optimizer = Muon(network.parameters(), **SETTINGS)
    train(network, optimizer, 2)
    twin = copy.deepcopy(network)
    restored = Muon(twin.parameters(), **SETTINGS)
    restored.load_state_dict(copy.deepcopy(optimizer.state_dict()))
    assert train(twin, restored, 3) == train(network, optimizer, 3)


@pytest.mark.parametrize(("key", "value"), [("momentum", 1), ("filter_lr", 0), ("filter_decay", -1)])
def test_a_setting_out_of_range_is_refused_by_name(key, value):
    with pytest.raises(InputError, match=key):
        Muon(mlp(SHAPE, 4).parameters(), **SETTINGS | {key: value})
