"""Do the labels of a tuple module ever end worse than given? `python safety.py plane` or `digits`.

Trains with Adam and SGD at four rates and 20 seeds, and writes each run to `safety-<problem>.csv`.
The safeguards were chosen on other seeds.
"""

import sys
import warnings
from itertools import product
from pathlib import Path

import lightning as L
import pandas as pd
import torch

from plc_lightning import CorrectionWarning, LabelCorrection, NoisyLabelDataModule
from plc_lightning.training.quiet import quiet_lightning

HERE = Path(__file__).parent
sys.path.append(str(HERE.parents[1] / "examples/your_module"))
from tuple_module import DigitReader, noisy_digits  # noqa: E402

SEEDS = range(100, 120)
RATES = (1e-4, 1e-3, 1e-2, 1e-1)


def fit(problem: str, optimizer: str, lr: float, seed: int) -> tuple[float, float]:
    torch.manual_seed(seed)
    module = DigitReader(getattr(torch.optim, optimizer), lr)
    if problem == "plane":
        module.net, inputs = torch.nn.Linear(2, 2), torch.randn(1000, 2)
        true = inputs[:, 0] > 0
        given, classes, batch_size = true ^ (torch.rand(1000) < 0.2), 2, 64
    else:
        (inputs, true, given), classes, batch_size = noisy_digits(), 10, 128
    data = NoisyLabelDataModule.from_dataset(inputs, given, classes, batch_size, seed=seed)
    trainer = L.Trainer(accelerator="cpu", max_epochs=20, callbacks=[LabelCorrection(4)], barebones=True)
    trainer.fit(module, datamodule=data)
    return 100 * float((given == true).float().mean()), 100 * float(
        (data.labels.current == true).float().mean()
    )


if __name__ == "__main__":
    problem, rows = sys.argv[1], []
    with quiet_lightning():
        warnings.simplefilter("ignore", CorrectionWarning)
        warnings.filterwarnings("ignore", ".*barebones")
        for seed, optimizer, lr in product(SEEDS, ("Adam", "SGD"), RATES):
            rows.append(
                (optimizer, lr, seed, *(round(each, 2) for each in fit(problem, optimizer, lr, seed)))
            )
            runs = pd.DataFrame(rows, columns=["optimizer", "lr", "seed", "right_given", "right_corrected"])
            runs.to_csv(HERE / f"safety-{problem}.csv", index=False)
    gains = (runs.right_corrected - runs.right_given).groupby([runs.optimizer, runs.lr])
    print(gains.agg(["mean", "min"]).round(1))
