"""What a table calls a run's data, noise and method, and how it tells like-named runs apart."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import Any, TypeVar

Settings = dict[str, Any]
Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)

_DATA_SETS = {
    "fashion_mnist": "Fashion-MNIST",
    "cifar10": "CIFAR-10",
    "cifar100": "CIFAR-100",
    "animal10n": "ANIMAL-10N",
    "food101n": "Food-101N",
    "clothing1m": "Clothing1M",
}
#: In the order of the columns. Any other method follows, under its own name.
METHODS = {
    "standard": "Standard",
    "coteaching_plus": "Co-teaching+",
    "gce": "GCE",
    "sl": "SL",
    "lrt": "LRT",
    "plc": "PLC",
    "plc_plus": "PLC+",
    "elr": "ELR",
    "mixup": "mixup",
    "dividemix": "DivideMix",
    "forward": "Forward",
    "sop": "SOP",
}
_PMD_NOISES = {"pmd", "pmd_published", "hybrid", "hybrid_published"}
_NUMERALS = {1: "I", 2: "II", 3: "III"}


def data_name(settings: Settings) -> str:
    name = str(settings.get("data.path") or _DATA_SETS.get(settings["data.name"], settings["data.name"]))
    return f"{name} features" if "data.features" in settings or "data.encoder" in settings else name


def noise_name(settings: Settings) -> str:
    name, rate = str(settings["noise.name"]), settings.get("noise.rate")
    if name == "none":
        return "real" if settings["data.name"] in ("animal10n", "food101n", "clothing1m") else "none added"
    if name == "cifar_n":
        data = _DATA_SETS.get(settings["data.name"], "CIFAR-")
        return f"{data}N {str(settings.get('noise.key')).replace('_label', '')}"
    if name == "file":
        return " ".join(str(settings[key]) for key in ("noise.path", "noise.key") if key in settings)
    if name == "instance":
        name = "instance-dependent"
    if name in _PMD_NOISES:
        name = f"Type-{_NUMERALS.get(settings.get('noise.type', 0), '?')}"
    if isinstance(rate, int | float):
        name += f" {rate * 100:g}%"
    if isinstance(extra := settings.get("noise.extra.rate"), int | float):
        name += f" + {extra * 100:g}% {settings.get('noise.extra.kind')}"
    return name


def method_name(settings: Settings) -> str:
    """The method, and any loss or module that is not its usual one: `PLC + GCE`."""
    method = settings["method.name"]
    usual = {
        "loss.name": method if method in ("gce", "sl") else "cross_entropy",
        "module.name": method if method == "coteaching_plus" else "classifier",
    }
    others = [settings[key] for key, name in usual.items() if settings.get(key, name) not in (name, method)]
    return " + ".join(str(METHODS.get(part, part)) for part in (method, *others))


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
    """Sorts `5%` before `35%`, and `5e-05` before `0.01`."""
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
