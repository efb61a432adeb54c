"""Fit a fine-tuning's epochs, batch and rate to the data and the model, where the config says `auto`."""

import math

from plc_lightning.experiment.build import Node
from plc_lightning.models.pretrained import text_model_size

#: A new head and the layers under it need so many steps to settle, and more with many classes.
MIN_STEPS, STEPS_PER_CLASS = 130, 10
#: A correction needs one epoch to see the rows, and one to act.
MIN_EPOCHS, MAX_EPOCHS = 2, 30
#: Under so many rows, batches are halved.
BATCH, FEW_ROWS = 32, 1000
#: The rate for a model of this width, in a run of up to so many steps. Wider ones and longer runs get less.
RATE, WIDTH, STEPS = 1e-4, 384, 1000


def sized(config: Node, rows: int, classes: int) -> Node:
    """The config with numbers for a fine-tuning's `auto`. A run's name and config.yaml keep the word."""
    batch, epochs, rate = config["data"]["batch_size"], config["trainer"]["max_epochs"], config["optim"]["lr"]
    if "auto" not in (epochs, rate):
        return config
    if batch == "auto":
        batch = BATCH if rows >= FEW_ROWS else BATCH // 2
    # Any other value is refused where it is used.
    steps = math.ceil(rows / batch) if isinstance(batch, int) and batch > 0 else 1
    if epochs == "auto":
        epochs = min(
            max(math.ceil(max(MIN_STEPS, STEPS_PER_CLASS * classes) / steps), MIN_EPOCHS), MAX_EPOCHS
        )
    if rate == "auto" and isinstance(epochs, int) and "max_length" in config["model"]:
        width, _ = text_model_size(config["model"]["name"])
        rate = RATE * WIDTH / width * (STEPS / max(steps * epochs, STEPS)) ** 0.5
    numbers = {"data": {"batch_size": batch}, "trainer": {"max_epochs": epochs}, "optim": {"lr": rate}}
    return config | {group: config[group] | own for group, own in numbers.items()}
