"""The DataModule that owns the label buffer."""

import inspect
import os
from collections.abc import Callable
from typing import Any, Self

import torch
from lightning import LightningDataModule, LightningModule, Trainer
from lightning.pytorch.utilities.model_helpers import is_overridden
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from plc_lightning.data.loading.alignment import check_alignment
from plc_lightning.data.loading.collation import Collate, choose_collation
from plc_lightning.data.loading.loader import Loader
from plc_lightning.data.loading.sampling import (
    AllRows,
    BatchPlan,
    LikeLengths,
    RowOrder,
    RowsPerClass,
    SampledBatchPlan,
    SampledRows,
    SingleRowPlan,
)
from plc_lightning.data.loading.user_datasets import checked_split, held_out, without_distributed_sampler
from plc_lightning.data.loading.user_evidence import checked_evidence
from plc_lightning.data.record import DataRecord, Split
from plc_lightning.errors import require
from plc_lightning.training.old_package import refuse_the_old_package
from plc_lightning.training.spawning import ReturningLabelBuffer, is_spawned

STATE_VERSION = 1
_PLAN_OPTIONS = ("shuffle", "sampler", "batch_sampler", "drop_last")


class NoisyLabelDataModule(LightningDataModule):
    """A DataModule whose batches have the labels `self.labels.current`; `self.labels.given` keeps the first
    ones.

    Make one with `from_dataset`. Every batch has `inputs`, `labels` and `indices`.
    The DataModule shards its own loaders under DDP.
    """

    def __init__(
        self,
        record: DataRecord,
        batch_size: int,
        *,
        seed: int | None = None,
        locked: Tensor | None = None,
        split_batches: bool = False,
        eval_batch_size: int | None = None,
        plain_inputs: Dataset | None = None,
        loader_options: dict[str, Any] | None = None,
    ) -> None:
        """Serve a record, whose training labels are the given ones.

        With `split_batches`, ranks share `batch_size`.
        """
        super().__init__()
        require(batch_size >= 1, f"batch_size must be 1 or more, not {batch_size}.")
        self.labels = ReturningLabelBuffer(record.train.labels, len(record.classes), locked, record.evidence)
        self.batch_size = batch_size
        self._eval_batch_size = eval_batch_size
        self._record = record
        self._seed = seed
        self._split_batches = split_batches
        self._plain_inputs = plain_inputs
        self._options = dict(loader_options or {})
        self._plan_options = {name: self._options.pop(name, None) for name in _PLAN_OPTIONS}
        self._on_device: dict[tuple[int, torch.device], Tensor] = {}
        self._keeps_shape = False
        self._label_key: int | str | None = None
        self._plain_collate_fn: Collate | None = None
        self._own_loaders: dict[str, Any] = {}
        if record.val is None and not _is_overridden_here(self, "val_dataloader"):
            vars(self)["val_dataloader"] = None

    @classmethod
    def from_dataset(
        cls,
        dataset: Any,
        labels: Any,
        num_classes: int,
        batch_size: int = 128,
        *,
        trusted: Any = None,
        votes: Any = None,
        val_dataset: Any = None,
        val_labels: Any = None,
        test_dataset: Any = None,
        test_labels: Any = None,
        plain_dataset: Any = None,
        plain_collate_fn: Collate | None = None,
        label_key: int | str | None = None,
        seed: int | None = None,
        **loader_options: Any,
    ) -> Self:
        """Wrap any map-style Dataset. Batches keep the shape of its items, with the current label in place.

        >>> items = [(torch.zeros(4), 0), (torch.ones(4), 0)]
        >>> data = NoisyLabelDataModule.from_dataset(items, labels=[1, 1], num_classes=2)
        >>> x, y = next(iter(data.train_dataloader()))
        >>> x.shape, y
        (torch.Size([2, 4]), tensor([1, 1]))

        Args:
            labels: (rows,) class indices, one for each item. They are copied.
            batch_size: Rows in each batch of each rank.
            trusted: `{index: label}` for rows that a person has checked. They keep that label.
            votes: Annotators' labels: (rows, annotators) with -1 for no vote, or a DataFrame with the columns
                `row`, `annotator` and `label`. `PlusCorrection` learns from both.
            val_dataset, test_dataset: Held-out data, as a Dataset or a DataLoader. Its labels never change.
            val_labels, test_labels: Their labels, if the items do not hold them.
            plain_dataset, plain_collate_fn: For a prediction pass: the same without augmentation or mixing.
            label_key: The label's position or key in an item. By default it is found from a few items.
            seed: Sets the shuffling. By default, the seed of `lightning.seed_everything`, else 0.
            loader_options: Any other options of `DataLoader`, such as `collate_fn` or `sampler`.
        """
        refuse_the_old_package()
        unknown = loader_options.keys() - inspect.signature(DataLoader).parameters.keys()
        require(not unknown, f"{sorted(unknown)} are not options of from_dataset or of DataLoader.")
        train = checked_split(dataset, labels, num_classes, "dataset")
        if label_key is None:
            check_alignment(dataset, train.labels, num_classes)
        if plain_dataset is not None:
            checked_split(plain_dataset, labels, num_classes, "plain_dataset")
        val, val_loader = held_out(val_dataset, val_labels, num_classes, "val")
        test, test_loader = held_out(test_dataset, test_labels, num_classes, "test")
        evidence = checked_evidence(trusted, votes, train.labels, num_classes)
        record = DataRecord(tuple(map(str, range(num_classes))), train, val, test, evidence=evidence)
        options = without_distributed_sampler(loader_options)
        data = cls(record, batch_size, seed=seed, plain_inputs=plain_dataset, loader_options=options)
        data._own_loaders = {
            name: loader
            for name, loader in (("val_dataloader", val_loader), ("test_dataloader", test_loader))
            if loader is not None
        }
        if val_loader is not None:
            vars(data).pop("val_dataloader", None)
        data._keeps_shape, data._label_key, data._plain_collate_fn = True, label_key, plain_collate_fn
        return data

    @property
    def trainer(self) -> Trainer | None:
        return self._trainer

    @trainer.setter
    def trainer(self, trainer: Trainer | None) -> None:
        """The attached Trainer.

        It asks a DataModule alone for loaders, so those that we lack are the module's own.
        """
        self._trainer = trainer
        if trainer is None:
            return
        for name, split in (("val_dataloader", self._record.val), ("test_dataloader", self._record.test)):
            if split is not None or name in self._own_loaders or _is_overridden_here(self, name):
                continue
            module = trainer.lightning_module
            if module is not None and is_overridden(name, module, LightningModule):
                vars(self)[name] = getattr(module, name)
            elif name == "val_dataloader":
                # Else Lightning would warn that a module with no validation_step was given a loader.
                vars(self)[name] = None
            else:
                vars(self).pop(name, None)

    def setup(self, stage: str) -> None:
        if self.trainer is not None and is_spawned(self.trainer):
            self.labels.collect_for_parent()

    def teardown(self, stage: str) -> None:
        if stage != "fit":
            return
        self.labels.was_trained_on = True
        if self.trainer is not None and is_spawned(self.trainer) and self.trainer.local_rank == 0:
            self.labels.send_to_parent()

    def train_dataloader(self) -> Loader:
        sampler, batch_sampler = self._plan_options["sampler"], self._plan_options["batch_sampler"]
        order: RowOrder
        if sampler is not None or batch_sampler is not None:
            order = SampledRows(sampler if batch_sampler is None else batch_sampler)
        elif self._record.rows_per_class:
            order = RowsPerClass(self.labels.given, self._record.rows_per_class)
        elif self._record.train.lengths is not None:
            order = LikeLengths(self._record.train.lengths, self.batch_size)
        else:
            order = AllRows(len(self.labels), shuffle=self._plan_options["shuffle"] is not False)
        plan = self._plan(order, BatchPlan if batch_sampler is None else SampledBatchPlan, self.batch_size)
        plan.drop_last = bool(self._plan_options["drop_last"])
        return self._loader(self._record.train.inputs, lambda: self.labels.current, plan, augment=True)

    def predict_dataloader(self, single_rows: bool = False, rows: list[int] | None = None) -> Loader:
        """The training rows, or `rows` of them, without augmentation. `single_rows` keeps them unmixed."""
        inputs = self._record.train.inputs if self._plain_inputs is None else self._plain_inputs
        order = _unshuffled(self._record.train) if rows is None else SampledRows(rows)
        plan = self._plan(order, SingleRowPlan if single_rows else BatchPlan)
        return self._loader(inputs, lambda: self.labels.current, plan, collate_fn=self._plain_collate_fn)

    def plain_rows(self, rows: list[int]) -> Loader:
        """These training rows without augmentation, all on this rank."""
        inputs = self._record.train.inputs if self._plain_inputs is None else self._plain_inputs
        plan = BatchPlan(SampledRows(rows), self.batch_size)
        return self._loader(inputs, lambda: self.labels.current, plan, collate_fn=self._plain_collate_fn)

    @property
    def prediction_may_mix(self) -> bool:
        """Whether `predict_dataloader` uses the training's collate function, which could mix rows."""
        return self._options.get("collate_fn") is not None and self._plain_collate_fn is None

    def val_dataloader(self) -> Any:
        return self._held_out_loader(self._record.val, self._own_loaders.get("val_dataloader"))

    def test_dataloader(self) -> Any:
        return self._held_out_loader(self._record.test, self._own_loaders.get("test_dataloader"))

    def state_dict(self) -> dict[str, Any]:
        return {"format_version": STATE_VERSION, "labels": self.labels.state_dict()}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        require(
            state_dict["format_version"] <= STATE_VERSION,
            "The checkpoint comes from a later plc-lightning. Upgrade to open it.",
        )
        # `trainer.test(ckpt_path="best")` wants the best weights, not the labels of that epoch.
        if not (self.labels.was_trained_on and self.trainer and self.trainer.state.fn != "fit"):
            self.labels.load_state_dict(state_dict["labels"])

    def _held_out_loader(self, split: Split | None, own: Any) -> Any:
        collate_fn = self._plain_collate_fn or self._options.get("collate_fn")
        if isinstance(own, DataLoader):
            return own
        if own is not None:
            options: dict[str, Any] = self._options | {"collate_fn": collate_fn}
            return DataLoader(own, self.batch_size, **options)
        if split is None:
            return []
        plan = self._plan(_unshuffled(split))
        return self._loader(split.inputs, lambda: split.labels, plan, collate_fn=collate_fn)

    def _plan(self, order: RowOrder, kind: type[BatchPlan] = BatchPlan, size: int | None = None) -> BatchPlan:
        size = size or self._eval_batch_size or self.batch_size
        rank, world_size = (self.trainer.global_rank, self.trainer.world_size) if self.trainer else (0, 1)
        step_size = size if self._split_batches else size * world_size
        require(step_size >= world_size, f"A batch of {step_size} cannot be shared among {world_size} ranks.")
        seed = int(os.environ.get("PL_GLOBAL_SEED", 0)) if self._seed is None else self._seed
        return kind(order, step_size, seed, rank, world_size)

    def _loader(
        self,
        inputs: Tensor | Dataset,
        labels: Callable[[], Tensor],
        plan: BatchPlan,
        augment: bool = False,
        collate_fn: Collate | None = None,
    ) -> Loader:
        device = self.trainer.strategy.root_device if self.trainer else torch.device("cpu")
        if isinstance(inputs, Tensor):
            key = (id(inputs), device)
            if key not in self._on_device:
                self._on_device[key] = inputs.to(device) if _fits(inputs, device) else inputs
            inputs = self._on_device[key]
        collation = None
        if self._keeps_shape:
            collate_fn = None if isinstance(inputs, Tensor) else collate_fn or self._options.get("collate_fn")
            num_classes = self.labels.num_classes
            # The Dataset holds the given labels, so those are the ones to look for in it.
            held = self.labels.given if labels() is self.labels.current else labels()
            collation = choose_collation(inputs, held, num_classes, collate_fn, self._label_key)
        return Loader(inputs, labels, plan, device, self._record.transform, augment, self._options, collation)


def _unshuffled(split: Split) -> RowOrder:
    return AllRows(len(split.labels), shuffle=False) if split.lengths is None else LikeLengths(split.lengths)


def _fits(inputs: Tensor, device: torch.device) -> bool:
    """Whether the data fits on the device, with half of a GPU's free memory left for the network."""
    return device.type != "cuda" or inputs.nbytes < torch.cuda.mem_get_info(device)[0] / 2


def _is_overridden_here(data: NoisyLabelDataModule, name: str) -> bool:
    return getattr(type(data), name) is not getattr(NoisyLabelDataModule, name)
