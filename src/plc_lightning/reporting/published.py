"""The paper's own figures, and whether a run followed the recipe behind them."""

import csv
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from plc_lightning.reporting.names import Settings, data_name, method_name, noise_name


class Published(NamedTuple):
    """Test accuracy in percent, as printed."""

    mean: str
    std: str
    quoted_from: str


_RECIPE_KEYS = (
    *("model.name", "trainer.max_epochs", "data.batch_size", "optim.lr", "optim.momentum", "optim.nesterov"),
    *("optim.weight_decay", "optim.schedule.milestones", "optim.schedule.gamma"),
)
_CIFAR = ("resnet34", 180, 128, 0.01, 0.9, True, 5e-4, "[40, 80]", 0.5)
_RECIPES = {
    "cifar10": _CIFAR,
    "cifar100": _CIFAR,
    "animal10n": ("vgg19_bn", 100, 128, 0.1, 0, False, 1e-3, "[50, 75]", 0.2),
    "food101n": ("resnet50", 30, 32, 0.005, 0, False, 1e-3, "[10, 20]", 0.1),
    "clothing1m": ("resnet50", 15, 32, 1e-3, 0.9, True, 5e-4, "[6, 11]", 0.5),
}
_PLC_KEYS = ("method.warmup_epochs", "method.window", "method.delta", "method.delta_step")
_PLC = {
    "cifar10": (8, 5, 0.3, 0.1),
    "cifar100": (8, 5, 0.3, 0.1),
    "animal10n": (40, 10, 0.3, 0.1),
    "food101n": (4, 4, 0.1, 0.05),
    # The authors' 0.7 is on another scale, as their code takes the softmax twice. 0.3 stands in for it.
    "clothing1m": (1, 5, 0.3, 0.1),
}
_METHODS: dict[str, Settings] = {
    "plc": {
        "method.rule": "ratio",
        "method.loosen": "quiet",
        "method.quiet_fraction": 0.001,
        "method.predictions": "train",
    },
    "gce": {"loss.q": 0.7},
    "lrt": {
        "method.warmup_epochs": 30,
        "method.window": 10,
        "method.bound": 1.2,
        "method.bound_step": 0.02,
        "method.retroactive_epoch": 25,
    },
    "coteaching_plus": {"module.ramp_epochs": 10, "module.agreement_epochs": 20},
}
#: Any other trainer or optimiser setting, such as a limit on batches, is a departure.
_HARMLESS = {
    "trainer.precision",
    "trainer.deterministic",
    "trainer.benchmark",
    "optim.name",
    "optim._target_",
}


def published_figure(settings: Settings) -> Published | None:
    """The paper's cell for this data set, noise and method, whatever the run's recipe."""
    return _figures().get((data_name(settings), noise_name(settings), method_name(settings)))


def departures(settings: Settings) -> list[str]:
    """How a run that has a published figure differs from the paper's recipe."""
    expected = _paper_recipe(settings)
    added = {key for key in settings if key.startswith(("trainer.", "optim."))} - _HARMLESS - expected.keys()
    return [
        f"{key}={settings.get(key, 'null')} (paper: {'not set' if value is None else value})"
        for key, value in (expected | dict.fromkeys(sorted(added))).items()
        if settings.get(key) != value
    ]


def _paper_recipe(settings: Settings) -> Settings:
    data, method, is_hybrid = settings["data.name"], settings["method.name"], "noise.extra.rate" in settings
    recipe: dict[str, Any] = dict(zip(_RECIPE_KEYS, _RECIPES[data], strict=True))
    recipe |= {"optim._target_": "SGD", "optim.schedule._target_": "Steps", **_METHODS.get(method, {})}
    if data.startswith("cifar"):
        recipe["noise.name"] = "hybrid_published" if is_hybrid else "pmd_published"
    if recipe["model.name"] == "resnet50":
        recipe["model.pretrained"] = True
    if data == "clothing1m":
        recipe["data.rows_per_class"] = 18_976
    if method == "plc":
        recipe |= dict(zip(_PLC_KEYS, _PLC[data], strict=True))
        if data == "cifar100" and is_hybrid:
            recipe["method.warmup_epochs"] = 15
        if "method.delta_limit" in settings:
            recipe["method.delta_limit"] = 0.9
    return recipe


@cache
def _figures() -> dict[tuple[str, str, str], Published]:
    lines = files("plc_lightning.reporting").joinpath("published.csv").read_text("utf-8").splitlines()
    return {
        (row["dataset"], row["noise"], row["method"]): Published(row["mean"], row["std"], row["quoted_from"])
        for row in csv.DictReader(lines)
    }
