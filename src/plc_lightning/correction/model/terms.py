"""The scores that each source of evidence gives to each row's candidate classes."""

from dataclasses import dataclass

import torch
from torch import Tensor

from plc_lightning.correction.ridge import CHUNK_ROWS, Scorer

#: The term that was fitted to the labels as the model itself has mended them.
REFITTED = "refitted"
MAX_CANDIDATES = 20
CHUNK_VALUES = 1 << 21
#: A margin is the lead of a row's best class over its next. This quantile of them is the unit of scores.
DEEP_QUANTILE = 0.8


@dataclass(frozen=True)
class Terms:
    """Each source's scores for the classes.

    Past MAX_CANDIDATES, a row keeps its labels and the best classes.
    """

    #: (rows, candidates)
    classes: Tensor
    #: By the source's name, (rows, candidates), on a common scale.
    scores: dict[str, Tensor]

    def stacked(self, names: list[str]) -> Tensor:
        """(rows, candidates, names) the scores of the named terms."""
        parts = [self.scores[name][:, :, None] for name in names]
        return torch.cat([torch.empty(*self.classes.shape, 0), *parts], dim=2)

    def best(self, scores: Tensor) -> Tensor:
        """(rows,) the class with the highest of these (rows, candidates) scores."""
        return self.classes.gather(1, scores.argmax(1, keepdim=True))[:, 0]

    def scored(self, scorer: Scorer, num_classes: int) -> Tensor:
        """(rows, candidates) a further source's scores, on the common scale."""
        parts = split_rows(len(self.classes), num_classes)
        scores = torch.cat([scorer(part).float().gather(1, self.classes[part]) for part in parts])
        return in_margins(scores)


def gather_terms(scorers: dict[str, Scorer], votes: Tensor, rows: int, num_classes: int) -> Terms:
    """The sources' scores for each row's candidates. `votes` is (votes, 3), by row: row, annotator, class."""
    classes, scores, voted = [], [], votes[:, 0].contiguous()
    for part in split_rows(rows, num_classes):
        full = [scorer(part).float() for scorer in scorers.values()]
        kept = torch.arange(num_classes).expand(len(part), -1)
        if num_classes > MAX_CANDIDATES:
            merit = sum((each / (each.std() + 1e-9) for each in full), torch.zeros(kept.shape))
            first, end = torch.searchsorted(voted, torch.stack([part[0], part[-1] + 1]))
            cast = votes[first:end]
            merit[cast[:, 0] - part[0], cast[:, 2]] = torch.inf
            kept = merit.topk(MAX_CANDIDATES).indices
        classes.append(kept)
        scores.append([each.gather(1, kept) for each in full])
    joined = (in_margins(torch.cat(parts)) for parts in zip(*scores, strict=True))
    return Terms(torch.cat(classes), dict(zip(scorers, joined, strict=True)))


def split_rows(count: int, width: int) -> tuple[Tensor, ...]:
    """The first `count` rows, so few at a time that (rows, width) values fit in memory."""
    return torch.arange(count).split(max(1, min(CHUNK_ROWS, CHUNK_VALUES // width)))


def margins(scores: Tensor) -> Tensor:
    best = scores.topk(2).values
    return best[:, 0] - best[:, 1]


def deep_margin(scores: Tensor) -> Tensor:
    return margins(scores).quantile(DEEP_QUANTILE) + 1e-6


def in_margins(scores: Tensor) -> Tensor:
    """The scores, scaled so that a row deep in its class leads by 1."""
    return (scores - scores.mean(1, keepdim=True)) / deep_margin(scores).clamp(min=0.1 * scores.std())
