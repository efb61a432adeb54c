"""Tables whose judgement is known beforehand, for the tests of everything around the method."""

import csv
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from plc_lightning import clean_labels
from plc_lightning.cleaning.faults.outliers import Outliers
from plc_lightning.correction.model.evidence import Estimate


@pytest.fixture
def scripted(monkeypatch):
    """Replaces the estimator: a row's features are the class to suggest and the confidence in it.

    Without features the probabilities decide, or else the votes. Gives the list of the estimator's calls.
    """
    calls = []

    def estimate_labels(evidence, *, seed=0, earlier=None):
        calls.append((evidence, earlier))
        given, votes = evidence.given, evidence.votes
        classes, labels = evidence.num_classes, given.copy()
        features = evidence.embeddings[0] if evidence.embeddings else evidence.columns
        counts = None
        if features is None:
            probs = evidence.probs
            if probs is None:
                probs = np.full((len(given), classes), 1e-9)
                np.add.at(probs, (votes[:, 0], votes[:, 2]), 1)
            features = np.column_stack([probs.argmax(1), probs.max(1) / probs.sum(1)])
        suggested = features[:, 0].astype(int).clip(0, classes - 1)
        confidence = features[:, -1].astype(float).clip(0, 1).round(6)
        if votes is not None:
            for row in np.intersect1d(np.flatnonzero(given < 0), votes[:, 0]):
                labels[row] = np.bincount(votes[votes[:, 0] == row, 2]).argmax()
            counts = np.zeros((votes[:, 1].max() + 1, classes, classes))
            np.add.at(counts, (votes[:, 1], suggested[votes[:, 0]], votes[:, 2]), 1)
        quality = np.where(suggested == labels, confidence, 1 - confidence).round(6)
        sizes = np.bincount(given[given >= 0], minlength=classes)
        return Estimate(
            suggested=suggested,
            confidence=confidence,
            label_quality=np.where(labels >= 0, quality, np.nan),
            judged=(given < 0) | (sizes[given] > 1),
            held_out_suggested=suggested,
            held_out_confidence=confidence,
            neighbours=np.empty((len(given), 0), int),
            annotator_counts=counts,
            reusable={"trained": np.arange(3)},
        )

    def find_outliers(near, *_):
        return Outliers(np.zeros(len(near.indices)), np.zeros(len(near.indices), bool))

    monkeypatch.setattr("plc_lightning.correction.model.estimate.estimate_labels", estimate_labels)
    monkeypatch.setattr("plc_lightning.cleaning.faults.outliers.find_outliers", find_outliers)
    return calls


#: id, given label, suggested class (cat, dog, emu), confidence.
PETS = [
    ("p0", "cat", 0, 0.99),
    ("p1", "cat", 1, 0.7),
    ("p2", "dog ", 1, 0.9),
    ("p3", "dog", 0, 0.95),
    ("p4", "dog", 0, 0.4),
    ("p5", "", 1, 0.3),
    ("p6", "emu", 0, 0.99),
    ("p7", "cat", 1, 0.8),
]


def clean_pets(**options):
    frame = pd.DataFrame([row[:2] for row in PETS], columns=["id", "label"])
    options = {"min_confidence": 0.5, "out": "out"} | options
    return clean_labels(frame, features=np.array([row[2:] for row in PETS]), **options)


def read_csv(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def summary(folder="out"):
    return json.loads(Path(folder, "summary.json").read_text(encoding="utf-8"))


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.is_file()}


def write_namesakes():
    """Two projects, a/t.csv and b/t.csv, whose different images have the same names and labels."""
    table = pd.DataFrame({"file": [f"{row}.png" for row in range(6)], "label": [*"xyxyxy"]})
    for project, shade in (("a", 0), ("b", 200)):
        Path(project).mkdir()
        for row in range(6):
            Image.new("L", (9, 9), shade + row).save(f"{project}/{row}.png")
        table.to_csv(f"{project}/t.csv", index=False)


def write_blobs(path, rows=300):
    """Three classes far apart, with every tenth label wrong. Returns the true labels."""
    classes, true = np.array(["ash", "elm", "oak"]), np.arange(rows) % 3
    points = np.random.default_rng(0).normal(size=(rows, 3)) + 8 * np.eye(3)[true]
    frame = pd.DataFrame(points.round(2), columns=["height", "girth", "age"])
    frame.assign(label=classes[(true + (np.arange(rows) % 10 == 0)) % 3]).to_csv(path, index=False)
    return classes[true].tolist()
