"""The commands, timed as whole processes."""

import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from timing import Row, Usage, best_of, run_process

SCRIPTS = Path(sys.executable).parent
CLEANLAB = """
import sys, numpy as np, pandas as pd
from cleanlab.filter import find_label_issues
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import scale

table, features = pd.read_csv(sys.argv[1]), scale(np.load(sys.argv[2]).astype("float32"))
probs = cross_val_predict(LogisticRegression(), features, table.label, cv=5, method="predict_proba")
flagged = find_label_issues(table.label.to_numpy(), probs)
table.assign(corrected_label=np.where(flagged, probs.argmax(1), table.label)).to_csv(sys.argv[3])
"""


def help_texts() -> Iterator[Row]:
    for command in ("plc-train", "plc-table", "plc-clean"):
        least = min(run_process(SCRIPTS / command, "--help").seconds for _ in range(5))
        yield Row(f"{command} --help", "s", least)


def sweep() -> Iterator[Row]:
    def train(*arguments: str) -> float:
        with tempfile.TemporaryDirectory() as out:
            return run_process(SCRIPTS / "plc-train", *arguments, f"out={out}").seconds

    best = best_of(
        1,
        sweep=lambda: train("-m", "seed=0,1,2,3"),
        apart=lambda: sum(train(f"seed={seed}") for seed in range(4)),
    )
    yield Row("A sweep of four runs on digits", "s", best["sweep"], "four commands", best["apart"])


def cleaning() -> Iterator[Row]:
    root = Path(os.environ.get("PLC_DATA", "data"))
    stored = root / "cifar10-dinov2s.npy"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if stored.exists():
            from torchvision.datasets import CIFAR10

            kind, features, true = "CIFAR-10 features", np.load(stored)[:50_000], CIFAR10(root).targets
        else:
            kind, (features, true) = "Gaussian classes", _gaussian_classes(50_000)
        table, array = _save(folder, features, np.asarray(true))
        cleanlab = (sys.executable, "-c", CLEANLAB, table, array, folder / "out.csv")
        best = best_of(
            3,
            ours=lambda: _clean(table, array).seconds,
            cleanlab=lambda: run_process(*cleanlab).seconds,
        )
    yield Row(f"plc-clean, 50,000 × 384, {kind}", "s", best["ours"], "cleanlab", best["cleanlab"])


def cleaning_at_scale() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        small, large = (_clean(*_save(Path(folder), *_gaussian_classes(rows))) for rows in (50_000, 500_000))
    work = "plc-clean, 500,000 × 384, Gaussian classes"
    yield Row(work, "s", large.seconds, "50,000 rows", small.seconds)
    yield Row(f"{work}: peak memory", "GB", large.peak_gigabytes)


def _gaussian_classes(rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Ten classes. As in real embeddings, a few directions hold most of the variance."""
    rng = np.random.default_rng(0)
    centres, true = 0.5 * rng.standard_normal((10, 384), np.float32), rng.integers(10, size=rows)
    features = rng.standard_normal((rows, 384), np.float32) + centres[true]
    return features / np.arange(1, 385, dtype=np.float32) ** 0.3, true


def _save(folder: Path, features: np.ndarray, true: np.ndarray) -> tuple[Path, Path]:
    """With 30% of the labels drawn anew."""
    rng = np.random.default_rng(1)
    given = np.where(rng.random(len(true)) < 0.3, rng.integers(10, size=len(true)), true)
    np.savetxt(folder / "labels.csv", given, "%d", header="label", comments="")
    np.save(folder / "features.npy", features)
    return folder / "labels.csv", folder / "features.npy"


def _clean(table: Path, features: Path) -> Usage:
    with tempfile.TemporaryDirectory() as out:
        return run_process(SCRIPTS / "plc-clean", table, "--features", features, "--out", out)
