"""What tables and wandb call a run's data, noise and method."""

from collections.abc import Collection
from typing import Any

Settings = dict[str, Any]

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
    "coteaching": "Co-teaching",
    "coteaching_plus": "Co-teaching+",
    "gce": "GCE",
    "sl": "SL",
    "lrt": "LRT",
    "plc": "PLC",
    "plc_plus": "PLC+",
    "plc_plus_plus": "PLC++",
    "elr": "ELR",
    "mixup": "mixup",
    "dividemix": "DivideMix",
    "forward": "Forward",
    "sop": "SOP",
    "disc": "DISC",
    "promix": "ProMix",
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
    if name == "symmetric" and not settings.get("noise.with_true_class"):
        name = "symmetric (other classes)"
    name = {"instance": "instance-dependent", "open_set": "open-set"}.get(name, name)
    if name in _PMD_NOISES:
        name = f"Type-{_NUMERALS.get(settings.get('noise.type', 0), '?')}"
    if isinstance(rate, int | float):
        name += f" {rate * 100:g}%"
    if isinstance(extra := settings.get("noise.extra.rate"), int | float):
        name += f" + {extra * 100:g}% {settings.get('noise.extra.kind')}"
    return name


def method_name(settings: Settings, own: Collection[str] = ()) -> str:
    """The method, and any loss or module that is not among its `own` keys: `PLC + GCE`."""
    method = settings["method.name"]
    usual = {"loss.name": "cross_entropy", "module.name": "classifier"}
    others = [
        settings[key]
        for key, name in usual.items()
        if key not in own and settings.get(key, name) not in (name, method)
    ]
    return " + ".join(str(METHODS.get(part, part)) for part in (method, *others))
