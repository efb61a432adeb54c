"""How well each row matches each class's name or description, in the encoder's own eyes."""

import re
from collections.abc import Callable, Sequence

import numpy as np

#: Words that number a class, and do not describe it.
PLACEHOLDERS = frozenset({"class", "label", "category", "group", "cluster", "type", "tag", "lbl", "cls"})


def score_class_names(
    features: np.ndarray,
    names: Sequence[str],
    encode: Callable[[list[str]], np.ndarray | None],
) -> np.ndarray | None:
    """(N, C) the cosine of `features` (N, D) with each of C names or descriptions, once encoded alike.

    A name that says nothing, such as `3` or `class_b`, has a column of NaN. The result is None where fewer
    than two names say anything, or `encode` gives None.
    """
    words = {place: text for place, name in enumerate(names) if (text := as_words(name))}
    if len(words) < 2 or (classes := encode([*words.values()])) is None:
        return None
    lengths = np.outer(np.linalg.norm(features, axis=1), np.linalg.norm(classes, axis=1))
    scores = np.full((len(features), len(names)), np.nan, np.float32)
    scores[:, [*words]] = features @ classes.T / lengths.clip(min=1e-30)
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
