"""Public data sets with their true labels. README.md says how to get each, and whose it is."""

import os
import re
import warnings
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import rdata
from sklearn import datasets
from torchvision.datasets import CIFAR10, FashionMNIST

from plc_lightning.data.embeddings.encoding import encode_texts
from plc_lightning.noise.file import read_label_file

DATA = Path(os.environ.get("PLC_DATA", "data"))
DEBIAN = DATA / "debian/usr"
CIFAR_TRAIN_ROWS = 50_000
HUMAN_LABELS = "cifar-n/CIFAR-10_human.pt"

#: Embeddings as an array, or raw columns as a frame; and the true classes, numbered from 0.
Labelled = tuple[np.ndarray | pd.DataFrame, np.ndarray]


def cifar() -> Labelled:
    features = np.load(DATA / "cifar10-dinov2s.npy", mmap_mode="r")
    return np.array(features[:CIFAR_TRAIN_ROWS]), _cifar_classes()


def cifar_test_features() -> np.ndarray:
    return np.array(np.load(DATA / "cifar10-dinov2s.npy", mmap_mode="r")[CIFAR_TRAIN_ROWS:])


def cifar_labels(file: str, key: str | None = None) -> np.ndarray:
    return read_label_file(DATA / file, 10, key).numpy()


def fashion(rows: int) -> Labelled:
    images = FashionMNIST(DATA, train=False, download=True)
    return images.data[:rows].flatten(1).numpy() / np.float32(255), images.targets[:rows].numpy()


def scikit(name: str) -> Labelled:
    frame, classes = getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True)
    return frame, classes.to_numpy()


def r_table(package: str, name: str, label: str, rows: int | None = None) -> Labelled:
    with warnings.catch_warnings(action="ignore"):  # The files do not state their encoding.
        frame = rdata.read_rda(DEBIAN / f"lib/R/site-library/{package}/data/{name}.rda")[name]
    frame = frame.rename(columns=str).sample(rows or len(frame), random_state=0).reset_index(drop=True)
    return frame.drop(columns=label), _numbered(frame[label].astype(str))


def wordnet_topics(part: str, rows: int) -> Labelled:
    """Definitions, classed by their lexicographer's file, such as noun.animal."""
    entries = _wordnet(part).sample(rows, random_state=0)
    return _embedded(entries.definition, entries.topic)


def wordnet_parents(classes: int, rows_each: int) -> Labelled:
    """Definitions of nouns, classed by the more general noun that they are a kind of."""
    entries = _wordnet("noun").dropna().sample(frac=1, random_state=0)
    commonest = [parent for parent, _ in Counter(entries.parent).most_common(classes)]
    entries = entries[entries.parent.isin(commonest)].groupby("parent").head(rows_each)
    return _embedded(entries.definition, entries.parent)


def fortunes(*topics: str) -> Labelled:
    """Quotations, classed by the file that they are in."""
    files = {topic: (DEBIAN / "share/games/fortunes" / topic).read_text(errors="replace") for topic in topics}
    sayings = [(text[:300], topic) for topic, file in files.items() for text in file.split("\n%\n") if text]
    return _embedded(*map(pd.Series, zip(*sayings, strict=True)))


@cache
def _cifar_classes() -> np.ndarray:
    return np.array(CIFAR10(DATA, download=True).targets)


def _wordnet(part: str) -> pd.DataFrame:
    entries = []
    for line in (DEBIAN / f"share/wordnet/data.{part}").read_text().splitlines():
        if not line.startswith(" "):
            links, gloss = line.split(" | ", 1)
            parent = re.search(r" @ (\d{8})", links)
            entries.append((gloss.split('; "')[0].strip(), links.split()[1], parent and parent[1]))
    return pd.DataFrame(entries, columns=["definition", "topic", "parent"])


def _embedded(texts: pd.Series, names: pd.Series) -> Labelled:
    return encode_texts(texts.tolist()).float().numpy(), _numbered(names)


def _numbered(names: pd.Series) -> np.ndarray:
    return np.unique(names.to_numpy(str), return_inverse=True)[1]
