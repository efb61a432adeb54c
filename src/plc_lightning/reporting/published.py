"""Published figures, and whether a run followed the recipe behind them."""

import csv
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from plc_lightning.experiment.config import compose_config
from plc_lightning.reporting.runs import comparable_settings
from plc_lightning.runs.titles import Settings, data_name, method_name, noise_name


class Published(NamedTuple):
    """Test accuracy in percent, as printed."""

    mean: str
    std: str
    quoted_from: str
    #: The key of `result.json` that it stands beside.
    measure: str


RERUN_SOURCE = "Lim, Larson and Leach, DeepTest 2025, arXiv 2412.00244"
_NOT_ALL_PIXELS = (
    "data.features",
    "data.encoder",
    "data.rows",
    "data.imbalance",
    "trainer.limit_",
    "noise.extra.",
)
#: What the paper varies from cell to cell, or leaves open. Any other difference is a departure.
_FREE = (
    *("noise.type", "noise.rate", "noise.seed", "noise.extra.", "module.forget_rate", "method.window_top_k"),
    *("trainer.precision", "trainer.deterministic", "trainer.benchmark", "optim.name"),
    *("seed", "data_sha256", "given_labels_sha256"),
)


def published_figure(settings: Settings) -> Published | None:
    """The paper's cell for this data set, noise and method, whatever the run's recipe."""
    return _figures().get((data_name(settings), noise_name(settings), method_name(settings)))


def comparable_figure(tier: str | None, settings: Settings) -> Published | None:
    figure = published_figure(settings) if tier == "paper" or _is_usual(settings) else None
    return figure if figure and not departures(settings) else None


def rerun_figures(settings: Settings) -> str | None:
    """Standard and PLC as the independent rerun found them on this data set, at this rate of PMD noise."""
    data, (kind, _, rate) = data_name(settings), noise_name(settings).partition(" ")
    found = [(method, _figures().get((data, f"PMD {rate}", method))) for method in ("Standard", "PLC")]
    listed = ", ".join(f"{method} {figure.mean}" for method, figure in found if figure)
    return f"{data} at {rate}, {listed}" if listed and kind.startswith("Type-") else None


def departures(settings: Settings) -> list[str]:
    """How a run that has a published figure differs from `experiment=paper_<its data set>`.

    CIFAR-N's figures each have a recipe of their own, so there only the data and the protocol count.
    """
    if settings["noise.name"] == "cifar_n":
        changed = [key for key in settings if key.startswith(_NOT_ALL_PIXELS)]
        return [f"{key}={settings[key]}" for key in changed] + ["a validation split"] * (
            not _is_usual(settings)
        )
    expected = _paper_recipe(settings["data.name"], settings["method.name"], "noise.extra.rate" in settings)
    keys = [key for key in dict.fromkeys([*expected, *settings]) if not key.startswith(_FREE)]
    return [
        f"{key}={settings.get(key, 'null')} (paper: {expected.get(key, 'not set')})"
        for key in keys
        if settings.get(key) != expected.get(key)
    ]


def _is_usual(settings: Settings) -> bool:
    return settings.get("data.val_rows") == 0 and settings["noise.name"] == "cifar_n"


@cache
def _paper_recipe(data: str, method: str, is_hybrid: bool) -> Settings:
    overrides = [f"experiment=paper_{data}", f"method={method}", *["noise=hybrid_published"] * is_hybrid]
    return comparable_settings(compose_config(*overrides))


@cache
def _figures() -> dict[tuple[str, str, str], Published]:
    lines = files("plc_lightning.reporting").joinpath("published.csv").read_text("utf-8").splitlines()
    return {
        (row["dataset"], row["noise"], row["method"]): Published(
            row["mean"],
            row["std"],
            row["quoted_from"],
            "test_acc_last" if row["paper_table"] == "cifar-n" else "test_acc_selected",
        )
        for row in csv.DictReader(lines)
    }
