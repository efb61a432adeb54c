"""Tables whose judgement is known beforehand, for the tests of everything around the method."""

import csv
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from plc_lightning import clean_labels
from plc_lightning.cleaning.judge import Judgement


@pytest.fixture
def scripted(monkeypatch):
    """Replaces the method: a row's features are the class to suggest and the confidence in it."""

    def judge(features, labels, num_classes, **_):
        suggested, confidence = features[:, 0].long().clamp(0, num_classes - 1), features[:, -1].clamp(0, 1)
        quality = torch.where(suggested == labels, confidence, 1 - confidence).where(labels >= 0, torch.nan)
        sizes = labels[labels >= 0].bincount(minlength=num_classes)
        return Judgement(suggested, confidence, quality, sizes[labels] > 1)

    monkeypatch.setattr("plc_lightning.cleaning.judge.judge_labels", judge)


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


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.is_file()}


def write_blobs(path, rows=300):
    """Three classes far apart, with every tenth label wrong. Returns the true labels."""
    classes, true = np.array(["ash", "elm", "oak"]), np.arange(rows) % 3
    points = np.random.default_rng(0).normal(size=(rows, 3)) + 8 * np.eye(3)[true]
    frame = pd.DataFrame(points.round(2), columns=["height", "girth", "age"])
    frame.assign(label=classes[(true + (np.arange(rows) % 10 == 0)) % 3]).to_csv(path, index=False)
    return classes[true].tolist()
