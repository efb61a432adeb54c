"""Published and made-up noise on CIFAR-10 and on smaller sets: `clean_labels` beside cleanlab."""

from collections.abc import Iterator

import baselines
import numpy as np
import pandas as pd
from baselines import Answer
from cases import Case, entries

from plc_lightning import clean_labels

CALIBRATION_BINS = 10


def plc_clean(case: Case) -> Answer:
    checked = pd.DataFrame({"row": case.trusted, "label": case.true[case.trusted]})
    table = clean_labels(case.features, case.given, trusted=checked if len(checked) else None)
    labels = (table[column].to_numpy(int) for column in ("corrected_label", "suggested_label"))
    return Answer(*labels, table.confidence.to_numpy())


def cleanlab_answers(case: Case) -> dict[str, Answer]:
    """cleanlab has no trusted rows: their labels are put right before it runs, and again after."""
    features, labels = case.matrix(), case.given.copy()
    labels[case.trusted] = case.true[case.trusted]
    candidates = baselines.tuning_candidates(features.shape[1], isinstance(case.features, pd.DataFrame))
    answers = {
        "cleanlab": baselines.cleanlab(features, labels, baselines.default_classifier()),
        "cleanlab tuned": baselines.cleanlab(features, labels, candidates),
    }
    for answer in answers.values():
        answer.corrected[case.trusted] = case.true[case.trusted]
    return answers


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    """The mean gap between confidence and accuracy, over bins of equal width."""
    bins = (confidence * CALIBRATION_BINS).astype(int).clip(max=CALIBRATION_BINS - 1)
    return np.abs(np.bincount(bins, confidence - right)).sum() / len(bins) if len(bins) else np.nan


def score(case: Case, answer: Answer) -> dict[str, float | str]:
    """Shares are in per cent."""
    wrong, changed = case.given != case.true, answer.corrected != case.given
    right, well_suggested = answer.corrected == case.true, answer.suggested == case.true
    return {
        "rows": len(wrong),
        "classes": len(np.unique(case.true)),
        "given": 100 * (1 - wrong.mean()),
        "accuracy": 100 * right.mean(),
        "f1": 200 * (wrong & changed).sum() / (wrong.sum() + changed.sum()) if wrong.any() else np.nan,
        "fixed": (wrong & right).sum(),
        "broken": (~wrong & ~right).sum(),
        "ece": 100 * calibration_error(answer.confidence, well_suggested),
        "ece_changed": 100 * calibration_error(answer.confidence[changed], well_suggested[changed]),
        "model": answer.model,
    }


def made_noise(stored_peers: pd.DataFrame | None = None) -> Iterator[dict]:
    """`stored_peers` are earlier results, whose rows for cleanlab are then kept."""
    for entry in entries():
        print(f"{entry.data}, {entry.noise}", flush=True)
        case = entry.make()
        names = {key: getattr(entry, key) for key in ("data", "noise", "held_back")}
        yield {**names, "method": "plc-clean", **score(case, plc_clean(case))}
        if stored_peers is None:
            for method, answer in cleanlab_answers(case).items():
                yield {**names, "method": method, **score(case, answer)}
        else:
            same = "data == @entry.data and noise == @entry.noise and method != 'plc-clean'"
            yield from stored_peers.query(same).to_dict("records")
