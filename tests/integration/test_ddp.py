"""Real processes, talking through gloo."""

import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import torch
from blobs import ROWS, Oracle, blobs, trainer
from jobs import SCRIPTS, SHORT, TIMEOUT, finish, folder_of, outcome, result, start, train, wait_for_epochs
from lightning.fabric.plugins.environments.lightning import find_free_network_port
from lightning.pytorch.strategies import DDPStrategy

from plc_lightning import LabelCorrection, NoisyLabelDataModule
from plc_lightning.methods.plus import PlusCorrection

GPUS = torch.cuda.device_count()


class Scripted(Oracle):
    """A row's logits depend on the row and the epoch alone. Every rank saves its labels."""

    def forward(self, inputs):
        return super().forward(inputs) + (inputs * (self.current_epoch + 1) * 50).sin()

    def on_train_end(self):
        torch.save(self.trainer.datamodule.labels.changes, f"rank-{self.global_rank}.pt")


def changes_on(ranks, correction, accelerator="cpu"):
    inputs, _, given = blobs()
    data = NoisyLabelDataModule.from_dataset(inputs / 3, given, 3, batch_size=8)
    strategy = "auto" if ranks is None else DDPStrategy(start_method="forkserver")
    fitter = trainer(correction, max_epochs=5, devices=ranks or 1, strategy=strategy, accelerator=accelerator)
    fitter.fit(Scripted(), datamodule=data)
    first, *others = (torch.load(f"rank-{rank}.pt") for rank in range(ranks or 1))
    assert all(torch.equal(first, other) for other in others)
    return first.tolist(), data.labels.current.tolist()


@pytest.mark.parametrize("ranks", [2, 3])
@pytest.mark.parametrize(
    "correction",
    [
        lambda: LabelCorrection(1, window=2),
        lambda: LabelCorrection(1, window=2, window_top_k=2, predictions="separate"),
        lambda: PlusCorrection(1, window=2),
    ],
    ids=["exact", "bounded, separate pass", "plc_plus"],
)
def test_the_same_logits_give_the_same_labels_on_any_number_of_ranks(ranks, correction):
    assert ROWS % ranks
    alone = changes_on(None, correction())
    assert len({epoch for epoch, *_ in alone[0]}) > 1
    assert changes_on(ranks, correction()) == alone


@pytest.mark.gpu
@pytest.mark.parametrize("ranks", [1, 2])
def test_nccl_gives_the_same_labels(ranks):
    if ranks > GPUS:
        pytest.skip(f"needs {ranks} CUDA devices")
    assert changes_on(ranks, LabelCorrection(1), "cuda") == changes_on(None, LabelCorrection(1))


@pytest.mark.gpu
@pytest.mark.skipif(not GPUS, reason="needs CUDA")
@pytest.mark.parametrize("method", ["plc", "plc_plus", "lrt"])
@pytest.mark.parametrize("options", ["speed.compile=false", "speed.compile=true", "trainer=ddp"])
def test_a_job_on_cuda_corrects_labels(method, options):
    job = ("model=small_cnn", "noise=uniform", "trainer.accelerator=cuda", f"method={method}", options)
    figures = result(train(*job))
    assert figures["label_acc_final"] > figures["label_acc_given"] + 0.1


@pytest.mark.gpu
@pytest.mark.skipif(not GPUS, reason="needs CUDA")
def test_a_compiled_network_may_be_called_twice_a_step():
    job = ("method=promix", "model=preact_resnet18", "noise=uniform", "data.rows=256", "trainer.max_epochs=3")
    folder = train(*job, "data.batch_size=64", "speed.compile=true", "trainer.accelerator=cuda")
    assert pd.read_csv(folder / "metrics.csv").train_loss.between(0, 100).all()


@pytest.mark.parametrize(
    ("strategy", "options", "folder"),
    [("ddp", "output_dir='labels'", "labels"), ("ddp_spawn", "", "label_correction")],
)
def test_a_user_s_script_leaves_corrected_labels_on_disk(strategy, options, folder):
    Path("script.py").write_text(f"""
from blobs import Oracle, blob_data, blobs, trainer
from plc_lightning import LabelCorrection

if __name__ == "__main__":
    data = blob_data()
    trainer(LabelCorrection(1, {options}), devices=2, strategy="{strategy}").fit(Oracle(), datamodule=data)
    assert data.labels.current.equal(blobs()[1])
""")
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    subprocess.run([sys.executable, "script.py"], env=environment, check=True, timeout=TIMEOUT)
    assert pd.read_csv(f"{folder}/labels.csv").corrected_label.tolist() == blobs()[1].tolist()
    assert len(pd.read_csv(f"{folder}/label_changes.csv")) == 21


def test_a_sweep_of_every_method_whose_jobs_are_each_ddp():
    methods = ["standard", "gce", "sl", "coteaching_plus", "lrt", "plc", "plc_plus"]
    command = [SCRIPTS / "plc-train", "-m", *SHORT, "trainer=ddp", f"method={','.join(methods)}"]
    subprocess.run(command, check=True, timeout=TIMEOUT)
    for method in methods:
        folder = folder_of(*SHORT, f"method={method}")
        assert '"ranks": 2' in (folder / "environment.json").read_text()
        figures, alone = result(folder), result(train(*SHORT, f"method={method}", "out=alone"))
        for key in ("test_acc_last", "label_acc_final"):
            assert figures[key] == pytest.approx(alone[key], abs=0.03)


def test_accuracy_counts_each_row_once_on_three_ranks():
    frozen = (*SHORT, "optim.lr=1e-30", "trainer.max_epochs=1", "method=standard")
    shared = train(*frozen, "trainer.strategy=ddp_spawn", "trainer.devices=3")
    assert outcome(shared)["test_acc_last"] == outcome(train(*frozen, "out=alone"))["test_acc_last"]
    assert len(pd.read_csv(shared / "labels.csv")) == 1250


def test_a_refusal_on_the_ranks_comes_back_as_a_message():
    assert finish(start("trainer=ddp", "trainer.accelerator=cpu", "noise=file", "noise.path=gone.npy")) == 1
    errors = Path("errors.txt").read_text()
    assert "gone.npy does not exist" in errors and "Traceback" not in errors


def test_two_nodes_with_their_own_folders_resume_from_the_first_one_s_checkpoint():
    first_try = start(*SHORT, "out=node0/runs", "trainer.max_epochs=30")
    folder = folder_of(*SHORT, "out=node0/runs", "trainer.max_epochs=30")
    wait_for_epochs(folder, 3)
    first_try.kill()
    Path("node1").mkdir()
    torchrun = [SCRIPTS / "torchrun", "--nnodes=2", "--nproc-per-node=1", "--master-addr=127.0.0.1"]
    torchrun += [f"--master-port={find_free_network_port()}", "--no-python"]
    job = [SCRIPTS / "plc-train", *SHORT, "trainer.max_epochs=30"]
    nodes = [subprocess.Popen([*torchrun, f"--node-rank={n}", *job], cwd=f"node{n}") for n in range(2)]
    assert [node.wait(TIMEOUT) for node in nodes] == [0, 0]
    assert result(folder)["resumed_from_epoch"] >= 2 and result(folder)["label_acc_final"] > 0.9
    assert '"ranks": 2' in (folder / "environment.json").read_text()
    assert not list(Path("node1").rglob("*.*"))
