"""The DataModule that owns the label buffer."""

import inspect
import os
from collections.abc import Sized
from typing import Any, Self

import torch
from lightning import LightningDataModule
from torch import Tensor
from torch.utils.data import DataLoader, Dataset, DistributedSampler, IterableDataset

from plc_lightning.correction.labels import LabelBuffer, as_labels
from plc_lightning.data.loader import Loader
from plc_lightning.data.record import DataRecord, Split
from plc_lightning.data.sampling import (
    AllRows,
    BatchPlan,
    RowOrder,
    RowsPerClass,
    SampledBatchPlan,
    SampledRows,
)
from plc_lightning.errors import require

STATE_VERSION = 1
_PLAN_OPTIONS = ("shuffle", "sampler", "batch_sampler", "drop_last")


class NoisyLabelDataModule(LightningDataModule):
    """Serves batches with `inputs`, `labels` and `indices`, where the labels are `self.labels.current`.

    Make one with `from_dataset`. It shards its own loaders under DDP.
    """

    def __init__(
        self,
        record: DataRecord,
        batch_size: int,
        *,
        seed: int | None = None,
        locked: Tensor | None = None,
        split_batches: bool = False,
        plain_inputs: Dataset | None = None,
        loader_options: dict[str, Any] | None = None,
    ) -> None:
        """`record.train.labels` are the given labels. With `split_batches`, ranks share `batch_size`."""
        super().__init__()
        require(batch_size >= 1, f"batch_size must be 1 or more, not {batch_size}.")
        self.labels = LabelBuffer(record.train.labels, len(record.classes), locked)
        self.batch_size = batch_size
        self._record = record
        self._seed = seed
        self._split_batches = split_batches
        self._plain_inputs = plain_inputs
        self._options = dict(loader_options or {})
        self._plan_options = {name: self._options.pop(name, None) for name in _PLAN_OPTIONS}
        self._on_device: dict[tuple[int, torch.device], Tensor] = {}
        self._labels_of_parent: Tensor | None = None
        self._has_trained = False
        if record.val is None:
            # Else Lightning would warn that a module with no validation_step was given a val_dataloader.
            vars(self)["val_dataloader"] = None

    @classmethod
    def from_dataset(
        cls,
        dataset: Any,
        labels: Any,
        num_classes: int,
        batch_size: int = 128,
        *,
        val_dataset: Any = None,
        val_labels: Any = None,
        plain_dataset: Any = None,
        seed: int | None = None,
        **loader_options: Any,
    ) -> Self:
        """Wrap any map-style Dataset. An item is an input, or a tuple whose first element is the input.

        Args:
            labels: A class index for each item. They are copied.
            batch_size: Rows in each batch of each rank.
            val_dataset, val_labels: A validation split, whose labels never change.
            plain_dataset: The training items without augmentation, for `predictions="separate"`.
            seed: Sets the shuffling. By default, the seed of `lightning.seed_everything`, else 0.
            loader_options: Any other options of `DataLoader`, such as `num_workers` or `sampler`.
        """
        unknown = loader_options.keys() - inspect.signature(DataLoader).parameters.keys()
        require(not unknown, f"{sorted(unknown)} are not options of from_dataset or of DataLoader.")
        require(
            not isinstance(loader_options.get("sampler"), DistributedSampler),
            "Leave the DistributedSampler out: NoisyLabelDataModule shards the rows itself.",
        )
        require((val_dataset is None) == (val_labels is None), "Pass both val_dataset and val_labels.")
        if plain_dataset is not None:
            _checked_split(plain_dataset, labels, num_classes, "plain_dataset")
        record = DataRecord(
            classes=tuple(map(str, range(num_classes))),
            train=_checked_split(dataset, labels, num_classes, "dataset"),
            val=None
            if val_dataset is None
            else _checked_split(val_dataset, val_labels, num_classes, "val_dataset"),
        )
        return cls(record, batch_size, seed=seed, plain_inputs=plain_dataset, loader_options=loader_options)

    def setup(self, stage: str) -> None:
        # ddp_spawn hands this tensor over in shared memory: the one way back to the process that called fit.
        if stage == "fit" and self.labels.current.is_shared():
            self._labels_of_parent = self.labels.current

    def teardown(self, stage: str) -> None:
        self._has_trained |= stage == "fit"
        if self._labels_of_parent is not None and self.trainer and self.trainer.is_global_zero:
            self._labels_of_parent.copy_(self.labels.current)
        self._labels_of_parent = None

    def train_dataloader(self) -> Loader:
        sampler, batch_sampler = self._plan_options["sampler"], self._plan_options["batch_sampler"]
        order: RowOrder
        if sampler is not None or batch_sampler is not None:
            order = SampledRows(sampler if batch_sampler is None else batch_sampler)
        elif self._record.rows_per_class:
            order = RowsPerClass(self.labels.given, self._record.rows_per_class)
        else:
            order = AllRows(len(self.labels), shuffle=self._plan_options["shuffle"] is not False)
        plan = self._plan(order, BatchPlan if batch_sampler is None else SampledBatchPlan)
        plan.drop_last = bool(self._plan_options["drop_last"])
        return self._loader(self._record.train.inputs, lambda: self.labels.current, plan, augment=True)

    def predict_dataloader(self) -> Loader:
        """The training rows, in order and without augmentation."""
        inputs = self._record.train.inputs if self._plain_inputs is None else self._plain_inputs
        plan = self._plan(AllRows(len(self.labels), shuffle=False))
        return self._loader(inputs, lambda: self.labels.current, plan)

    def val_dataloader(self) -> Loader | list[Loader]:
        return self._held_out_loader(self._record.val)

    def test_dataloader(self) -> Loader | list[Loader]:
        return self._held_out_loader(self._record.test)

    def state_dict(self) -> dict[str, Any]:
        return {"format_version": STATE_VERSION, "labels": self.labels.state_dict()}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        require(
            state_dict["format_version"] <= STATE_VERSION,
            "The checkpoint comes from a later plc-lightning. Upgrade to open it.",
        )
        # `trainer.test(ckpt_path="best")` wants the best weights, not the labels of that epoch.
        if not (self._has_trained and self.trainer and self.trainer.state.fn != "fit"):
            self.labels.load_state_dict(state_dict["labels"])

    def _held_out_loader(self, split: Split | None) -> Loader | list[Loader]:
        if split is None:
            return []
        return self._loader(split.inputs, lambda: split.labels, self._plan(AllRows(len(split.labels), False)))

    def _plan(self, order: RowOrder, kind: type[BatchPlan] = BatchPlan) -> BatchPlan:
        rank, world_size = (self.trainer.global_rank, self.trainer.world_size) if self.trainer else (0, 1)
        step_size = self.batch_size if self._split_batches else self.batch_size * world_size
        require(step_size >= world_size, f"A batch of {step_size} cannot be shared among {world_size} ranks.")
        seed = int(os.environ.get("PL_GLOBAL_SEED", 0)) if self._seed is None else self._seed
        return kind(order, step_size, seed, rank, world_size)

    def _loader(
        self, inputs: Tensor | Dataset, labels: Any, plan: BatchPlan, augment: bool = False
    ) -> Loader:
        device = self.trainer.strategy.root_device if self.trainer else torch.device("cpu")
        if isinstance(inputs, Tensor):
            key = (id(inputs), device)
            if key not in self._on_device:
                self._on_device[key] = inputs.to(device) if _fits(inputs, device) else inputs
            inputs = self._on_device[key]
        return Loader(inputs, labels, plan, device, self._record.transform, augment, self._options)


def _fits(inputs: Tensor, device: torch.device) -> bool:
    """Half of a GPU's free memory is left for the network."""
    return device.type != "cuda" or inputs.nbytes < torch.cuda.mem_get_info(device)[0] / 2


def _checked_split(dataset: Any, labels: Any, num_classes: int, name: str) -> Split:
    require(
        isinstance(dataset, Sized) and not isinstance(dataset, IterableDataset),
        f"{name} must be map-style, with __getitem__ and __len__: labels are corrected by row index.",
    )
    checked = as_labels(labels, num_classes, f"The labels of {name}")
    require(len(dataset) == len(checked), f"{name} has {len(dataset):,} items but {len(checked):,} labels.")
    return Split(dataset, checked)
