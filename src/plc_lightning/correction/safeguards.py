"""Judge, without true labels, whether a network is ready to correct, and which of its changes are plausible.

All of it rests on one measure: how often the predicted class is the given label, beyond chance (Cohen's κ).
Where the network is surest, few of its errors are its own, so κ there says how good the labels are. Where κ
falls far below that, the network is what errs, and its changes would break more labels than they mend.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from plc_lightning.correction.labels import LabelBuffer

#: With fewer rows, nothing can be judged.
MIN_ROWS = 20
#: The share of each predicted class that counts as its surest rows.
SURE_SHARE = 0.25
MIN_KAPPA = 0.15
#: A network has settled once doubling its training raises κ by less than this factor.
SETTLED_GROWTH = 1.15
#: κ of all rows must reach this share of κ of the surest: for a settled network, and for one still learning.
MIN_EVENNESS = {True: 0.6, False: 0.85}
#: Changes are made where κ is at least that of the surest rows to this power. At 2, the network is as often
#: right as the labels. A settled one gets 3, since wrong labels are commoner among hard rows.
POWER = {True: 3, False: 2}
#: A class keeps this share of its rows, and a larger share of those that noise does not account for.
MIN_CLASS_SHARE, MIN_UNEXPLAINED_SHARE = 0.25, 0.5


class Hold(NamedTuple):
    """Why some changes of a round were not made."""

    reason: Literal["not_ready", "implausible", "drains_class", "rare_class", "weak_network"]
    changes: int
    message: str


@dataclass
class Predictions:
    """Each scored row's index and predicted class. `doubt` is the runner-up's probability over the top."""

    rows: NDArray[np.int64]
    classes: NDArray[np.int64]
    doubt: NDArray[np.float32]

    @classmethod
    def from_chunks(cls, chunks: Iterable[tuple[Tensor, Tensor]]) -> "Predictions":
        parts = []
        for rows, probs in chunks:
            top = probs.topk(2)
            parts.append((rows, top.indices[:, 0], top.values[:, 1] / top.values[:, 0]))
        return cls(*(torch.cat(column).numpy() for column in zip(*parts, strict=True)))

    def ranks(self) -> NDArray[np.float64]:
        """Each row's rank in its predicted class: 0 for the surest, towards 1 for the least sure."""
        # Ties go by a hash of the index: wrong labels may well lie together in a file.
        tie_break = (self.rows * 2654435761 % 2**32) * 1e-19
        # One key from 0 to 1 within each class sorts several times faster than three keys.
        doubt = 1 / (2 - np.log(self.doubt.astype(np.float64) + 1e-45))
        order = (self.classes + doubt + tie_break).argsort()
        sizes, classes = np.bincount(self.classes), self.classes[order]
        ranks = np.empty(len(order))
        ranks[order] = (np.arange(len(order)) - (sizes.cumsum() - sizes)[classes]) / sizes[classes]
        return ranks


