"""From the evidence to an estimate of each row's true class."""

import numpy as np
import torch

from plc_lightning.cleaning.estimator.evidence import Estimate, Evidence


def estimate_labels(
    evidence: Evidence, *, seed: int = 0, earlier: dict[str, np.ndarray] | None = None
) -> Estimate:
    """`earlier` is the `reusable` of an estimate from the same evidence, checks apart."""
    from plc_lightning.cleaning.judge import judge_labels

    blocks = [*evidence.embeddings, *([] if evidence.columns is None else [evidence.columns])]
    features = torch.as_tensor(np.hstack(blocks)).float()
    given = torch.as_tensor(evidence.given)
    checked = torch.full_like(given, -1) if evidence.checked is None else torch.as_tensor(evidence.checked)
    found = judge_labels(
        features,
        torch.where(checked >= 0, checked, given),
        evidence.num_classes,
        trusted=checked >= 0,
        original=given,
        raw_columns=evidence.columns is not None,
        seed=seed,
        progress=False,
    )
    suggested, confidence = found.suggested.numpy(), found.confidence.numpy()
    return Estimate(
        suggested,
        confidence,
        found.label_quality.double().numpy(),
        found.judged.numpy(),
        confidence.argsort()[:200],
        suggested,
        confidence,
        np.empty((len(given), 0), dtype=np.int64),
    )
