"""The mean of each row's predicted probabilities over the last few epochs."""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

import torch
from torch import Tensor

from plc_lightning.errors import require_finite

TopK = int | Literal["auto"] | None

EXACT_BYTES_LIMIT = 1 << 30
AUTO_TOP_K = 8
CHUNK_VALUES = 1 << 22


class Scores(NamedTuple):
    """Probabilities of some rows. `classes` says whose they are; it has no columns when all are kept."""

    indices: Tensor
    probs: Tensor
    classes: Tensor

    def cpu(self) -> "Scores":
        return Scores(*(part.cpu() for part in self))

    def predicted(self) -> Tensor:
        """(rows,): each row's likeliest class."""
        best = torch.from_numpy(self.probs.numpy().argmax(1))
        return self.classes.gather(1, best[:, None]).flatten().long() if self.classes.shape[1] else best


def join_scores(parts: Sequence[Scores]) -> Scores:
    return Scores(*(torch.cat(columns) for columns in zip(*parts, strict=True)))


class PredictionWindow:
    """The predictions of the last `length` epochs, on the CPU, at 4 × classes + 1 bytes a row and epoch.

    With `top_k` it is bounded, at 6 × top_k + 1 bytes: a row keeps the probability of its label and of its
    most likely classes, and what is left is spread evenly over the others. "auto" bounds it past 1 GiB.
    """

    def __init__(self, length: int, num_rows: int, num_classes: int, top_k: TopK = "auto") -> None:
        if top_k == "auto":
            top_k = AUTO_TOP_K if 4 * length * num_rows * num_classes > EXACT_BYTES_LIMIT else None
        self.num_rows = num_rows
        self.num_classes = num_classes
        self.top_k = top_k if top_k is not None and top_k < num_classes else None
        self._epochs: deque[dict[str, Tensor]] = deque(maxlen=length)
        self._only_chunk: tuple[Tensor, Tensor] | None = None

    def __len__(self) -> int:
        """The epochs held so far."""
        return len(self._epochs)

    def score(self, indices: Tensor, logits: Tensor, labels: Tensor) -> Scores:
        """What the window keeps of one batch. Runs on the batch's device, and never waits for it."""
        probs = logits.detach().float().softmax(1)
        if self.top_k is None:
            return Scores(indices, probs, labels.new_empty(len(labels), 0, dtype=torch.int16))
        classes = probs.scatter(1, labels[:, None], 2.0).topk(self.top_k).indices
        return Scores(indices, probs.gather(1, classes), classes.to(torch.int16))

    def add_epoch(self, scores: Scores) -> None:
        # A softmax turns one bad logit into a whole row of NaN, so one column tells.
        bad_rows = scores.indices[scores.probs[:, 0].isnan()]
        require_finite(
            not len(bad_rows),
            f"The logits of {len(bad_rows)} rows are not finite (indices {bad_rows[:5].tolist()}), so no "
            "label was changed. Lower the learning rate, or look for NaN in those inputs.",
        )
        # A sampler may draw a row twice. Every rank must keep the same draw: the last.
        position = torch.full((self.num_rows,), -1).scatter_reduce_(
            0, scores.indices, torch.arange(len(scores.indices)), "amax"
        )
        scored = position >= 0
        position.clamp_(min=0)
        probs = scores.probs.index_select(0, position).mul_(scored[:, None])
        self._epochs.append({"scored": scored, "probs": probs, "classes": scores.classes[position]})
        self._only_chunk = None

    @property
    def scored_rows(self) -> Tensor:
        """The rows that the latest epoch saw. No other may be relabelled."""
        return self._epochs[-1]["scored"].nonzero().flatten()

    def mean(self, rows: Tensor) -> Tensor:
        """(rows, classes): each row's mean over the epochs that scored it."""
        total = torch.zeros(len(rows), self.num_classes)
        count, spread = torch.zeros(2, len(rows), 1)
        for epoch in self._epochs:
            probs, scored = epoch["probs"].index_select(0, rows), epoch["scored"][rows, None]
            count += scored
            if self.top_k is None:
                total += probs
            else:
                rest = (1 - probs.sum(1, keepdim=True)).clamp_(min=0) * scored
                share = rest / (self.num_classes - self.top_k)
                total.scatter_add_(1, epoch["classes"][rows].long(), probs - share)
                spread += share
        return total.add_(spread).clamp_(min=0).div_(count.clamp_(min=1))

    def probability(self, rows: Tensor, classes: Tensor) -> Tensor:
        """(rows,): each row's mean probability of the class beside it."""
        size = max(1, CHUNK_VALUES // self.num_classes)
        parts = zip(rows.split(size), classes.split(size), strict=True)
        return torch.cat([self.mean(some).gather(1, theirs[:, None]).flatten() for some, theirs in parts])

    def chunks(self) -> Iterator[tuple[Tensor, Tensor]]:
        """(rows, their mean) for the scored rows, a few at a time: all at once may not fit in memory."""
        if self._only_chunk is None:
            parts = self.scored_rows.split(max(1, CHUNK_VALUES // self.num_classes))
            if len(parts) > 1:
                yield from ((rows, self.mean(rows)) for rows in parts)
                return
            # A round reads the mean several times.
            self._only_chunk = parts[0], self.mean(parts[0])
        yield self._only_chunk

    def state_dict(self) -> dict[str, Any]:
        return {"top_k": self.top_k, "epochs": list(self._epochs)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.top_k = state["top_k"]
        self._epochs.clear()
        self._only_chunk = None
        self._epochs.extend({name: part.cpu() for name, part in epoch.items()} for epoch in state["epochs"])
