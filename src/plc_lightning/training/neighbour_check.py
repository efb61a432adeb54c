"""Tell a network that is too weak for its task from labels that are wrong.

Labels and predictions alone cannot. But a weak network errs on whole regions, where the labels of nearby rows
agree with each other: a vote of those predicts the given labels better than it does.
"""

from functools import cached_property

import torch
from torch import Tensor

from plc_lightning.correction.safeguards import Hold, Predictions
from plc_lightning.correction.vetoes import Veto, beats_network
from plc_lightning.data.fingerprint import same_random_numbers
from plc_lightning.training.datamodule import NoisyLabelDataModule
from plc_lightning.training.exchange import from_rank_zero

VOTERS, NEIGHBOURS = 4000, 10
#: Distances between larger inputs, such as photographs, say little of their classes.
MAX_WIDTH = 4096


class NeighbourCheck:
    """A second opinion from each row's neighbours.

    It needs only inputs and given labels, so no checkpoint holds it.
    """

    def __init__(self, data: NoisyLabelDataModule) -> None:
        self._data = data
        rows = torch.randperm(len(data.labels), generator=torch.Generator().manual_seed(0))
        self._voters = rows[:VOTERS].clone()

    def veto(self, proposed: Tensor, seen: Predictions) -> Veto | None:
        """For a weak network, the changes that the neighbours do not bear out. Every rank calls it."""
        if self._voters_votes is None:
            return None
        given = self._data.labels.given
        predicted = torch.full_like(given, -1)
        predicted[seen.rows] = torch.from_numpy(seen.classes)
        is_scored = predicted[self._voters] >= 0
        rows = self._voters[is_scored]
        if not beats_network(self._voters_votes[is_scored], predicted[rows], given[rows]):
            return None
        message = (
            "the labels of each row's nearest rows predict its own better than the network does, so the "
            "network is too weak to overrule them alone"
        )
        return Veto(
            torch.ones_like(given, dtype=torch.bool)
            if self._all_votes is None
            else proposed != self._all_votes,
            Hold("weak_network", 0, message),
        )

    @cached_property
    def _voters_votes(self) -> Tensor | None:
        return from_rank_zero(lambda: self._votes(self._voters))

    @cached_property
    def _all_votes(self) -> Tensor | None:
        return from_rank_zero(lambda: self._votes(torch.arange(len(self._data.labels))))

    def _votes(self, rows: Tensor) -> Tensor | None:
        """(rows,): the commonest given label among each row's nearest voters, itself left out."""
        if (points := self._points(self._voters)) is None:
            return None
        given, votes = self._data.labels.given[self._voters], []
        for part in rows.split(VOTERS):
            if (own := points if part.equal(self._voters) else self._points(part)) is None:
                return None
            distances = torch.cdist(own, points).masked_fill_(part[:, None] == self._voters, torch.inf)
            votes.append(given[distances.topk(NEIGHBOURS, largest=False).indices].mode(1).values)
        return torch.cat(votes)

    def _points(self, rows: Tensor) -> Tensor | None:
        """(rows, width) the inputs as points, if they are a few numbers a row."""
        parts = []
        # A Dataset may augment at random, and must not use up the training's random numbers.
        with same_random_numbers():
            loader = self._data.plain_rows(rows.tolist())
            for batch in loader:
                inputs, served = batch.inputs, loader.served
                if not (
                    isinstance(inputs, Tensor)
                    and inputs.is_floating_point()
                    and served
                    and served.rows_intact
                ):
                    return None
                if len(inputs) != len(served.indices) or inputs[0].numel() > MAX_WIDTH:
                    return None
                parts.append(inputs.detach().reshape(len(inputs), -1).float().cpu())
        return torch.cat(parts) if len({part.shape[1] for part in parts}) == 1 else None
