"""What an encoder's features are worth: how well they classify, and how many labels they mend."""

import re
from collections.abc import Iterator
from time import process_time

import numpy as np
import torch
from public_sets import DATA, images, real_noise, with_wrong_labels
from sklearn.preprocessing import normalize

from plc_lightning.correction.model.estimate import estimate_labels
from plc_lightning.correction.model.evidence import DEFAULT_MIN_CONFIDENCE, Evidence
from plc_lightning.correction.space import Blocks
from plc_lightning.data.embeddings.defaults import (
    DEFAULT_IMAGE_ENCODER,
    DEFAULT_TEXT_ENCODER,
    ENGLISH_TEXT_ENCODERS,
    LARGER_IMAGE_ENCODER,
    MULTILINGUAL_TEXT_ENCODER,
    NGRAM_ENCODER,
    side_by_side,
)
from plc_lightning.data.embeddings.encoding import encode_pixels, encode_texts

DRAWS = 3
TEXT_ENCODERS = (
    DEFAULT_TEXT_ENCODER,
    NGRAM_ENCODER,
    MULTILINGUAL_TEXT_ENCODER.partition("+")[0],
    MULTILINGUAL_TEXT_ENCODER,
)
#: Sayings, classed by their file in Debian's fortunes-es and fortunes-ru.
SAYINGS = {
    "Spanish": ("es", ("arte.fortunes", "ciencia.fortunes", "poder.fortunes", "sentimientos.fortunes")),
    "Russian": ("ru", ("book", "education", "love", "polit")),
}


def text_shortcuts() -> dict:
    frame = real_noise("agnews")[:2_000]
    plain, fast = (encode_texts(frame.text.tolist(), fast=each).numpy() for each in (False, True))
    return _beside("agnews", plain, fast, np.unique(frame.true_label, return_inverse=True)[1])


def image_shortcuts(rows: int = 1_000) -> Iterator[dict]:
    """The larger encoder, which never has 8-bit products, stands beside the smaller one's exact features."""
    pictures, classes = (each[:rows] for each in images("cifar10-test"))
    pixels, classes = torch.from_numpy(np.array(pictures)).permute(0, 3, 1, 2), np.array(classes)
    plain = encode_pixels(pixels).numpy()
    for encoder in (DEFAULT_IMAGE_ENCODER, LARGER_IMAGE_ENCODER):
        yield _beside(
            f"CIFAR-10, {encoder}", plain, encode_pixels(pixels, encoder, fast=True).numpy(), classes
        )


def english_choice(rows: int = 3_000) -> Iterator[dict]:
    encoders = side_by_side(ENGLISH_TEXT_ENCODERS)
    for name in ("agnews", "polarity", "trec", "sms", "chemprot"):
        frame = real_noise(name)[:rows]
        features = [
            encode_texts(frame.text.str.strip().tolist(), each, fast=True).numpy() for each in encoders
        ]
        classes = np.unique(frame.true_label, return_inverse=True)[1]
        alone = {
            encoder: _classified([each], classes) for encoder, each in zip(encoders, features, strict=True)
        }
        yield {"set": name, **alone, "both": _classified(features, classes)}


def _beside(name: str, plain: np.ndarray, fast: np.ndarray, classes: np.ndarray) -> dict:
    before, after = (_labels_right(features, classes) for features in (plain, fast))
    return {
        "set": name,
        "rows": len(classes),
        "cosine": float((normalize(plain) * normalize(fast)).sum(1).mean())
        if plain.shape == fast.shape
        else np.nan,
        "classified, plain": _classified([plain], classes),
        "classified, fast": _classified([fast], classes),
        "labels right, plain": 100 * before.mean(),
        "labels right, fast": 100 * after.mean(),
        "standard error of the difference": 100 * (after - before).std() / len(classes) ** 0.5,
    }


def _labels_right(features: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """For each row, how often its label is right after cleaning, when a quarter of the labels are redrawn."""
    right = np.zeros(len(classes))
    for seed in range(DRAWS):
        given = with_wrong_labels(classes, 0.25, np.random.default_rng(seed))
        found = estimate_labels(Evidence(int(classes.max()) + 1, given, embeddings=(features,)), seed=seed)
        right += np.where(found.confidence >= DEFAULT_MIN_CONFIDENCE, found.suggested, given) == classes
    return right / DRAWS


def text_choice(rows: int = 400) -> Iterator[dict]:
    sets = {language: _sayings(*files, rows) for language, files in SAYINGS.items()}
    for language, name in (("Hausa", "hausa"), ("English", "trec")):
        frame = real_noise(name).sample(rows, random_state=0)
        sets[language] = frame.text.tolist(), np.unique(frame.true_label, return_inverse=True)[1]
    texts = [text for own, _ in sets.values() for text in own]
    for encoder in TEXT_ENCODERS:
        start = process_time()
        features = np.split(encode_texts(texts, encoder, fast=True).numpy(), len(sets))
        seconds = process_time() - start
        scores = {name: _classified([part], sets[name][1]) for name, part in zip(sets, features, strict=True)}
        yield {"encoder": encoder, **scores, "seconds, less what was cached": seconds}


def _sayings(language: str, files: tuple[str, ...], rows: int) -> tuple[list[str], np.ndarray]:
    texts = []
    for file in files:
        sayings = (DATA / "debian/usr/share/games/fortunes" / language / file).read_text(errors="replace")
        # An author's name would give the topic away.
        own = [" ".join(re.split(r"\n\s+--", text)[0].split())[:200] for text in sayings.split("\n%\n")]
        texts += np.random.default_rng(0).choice(own, rows // len(files), replace=False).tolist()
    return texts, np.arange(len(texts)) // (rows // len(files))


def _classified(features: list[np.ndarray], classes: np.ndarray) -> float:
    """The leave-one-out accuracy of ridge regression on the true classes, in percent."""
    points = Blocks.of(features, None).evenly().numpy()
    targets = np.eye(classes.max() + 1, dtype=np.float32)[classes]
    targets -= targets.mean(0)
    solved = np.linalg.solve(points.T @ points + np.eye(points.shape[1], dtype=np.float32), points.T).T
    own = (solved * points).sum(1, keepdims=True) + 1 / len(points)
    return 100 * float(((solved @ (points.T @ targets) - own * targets).argmax(1) == classes).mean())
