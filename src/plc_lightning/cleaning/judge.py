"""Judge every label from the features and the other labels."""

from dataclasses import dataclass

import torch
from torch import Tensor

from plc_lightning.cleaning.method import noise_model
from plc_lightning.cleaning.method.panel import Panel, blend
from plc_lightning.cleaning.method.progressive import correct_progressively
from plc_lightning.cleaning.method.space import looks_like_embeddings

DEFAULT_MIN_CONFIDENCE = 0.5
MIN_CLASS_ROWS = 5


@dataclass(frozen=True)
class Judgement:
    suggested: Tensor
    confidence: Tensor
    label_quality: Tensor
    judged: Tensor


def judge_labels(features: Tensor, labels: Tensor, num_classes: int, *, trusted: Tensor, original: Tensor, raw_columns: bool, seed: int = 0, progress: bool = True) -> Judgement:
    order = torch.randperm(len(labels), generator=torch.Generator().manual_seed(seed))
    order = order[(labels[order] < 0).byte().argsort(stable=True)]
    rows = order[: int((labels >= 0).sum())]
    known = labels[rows]
    given = torch.where(original >= 0, original, labels)[rows]
    panel = Panel(features[order], known, num_classes, raw_columns or not looks_like_embeddings(features), seed)
    plain = panel.learn(known, with_forest=True)
    bold = panel.learn(correct_progressively(panel, known, trusted[rows], seed))
    separation = min(1, max(0, (0.14 - noise_model.overlap(bold(panel.sample), known)) / 0.04))
    opinion = blend([plain, bold], [1, separation / 2])
    posterior, _ = noise_model.fit(panel, opinion, given, torch.where(trusted[rows], known, -1), separation)
    probs = torch.cat([posterior(part) for part in panel.chunks(len(labels))])[order.argsort()]
    confidence, suggested = probs.max(1)
    quality = torch.where(labels >= 0, probs.gather(1, labels.clamp(min=0)[:, None])[:, 0], torch.nan)
    judged = (labels < 0) | (known.bincount(minlength=num_classes)[labels] >= MIN_CLASS_ROWS)
    return Judgement(suggested, confidence, quality, judged)
