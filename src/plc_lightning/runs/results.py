"""Test a trained classifier, and write down what the run found."""

import math
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from lightning import Trainer
from sklearn.metrics import roc_auc_score
from torch import Tensor

from plc_lightning.correction.beliefs import Beliefs
from plc_lightning.correction.labels import CHANGE_COLUMNS, LabelBuffer
from plc_lightning.correction.model.evidence import spread
from plc_lightning.data.files.csv_writer import write_csv
from plc_lightning.data.record import DataRecord
from plc_lightning.runs.checkpoints import BEST, PREVIOUS, write_checkpoint
from plc_lightning.runs.diagnostics import diagnose
from plc_lightning.runs.history import RunHistory
from plc_lightning.runs.run_folder import DIAGNOSTICS, RunFolder
from plc_lightning.runs.verdict import HeldOut, verdict
from plc_lightning.training.classifier import Classifier
from plc_lightning.training.correction import LabelCorrection
from plc_lightning.training.datamodule import NoisyLabelDataModule
from plc_lightning.training.label_accuracy import CLASS_COLUMNS, LabelAccuracy
from plc_lightning.training.label_files import write_label_files
from plc_lightning.training.suspects import Suspects

#: Papers report the mean test accuracy of so many epochs at the end.
LAST_EPOCHS = 10
#: Columns of metrics.csv that result.json has under another name, or that say nothing at one epoch.
_ONLY_CURVES = {"epoch", "lr", "delta", "labels_changed", "labels_corrected", "label_acc", "fixed", "broken"}
_OUR_COLUMNS = {
    *CHANGE_COLUMNS,
    *(
        "given_label",
        "corrected_label",
        "true_label",
        "given_class",
        "corrected_class",
        "confidence",
        "image",
        "wrong_score",
        "label_quality",
        "suspected",
        "held_out_label",
        "row_hash",
    ),
}


class Scored(NamedTuple):
    #: Of the last and of the selected weights.
    figures: dict[str, Any]
    #: What the selected weights suspect, and say of rows that did not teach them.
    suspects: Suspects | None
    held_out: HeldOut
    #: Of the last weights.
    diagnostics: dict[str, Any] | None


def score_run(
    trainer: Trainer, data: NoisyLabelDataModule, record: DataRecord, history: RunHistory, true: Tensor | None
) -> Scored:
    """Every rank calls this. It leaves the selected weights in the module."""

    def score(row: dict[str, float], is_stale: bool) -> dict[str, Any]:
        if is_stale and record.val is not None:
            validated = trainer.validate(module, datamodule=data, verbose=False)[0]
            row = row | {name: round(value, 7) for name, value in validated.items()}
        logged = {name: value for name, value in row.items() if name not in _ONLY_CURVES}
        return {"val_acc": None, **logged, **_test(trainer, data, record)}

    module, row, selection = trainer.lightning_module, history.rows[-1], history.selection
    history.use(module, history.last_weights(module))
    last = score(row, history.changed_at_end)
    # The pass is only for the figures, which need true labels.
    suspects = None if true is None else _suspects(trainer, data.labels, int(row["epoch"]))
    selected = last = last | _finding(suspects, data.labels.given, true)
    diagnostics = None
    if true is not None and isinstance(module, Classifier) and not record.tags:
        diagnostics = diagnose(module, data.labels.given, true, len(record.classes))
    if is_finished := select_weights(trainer, history):
        selection += ", then trained on the checks"
    if history.best_row is not None or suspects is None:
        row = history.best_row or row
        suspects = _suspects(trainer, data.labels, int(row["epoch"]))
    if history.best_row is not None:
        selected = score(row, is_finished) | _finding(suspects, data.labels.given, true)
    held_out, judged = None, {}
    if isinstance(module, Classifier):
        held_out = module.to(trainer.strategy.root_device).held_out_answers()
        judged = verdict(module, data, record, held_out)
        networks = module.networks()
        judged["networks"] = [
            name for name, each in module.named_children() if each in networks and [*each.parameters()]
        ]
    if len(curve := [each["test_acc"] for each in history.rows if "test_acc" in each]) >= LAST_EPOCHS:
        judged["test_acc_last_ten"] = round(fmean(curve[-LAST_EPOCHS:]), 7)
    # JSON has no NaN.
    figures = {
        f"{name}_{epoch}": None if isinstance(value, float) and not math.isfinite(value) else value
        for epoch, scores in (("last", last), ("selected", selected))
        for name, value in scores.items()
    }
    return Scored(
        figures
        | {
            "test_rows": None if record.test is None else len(record.test.labels),
            "selection": selection,
            "selected_epoch": row["epoch"],
            "test_labels": None if record.test is None else "clean" if record.test_is_clean else "noisy",
            "val_labels": None if record.val is None else "clean" if record.val_is_clean else "noisy",
            **judged,
        },
        suspects,
        held_out,
        diagnostics,
    )


