"""What each source of evidence earns: the estimator is run again without it, from the stored scores."""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pandas as pd
import torch
from real_sets import REAL, SEEDS, LabelledSet, load
from sklearn.metrics import average_precision_score

from plc_lightning.cleaning.estimator.estimate import estimate_labels
from plc_lightning.cleaning.estimator.evidence import DEFAULT_MIN_CONFIDENCE
from plc_lightning.cleaning.estimator.noise import NoiseModel
from plc_lightning.cleaning.estimator.separation import Disputes

SETS = (*REAL, "cifar10n worse", "cifar10 pmd", "satellite", "fashion clean", "pima clean")
#: What is left out, and how the names of its terms begin.
TERMS = {
    "nothing": (),
    "plc": ("plc", "corrected"),
    "linear": ("linear",),
    "kernel": ("kernel",),
    "neighbours": ("neighbours",),
    "forest": ("forest",),
    "class names": ("names",),
}
#: The sets on which each row is also run with 100 random checks.
CHECKED = ("agnews", "trec", "hausa")


def ablation() -> Iterator[dict]:
    posterior = NoiseModel.posterior

    def without_labels(model: NoiseModel):
        found = posterior(model)
        return replace(found, from_labels=torch.zeros_like(found.from_labels))

    patches = {
        "given label": patch.object(NoiseModel, "posterior", without_labels),
        "label discount": patch.object(Disputes, "label_discount", lambda _: 1.0),
        "bounds on the rate": patch.object(Disputes, "rate_bounds", lambda _: (0.0, 1.0)),
    }
    for name in SETS:
        data = load(name)
        scores = data.stored.reusable
        for part in (*TERMS, *patches):
            dropped = tuple(f"term {start}" for start in TERMS.get(part, ()))
            kept = {key: each for key, each in scores.items() if not key.startswith(dropped)}
            if dropped and len(kept) == len(scores):
                continue
            with patches.get(part, nullcontext()):
                row = {"data": name, "without": part, **_score(data, kept, 0)}
                if name in CHECKED and part in ("nothing", "plc", "class names"):
                    row["right_100_checks"] = _score(data, kept, 100)["right"]
            yield row


def _score(data: LabelledSet, scores: dict[str, np.ndarray], checks: int) -> dict[str, float]:
    evidence, true = data.stored.evidence, pd.Index(data.findings.labels.names).get_indexer(data.true)
    rows, checked = np.random.default_rng(SEEDS[0]).permutation(len(true))[:checks], np.full(len(true), -1)
    checked[rows] = true[rows]
    found = estimate_labels(replace(evidence, checked=checked), earlier=scores)
    labels = np.where(
        found.judged & (found.confidence >= DEFAULT_MIN_CONFIDENCE), found.suggested, evidence.given
    )
    wrong = evidence.given != true
    return {
        "right": data.right(data.names(labels), rows),
        "ap": 100 * average_precision_score(wrong, -found.label_quality) if wrong.any() else np.nan,
    }
