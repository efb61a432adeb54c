"""Jobs under other launchers, on other systems, and on another number of ranks."""

import os
from functools import partial
from pathlib import Path

import pytest
import torch
from jobs import SHORT, finish, folder_of, result, start, train
from lightning.fabric.plugins.environments.lightning import find_free_network_port

from plc_lightning.errors import InputError
from plc_lightning.experiment.process_group import choose_backend

BRIEF = (*SHORT, "trainer.max_epochs=2", "method=standard")


def set_environment(**values):
    os.environ.update({name: str(value) for name, value in values.items()})


def hide_compiler(cache):
    # $CXX is read when torch loads, which is before the fork.
    from torch._inductor import config

    config.cpp.cxx = ("no-such-compiler",)
    set_environment(TORCHINDUCTOR_CACHE_DIR=cache)


def test_a_lone_process_with_a_rank_trains(monkeypatch):
    monkeypatch.setenv("RANK", "0")
    assert result(train(*BRIEF))["test_acc_last"] > 0.5


def test_a_rank_that_cannot_find_the_others_is_refused(monkeypatch):
    monkeypatch.setenv("RANK", "1")
    with pytest.raises(InputError, match="RANK=1, but no WORLD_SIZE or MASTER_ADDR"):
        train(*BRIEF)


@pytest.mark.parametrize("with_local_rank", [False, True])
def test_a_launcher_that_sets_less_than_torchrun(with_local_rank):
    shared = {"WORLD_SIZE": 2, "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": find_free_network_port()}
    own = [{"RANK": rank} | ({"LOCAL_RANK": rank} if with_local_rank else {}) for rank in range(2)]
    ranks = [start(*BRIEF, prepare=partial(set_environment, **shared, **each)) for each in own]
    assert [finish(rank) for rank in ranks] == [0, 0], Path("errors.txt").read_text()
    assert '"ranks": 2' in (folder_of(*BRIEF) / "environment.json").read_text()


def test_nodes_may_have_different_numbers_of_ranks():
    shared = {"WORLD_SIZE": 3, "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": find_free_network_port()}
    own = [{"RANK": rank, "LOCAL_RANK": rank % 2, "LOCAL_WORLD_SIZE": 2 - rank // 2} for rank in range(3)]
    ranks = [start(*BRIEF, prepare=partial(set_environment, **shared, **each)) for each in own]
    assert [finish(rank) for rank in ranks] == [0, 0, 0], Path("errors.txt").read_text()
    alone = result(train(*BRIEF, "out=alone"))["test_acc_last"]
    assert result(folder_of(*BRIEF))["test_acc_last"] == pytest.approx(alone, abs=0.01)


def test_gloo_stands_in_where_there_is_no_nccl(monkeypatch):
    monkeypatch.setattr(torch.distributed, "is_nccl_available", lambda: True)
    assert "cuda:nccl" in choose_backend("cuda")
    monkeypatch.setattr(torch.distributed, "is_nccl_available", lambda: False)
    assert choose_backend("cuda") == "gloo"


TWO_GPUS = [pytest.mark.gpu, pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs 2 CUDA devices")]


@pytest.mark.parametrize("accelerator", ["cpu", pytest.param("cuda", marks=TWO_GPUS)])
def test_batch_norm_learns_the_same_weights_on_two_ranks(accelerator):
    def weights(*overrides):
        job = (*BRIEF, "model=small_cnn", "model.width=4", "trainer.precision=32-true", *overrides)
        job += ("trainer.limit_train_batches=2", f"trainer.accelerator={accelerator}")
        assert finish(start(*job)) == 0, Path("errors.txt").read_text()
        saved = torch.load(folder_of(*job) / "checkpoints/last.ckpt", map_location="cpu")
        return torch.cat([each.flatten().float() for each in saved["state_dict"].values()])

    alone, tolerance = weights("out=alone"), 1e-4 if accelerator == "cpu" else 2e-3
    assert (weights("trainer=ddp", "trainer.devices=2") - alone).abs().max() < tolerance
    apart = weights("trainer=ddp", "trainer.devices=2", "+trainer.sync_batchnorm=false")
    assert (apart - alone).abs().max() > tolerance


def test_demanding_compilation_without_a_compiler_names_the_remedy(tmp_path):
    no_compiler = partial(hide_compiler, tmp_path)
    assert finish(start(*BRIEF, "model=small_cnn", "speed.compile=true", prepare=no_compiler)) == 1
    errors = Path("errors.txt").read_text()
    assert "speed.compile=false" in errors and "Traceback" not in errors
