"""One job, from its resolved config to its finished run folder."""

import os
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import torch
from lightning import Callback

from plc_lightning.correction.rules import check_classes
from plc_lightning.errors import require
from plc_lightning.experiment.assembly import (
    make_datamodule,
    make_module,
)
from plc_lightning.experiment.build import Node, bind, checked
from plc_lightning.experiment.inputs import Begun, describe_inputs, load_data
from plc_lightning.experiment.method import make_method_callbacks
from plc_lightning.experiment.noisy_labels import make_labels, validation_labels
from plc_lightning.experiment.own_code import check_code
from plc_lightning.experiment.process_group import process_group
from plc_lightning.experiment.ranks import (
    choose_accelerator,
    is_first_process,
    own_device,
    plan_ranks,
    run_on_ranks,
)
from plc_lightning.experiment.requeueing import saving_before_requeue
from plc_lightning.experiment.resolvers import is_cleaned
from plc_lightning.experiment.sizing import sized
from plc_lightning.experiment.trainer import make_trainer
from plc_lightning.runs.checkpoints import (
    LAST,
    ResumeCheckpoint,
    RunCheckpointIO,
    newest_whole_checkpoint,
)
from plc_lightning.runs.history import RunHistory
from plc_lightning.runs.model_file import ModelFile
from plc_lightning.runs.naming import locate, next_edition
from plc_lightning.runs.pipes import say
from plc_lightning.runs.results import by_class_size, label_figures, score_run, write_outputs
from plc_lightning.runs.run_folder import CODE, ChangedInputsError, RunFolder
from plc_lightning.runs.summary import summarise
from plc_lightning.runs.testing_each_epoch import EpochTester
from plc_lightning.training.classifier import Classifier
from plc_lightning.training.exchange import from_rank_zero
from plc_lightning.training.hardware import describe_hardware
from plc_lightning.training.label_accuracy import LabelAccuracy
from plc_lightning.training.memorisation import Memorisation
from plc_lightning.training.quiet import quiet_lightning
from plc_lightning.training.seeding import SeedEachEpoch
from plc_lightning.training.selection import SelectionAccuracy


def run_job(config: Node) -> None:
    with saving_before_requeue(
        checked(config["checkpoint"]["grace_seconds"], float, "checkpoint.grace_seconds")
    ):
        if (ranks := plan_ranks(config["trainer"])) is not None:
            run_on_ranks(run_job, config, ranks)
            return
        with quiet_lightning(), process_group(config["trainer"]):
            try:
                _run(config)
            except ChangedInputsError:
                if not is_cleaned(config["data"]):
                    raise
                # A cleaning folder is meant to change, with each round of checks.
                if is_first_process():
                    say(f"{config['data']['path']} has changed since the last run, so a new one begins.")
                _run(from_rank_zero(lambda: next_edition(config)))


def _run(config: Node) -> None:
    with ExitStack() as cleanup:
        _Job(config, cleanup).run()


