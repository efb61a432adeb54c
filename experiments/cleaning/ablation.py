"""What each source of evidence earns: the estimator is run again without it, from the stored scores."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from real_sets import REAL, LabelledSet, load
from sklearn.metrics import average_precision_score

from plc_lightning.correction.model.estimate import estimate_labels
from plc_lightning.correction.model.evidence import DEFAULT_MIN_CONFIDENCE
from plc_lightning.correction.model.settings import DEFAULTS, Settings

SETS = (*REAL, "cifar10n worse", "cifar10 pmd", "satellite", "fashion clean", "pima clean")
#: What is left out, and how the names of its terms begin.
TERMS = {
    "nothing": (),
    "plc": ("plc", "corrected"),
    "refits": ("refitted",),
    "linear": ("linear",),
    "kernel": ("kernel",),
    "neighbours": ("neighbours",),
    "forest": ("forest",),
    "boosting": ("boosting",),
    "class names": ("names",),
}
#: And the settings that leave a part of the model out.
SETTINGS = {
    "label discount": replace(DEFAULTS, discount=0),
    "counted disputes": replace(DEFAULTS, count_doubt=1e9),
    "lead from the gap": replace(DEFAULTS, gap_lead=0),
    "caution": replace(DEFAULTS, caution=1, noise_share=1),
}


def ablation() -> Iterator[dict]:
    for name in SETS:
        data = load(name)
        scores = data.stored.reusable
        for part in (*TERMS, *SETTINGS):
            dropped = tuple(f"term {start}" for start in TERMS.get(part, ()))
            kept = {key: each for key, each in scores.items() if not key.startswith(dropped)}
            if not dropped or len(kept) < len(scores):
                yield {"data": name, "without": part, **_score(data, kept, SETTINGS.get(part, DEFAULTS))}


def _score(data: LabelledSet, scores: dict[str, np.ndarray], settings: Settings) -> dict[str, float]:
    evidence, true = data.stored.evidence, pd.Index(data.findings.labels.names).get_indexer(data.true)
    found = estimate_labels(evidence, earlier=scores, settings=settings)
    labels = np.where(
        found.judged & (found.confidence >= DEFAULT_MIN_CONFIDENCE), found.suggested, evidence.given
    )
    wrong = evidence.given != true
    return {
        "right": data.right(data.names(labels)),
        "ap": 100 * average_precision_score(wrong, -found.label_quality) if wrong.any() else np.nan,
    }
