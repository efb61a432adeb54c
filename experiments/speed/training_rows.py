"""Correction, loading and training. The images are random, in CIFAR-10's shape: content costs no time."""

import tempfile
import time
from collections.abc import Iterable, Iterator
from functools import cache, partial
from itertools import islice
from pathlib import Path

import torch
from lightning import Callback
from plain_torch import BATCH_SIZE, bare_steps, usual_loader, usual_steps
from timing import Row, best_of, seconds
from torch import nn

from plc_lightning import NoisyLabelDataModule, correct_labels
from plc_lightning.data.augment import BatchTransform
from plc_lightning.data.embeddings.devices import choose_device
from plc_lightning.data.record import DataRecord, Split
from plc_lightning.experiment.assembly import (
    make_datamodule,
    make_module,
)
from plc_lightning.experiment.config import compose_config
from plc_lightning.experiment.method import make_method_callbacks
from plc_lightning.experiment.trainer import make_trainer
from plc_lightning.models.networks import resnet34, small_cnn
from plc_lightning.models.precision import has_fast_bf16
from plc_lightning.runs.checkpoints import ResumeCheckpoint, RunCheckpointIO
from plc_lightning.runs.history import RunHistory
from plc_lightning.training.compiling import compiler_fault, compiling_pays
from plc_lightning.training.quiet import quiet_lightning

ROWS, SHAPE, CLASSES = 45_000, (3, 32, 32), 10
STEPS_A_TURN = 4
PLC = ("method=plc", "method.warmup_epochs=0")
CPU_EPOCH = f"PLC epoch of {ROWS:,} images, small_cnn, CPU"


@cache
def cifar_shaped(rows: int = ROWS) -> DataRecord:
    images = torch.randint(256, (rows, *SHAPE), dtype=torch.uint8)
    transform = BatchTransform((0.5,) * 3, (0.2,) * 3, crop=32, padding=4, flip=True)
    split = Split(images, torch.randint(CLASSES, (rows,)))
    return DataRecord(tuple(map(str, range(CLASSES))), split, transform=transform)


class Stopwatch(Callback):
    """Times the last epoch, with its correction and its checkpoint, and a rival's steps between ours.

    A machine's speed drifts by more than the margins at stake. Short turns lay the drift on both alike.
    """

    def __init__(self, rival: Iterable[None] = ()) -> None:
        self._rival = iter(rival)
        self.seconds = self.rival_seconds = 0.0

    def on_train_epoch_start(self, *_: object) -> None:
        self._began = time.perf_counter()

    def on_train_batch_start(self, _trainer: object, _module: object, _batch: object, step: int) -> None:
        if step % STEPS_A_TURN == 0:
            self.rival_seconds += seconds(lambda: list(islice(self._rival, STEPS_A_TURN)))

    def on_train_end(self, *_: object) -> None:
        self.seconds = time.perf_counter() - self._began - self.rival_seconds


def our_epoch(
    device: str, *overrides: str, epochs: int = 1, rival: Iterable[None] = (), rows: int = ROWS
) -> Stopwatch:
    """As plc-train runs it."""
    config = compose_config("data=cifar10", f"trainer.max_epochs={epochs}", *overrides)
    record, watch = cifar_shaped(rows), Stopwatch(rival)
    with tempfile.TemporaryDirectory() as folder, quiet_lightning():
        keepers = [RunHistory(Path(folder) / "metrics.csv"), ResumeCheckpoint(Path(folder))]
        module = make_module(config, record)
        callbacks = [watch, *make_method_callbacks(config), *keepers]
        trainer = make_trainer(config, module, device, callbacks, RunCheckpointIO(None))
        trainer.fit(module, datamodule=make_datamodule(config, record, record.train.labels, device))
    return watch


def correction() -> Iterator[Row]:
    probs, labels = torch.randn(450_000, 100).mul_(3).softmax(1), torch.randint(100, (450_000,))
    best = best_of(
        15,
        ours=partial(seconds, lambda: correct_labels(labels, probs)),
        max=partial(seconds, lambda: probs.max(1)),
    )
    yield Row("correct_labels, 450,000 × 100", "s", best["ours"], "probs.max(1)", best["max"])


