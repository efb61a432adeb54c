"""The label buffer: the labels as given, the labels as they stand, and every change between them."""

import hashlib
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from plc_lightning.correction.model.evidence import Evidence
from plc_lightning.correction.soft_labels import SoftLabels
from plc_lightning.errors import require

MAX_ROWS = 20_000_000
MAX_CLASSES = 30_000
#: The epoch under which the log has the changes that checks, or a cleaning folder, made.
BEFORE_TRAINING = -1
CHANGE_COLUMNS = ("epoch", "index", "old_label", "new_label")


def as_labels(values: Any, num_classes: int, source: str = "labels") -> Tensor:
    """An int64 copy, on the CPU, of class indices given as a tensor, an array or a sequence."""
    array = values.detach().cpu().numpy() if isinstance(values, Tensor) else np.asarray(values)
    require(
        array.ndim == 1,
        f"{source} must hold one class index for each row, not shape {array.shape}. "
        "For one-hot labels, pass their argmax.",
    )
    require(
        array.dtype.kind in "biu" or (array.dtype.kind == "f" and (array == array.round()).all()),
        f"{source} must be whole numbers, one class index for each row, not {array.dtype} values. "
        "Number the classes from 0, or use clean_labels, which takes strings and empty labels.",
    )
    outside = np.flatnonzero((array < 0) | (array >= num_classes))[:5]
    require(
        not len(outside),
        f"{source} must lie in 0 to {num_classes - 1} for {num_classes} classes, but rows {outside.tolist()} "
        f"hold {array[outside].tolist()}. Number the classes from 0, or correct the number of classes.",
    )
    return torch.from_numpy(array.astype(np.int64))


def labels_sha256(labels: Tensor) -> str:
    return hashlib.sha256(labels.numpy().astype("<i8").tobytes()).hexdigest()


class LabelBuffer:
    """The training rows' labels, int64 on the CPU.

    `given` never changes, and `current` is what the loss sees.

    Checked rows take their checked label at once. They, and rows marked in `locked`, keep their label
    whatever a correction proposes.
    """

    def __init__(
        self,
        labels: Any,
        num_classes: int,
        locked: Tensor | None = None,
        evidence: Evidence | None = None,
    ) -> None:
        require(
            2 <= num_classes <= MAX_CLASSES,
            f"The number of classes must be 2 to {MAX_CLASSES:,}, not {num_classes:,}.",
        )
        require(
            0 < len(labels) <= MAX_ROWS,
            f"The number of training rows must be 1 to {MAX_ROWS:,}, not {len(labels):,}.",
        )
        self.num_classes = num_classes
        self.given = as_labels(labels, num_classes)
        self.current = self.given.clone()
        self.locked = torch.zeros(len(labels), dtype=torch.bool) if locked is None else locked.clone()
        #: One row for each change, oldest first, with the columns CHANGE_COLUMNS.
        self.changes = torch.empty(0, len(CHANGE_COLUMNS), dtype=torch.int64)
        #: For each change, the predicted probability of its new label. NaN where none was recorded.
        self.change_confidence = torch.empty(0)
        #: A correction may set these.
        self.soft: SoftLabels | None = None
        #: (rows,) the probability that each given label is right, where a model of the labels has said so.
        self.quality: Tensor | None = None
        self.evidence = evidence or Evidence()
        cleaned, checks = (
            torch.full_like(self.given, -1) if each is None else torch.tensor(each)
            for each in (self.evidence.cleaned, self.evidence.checked)
        )
        #: (rows,) bool
        self.checked = checks >= 0
        self.locked &= ~self.checked
        for known in (cleaned, checks):
            self.update(torch.where(known >= 0, known, self.current), BEFORE_TRAINING)
        self.locked |= self.checked

    def __len__(self) -> int:
        return len(self.given)

    def update(self, proposed: Tensor, epoch: int, confidence: Tensor | None = None) -> int:
        """Take a proposed label for every row, and return how many changed. Both tensors are (rows,)."""
        rows = ((proposed != self.current) & ~self.locked).nonzero().flatten()
        entries = torch.stack([torch.full_like(rows, epoch), rows, self.current[rows], proposed[rows]], dim=1)
        self.changes = torch.cat([self.changes, entries])
        known = torch.full((len(rows),), torch.nan) if confidence is None else confidence[rows]
        self.change_confidence = torch.cat([self.change_confidence, known])
        # Not in place: under ddp_spawn, the ranks start out sharing this tensor's memory.
        self.current = self.current.index_put((rows,), proposed[rows])
        return len(rows)

    def soft_labels(self, rows: Tensor, labels: Tensor | None = None) -> Tensor:
        """(rows, classes) probabilities, on the device of `rows`. One-hot, unless a correction knows better.

        `labels` are those in the batch. One that is not the row's own, as after a swap, is taken as it is.
        """
        labels = self.current[rows.cpu()].to(rows.device) if labels is None else labels
        hard = F.one_hot(labels, self.num_classes).float()
        if self.soft is None:
            return hard
        soft = self.soft = self.soft.to(rows.device)
        return torch.where((soft.labels[rows] == labels)[:, None], soft.dense(rows, self.num_classes), hard)

    def after_epoch(self, epoch: int) -> Tensor:
        """The labels as they stood when that epoch had ended."""
        labels, log = self.given.clone(), self.changes[self.changes[:, 0] <= epoch]
        # A row changes at most once in an epoch, but before training a check may follow a cleaning folder.
        for part in log.split(log[:, 0].unique_consecutive(return_counts=True)[1].tolist()):
            labels[part[:, 1]] = part[:, 3]
        return torch.where(self.checked, self.current, labels)

    def emptied_classes(self) -> list[int]:
        before, after = (labels.bincount(minlength=self.num_classes) for labels in (self.given, self.current))
        return ((before > 0) & (after == 0)).nonzero().flatten().tolist()

    def state_dict(self) -> dict[str, Any]:
        return {
            "given_sha256": labels_sha256(self.given),
            "evidence_sha256": self.evidence.sha256(),
            "soft": None if self.soft is None else [part.cpu() for part in self.soft],
            "quality": self.quality,
            "current": self.current,
            "changes": self.changes,
            "change_confidence": self.change_confidence,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        require(
            state["given_sha256"] == labels_sha256(self.given),
            "The checkpoint was trained on other given labels than this DataModule holds. "
            "Restore those labels, or start without the checkpoint.",
        )
        require(
            state.get("evidence_sha256") == self.evidence.sha256(),
            "The checkpoint was trained with other checks or votes than this DataModule holds. "
            "Restore those, or start without the checkpoint.",
        )
        self.soft = SoftLabels(*state["soft"]) if state.get("soft") else None
        self.quality = None if state.get("quality") is None else state["quality"].cpu()
        self.current = state["current"].cpu().clone()
        self.changes = state["changes"].cpu()
        unknown = torch.full((len(self.changes),), torch.nan)
        self.change_confidence = state.get("change_confidence", unknown).cpu()
