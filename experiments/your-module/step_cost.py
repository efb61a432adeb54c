"""The CPU time of a fit with PLC, against an earlier checkout's: `python step_cost.py CHECKOUT`.

The earlier one gets the module that it needs, with a named batch and returned logits. The network is tiny,
so that the framework's share of a step is as large as it gets. Both run in one process, by turns.
"""

import statistics
import sys
import time
import warnings
from pathlib import Path

import lightning as L
import torch
import torch.nn.functional as F
from torch.utils.data import TensorDataset

ROOT = Path(__file__).parents[2]
TURNS = 15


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


def seconds(version, kind, dataset) -> float:
    correction, datamodule = version
    torch.manual_seed(0)
    data = datamodule.from_dataset(dataset, given, 10)
    quiet = dict.fromkeys(
        ["logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"], False
    )
    trainer = L.Trainer(accelerator="cpu", max_epochs=4, callbacks=[correction(1)], **quiet)
    began = time.process_time()
    trainer.fit(kind(), datamodule=data)
    return time.process_time() - began


torch.manual_seed(0)
pixels, _, given = noisy_digits()
pixels, given = pixels.repeat(3, 1), given.repeat(3)
with quiet_lightning():
    warnings.simplefilter("ignore")
    for name, dataset, kind in [
        ("tuple module, Dataset", TensorDataset(pixels, given), DigitReader),
        ("named batch, one tensor", pixels, Named),
    ]:
        ratios = [seconds(today, kind, dataset) / seconds(earlier, Named, dataset) for _ in range(TURNS)]
        low, median, high = statistics.quantiles(ratios)
        print(f"{name}: {median:.3f} of the earlier time (quartiles {low:.3f}, {high:.3f})", flush=True)