def loading() -> Iterator[Row]:
    ours = NoisyLabelDataModule(cifar_shaped(), BATCH_SIZE).train_dataloader()
    usual = usual_loader(cifar_shaped(), workers=0)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    best = best_of(
        3,
        ours=partial(seconds, lambda: sum(1 for _ in ours)),
        usual=partial(seconds, lambda: sum(1 for _ in usual)),
    )
    torch.set_num_threads(threads)
    work = "Load and augment 45,000 images, one core"
    yield Row(work, "s", best["ours"], "usual pipeline", best["usual"])


def usual_epoch(network: nn.Module, device: str, rows: int = ROWS) -> float:
    steps = usual_steps(network, cifar_shaped(rows), device)
    return seconds(lambda: list(steps))


def overhead() -> Iterator[Row]:
    """Two trainers cannot take turns, so each takes turns with the bare loop, which is their common scale."""
    totals = {name: torch.zeros(2) for name in ("plc", "standard")}
    for name in ("plc", "standard", "standard", "plc"):
        bare = bare_steps(small_cnn(SHAPE, CLASSES), cifar_shaped(), "cpu")
        watch = our_epoch("cpu", *(PLC if name == "plc" else ["method=standard"]), rival=bare)
        totals[name] += torch.tensor([watch.seconds, watch.rival_seconds]) / 2
    (plc, bare), (standard, standards_bare) = (each.tolist() for each in totals.values())
    yield Row(CPU_EPOCH, "s", plc, "Standard", standard * bare / standards_bare)
    yield Row(CPU_EPOCH, "s", plc, "bare loop", bare)


def epoch() -> Iterator[Row]:
    """Whole epochs in turn: between our steps, the usual pipeline's workers would load in our time."""
    contenders = {
        "float32": lambda: our_epoch("cpu", *PLC, "trainer.precision=32-true").seconds,
        "usual": lambda: usual_epoch(small_cnn(SHAPE, CLASSES), "cpu"),
    }
    if has_fast_bf16("cpu"):
        contenders["bf16"] = lambda: our_epoch("cpu", *PLC).seconds
    else:
        print("Left out: the epoch in bf16. This CPU has none.")
    best = best_of(2, **contenders)
    for precision in ("float32", "bf16"):
        if precision in best:
            yield Row(f"{CPU_EPOCH}, {precision}", "s", best[precision], "usual pipeline", best["usual"])


def gpu() -> Iterator[Row]:
    device = choose_device().type
    if device == "cpu":
        print("Left out: ResNet-34 on a GPU. There is none.")
        return
    # On CUDA the paper's 180 epochs are compiled, which the first of these three pays for.
    compiled = compiling_pays(torch.device(device), float("inf")) and not compiler_fault(torch.device(device))
    yield from _paper_epoch(device, ROWS, rounds=2, epochs=3, compiled=compiled)


def rehearsal() -> Iterator[Row]:
    """The code of `gpu`, on so few images that a CPU can run it. Its figures mean nothing."""
    return _paper_epoch("cpu", 4, rounds=1, epochs=1, compiled=False)


def _paper_epoch(device: str, rows: int, rounds: int, epochs: int, compiled: bool) -> Iterator[Row]:
    paper = ("experiment=paper_cifar10", "method.warmup_epochs=0", f"speed.compile={compiled}")
    best = best_of(
        rounds,
        ours=lambda: our_epoch(device, *paper, epochs=epochs, rows=rows).seconds,
        usual=lambda: usual_epoch(resnet34(SHAPE, CLASSES), device, rows),
    )
    work = f"PLC epoch of {rows:,} images, ResNet-34, {device}"
    yield Row(work, "s", best["ours"], "usual pipeline", best["usual"])
    yield Row("180 times that epoch", "min", best["ours"] * 3)
