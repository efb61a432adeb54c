"""Judge every label from the features and the other labels. docs/cleaning-method.md explains the steps."""

from dataclasses import dataclass

import torch
from torch import Tensor
from tqdm import tqdm

from plc_lightning.cleaning.method.margins import separation
from plc_lightning.cleaning.method.noise_model import NoiseModel
from plc_lightning.cleaning.method.panel import Panel, blend
from plc_lightning.cleaning.method.progressive import correct_progressively
from plc_lightning.cleaning.method.recognition import recognition
from plc_lightning.cleaning.method.rows import in_chunks
from plc_lightning.cleaning.method.space import looks_like_embeddings

DEFAULT_MIN_CONFIDENCE = 0.5
MIN_CLASS_ROWS = 5


@dataclass(frozen=True)
class Judgement:
    """One value a row."""

    suggested: Tensor
    #: The probability that `suggested` is right.
    confidence: Tensor
    #: The probability that the row's label is right. NaN for an unlabelled row.
    label_quality: Tensor
    #: False for the rows of a class that is too small to judge.
    judged: Tensor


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
    order = torch.randperm(len(labels), generator=torch.Generator().manual_seed(seed))
    order = order[(labels[order] < 0).byte().argsort(stable=True)]
    rows = order[: int((labels >= 0).sum())]
    known = labels[rows]
    given = torch.where(original >= 0, original, labels)[rows]
    with tqdm(total=3, desc="Judging", unit="step", leave=False, disable=not progress) as bar:
        columns = raw_columns or not looks_like_embeddings(features)
        panel = Panel(features[order], known, num_classes, columns, seed)
        plain = panel.learn(known, with_forest=True)
        bar.update()
        bold = panel.learn(correct_progressively(panel, known, trusted[rows], seed))
        bar.update()
        apart = separation(bold(panel.sample), known[panel.sample])
        scored = ((plain(part), known[part]) for part in in_chunks(len(known), num_classes))
        model = NoiseModel(
            blend([plain, bold], [1, apart / 2]), given, recognition(scored, num_classes), apart
        )
        probs = torch.cat([model.posterior(part) for part in in_chunks(len(labels), num_classes)])
        bar.update()
    probs = probs[order.argsort()]
    confidence, suggested = probs.max(1)
    quality = torch.where(labels >= 0, probs.gather(1, labels.clamp(min=0)[:, None])[:, 0], torch.nan)
    judged = (labels < 0) | (known.bincount(minlength=num_classes)[labels] >= MIN_CLASS_ROWS)
    return Judgement(suggested, confidence, quality, judged)
