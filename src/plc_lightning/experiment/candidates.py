"""The networks that are worth training on a cleaning folder, and how long each should take."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from plc_lightning.correction.judges import MAX_JUDGES
from plc_lightning.data.embeddings.defaults import NGRAM_ENCODER
from plc_lightning.data.embeddings.pretrained import find_model
from plc_lightning.data.features.pipeline import FeaturePipeline
from plc_lightning.data.features.preprocessing import RawTexts
from plc_lightning.data.intake.record import Intake
from plc_lightning.data.loading.sampling import auto_batch_size
from plc_lightning.errors import InputError
from plc_lightning.experiment.budget import training_seconds
from plc_lightning.experiment.build import Node
from plc_lightning.experiment.ranks import choose_accelerator
from plc_lightning.experiment.sizing import sized
from plc_lightning.models.pretrained import text_model_size
from plc_lightning.training.fine_tuner import FOLDS, LAST_EPOCHS

#: A command's config, with further overrides.
Compose = Callable[..., Node]
#: Fewer rows leave too few to judge by.
MIN_ROWS = 300
#: A token of English. Other scripts take about as many bytes.
TOKEN_BYTES = 4.5
#: A token in training takes up to a megabyte. Long texts get smaller batches, down to the last of these.
MAX_BATCH_TOKENS, SMALLER_BATCHES = 6000, (8, 4, 2)
#: For the library, the weights and their checkpoints.
LOADING_SECONDS = 30
#: The weights that an image passes in ResNet-18, counting each as often as it is used.
IMAGE_WEIGHTS = 1.8e9


@dataclass(frozen=True)
class Candidate:
    config: Node
    words: str
    seconds: float


def quick_network(config: Node, intake: Intake) -> Candidate:
    rows, model, epochs = (
        int((intake.splits == "train").sum()),
        config["model"],
        config["trainer"]["max_epochs"],
    )
    width = sum(block.shape[1] for block in intake.evidence.blocks) + model["hidden"] + len(intake.classes)
    steps = epochs * rows / auto_batch_size(max(rows, 1))
    weights = model["members"] * model["hidden"] * width
    seconds = training_seconds(weights, epochs * rows, steps, choose_accelerator(config["trainer"]), False)
    return Candidate(config, "a small network on the cleaner's features", seconds)


def fine_tunings(compose: Compose, intake: Intake) -> Iterator[Candidate]:
    """The pretrained networks that can read all of a row's inputs, the likeliest to be best first."""
    form, inputs, trains = intake.form, intake.inputs, np.flatnonzero(intake.splits == "train")
    if not isinstance(form, FeaturePipeline) or inputs.numbers or len(trains) < MIN_ROWS:
        return
    if intake.table.tags is not None:  # Whole sets of tags are too seldom right to choose by.
        return
    if inputs.of_kind("text") and not inputs.of_kind("image"):
        yield from _text_networks(compose, intake, form, trains)
    elif len(inputs.names) == len(images := inputs.of_kind("image")) == 1:
        config = compose("model=timm", "module=fine_tuner", "module.holds_out=true")
        # A network that a CPU can fine-tune is no match for the frozen encoder.
        accelerator, (paths,) = choose_accelerator(config["trainer"]), images.values()
        if accelerator != "cpu" and all(Path(paths[row]).is_file() for row in intake.readable):
            yield _candidate(config, intake, len(trains), IMAGE_WEIGHTS, 1)


def _text_networks(
    compose: Compose, intake: Intake, form: FeaturePipeline, trains: np.ndarray
) -> Iterator[Candidate]:
    raw = RawTexts.of(intake.inputs)
    texts = raw.texts(raw.find(intake.table).take(trains))
    tokens = np.sort([len("".join(text).encode()) / TOKEN_BYTES + 2 for text in texts])
    # Of the two English encoders, the second is the deeper.
    for each in reversed([each for each in form.media if each.column == raw.columns[0]]):
        if (name := each.encoder.removesuffix(f"+{NGRAM_ENCODER}")) == NGRAM_ENCODER:
            continue
        try:
            width, layers = text_model_size(str(find_model(name, "text")))
        except InputError:  # It is not at hand, or it is no transformer.
            continue
        for smaller in ([], *([f"data.batch_size={each}"] for each in SMALLER_BATCHES)):
            config = compose("model=hf_text", "module.holds_out=true", *smaller)
            config = config | {"model": config["model"] | {"name": name}}
            batch = sized(config, len(trains), len(intake.classes))["data"]["batch_size"]
            if tokens[-batch:].sum() <= MAX_BATCH_TOKENS:
                yield _candidate(config, intake, len(trains), 12 * layers * width**2, tokens.mean())
                break


def _candidate(config: Node, intake: Intake, rows: int, weights: float, row_size: float) -> Candidate:
    numbers = sized(config, rows, len(intake.classes))
    epochs, checks = numbers["trainer"]["max_epochs"], min(len(intake.checks), MAX_JUDGES)
    # Half an epoch for the passes that only predict. The last stage's batches are half padding.
    passes = (epochs + 0.5) * rows + 1.5 * FOLDS * LAST_EPOCHS * checks
    steps, accelerator = (
        math.ceil(passes / numbers["data"]["batch_size"]),
        choose_accelerator(config["trainer"]),
    )
    seconds = training_seconds(weights, passes * row_size, steps, accelerator, True)
    return Candidate(config, f"{config['model']['name']}, fine-tuned", seconds + LOADING_SECONDS)
