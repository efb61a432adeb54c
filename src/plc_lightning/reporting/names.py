"""How a table tells like-named runs apart, and puts them in order."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import Any, TypeVar

from plc_lightning.runs.titles import METHODS, Settings

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)


def telling_keys(variants: list[Settings]) -> list[list[str]]:
    """For each variant, the keys that set it apart from the others.

    Another model brings other settings, and other settings bring other hashes: only the cause is given.
    """
    told: list[list[str]] = [[] for _ in variants]
    for depth in range(3):
        alike = group(range(len(variants)), lambda at: tuple((k, variants[at].get(k)) for k in told[at]))
        for members in alike.values():
            keys = sorted({key for at in members for key in variants[at] if _depth(key) == depth})
            differing = [key for key in keys if len({variants[at].get(key) for at in members}) > 1]
            for at in members:
                told[at] += differing
    return told


def _depth(key: str) -> int:
    return 0 if key.endswith(".name") else 2 if key.endswith("_sha256") else 1


def annotated(name: str, settings: Settings, keys: Iterable[str]) -> str:
    return f"{name} ({described})" if (described := describe(settings, keys)) else name


def describe(settings: Settings, keys: Iterable[str]) -> str:
    values = {key: str(settings.get(key, "null")) for key in keys}
    return ", ".join(
        f"{key.removesuffix('.name')}={value[:8] if key.endswith('_sha256') else value}"
        for key, value in values.items()
    )


def shown_value(value: Any) -> str:
    """Four digits of a number that a sampler drew."""
    return f"{value:.4g}" if isinstance(value, float) else "null" if value is None else str(value)


def natural_order(text: str) -> list[Any]:
    """A sort key that puts `5%` before `35%`, and `5e-05` before `0.01`."""
    parts = re.split(r"([0-9]+(?:\.[0-9]+)?(?:e-[0-9]+)?)", text)
    return [float(part) if at % 2 else part for at, part in enumerate(parts)]


def method_order(name: str) -> tuple[int, list[Any]]:
    known, first_word = list(METHODS.values()), name.partition(" ")[0]
    return known.index(first_word) if first_word in known else len(known), natural_order(name)


def group(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)