def select_weights(trainer: Trainer, history: RunHistory) -> bool:
    """Leave the weights to predict with in the module, and say whether its last step changed them."""
    module = trainer.lightning_module
    if history.best_weights is not None:
        history.use(module, history.best_weights)
    if not (isinstance(module, Classifier) and module.to(trainer.strategy.root_device).finish()):
        return False
    history.best_row = history.best_row or history.rows[-1]
    history.best_weights = {name: each.clone() for name, each in module.state_dict().items()}
    history.use(module, history.best_weights)
    return True


def _test(trainer: Trainer, data: NoisyLabelDataModule, record: DataRecord) -> dict[str, Any]:
    """The test figures, with whatever the module logs while it is tested."""
    scores: dict[str, Any] = dict.fromkeys(("test_acc", "test_macro_f1", "test_recall", "test_ece"))
    if record.test is None:
        return scores
    module = trainer.lightning_module
    logged = trainer.test(module, datamodule=data, verbose=False)[0]
    scores |= {name: round(value, 7) for name, value in logged.items()}
    if counts := getattr(module, "test_counts", None):
        scores["test_macro_f1"] = round(counts.macro_f1, 7)
        scores["test_recall"] = dict(zip(map(str, record.outputs), counts.recalls, strict=False))
    return scores


def _suspects(trainer: Trainer, labels: LabelBuffer, epoch: int) -> Suspects | None:
    module = trainer.lightning_module
    if not isinstance(module, Classifier):
        return None
    # Lightning has put the module back on the CPU.
    suspects = module.to(trainer.strategy.root_device).suspect_labels()
    changed = labels.after_epoch(epoch) != labels.given
    # A method that corrects labels suspects those that it changed.
    if any(isinstance(each, LabelCorrection) for each in trainer.callbacks):  # type: ignore[attr-defined]
        suspects = suspects._replace(flagged=changed)
    return Suspects(
        suspects.scores.where(~labels.checked, changed.float()),
        suspects.flagged.where(~labels.checked, changed),
    )


def _finding(suspects: Suspects | None, given: Tensor, true: Tensor | None) -> dict[str, float | None]:
    """How well the wrong labels are found, among the rows whose true label is known."""
    figures: dict[str, float | None] = dict.fromkeys(("wrong_auc", "wrong_precision", "wrong_recall"))
    if suspects is None or true is None:
        return figures
    is_wrong, scores, flagged = (each[true >= 0] for each in (given != true, *suspects))
    if is_wrong.any() and not is_wrong.all() and scores.isfinite().all():
        figures["wrong_auc"] = round(float(roc_auc_score(is_wrong, scores)), 7)
    for name, among in (("wrong_precision", flagged), ("wrong_recall", is_wrong)):
        if among.any():
            figures[name] = round(int((flagged & is_wrong).sum()) / int(among.sum()), 7)
    return figures


