"""Test a trained classifier, and write down what the run found."""

from typing import Any

import pyarrow as pa
from lightning import Trainer
from torch import Tensor

from plc_lightning.correction.labels import CHANGE_COLUMNS, LabelBuffer, labels_sha256
from plc_lightning.data.files.csv_writer import write_csv
from plc_lightning.data.record import DataRecord
from plc_lightning.runs.checkpoints import BEST, PREVIOUS, write_checkpoint
from plc_lightning.runs.history import RunHistory
from plc_lightning.runs.run_folder import RunFolder
from plc_lightning.training.audit import CLASS_COLUMNS, LabelAudit
from plc_lightning.training.datamodule import NoisyLabelDataModule
from plc_lightning.training.label_files import write_label_files

SHOWN_CLASSES = 6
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
    ),
}


def accuracies(
    trainer: Trainer, data: NoisyLabelDataModule, record: DataRecord, history: RunHistory
) -> dict[str, Any]:
    """Every rank calls this. It leaves the selected weights in the module."""

    def test(epoch: str) -> dict[str, Any]:
        accuracy, counts = None, None
        if record.test is not None:
            module = trainer.lightning_module
            accuracy = round(trainer.test(module, datamodule=data, verbose=False)[0]["test_acc"], 7)
            counts = getattr(module, "test_counts", None)
        return {
            f"test_acc_{epoch}": accuracy,
            f"test_macro_f1_{epoch}": counts and round(counts.macro_f1, 7),
            f"test_recall_{epoch}": counts
            and dict(zip(map(str, record.classes), counts.recalls, strict=False)),
        }

    last = test("last")
    selected = {key.replace("_last", "_selected"): value for key, value in last.items()}
    row, selection = history.rows[-1], "last epoch"
    if history.best_row is not None and history.best_weights is not None:
        row = history.best_row
        selection = f"best epoch on {'clean' if record.val_is_clean else 'noisy'} validation labels"
        trainer.lightning_module.load_state_dict(history.best_weights)
        selected = test("selected")
    return {
        **last,
        **selected,
        "test_rows": None if record.test is None else len(record.test.labels),
        "selection": selection,
        "selected_epoch": row["epoch"],
        "test_labels": None if record.test is None else "clean" if record.test_is_clean else "noisy",
        "val_labels": None if record.val is None else "clean" if record.val_is_clean else "noisy",
        "val_acc_last": history.rows[-1].get("val_acc"),
        "val_acc_selected": row.get("val_acc"),
    }


def label_figures(labels: LabelBuffer, true: Tensor | None) -> dict[str, Any]:
    audit = {} if true is None else LabelAudit(true).summary(labels)
    known = 0 if true is None else int((true >= 0).sum())
    return {
        "audited_rows": known,
        "label_acc_given": None if true is None else int((labels.given == true).sum()) / known,
        "label_acc_final": audit.get("label_acc"),
        "fixed": audit.get("fixed"),
        "broken": audit.get("broken"),
        "checked_rows": int(labels.checked.sum()),
        "labels_corrected": int((labels.current != labels.given).sum()),
        "given_labels_sha256": labels_sha256(labels.given),
    }


def key_name(record: DataRecord) -> str:
    """The name of the user's key column, unless one of our columns has it."""
    return f"input_{record.key_column}" if record.key_column in _OUR_COLUMNS else record.key_column


def write_outputs(
    folder: RunFolder, record: DataRecord, labels: LabelBuffer, history: RunHistory, audit: LabelAudit | None
) -> None:
    columns: dict[str, Any] = {}
    if audit is not None:
        true = audit.true_labels.numpy()
        columns["true_label"] = pa.array(true, mask=true < 0)
        write_csv(folder.path / "audit.csv", pa.table([*audit.by_class.numpy().T], names=CLASS_COLUMNS))
    keys = {}
    if record.train_names is not None:
        classes = pa.array(record.classes)
        columns["name"] = keys[key_name(record)] = pa.array(record.train_names)
        columns["given_class"] = classes.take(labels.given.numpy())
        columns["corrected_class"] = classes.take(labels.current.numpy())
    write_label_files(folder.path, labels, columns, keys)
    history.write()
    if history.best_row is not None:
        best = {"epoch": history.best_row["epoch"], "state_dict": history.best_weights}
        write_checkpoint(folder.checkpoints / BEST, best)
    (folder.checkpoints / PREVIOUS).unlink(missing_ok=True)


def summarise(result: dict[str, Any]) -> str:
    parts = []
    if result.get("val_acc_last") is not None:
        parts.append(f"validation accuracy {result['val_acc_last']:.2%}")
    if result["test_acc_last"] is not None:
        rows = f"{result['test_rows']:,} " if result.get("test_rows") else ""
        caveat = f" (against {rows}{result['test_labels']} test labels)"
        parts.append(
            f"test accuracy {result['test_acc_last']:.2%} at the last epoch, "
            f"{result['test_acc_selected']:.2%} at the selected one{caveat}"
        )
    if result["label_acc_given"] is None:
        checks = f" in all, with {result['checked_rows']:,} checks" if result.get("checked_rows") else ""
        parts.append(f"{result['labels_corrected']:,} labels corrected{checks}")
    else:
        parts.append(
            f"labels right {result['label_acc_given']:.2%} -> {result['label_acc_final']:.2%} "
            f"({result['fixed']:,} fixed, {result['broken']:,} broken)"
        )
    return "; ".join(parts) + _by_class(result)


def _by_class(result: dict[str, Any]) -> str:
    recalls = {
        name: each for name, each in (result.get("test_recall_selected") or {}).items() if each is not None
    }
    if not recalls:
        return ""
    lowest = ", ".join(
        f"{name} {recalls[name]:.0%}" for name in sorted(recalls, key=recalls.__getitem__)[:SHOWN_CLASSES]
    )
    return (
        f"\n  The selected model, which plc-predict uses: macro-F1 {result['test_macro_f1_selected']:.2%}; "
        f"{'lowest ' * (len(recalls) > SHOWN_CLASSES)}recall {lowest}"
    )
