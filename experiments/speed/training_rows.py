"""Correction, loading and training. The images are random, in CIFAR-10's shape: content costs no time."""

import tempfile
import time
from collections.abc import Iterable, Iterator
from functools import cache, partial
from itertools import islice
from pathlib import Path

import torch
from hydra import compose, initialize_config_dir
from lightning import Callback
from plain_torch import BATCH_SIZE, bare_steps, usual_loader, usual_steps
from timing import Row, best_of, seconds
from torch import nn

from plc_lightning import NoisyLabelDataModule, correct_labels
from plc_lightning.cli.train import CONF, resolve
from plc_lightning.data.augment import BatchTransform
from plc_lightning.data.record import DataRecord, Split
from plc_lightning.experiment.assembly import (
    make_datamodule,
    make_method_callbacks,
    make_module,
    make_trainer,
)
from plc_lightning.models.networks import resnet34, small_cnn
from plc_lightning.models.precision import has_fast_bf16
from plc_lightning.runs.checkpoints import ResumeCheckpoint, RunCheckpointIO
from plc_lightning.runs.history import RunHistory
from plc_lightning.training.quiet import quiet_lightning

ROWS, SHAPE, CLASSES = 45_000, (3, 32, 32), 10
STEPS_A_TURN = 4
PLC = ("method=plc", "method.warmup_epochs=0")
CPU_EPOCH = f"PLC epoch of {ROWS:,} images, small_cnn, CPU"


@cache
def cifar_shaped() -> DataRecord:
    images = torch.randint(256, (ROWS, *SHAPE), dtype=torch.uint8)
    transform = BatchTransform((0.5,) * 3, (0.2,) * 3, crop=32, padding=4, flip=True)
    split = Split(images, torch.randint(CLASSES, (ROWS,)))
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


def our_epoch(device: str, *overrides: str, epochs: int = 1, rival: Iterable[None] = ()) -> Stopwatch:
    """As plc-train runs it."""
    with initialize_config_dir(str(CONF), version_base="1.3"):
        config = resolve(compose("config", ["data=cifar10", f"trainer.max_epochs={epochs}", *overrides]))
    record, watch = cifar_shaped(), Stopwatch(rival)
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
    yield Row("correct_labels, 450,000 × 100", "s", best["ours"], "probs.max(1)", best["max"], 2)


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
    yield Row(work, "s", best["ours"], "usual pipeline", best["usual"], 1 / 7)


def usual_epoch(network: nn.Module, device: str) -> float:
    steps = usual_steps(network, cifar_shaped(), device)
    return seconds(lambda: list(steps))


def overhead() -> Iterator[Row]:
    """Two trainers cannot take turns, so each takes turns with the bare loop, which is their common scale."""
    totals = {name: torch.zeros(2) for name in ("plc", "standard")}
    for name in ("plc", "standard", "standard", "plc"):
        bare = bare_steps(small_cnn(SHAPE, CLASSES), cifar_shaped(), "cpu")
        watch = our_epoch("cpu", *(PLC if name == "plc" else ["method=standard"]), rival=bare)
        totals[name] += torch.tensor([watch.seconds, watch.rival_seconds]) / 2
    (plc, bare), (standard, standards_bare) = (each.tolist() for each in totals.values())
    yield Row(CPU_EPOCH, "s", plc, "Standard", standard * bare / standards_bare, 1.03)
    yield Row(CPU_EPOCH, "s", plc, "bare loop", bare, 1.1)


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
    for precision, target in {"float32": 1, "bf16": 1 / 2}.items():
        if precision in best:
            yield Row(
                f"{CPU_EPOCH}, {precision}", "s", best[precision], "usual pipeline", best["usual"], target
            )


def gpu() -> Iterator[Row]:
    if not torch.cuda.is_available():
        print("Left out: ResNet-34 on a GPU. There is none.")
        return
    # The paper's 180 epochs are compiled, which the first of these three pays for.
    paper = ("experiment=paper_cifar10", "method.warmup_epochs=0", "speed.compile=true")
    best = best_of(
        2,
        ours=lambda: our_epoch("cuda", *paper, epochs=3).seconds,
        usual=lambda: usual_epoch(resnet34(SHAPE, CLASSES), "cuda"),
    )
    yield Row("PLC epoch, ResNet-34, GPU", "s", best["ours"], "usual pipeline", best["usual"], 1 / 4)
    yield Row("180 times that epoch", "min", best["ours"] * 3, target=6)
