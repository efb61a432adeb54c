from types import SimpleNamespace
from unittest.mock import Mock

import pytest
import torch
from torch import nn

from plc_lightning.errors import InputError
from plc_lightning.training import compiling

COMPILE = nn.Module.compile


@pytest.fixture(autouse=True)
def a_gpu_that_compiles(monkeypatch):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: (8, 0))
    monkeypatch.setattr(torch.compiler, "reset", Mock())
    monkeypatch.setattr(nn.Module, "compile", lambda self, mode, dynamic: setattr(self, "mode", mode))
    monkeypatch.setattr(compiling, "compiler_fault", lambda _: None)


def mode(wanted="auto", networks=1, passes=1, layer=nn.BatchNorm2d, **options):
    defaults = {"estimated_stepping_batches": 60_000, "accumulate_grad_batches": 1, "world_size": 1}
    trainer = SimpleNamespace(
        strategy=SimpleNamespace(root_device=torch.device("cuda")), **defaults | options
    )
    made = [layer(1) for _ in range(networks)]
    compiling.compile_networks(trainer, made, wanted, passes)
    return getattr(made[0], "mode", "eager")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "reduce-overhead"),
        ({"accumulate_grad_batches": 2}, None),
        ({"networks": 2}, None),
        ({"passes": 2}, None),
        ({"world_size": 2}, None),
        ({"world_size": 2, "layer": nn.SyncBatchNorm}, "eager"),
        ({"estimated_stepping_batches": 100}, "eager"),
        ({"estimated_stepping_batches": 100, "wanted": True}, "reduce-overhead"),
        ({"wanted": False}, "eager"),
    ],
)
def test_cuda_graphs_only_for_one_call_a_step(options, expected):
    assert mode(**options) == expected
    assert torch.compiler.reset.called == (expected != "eager")


@pytest.mark.slow
def test_a_sequential_network_is_one_graph_for_each_size_of_batch(monkeypatch):
    graphs = []

    def backend(graph, _):
        graphs.append(graph.code)
        return graph

    monkeypatch.setattr(
        nn.Module, "compile", lambda self, mode, dynamic: COMPILE(self, backend=backend, dynamic=dynamic)
    )
    trainer = SimpleNamespace(
        strategy=SimpleNamespace(root_device=torch.device("cpu")), accumulate_grad_batches=1
    )
    network = nn.Sequential(nn.Linear(2, 2), nn.BatchNorm1d(2))
    compiling.compile_networks(trainer, [network], True)
    for size in range(2, 12):
        network(torch.ones(size, 2))
    assert len(graphs) == 10 and all("linear" in each and "batch_norm" in each for each in graphs)


def test_a_missing_compiler_ends_only_a_job_that_demands_it(monkeypatch):
    monkeypatch.setattr(compiling, "compiler_fault", lambda _: "no Triton")
    with pytest.warns(UserWarning, match="without compilation.*no Triton"):
        assert mode() == "eager"
    with pytest.raises(InputError, match=r"no Triton.*speed\.compile=false"):
        mode(wanted=True)
