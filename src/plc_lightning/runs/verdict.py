"""What a trained network can do: its score on the user's test rows, and whether it has learnt anything."""

from dataclasses import asdict
from typing import Any

import torch
from pydantic import TypeAdapter
from torch import Tensor

from plc_lightning.correction.answers import Answers
from plc_lightning.correction.class_counts import ClassCounts
from plc_lightning.data.loading.sampling import RowsPerClass
from plc_lightning.data.record import DataRecord
from plc_lightning.runs.score import Score
from plc_lightning.training.classifier import Classifier
from plc_lightning.training.datamodule import NoisyLabelDataModule
from plc_lightning.training.suspects import over_rows

#: Of each class, so many training rows show whether the network ever predicts it.
ROWS_PER_CLASS, SAMPLE_ROWS = 100, 5000
#: Cohen's kappa, from which a network beats a constant even on too few rows to prove it.
CLEAR_SKILL = 0.1

HeldOut = tuple[Tensor, Answers] | None


def answers_for(module: Classifier, loader: Any) -> tuple[Tensor, Answers]:
    """The loader's rows in order, and the network's answers for them."""
    module.to(module.trainer.strategy.root_device)  # Lightning puts it back on the CPU.
    rows, *answers = over_rows(module, loader, lambda batch: module.answers(module(batch.inputs)))
    return rows, Answers(*answers)


def verdict(
    module: Classifier, data: NoisyLabelDataModule, record: DataRecord, held_out: HeldOut
) -> dict[str, Any]:
    """The keys of `result.json` that judge the module as it stands. Every rank calls this."""
    names, current = record.outputs, data.labels.current

    def counts(rows: Tensor, answers: Answers) -> tuple[ClassCounts, int]:
        return ClassCounts.of(answers.labels, module.targets(current[rows]), len(names)), len(rows)

    share = max(1, min(ROWS_PER_CLASS, SAMPLE_ROWS // data.labels.num_classes))
    trained = counts(
        *answers_for(module, data.predict_dataloader(rows=RowsPerClass(current, share)(0).tolist()))
    )
    # Rows that did not teach are the better witnesses, and the more of them the better.
    unseen = [counts(*held_out)] if held_out else []
    score = None
    if record.test is not None and module.test_counts is not None:
        unseen.append((module.test_counts, len(record.test.labels)))
        if record.source_splits:
            rows, answers = answers_for(module, data.test_dataloader())
            words = "test rows" + ", whose labels may be wrong too" * (not record.test_is_clean)
            score = asdict(Score.of(words, names, module.targets(record.test.labels[rows]), answers))
    witness, size = max(unseen or [trained], key=lambda each: each[1])
    predicted = torch.stack([each.predicted.cpu() for each, _ in [trained, *unseen]]).sum(0)
    return {
        "score": score,
        "never_predicted": [names[at] for at in torch.nonzero(predicted == 0)[:, 0].tolist()],
        "beats_constant": witness.skill(size) > min(CLEAR_SKILL, 2 / size**0.5),
    }


def score_in(result: dict[str, Any]) -> Score | None:
    return TypeAdapter(Score | None).validate_python(result.get("score"))
