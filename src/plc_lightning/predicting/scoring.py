"""Score predictions against the labels that their input has."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from plc_lightning.correction.answers import Answers
from plc_lightning.data.files.cells import listed, visible
from plc_lightning.data.files.evidence.matching import number_labels
from plc_lightning.data.files.formulas import escape
from plc_lightning.errors import unsaid
from plc_lightning.predicting.new_rows import NewRows
from plc_lightning.predicting.trained import Trained
from plc_lightning.runs.score import Score

log = logging.getLogger(__name__)


def score_against(new: NewRows, trained: Trained, probabilities: Tensor) -> Score | None:
    """The score on the rows that have a label and a prediction, and did not train the network."""
    table, model, known = new.table, trained.model, len(trained.model.classes)
    if table is None or not table.has_labels:
        return None
    labels = table.tags or [[each] if visible(each) else [] for each in table.labels.to_pylist()]
    typed = [*dict.fromkeys(escape(each) for row in labels for each in row)]
    names, numbers = number_labels(typed, model.classes, "", unsaid)
    if unknown := names[known:]:
        log.warning(f"The network does not know the labels {listed(unknown)}, so it cannot get them right.")
    has_trained = np.isin(new.hashes(), _training_hashes(trained))
    if has_trained.any():
        log.warning(f"{has_trained.sum():,} of the rows trained the network, so they do not score it.")
    counts = ~has_trained & ~probabilities[:, 0].isnan().numpy()
    rows = [row for row, own in enumerate(labels) if counts[row] and (model.are_tags or len(own) == 1)]
    if not rows or min(numbers.values(), default=known) >= known:
        return None
    found = [[numbers[escape(each)] for each in labels[row]] for row in rows]
    if model.are_tags:
        true = torch.from_numpy(np.array([np.isin(range(len(names)), own) for own in found]))
        probabilities = torch.nn.functional.pad(probabilities, (0, len(unknown)))
    else:
        true = torch.tensor(found)[:, 0]
    score = Score.of(
        "labelled rows of the input", names, true, Answers.of(probabilities[rows], model.are_tags)
    )
    return replace(score, never_predicted=[each for each in score.never_predicted if each not in unknown])


def _training_hashes(trained: Trained) -> np.ndarray:
    """Empty for a run that has not finished, or that stored none."""
    if not (path := trained.folder.path / "labels.csv").exists():
        return np.empty(0, np.int64)
    return pd.read_csv(path, usecols=lambda name: name == "row_hash").to_numpy().ravel()
