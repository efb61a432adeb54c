"""2% planted copies. Datalab also gets the metric and threshold that score best on the set itself."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import datalab
import numpy as np
import planted
from PIL import Image
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from plc_lightning.correction.graph import graph_of_features
from plc_lightning.data.embeddings.encoding import encode_images, encode_texts
from plc_lightning.data.features.copies import find_copies

THRESHOLDS = (0.05, 0.13, 0.2, 0.3, 0.45, 0.6, 0.8)


def copy_rows() -> Iterator[dict]:
    texts, originals = planted.texts("agnews", 3_000)
    yield from _compare("agnews", encode_texts(texts, fast=True).numpy(), originals, texts=[texts])
    with tempfile.TemporaryDirectory() as folder:
        paths, originals = planted.image_files("cifar10-test", 1_000, Path(folder, "cifar"))
        yield from _compare("CIFAR-10", encode_images(paths)[0].numpy(), originals, images=[paths])
        paths, originals = planted.image_files("fashion-test", 5_000, Path(folder, "fashion"))
        pixels = np.stack([np.float32(Image.open(path).resize((28, 28))).ravel() for path in paths])
        yield from _compare("Fashion-MNIST, pixels", pixels, originals, images=[paths])


def _compare(name: str, features: np.ndarray, originals: np.ndarray, **content) -> Iterator[dict]:
    near = graph_of_features([features])
    tried = {
        (metric, threshold): score(_datalab_groups(graph, threshold), originals)
        for metric in ("cosine", "euclidean")
        for graph in [datalab.neighbour_graph(features, metric, 10)]
        for threshold in THRESHOLDS
    }
    best = max(tried, key=lambda each: tried[each]["found"] * tried[each]["groups_right"])
    scores = {
        "ours": score(find_copies(near, [features], **content), originals),
        "ours, features alone": score(find_copies(near, [features]), originals),
        "Datalab": tried["cosine", 0.13],
        f"Datalab, tuned ({best[0]} {best[1]})": tried[best],
    }
    return ({"set": name, "rows": len(features), "method": method, **scores[method]} for method in scores)


def _datalab_groups(graph, threshold: float) -> np.ndarray:
    sets = datalab.issues(graph, "near_duplicate", threshold=threshold)["near_duplicate_sets"]
    sizes = sets.map(len).to_numpy()
    ends = np.repeat(np.arange(len(sets)), sizes), np.concatenate(sets.tolist()).astype(int)
    groups = connected_components(coo_array((np.ones(sizes.sum()), ends), graph.shape), directed=False)[1]
    return np.where(sizes > 0, groups, -1)


def score(groups: np.ndarray, originals: np.ndarray) -> dict:
    """A group is right if it is just one row and its planted copy. Copies that the set had count as wrong."""
    copies = np.flatnonzero(originals != np.arange(len(originals)))
    found = (groups[copies] >= 0) & (groups[copies] == groups[originals[copies]])
    reported = np.unique(groups[groups >= 0])
    right = sum(len(set(originals[groups == group])) == 1 for group in reported)
    return {"found": found.mean(), "groups": len(reported), "groups_right": right / max(len(reported), 1)}
