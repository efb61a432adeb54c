"""The public data sets, with their true classes. experiments/cleaning/README.md says how to get each."""

import os
import warnings
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import rdata
from sklearn import datasets
from torchvision.datasets import CIFAR10, FashionMNIST

from plc_lightning.data.embeddings.defaults import default_text_encoder, side_by_side
from plc_lightning.data.embeddings.encoding import encode_texts

DATA = Path(os.environ.get("PLC_DATA", "data"))
TABLES = {
    "letters": ("mlbench", "LetterRecognition", "lettr"),
    "satellite": ("mlbench", "Satellite", "classes"),
    "vehicle": ("mlbench", "Vehicle", "Class"),
    "vowel": ("mlbench", "Vowel", "Class"),
    "soybean": ("mlbench", "Soybean", "Class"),
    "shuttle": ("mlbench", "Shuttle", "Class"),
    "dna": ("mlbench", "DNA", "Class"),
    "votes": ("mlbench", "HouseVotes84", "Class"),
    "pima": ("mlbench", "PimaIndiansDiabetes", "diabetes"),
    "spam": ("kernlab", "spam", "type"),
}


class Rows(NamedTuple):
    features: np.ndarray
    classes: np.ndarray
    is_table: bool = False

    def take(self, rows) -> "Rows":
        return Rows(self.features[rows], self.classes[rows], self.is_table)

    @property
    def blocks(self) -> tuple[list[np.ndarray], np.ndarray | None]:
        """The `embeddings` and `columns` that the product's functions take."""
        return ([], self.features) if self.is_table else ([self.features], None)


@cache
def load(name: str, limit: int = 10_000) -> Rows:
    if name in TABLES:
        package, file, label = TABLES[name]
        with warnings.catch_warnings(action="ignore"):  # The files do not state their encoding.
            frame = rdata.read_rda(DATA / f"debian/usr/lib/R/site-library/{package}/data/{file}.rda")[file]
        frame = frame.sample(min(limit, len(frame)), random_state=0)
        return Rows(_columns(frame.drop(columns=label)), _numbered(frame[label]), True)
    if name in ("digits", "wine", "iris", "breast_cancer"):
        frame, classes = getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True)
        return Rows(_columns(frame), classes.to_numpy(), True)
    if name in ("cifar10-train", "cifar10-test"):
        start = 0 if name == "cifar10-train" else 50_000
        features = np.load(DATA / "cifar10-dinov2s.npy", mmap_mode="r")[start : start + limit]
        return Rows(np.array(features), images(name)[1][:limit])
    if name == "fashion-pixels":
        pixels, classes = images("fashion-train")
        return Rows(pixels[:limit].reshape(limit, -1) / np.float32(255), classes[:limit])
    frame = real_noise(name)
    if name == "labelme":
        features = frame.drop(columns=["id", "label", "true_label"]).to_numpy(np.float32)
    else:
        texts = frame.text.tolist()
        features = encode_texts(texts, side_by_side(default_text_encoder(texts))[0], fast=True).numpy()
    return Rows(features, _numbered(frame.true_label)).take(slice(limit))


@cache
def images(name: str) -> tuple[np.ndarray, np.ndarray]:
    kind, split = name.split("-")
    found = (CIFAR10 if kind == "cifar10" else FashionMNIST)(DATA, train=split == "train", download=True)
    return np.asarray(found.data), np.asarray(found.targets)


@cache
def real_noise(name: str) -> pd.DataFrame:
    return pd.read_csv(DATA / f"real-noise/{name}.csv.xz", keep_default_na=False)


def with_wrong_labels(classes: np.ndarray, share: float, random: np.random.Generator) -> np.ndarray:
    return np.where(random.random(len(classes)) < share, random.choice(classes, len(classes)), classes)


def _columns(frame: pd.DataFrame) -> np.ndarray:
    numbers = frame.select_dtypes("number").astype(float)
    standard = ((numbers - numbers.mean()) / numbers.std()).fillna(0).clip(-10, 10)
    categories = frame.drop(columns=numbers.columns)
    parts = [standard, pd.get_dummies(categories)] if categories.shape[1] else [standard]
    return pd.concat(parts, axis=1).to_numpy(np.float32)


def _numbered(names: pd.Series) -> np.ndarray:
    return np.unique(names.to_numpy(str), return_inverse=True)[1]
