"""How well each row matches each class's name or description, in the encoder's own eyes."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np

from plc_lightning.data.embeddings.encoding import encode_captions, encode_texts

#: Words that number a class, and do not describe it.
PLACEHOLDERS = frozenset({"class", "label", "category", "group", "cluster", "type", "tag", "lbl", "cls"})


def score_class_names(
    features: np.ndarray,
    names: Sequence[str],
    encoder: str | Path,
    kind: Literal["text", "image"],
    device: str = "auto",
) -> np.ndarray | None:
    """(N, C) the cosine of `features` (N, D), which `encoder` made, with each of C names or descriptions.

    A name that says nothing, such as `3` or `class_b`, has a column of NaN. The result is None where fewer
    than two names say anything, and for an image encoder that reads no text.
    """
    words = {place: text for place, name in enumerate(names) if (text := as_words(name))}
    if len(words) < 2:
        return None
    if kind == "text":
        encoded = encode_texts([*words.values()], encoder, device)
    elif (captions := encode_captions([*map(_caption, words.values())], encoder, device)) is not None:
        encoded = captions
    else:
        return None
    rows, classes = np.asarray(features, np.float32), encoded.numpy()
    lengths = np.outer(np.linalg.norm(rows, axis=1), np.linalg.norm(classes, axis=1))
    scores = np.full((len(rows), len(names)), np.nan, np.float32)
    scores[:, [*words]] = rows @ classes.T / lengths.clip(min=1e-30)
    return scores


def as_words(name: str) -> str:
    """A label as a person would write it, or "" if it says nothing.

    >>> [as_words(name) for name in ("golden_retriever", "SciTech", "class_b", "n01440764", "猫")]
    ['golden retriever', 'Sci Tech', '', '', '猫']
    """
    text = name.strip()
    if " " not in text:
        text = re.sub(r"_+|(?<=[a-z])(?=[A-Z])", " ", text).strip()
    words = re.findall(r"[^\W\d_]+", text.lower())
    return text if any(word not in PLACEHOLDERS and not re.fullmatch("[a-z]", word) for word in words) else ""


def _caption(words: str) -> str:
    # Image-text models learnt from captions, and match a bare noun less well.
    return words if len(words.split()) > 3 else f"a photo of a {words}."
