"""Correction, loading and training. The images are random, in CIFAR-10's shape: content costs no time."""

import tempfile
import time
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

import torch
from hydra import compose, initialize_config_dir
from lightning import Callback
from plain_torch import BATCH_SIZE, bare_epoch, usual_epoch, usual_loader
from timing import Row, best_of, seconds

from plc_lightning import NoisyLabelDataModule, correct_labels
from plc_lightning.cli.assembly import make_datamodule, make_method_callbacks, make_module, make_trainer
from plc_lightning.cli.train import CONF, resolve
from plc_lightning.data.augment import BatchTransform
from plc_lightning.data.record import DataRecord, Split
from plc_lightning.models.networks import resnet34, small_cnn
from plc_lightning.models.precision import has_fast_bf16
from plc_lightning.training.checkpoints import ResumeCheckpoint, RunCheckpointIO
from plc_lightning.training.history import RunHistory
from plc_lightning.training.quiet import quiet_lightning

ROWS, SHAPE, CLASSES = 45_000, (3, 32, 32), 10
#: A machine's speed drifts by more than the margins at stake, so on a CPU many short epochs are compared.
#: Costs that come once an epoch, such as the checkpoint, then count ten times against us.
SHORT_ROWS = ROWS // 10


@cache
def cifar_shaped(rows: int = ROWS) -> DataRecord:
    images = torch.randint(256, (rows, *SHAPE), dtype=torch.uint8)
    transform = BatchTransform((0.5,) * 3, (0.2,) * 3, crop=32, padding=4, flip=True)
    split = Split(images, torch.randint(CLASSES, (rows,)))
    return DataRecord(tuple(map(str, range(CLASSES))), split, transform=transform)


class Stopwatch(Callback):
    """The last epoch, with its correction and its checkpoint."""

    def on_train_epoch_start(self, *_: object) -> None:
        self._began = time.perf_counter()

    def on_train_end(self, *_: object) -> None:
        self.seconds = time.perf_counter() - self._began


def our_epoch(device: str, *overrides: str, epochs: int = 1, rows: int = ROWS) -> float:
    """As plc-train runs it."""
    with initialize_config_dir(str(CONF), version_base="1.3"):
        config = resolve(compose("config", ["data=cifar10", f"trainer.max_epochs={epochs}", *overrides]))
    record, watch = cifar_shaped(rows), Stopwatch()
    with tempfile.TemporaryDirectory() as folder, quiet_lightning():
        keepers = [RunHistory(Path(folder) / "metrics.csv"), ResumeCheckpoint(Path(folder))]
        module = make_module(config, record)
        callbacks = [watch, *make_method_callbacks(config), *keepers]
        trainer = make_trainer(config, module, device, callbacks, RunCheckpointIO(None))
        trainer.fit(module, datamodule=make_datamodule(config, record, record.train.labels, device))
    return watch.seconds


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


def epoch() -> Iterator[Row]:
    plc = ("method=plc", "method.warmup_epochs=0")
    ours, record = partial(our_epoch, "cpu", rows=SHORT_ROWS), cifar_shaped(SHORT_ROWS)
    contenders = {
        "plc": partial(ours, *plc),
        "standard": partial(ours, "method=standard"),
        "bare": lambda: bare_epoch(small_cnn(SHAPE, CLASSES), record, "cpu"),
        "usual": lambda: usual_epoch(small_cnn(SHAPE, CLASSES), record, "cpu"),
    }
    if has_fast_bf16("cpu"):
        contenders["float32"] = partial(ours, *plc, "trainer.precision=32-true")
    best = best_of(10, **contenders)
    work = f"PLC epoch of {SHORT_ROWS:,} images, small_cnn, CPU"
    yield Row(work, "s", best["plc"], "Standard", best["standard"], 1.03)
    yield Row(work, "s", best["plc"], "bare loop", best["bare"], 1.1)
    if "float32" in best:
        yield Row(f"{work}, bf16", "s", best["plc"], "usual pipeline", best["usual"], 1 / 2)
    yield Row(f"{work}, float32", "s", best.get("float32", best["plc"]), "usual pipeline", best["usual"], 1)


def gpu() -> Iterator[Row]:
    if not torch.cuda.is_available():
        print("Left out: ResNet-34 on a GPU. There is none.")
        return
    # The paper's 180 epochs are compiled, which the first of these three pays for.
    paper = ("experiment=paper_cifar10", "method.warmup_epochs=0", "speed.compile=true")
    best = best_of(
        2,
        ours=partial(our_epoch, "cuda", *paper, epochs=3),
        usual=lambda: usual_epoch(resnet34(SHAPE, CLASSES), cifar_shaped(), "cuda"),
    )
    yield Row("PLC epoch, ResNet-34, GPU", "s", best["ours"], "usual pipeline", best["usual"], 1 / 4)
    yield Row("180 times that epoch", "min", best["ours"] * 3, target=6)
