"""Judge every label from the features and the other labels. docs/cleaning-method.md explains the steps."""

from dataclasses import dataclass

import torch
from torch import Tensor
from tqdm import tqdm

from plc_lightning.cleaning.method.consensus import consensus
from plc_lightning.cleaning.method.guidance import guide
from plc_lightning.cleaning.method.noise_model import NoiseModel
from plc_lightning.cleaning.method.panel import Panel
from plc_lightning.cleaning.method.progressive import correct_progressively
from plc_lightning.cleaning.method.recognition import recognition
from plc_lightning.cleaning.method.rows import in_chunks
from plc_lightning.cleaning.method.space import looks_like_embeddings

#: Under a half: of several classes, the likeliest is worth taking before it outweighs all the rest.
DEFAULT_MIN_CONFIDENCE = 0.4
MIN_CLASS_ROWS = 5


@dataclass(frozen=True)
class Judgement:
    """The tensors have one value a row."""

    suggested: Tensor
    #: The probability that `suggested` is right.
    confidence: Tensor
    #: The probability that the row's label is right. NaN for an unlabelled row.
    label_quality: Tensor
    #: False for the rows of a class that is too small to judge.
    judged: Tensor
    #: Classes that are large enough, but that the features say nothing about. Their rows keep their labels.
    unrecognised: tuple[int, ...] = ()


def judge_labels(
    features: Tensor,
    labels: Tensor,
    num_classes: int,
    *,
    trusted: Tensor,
    original: Tensor,
    raw_columns: bool,
    seed: int = 0,
    progress: bool = True,
) -> Judgement:
    """`labels` is -1 for an unlabelled row, and checked for a `trusted` one. `original` is as typed."""
    order = torch.randperm(len(labels), generator=torch.Generator().manual_seed(seed))
    order = order[(labels[order] < 0).byte().argsort(stable=True)]
    rows = order[: int((labels >= 0).sum())]
    known, locked = labels[rows], trusted[rows]
    given = torch.where(original >= 0, original, labels)[rows]
    parts = in_chunks(len(known), num_classes)
    # None shows the bar only on a terminal.
    with tqdm(total=3, desc="Judging", unit="step", leave=False, disable=None if progress else True) as bar:
        columns = raw_columns or not looks_like_embeddings(features)
        panel = Panel(features[order], known, num_classes, columns, seed)
        plain, start = panel.learn(known, with_forest=True), known
        recognised = recognition(((plain(part), known[part]) for part in parts), num_classes)
        if guided := guide(panel, plain, locked.nonzero()[:, 0], known, given):
            start = torch.where(locked, known, torch.cat([guided(part).argmax(1) for part in parts]))
            plain, recognised = panel.learn(start), torch.ones(num_classes)
        bar.update()
        corrected, robust = correct_progressively(panel, start, locked, seed)
        bar.update()
        opinion, crowded = consensus(plain, robust, panel.learn(corrected), panel.sample, start[panel.sample])
        model = NoiseModel(opinion, given, recognised, crowded)
        best = [
            _best(model.posterior(part), labels[order[part]]) for part in in_chunks(len(labels), num_classes)
        ]
        bar.update()
    suggested, confidence, quality = (
        torch.cat(column)[order.argsort()] for column in zip(*best, strict=True)
    )
    large = known.bincount(minlength=num_classes) >= MIN_CLASS_ROWS
    unrecognised = (large & (recognised < 0.5)).nonzero()[:, 0].tolist()
    return Judgement(suggested, confidence, quality, (labels < 0) | large[labels], tuple(unrecognised))


def _best(probs: Tensor, labels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The likeliest class, its probability, and that of the label."""
    confidence, suggested = probs.max(1)
    quality = probs.gather(1, labels.clamp(min=0)[:, None])[:, 0]
    return suggested, confidence, torch.where(labels >= 0, quality, torch.nan)
