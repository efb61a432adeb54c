"""Run `clean_labels` beside cleanlab, write results.csv, and print its table."""

import argparse
import os
import re
import time
from importlib.metadata import version
from pathlib import Path

# Seconds are those of one core. This must come before NumPy and torch load.
os.environ["OMP_NUM_THREADS"] = "1"

import baselines
import numpy as np
import pandas as pd
import torch
from baselines import Answer
from cases import Case, entries
from joblib import Memory

import plc_lightning.cleaning.estimator.progressive  # noqa: F401  Loaded now, so that the first case is not charged for it.
from plc_lightning import clean_labels
from plc_lightning.atomic import write_text
from plc_lightning.data.cache import cache_folder
from plc_lightning.errors import InputError
from plc_lightning.training.hardware import device_name

RESULTS = Path(__file__).with_name("results.csv")
CALIBRATION_BINS = 10
#: cleanlab's answers are kept, under a hash of the features, the labels and the candidates.
cleanlab = Memory(cache_folder("cleaning-benchmark"), verbose=0).cache(baselines.cleanlab)


def plc_clean(case: Case) -> Answer:
    checked = pd.DataFrame({"row": case.trusted, "label": case.true[case.trusted]})
    start = time.process_time()
    table = clean_labels(case.features, case.given, trusted=checked if len(checked) else None)
    seconds = time.process_time() - start
    labels = (table[column].to_numpy(int) for column in ("corrected_label", "suggested_label"))
    return Answer(*labels, table.confidence.to_numpy(), seconds)


def cleanlab_answers(case: Case) -> dict[str, Answer]:
    """cleanlab has no trusted rows: their labels are put right before it runs, and again after."""
    features, labels = case.matrix(), case.given.copy()
    labels[case.trusted] = case.true[case.trusted]
    candidates = baselines.tuning_candidates(features.shape[1], isinstance(case.features, pd.DataFrame))
    answers = {
        "cleanlab": cleanlab(features, labels, baselines.default_classifier()),
        "cleanlab tuned": cleanlab(features, labels, candidates),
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
        "seconds": answer.seconds,
        "model": answer.model,
    }


def hardware() -> str:
    packages = ", ".join(f"{package} {version(package)}" for package in ("torch", "cleanlab", "scikit-learn"))
    return f"CPU time on one core of {device_name(torch.device('cpu'))}; {packages}"


def markdown(results: pd.DataFrame) -> str:
    lines = ["| Data | Noise | Given | plc-clean | cleanlab | cleanlab, tuned |", "|---" * 6 + "|"]
    for (data, noise), methods in results.groupby(["data", "noise"], sort=False):
        cells = [
            f"{each.accuracy:.2f} / {each.f1:.1f}".removesuffix(" / nan") for each in methods.itertuples()
        ]
        lines.append(f"| {data} | {noise} | {methods.given.iloc[0]:.1f} | {' | '.join(cells)} |")
    return "\n".join(["Labels right (%) / F1 of changed against wrong", "", *lines])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", metavar="REGEX", help="run the data sets that match, and write no file")
    only, records, left_out = parser.parse_args().only, [], {}
    for entry in entries():
        if entry.data in left_out or not re.search(only or "", entry.data):
            continue
        print(f"{entry.data}, {entry.noise}", flush=True)
        try:
            case = entry.make()
        except (FileNotFoundError, InputError) as error:
            left_out[entry.data] = error
            continue
        names = {key: getattr(entry, key) for key in ("data", "noise", "held_back")}
        for method, answer in {"plc-clean": plc_clean(case), **cleanlab_answers(case)}.items():
            records.append({**names, "method": method, **score(case, answer)})
    for data, error in left_out.items():
        print(f"Left out (see experiments/cleaning/README.md): {data}. {error}")
    if records:
        results = pd.DataFrame(records).round(2)
        print(markdown(results))
        if not only and not left_out:
            write_text(RESULTS, f"# {hardware()}\n{results.to_csv(index=False)}")


if __name__ == "__main__":
    main()
