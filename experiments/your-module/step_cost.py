"""The CPU time of an epoch with PLC, against an earlier checkout's: `python step_cost.py CHECKOUT`.

The earlier one gets the module that it needs, with a named batch and returned logits. The network is tiny,
so that the framework's share of a step is as large as it gets. Both run in one process, by turns.
"""

import statistics
import sys
import time
import warnings
from itertools import pairwise
from pathlib import Path

import lightning as L
import torch
import torch.nn.functional as F
from lightning.pytorch.callbacks import LambdaCallback
from torch.utils.data import Subset, TensorDataset

ROOT = Path(__file__).parents[2]
TURNS = 12
QUIET = dict.fromkeys(
    ["logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"], False
)


def load(checkout: Path):
    for name in [name for name in sys.modules if name.startswith("plc_lightning")]:
        del sys.modules[name]
    sys.path.insert(0, str(checkout / "src"))
    from plc_lightning import LabelCorrection, NoisyLabelDataModule

    return LabelCorrection, NoisyLabelDataModule


earlier, today = load(Path(sys.argv[1])), load(ROOT)
sys.path.append(str(ROOT / "examples/your_module"))
from tuple_module import DigitReader, noisy_digits  # noqa: E402

from plc_lightning.training.quiet import quiet_lightning  # noqa: E402


class Named(DigitReader):
    def training_step(self, batch, batch_idx):
        logits = self.net(batch.inputs)
        return {"loss": F.cross_entropy(logits, batch.labels), "logits": logits}


def epoch_seconds(version, kind, dataset) -> list[float]:
    """Of each epoch that ends in a round."""
    correction, datamodule = version
    torch.manual_seed(0)
    data, times = datamodule.from_dataset(dataset, given, 10), []
    clock = LambdaCallback(on_train_epoch_start=lambda *_: times.append(time.process_time()))
    trainer = L.Trainer(accelerator="cpu", max_epochs=8, callbacks=[clock, correction(2)], **QUIET)
    trainer.fit(kind(lr=0.01), datamodule=data)
    return [end - start for start, end in pairwise(times[2:])]


torch.manual_seed(0)
pixels, _, given = noisy_digits()
with quiet_lightning():
    warnings.simplefilter("ignore")
    for name, dataset, kind in [
        ("tuple module, TensorDataset", TensorDataset(pixels, given), DigitReader),
        (
            "tuple module, any other Dataset",
            Subset(TensorDataset(pixels, given), range(len(given))),
            DigitReader,
        ),
        ("named batch, one tensor", pixels, Named),
    ]:
        new, old = [], []
        for _ in range(TURNS):
            new += epoch_seconds(today, kind, dataset)
            old += epoch_seconds(earlier, Named, dataset)
        medians = [1000 * statistics.median(each) for each in (new, old)]
        print(
            f"{name}: {medians[0]:.1f} ms against {medians[1]:.1f}: {medians[0] / medians[1]:.3f}", flush=True
        )