class _Job:
    """One run, as every rank takes it. Rank 0 alone makes the noise and touches the run folder."""

    def __init__(self, config: Node, cleanup: ExitStack) -> None:
        path, self.config = locate(config)
        self.folder = RunFolder(path)
        self.cleanup = cleanup
        self.accelerator = choose_accelerator(config["trainer"])
        self.is_rank_zero = os.environ.get("RANK", "0") == "0"

    def run(self) -> None:
        config, folder = self.config, self.folder
        # Everything that a wrong setting can break is built before the first slow step.
        method_callbacks = make_method_callbacks(config)
        history = RunHistory(folder.path / "metrics.csv")
        report = self._make_wandb_report(history)
        saver = bind(config["checkpoint"], "checkpoint", target=ResumeCheckpoint)(folder.checkpoints)
        device = own_device(config["trainer"], self.accelerator)
        data = load_data(config["data"], device, from_rank_zero(lambda: Begun.read(folder)))
        record = data.record
        check_classes(len(record.classes), config["method"].get("rule", "ratio"))
        stored, config = config, sized(config, len(record.train.labels), len(record.outputs))
        tests = checked(config.get("test_each_epoch"), bool | None, "test_each_epoch")
        require(not tests or record.test is not None, "test_each_epoch needs a test split. Leave it out.")
        module = make_module(config, record)
        make_datamodule(config, record, record.train.labels, self.accelerator, module)
        make_trainer(config, module, self.accelerator, [saver], RunCheckpointIO(None))

        noise = from_rank_zero(lambda: make_labels(config, data, device))
        given, true, record = noise.given, noise.true, noise.spoil_inputs(record)
        inputs = describe_inputs(config, data, noise.sha256)
        if (noisy := from_rank_zero(lambda: validation_labels(config, data, device))) is not None:
            record = replace(record, val=replace(record.splits["val"], labels=noisy), val_is_clean=False)
        history.select_for(record)
        if true is not None and record.evidence.checked is not None:
            checks = torch.from_numpy(record.evidence.checked)
            # A checked row is right by decree, so it says nothing of the method.
            true = true.masked_fill(checks >= 0, -1) if (true[checks < 0] >= 0).any() else None
        finished, checkpoint = from_rank_zero(lambda: self._open_folder(inputs))
        if finished is not None:
            self._say(f"Finished already: {summarise(finished)}")
            if report is not None and self.is_rank_zero and not report.has_result():
                report.upload(finished, record, given, true)
            return
        require(
            from_rank_zero(lambda: data.sha256) == data.sha256,
            "The data on this node differs from the data on the first. Give every node the same copy.",
        )

        accuracy = None if true is None else LabelAccuracy(true)
        callbacks: list[Callback | None] = [
            EpochTester(history) if tests else None,
            SeedEachEpoch(config["seed"]),
            *method_callbacks,
            accuracy,
        ]
        if true is not None and isinstance(module, Classifier):
            callbacks += [Memorisation(true), SelectionAccuracy(true)]
        callbacks += [history, report, saver]
        datamodule = make_datamodule(config, record, given, self.accelerator, module)
        io = RunCheckpointIO(checkpoint)
        trainer = make_trainer(config, module, self.accelerator, [each for each in callbacks if each], io)
        resumed_from = None if checkpoint is None else checkpoint["epoch"] + 1
        del checkpoint  # Lightning frees it once it is restored.
        if self.is_rank_zero:
            folder.begin(stored, inputs, describe_hardware(trainer))
            ModelFile.of(record).write(folder)
            if resumed_from is not None:
                say(f"Resuming {folder.path} after {resumed_from} epochs.")

        ckpt_path = None if resumed_from is None else folder.checkpoints / LAST
        trainer.fit(module, datamodule=datamodule, ckpt_path=ckpt_path, weights_only=True)
        scored = score_run(trainer, datamodule, record, history, true)
        result = (
            scored.figures | label_figures(datamodule.labels, true) | {"given_labels_sha256": noise.sha256}
        )
        if config["data"].get("imbalance"):
            result |= by_class_size(result, record.train.labels)
        result |= {"train_seconds": round(history.seconds, 3), "resumed_from_epoch": resumed_from}
        if self.is_rank_zero:
            write_outputs(folder, record, datamodule.labels, history, accuracy, scored)
            folder.finish(result)
            self._say(summarise(result))
            if report is not None:
                report.add_result(result, record, datamodule.labels, true)

    def _open_folder(self, inputs: Node) -> tuple[Node | None, Node | None]:
        """Open the run folder, which gives a finished run's result, or an unfinished one's checkpoint."""
        self.cleanup.enter_context(self.folder.locked())
        code = check_code(self.folder, self.config)
        self.folder.check_inputs(inputs)
        if code:
            self.folder.write(CODE, {"modules": code})
        result = self.folder.result()
        return result, None if result else newest_whole_checkpoint(self.folder.checkpoints)

    def _make_wandb_report(self, history: RunHistory) -> Any:
        if "_target_" not in self.config["logger"]:
            return None
        report = bind(self.config["logger"], "logger")(history, self.folder.path, self.config)
        self.cleanup.push(lambda error, *_: report.close(failed=error is not None))
        return report

    def _say(self, text: str) -> None:
        if self.is_rank_zero:
            say(f"{self.folder.path}\n  {text}")
