import errno
import os
from pathlib import Path

import pandas as pd
import pytest
from jobs import result, train
from lightning import Callback
from own_rows import make_rows, write_rows

from plc_lightning.atomic import replacing
from plc_lightning.runs.run_folder import RunFolder


def test_label_files_carry_the_key_and_a_partial_truth_audits_only_its_rows():
    rows = make_rows().rename(columns={"id": "index"})
    rows.loc[rows.index % 2 == 0, "true_label"] = None
    run = train(*write_rows(rows), "method.warmup_epochs=3")
    labels, changes = (pd.read_csv(run / name) for name in ("labels.csv", "label_changes.csv"))
    assert labels.given_class.tolist() == rows.set_index("index").label[labels.input_index].tolist()
    assert len(changes) and changes.input_index.tolist() == labels.input_index[changes["index"]].tolist()
    assert changes.confidence.between(1 / 3, 1).all()
    known, figures = labels.dropna(subset="true_label"), result(run)
    assert figures["audited_rows"] == len(known) < len(labels)
    assert figures["label_acc_given"] == pytest.approx((known.given_label == known.true_label).mean())
    assert figures["label_acc_final"] == pytest.approx((known.corrected_label == known.true_label).mean())
    assert (figures["val_labels"], figures["test_labels"]) == ("noisy", "noisy")


@pytest.mark.slow
def test_a_locked_metrics_file_does_not_end_the_training(monkeypatch, capsys):
    replace = Path.replace

    def as_on_windows(source, target):
        if target.name == "metrics.csv" and target.exists():
            raise PermissionError(errno.EACCES, "Access is denied", str(source))
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    run = train(*write_rows(), "data.score_on_true_labels=[test]")
    assert len(pd.read_csv(run / "metrics.csv")) == 1 and len(pd.read_csv(RunFolder(run).metrics)) == 8
    assert "against 40 clean test labels" in capsys.readouterr().out


@pytest.mark.parametrize("error", [OSError(errno.EFBIG, os.strerror(errno.EFBIG)), OSError("No room")])
def test_a_failed_write_names_its_file(error):
    with pytest.raises(OSError, match=r"runs/labels\.csv"), replacing(Path("runs/labels.csv")):
        raise error


class Huge(Callback):
    def on_train_batch_end(self, trainer, module, *_):
        module.log("huge", 1e30, on_step=False, on_epoch=True, batch_size=1)


def test_a_huge_figure_is_written_down():
    folder = train("noise=uniform", "trainer.max_epochs=1", f"+callbacks.huge._target_={__name__}.Huge")
    assert pd.read_csv(folder / "metrics.csv").huge.tolist() == pytest.approx([1e30])