def by_class_size(figures: dict[str, Any], labels: Tensor) -> dict[str, float | None]:
    """The mean test recall of the largest, middle and smallest third of the classes among these labels."""
    found = {}
    for epoch in ("last", "selected"):
        recalls = [*(figures[f"test_recall_{epoch}"] or {}).values()]
        largest_first = (-labels.bincount(minlength=len(recalls))[: len(recalls)]).argsort(stable=True)
        for name, third in zip(
            ("head", "middle", "tail"), np.array_split(largest_first.numpy(), 3), strict=True
        ):
            known = [recalls[each] for each in third if recalls[each] is not None]
            found[f"test_acc_{name}_{epoch}"] = round(fmean(known), 7) if known else None
    return found


def label_figures(labels: LabelBuffer, true: Tensor | None) -> dict[str, Any]:
    accuracy = {} if true is None else LabelAccuracy(true).summary(labels)
    known = 0 if true is None else int((true >= 0).sum())
    return {
        "audited_rows": known,
        "label_acc_given": None if true is None else int((labels.given == true).sum()) / known,
        "label_acc_final": accuracy.get("label_acc"),
        "fixed": accuracy.get("fixed"),
        "broken": accuracy.get("broken"),
        "checked_rows": int(labels.checked.sum()),
        "labels_corrected": int((labels.current != labels.given).sum()),
    }


def key_name(record: DataRecord) -> str:
    """The name of the user's key column, unless one of our columns has it."""
    return f"input_{record.key_column}" if record.key_column in _OUR_COLUMNS else record.key_column


def write_outputs(
    folder: RunFolder,
    record: DataRecord,
    labels: LabelBuffer,
    history: RunHistory,
    accuracy: LabelAccuracy | None,
    scored: Scored,
) -> None:
    _, suspects, held_out, diagnostics = scored
    if diagnostics is not None:
        folder.write(DIAGNOSTICS, diagnostics)
    columns: dict[str, Any] = {}
    if accuracy is not None:
        true = accuracy.true_labels.numpy()
        columns["true_label"] = pa.array(true, mask=true < 0)
        write_csv(folder.path / "audit.csv", pa.table([*accuracy.by_class.numpy().T], names=CLASS_COLUMNS))
    keys = {}
    if record.train_names is not None:
        classes = pa.array(record.classes)
        columns["name"] = keys[key_name(record)] = pa.array(record.train_names)
        columns["given_class"] = classes.take(labels.given.numpy())
        columns["corrected_class"] = classes.take(labels.current.numpy())
    if record.train_hashes is not None:
        columns["row_hash"] = record.train_hashes
    if suspects is not None:
        columns["wrong_score"] = suspects.scores.numpy()
        columns["suspected"] = suspects.flagged.numpy()
    if (quality := _label_quality(labels, suspects)) is not None:
        columns["label_quality"] = quality.double().numpy()
    if held_out is not None and not record.tags:
        predicted = spread(held_out[1].labels.numpy(), held_out[0].numpy(), len(labels), -1)
        columns["held_out_label"] = pa.array(predicted, mask=predicted < 0)
    write_label_files(folder.path, labels, columns, keys)
    history.write()
    if history.best_row is not None:
        best = {"epoch": history.best_row["epoch"], "state_dict": history.best_weights}
        write_checkpoint(folder.checkpoints / BEST, best)
    (folder.checkpoints / PREVIOUS).unlink(missing_ok=True)


def _label_quality(labels: LabelBuffer, suspects: Suspects | None) -> Tensor | None:
    """The probability that each given label is right: by the model of the labels, or else by the network."""
    quality, evidence = labels.quality, labels.evidence
    if quality is None and evidence.beliefs is not None:
        quality = Beliefs.of(evidence.candidates, evidence.beliefs).probability(labels.given)
    elif quality is None and suspects is not None:
        quality = 1 - suspects.scores
    return (
        None if quality is None else quality.where(~labels.checked, (labels.current == labels.given).float())
    )
