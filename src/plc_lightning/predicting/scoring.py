"""Score predictions against the labels that their input has."""

import logging

import torch
from torch import Tensor

from plc_lightning.correction.answers import Answers
from plc_lightning.data.files.cells import listed, visible
from plc_lightning.data.files.evidence.matching import number_labels
from plc_lightning.data.files.formulas import escape
from plc_lightning.data.files.labelled_table import LabelledTable
from plc_lightning.errors import unsaid
from plc_lightning.runs.model_file import ModelFile
from plc_lightning.runs.score import Score

log = logging.getLogger(__name__)


def score_against(table: LabelledTable, model: ModelFile, probabilities: Tensor) -> Score | None:
    """The score on the rows that have a label and a prediction. A label that is no class counts as missed."""
    labels = table.tags or [[each] if visible(each) else [] for each in table.labels.to_pylist()]
    typed = [*dict.fromkeys(escape(each) for row in labels for each in row)]
    names, numbers = number_labels(typed, model.classes, "", unsaid)
    if not any(number < len(model.classes) for number in numbers.values()):
        if typed:
            log.warning(f"No score is given: none of the labels ({listed(typed, 3)}) is one of the classes.")
        return None
    is_predicted = (~probabilities[:, 0].isnan()).tolist()
    rows = [row for row, own in enumerate(labels) if is_predicted[row] and (model.are_tags or len(own) == 1)]
    if not rows:
        return None
    found = [[numbers[escape(each)] for each in labels[row]] for row in rows]
    if model.are_tags:
        true = torch.tensor([[number in own for number in range(len(names))] for own in found])
        probabilities = torch.nn.functional.pad(probabilities, (0, len(names) - len(model.classes)))
    else:
        true = torch.tensor(found)[:, 0]
    answers = Answers.of(probabilities[rows], model.are_tags)
    return Score.of("labelled rows of the input", names, true, answers)
