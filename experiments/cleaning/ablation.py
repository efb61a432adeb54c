"""What each part of the estimator earns. It is added alone to the least model, so none hides behind another.

The least model has the linear term, the label's discount, the counted disputes and the class names.
"""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, NamedTuple
from unittest.mock import patch

import harm
import numpy as np
import pandas as pd
from real_sets import REAL, sample

from plc_lightning.correction.model.estimate import estimate_labels
from plc_lightning.correction.model.evidence import DEFAULT_MIN_CONFIDENCE, Evidence
from plc_lightning.correction.model.settings import DEFAULTS

SEEDS = (5, 6, 7)
GROUPS = {
    "real": REAL,
    "cifar": ("cifar10n worse", "cifar10 pmd"),
    "tables": ("satellite", "bugs"),
    "clean": ("fashion clean", "pima clean"),
}
#: The settings that leave a part out.
SETTINGS: dict[str, dict[str, Any]] = {
    "refits": {"refits": 0},
    "borrowed rows": {"borrowed_rows": 1e-9},
    "excess of disputes": {"excess_weight": 0},
    "caution": {"caution": 1},
}
#: The parts that only tables have, and what to put in their place.
FOR_TABLES = {
    "kernel": ("sources.kernel_features", lambda points: points.clone()),
    "forest": ("forest.MAX_CLASSES", 0),
    "boosting": ("boosting.MAX_CLASSES", 0),
}


class Case(NamedTuple):
    group: str
    evidence: Evidence
    true: np.ndarray


def ablation() -> Iterator[dict]:
    parts = [*SETTINGS, *FOR_TABLES]
    for seed in SEEDS:
        lines = []
        for case in _cases(seed):
            least = _score(case, parts, seed)
            for added in ("nothing", *parts, "all"):
                is_same = added == "nothing" or (added in FOR_TABLES and case.evidence.columns is None)
                without = [each for each in parts if added not in (each, "all")]
                scores = least if is_same else _score(case, without, seed)
                lines.append({"added": added, "data": case.group, **scores})
        table = pd.DataFrame(lines).groupby(["added", "data"], sort=False)
        for line in table.agg({"right": "mean", "worst_f1_change": "min"}).reset_index().to_dict("records"):
            yield {"seed": seed, **line}


def _cases(seed: int) -> Iterator[Case]:
    for group, names in GROUPS.items():
        for data in map(sample, names):
            yield Case(
                group, data.stored.evidence, pd.Index(data.findings.labels.names).get_indexer(data.true)
            )
    columns, true = _thresholds(random := np.random.default_rng(seed))
    given = np.where(random.random(len(true)) < 0.2, random.integers(3, size=len(true)), true)
    yield Case("thresholds", Evidence(3, given, columns=columns), true)
    for _, _, features, true, given in harm.cases(seed):
        yield Case("harm grid", Evidence(true.max() + 1, given, columns=features.astype(np.float32)), true)


def _thresholds(random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Classes that thresholds and a product of a few of the columns decide."""
    x = random.normal(size=(2000, 12)).astype(np.float32)
    is_first = (x[:, 0] > 0.4) ^ ((abs(x[:, 1]) > 0.7) & (x[:, 2] < 1))
    return x, np.where(is_first, 0, 1 + (x[:, 3] * x[:, 4] > 0))


def _score(case: Case, without: list[str], seed: int) -> dict[str, float]:
    changes = {name: value for part in without for name, value in SETTINGS.get(part, {}).items()}
    with ExitStack() as stack:
        for name, stand_in in (FOR_TABLES[part] for part in without if part in FOR_TABLES):
            stack.enter_context(patch(f"plc_lightning.correction.model.{name}", stand_in))
        found = estimate_labels(case.evidence, seed=seed, settings=replace(DEFAULTS, **changes))
    given = case.evidence.given
    labels = np.where(found.judged & (found.confidence >= DEFAULT_MIN_CONFIDENCE), found.suggested, given)
    return {
        "right": 100 * (labels == case.true).mean(),
        "worst_f1_change": harm.worst_class(case.true, given, labels),
    }