class Safeguards:
    """Checks that hold back a weak network's changes.

    Call `observe` after each epoch, and `review` each round.
    """

    def __init__(self) -> None:
        self._kappa_by_epoch: dict[int, float] = {}

    def observe(self, epoch: int, predicted: Tensor, given: Tensor, num_classes: int) -> None:
        """Note one epoch's `predicted` classes beside the `given` labels, both (rows,)."""
        classes, labels = predicted.numpy(), given.numpy()
        self._kappa_by_epoch[epoch] = _kappa(classes == labels, _chance(classes, labels, num_classes))

    def review(
        self, propose: Callable[[], Tensor], labels: LabelBuffer, seen: Predictions
    ) -> tuple[Tensor, list[Hold]]:
        """The labels (rows,) to take, and what was held back. `propose` runs only for a ready network."""
        if len(labels) < MIN_ROWS:
            return propose(), []
        given, current = labels.given.numpy(), labels.current.numpy()
        agrees, ranks = seen.classes == given[seen.rows], seen.ranks()
        is_sure, settled = ranks < SURE_SHARE, self._has_settled()
        chance = _chance(seen.classes, given[seen.rows], labels.num_classes)
        kappa, sure_kappa = _kappa(agrees, chance), _kappa(agrees[is_sure], chance)
        if kappa < max(MIN_KAPPA, MIN_EVENNESS[settled] * sure_kappa):
            message = (
                f"the network is not ready. It predicts {agrees.mean():.0%} of the given labels (chance: "
                f"{chance:.0%}), against {agrees[is_sure].mean():.0%} where it is surest"
                f"{'' if settled else ', and has not stopped improving'}"
            )
            return labels.current, [Hold("not_ready", 0, message)]

        taken = propose().numpy().copy()
        holds: list[Hold] = []
        if np.array_equal(taken, current):
            return labels.current, holds
        least_agreement = chance + (1 - chance) * max(sure_kappa, 0) ** POWER[settled]
        doubtful = seen.rows[_past_the_last_good_row(agrees, ranks, least_agreement)]
        # A return to the given label needs no trust in the network.
        held = doubtful[(taken[doubtful] != current[doubtful]) & (taken[doubtful] != given[doubtful])]
        if len(held):
            message = (
                f"they are implausibly many. The network disputes {1 - agrees.mean():.1%} of the given "
                f"labels, but only {1 - agrees[is_sure].mean():.1%} where it is surest, so where it is least "
                "sure the errors are likely its own"
            )
            holds.append(Hold("implausible", len(held), message))
            taken[held] = current[held]

        noise = (
            np.bincount(given[seen.rows[is_sure & ~agrees]], minlength=labels.num_classes) / is_sure.mean()
        )
        changes = int((taken != current).sum())
        if drained := _refill_classes(taken, current, given, noise):
            message = f"they would drain classes {drained} of most of their rows"
            holds.append(Hold("drains_class", changes - int((taken != current).sum()), message))
        return torch.from_numpy(taken), holds

    def state_dict(self) -> dict[str, Any]:
        return {"kappa_by_epoch": dict(self._kappa_by_epoch)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._kappa_by_epoch = dict(state["kappa_by_epoch"])

    def _has_settled(self) -> bool:
        if len(self._kappa_by_epoch) < 2:
            return False
        *earlier, now = sorted(self._kappa_by_epoch)
        then = max((epoch for epoch in earlier if 2 * (epoch + 1) <= now + 1), default=earlier[0])
        doublings = min(1, math.log2((now + 1) / (then + 1)))
        return self._kappa_by_epoch[now] <= self._kappa_by_epoch[then] * SETTLED_GROWTH**doublings


def _chance(classes: NDArray[Any], labels: NDArray[Any], num_classes: int) -> float:
    predicted, given = (np.bincount(each, minlength=num_classes) / len(each) for each in (classes, labels))
    return float(predicted @ given)


def _kappa(agrees: NDArray[Any], chance: float) -> float:
    return float(agrees.mean() - chance) / max(1 - chance, 1e-9)


def _past_the_last_good_row(agrees: NDArray[Any], ranks: NDArray[Any], least: float) -> NDArray[Any]:
    """The least sure rows, from where agreement falls below `least`. None, if that could be luck."""
    order = ranks.argsort(kind="stable")
    surplus = np.concatenate([[0], (agrees[order] - least).cumsum()])
    tail = order[surplus.argmax() :]
    deviation = math.sqrt(len(tail) * max(least * (1 - least), 0))
    return tail if surplus.max() - surplus[-1] > 2 * deviation + 1 else tail[:0]


def _refill_classes(
    taken: NDArray[Any], current: NDArray[Any], given: NDArray[Any], noise: NDArray[Any]
) -> list[int]:
    """Undo, in `taken`, every change out of a class that would fall too low. Returns those classes."""
    sizes = np.bincount(given, minlength=len(noise))
    floor = np.maximum(MIN_CLASS_SHARE * sizes, MIN_UNEXPLAINED_SHARE * (sizes - noise))
    drained: set[int] = set()
    # Rows that stay in one class are lost to another, which may then fall too low in its turn.
    while (undone := (np.bincount(taken, minlength=len(noise)) < floor)[current] & (taken != current)).any():
        drained.update(current[undone].tolist())
        taken[undone] = current[undone]
    return sorted(drained)
