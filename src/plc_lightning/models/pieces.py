"""Texts as tokens that fit a model: long ones, pairs and spans.

It imports nothing of this package: `plc-export` ships it.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

#: One text, or two that a model reads in one pass.
Text = str | tuple[str, str]
#: All the tokens of each text, with the special ones. It must cut nothing.
Tokenise = Callable[[list[Any]], list[list[int]]]
#: They stand on both sides of a row's first and second span.
SPAN_MARKS = "@#"


def in_pieces(tokenise: Tokenise, texts: Sequence[Text], limit: int) -> list[list[list[int]]]:
    """Each text's tokens in pieces of at most `limit`, each between the tokenizer's special tokens.

    Every piece of a pair's first text is followed by the second, unless that would fill half of it.

    The libraries' own overflow will not do: tokenizers 0.23.1 and 0.23.2 drop most of it, and tokenizers
    that are written in Python give it in another form.

    >>> in_pieces(lambda texts: [[0, *map(ord, text), 1] for text in texts], ["abcde", ""], limit=5)
    [[[0, 97, 98, 99, 1], [0, 100, 101, 1]], [[0, 1]]]
    """
    (before, after), pairs = _special_tokens(tokenise), [text for text in texts if isinstance(text, tuple)]
    start = len(tokenise(["a"])[0])
    tails = iter([each[start:] for each in tokenise([("a", second) for _, second in pairs])] if pairs else [])
    firsts, ends = [], []
    for text in texts:
        tail = next(tails) if isinstance(text, tuple) else []
        fits = len(tail) <= limit // 2
        firsts.append(text if isinstance(text, str) else text[0] if fits else "\n".join(text))
        ends.append(tail if fits else [])

    def cut(tokens: list[int], tail: list[int]) -> list[list[int]]:
        if len(tokens) + len(tail) <= limit:
            return [tokens + tail]
        inner, end = tokens[len(before) : len(tokens) - len(after)], after + tail
        room = max(1, limit - len(before) - len(end))
        return [before + inner[start : start + room] + end for start in range(0, len(inner), room)]

    return [*map(cut, tokenise(firsts), ends)] if firsts else []


def find_span(text: str, name: str) -> tuple[int, int] | None:
    """Where `name` first stands in `text`: as whole words if it does, and in its own letter case if it does.

    >>> find_span("Iranian jets left IRAN", "Iran"), find_span("Iranian jets", "Iran")
    ((18, 22), (0, 4))
    """
    plain = re.escape(name)
    for pattern in (rf"(?<!\w){plain}(?!\w)", rf"(?i)(?<!\w){plain}(?!\w)", f"(?i){plain}") if name else ():
        if found := re.search(pattern, text):
            return found.span()
    return None


def as_pair(cells: Mapping[str, str], spans: Sequence[str] = (), categories: Sequence[str] = ()) -> Text:
    """A row's cells as a model reads them: the first with the `spans` marked in it, and then the others.

    >>> as_pair({"text": "Nice beat Bastia", "name": "Nice", "sport": "football"}, ["name"], ["sport"])
    ('@ Nice @ beat Bastia', 'Nice; sport: football')
    """
    (_, first), *others = cells.items()
    places = [(find_span(first, cells[name]), mark) for name, mark in zip(spans, SPAN_MARKS, strict=False)]
    marks = [
        (at, words)
        for span, mark in places
        if span
        for at, words in zip(span, (f"{mark} ", f" {mark}"), strict=True)
    ]
    for at, words in sorted(marks, reverse=True):
        first = first[:at] + words + first[at:]
    second = "; ".join(f"{name}: {cell}" if name in categories else cell for name, cell in others if cell)
    return (first, second) if first and second else first or second


def span_features(
    tokenise: Tokenise,
    encode: Callable[[np.ndarray], np.ndarray],
    limit: int,
    text: str,
    names: Sequence[str],
) -> np.ndarray:
    """The mean features of the tokens of the last of `names` in `text`; of two, also of the words between.

    `encode` gives (tokens, dimensions) for a piece's tokens. A name that the text lacks is added to its end.
    """
    for name in names:
        text = text if find_span(text, name) else f"{text} {name}".strip()
    spans = [find_span(text, name) or (0, 0) for name in names]
    between = (min(end for _, end in spans), max(start for start, _ in spans))
    # A space goes with the word after it, as tokenizers have it.
    pools = [[len(text[:at].rstrip()) for at in each] for each in (spans[-1], between)[: len(spans)]]
    cuts = sorted({0, len(text), *(at for pool in pools for at in pool)})
    before, after = _special_tokens(tokenise)
    parts = tokenise([text[start:end] for start, end in pairwise(cuts)] or [""])
    parts = [each[len(before) : len(each) - len(after)] for each in parts]
    starts = np.repeat(cuts[: len(parts)], [*map(len, parts)])
    weights = np.array([(start <= starts) & (starts < end) for start, end in pools], np.float32)
    weights /= weights.sum(1, keepdims=True).clip(min=1)
    tokens, room = [token for each in parts for token in each], limit - len(before) - len(after)

    def pooled(at: int) -> np.ndarray:
        features = encode(np.array(before + tokens[at : at + room] + after, np.int64))
        return weights[:, at : at + room] @ features[len(before) : len(features) - len(after)]

    needed = [at for at in range(0, len(tokens), room) if weights[:, at : at + room].any()]
    return np.sum([*map(pooled, needed or [0])], axis=0).ravel()


def _special_tokens(tokenise: Tokenise) -> tuple[list[int], list[int]]:
    """The tokens that go before a text, and after it."""
    special, around_a_word = tokenise(["", "a"])
    opening = max(count for count in range(len(special) + 1) if special[:count] == around_a_word[:count])
    return special[:opening], special[opening:]
