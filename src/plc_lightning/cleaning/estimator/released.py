"""The estimator under its released name and signature."""

from dataclasses import dataclass

import torch
from torch import Tensor

from plc_lightning.cleaning.estimator.estimate import estimate_labels
from plc_lightning.cleaning.estimator.evidence import DEFAULT_MIN_CONFIDENCE, MIN_CLASS_ROWS, Evidence

__all__ = ["DEFAULT_MIN_CONFIDENCE", "MIN_CLASS_ROWS", "Judgement", "judge_labels"]


@dataclass(frozen=True)
class Judgement:
    """The fields of `Estimate` that have these names, as tensors."""

    suggested: Tensor
    confidence: Tensor
    label_quality: Tensor
    judged: Tensor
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
    evidence = Evidence(
        num_classes,
        torch.where(trusted, original, labels).numpy(),
        checked=torch.where(trusted, labels, -1).numpy(),
        embeddings=() if raw_columns else (features.numpy(),),
        columns=features.numpy() if raw_columns else None,
    )
    found = estimate_labels(evidence, seed=seed)
    quality = torch.where(trusted, 1, torch.from_numpy(found.label_quality).float())
    suggested, confidence = torch.from_numpy(found.suggested), torch.from_numpy(found.confidence).float()
    return Judgement(
        suggested, confidence, quality, torch.from_numpy(found.judged), tuple(found.unrecognised)
    )
