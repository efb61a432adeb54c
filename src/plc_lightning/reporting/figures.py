"""Figures from finished runs: which ones a table gets, and the curves over epochs of each of its rows."""

import textwrap
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from plc_lightning.errors import InputError
from plc_lightning.reporting import style
from plc_lightning.reporting.cells import Cell, Table, unique_slug
from plc_lightning.reporting.comparison import draw_comparison
from plc_lightning.reporting.heat_maps import draw_ablation, draw_search
from plc_lightning.reporting.names import group, method_order
from plc_lightning.reporting.repeats import what_varied
from plc_lightning.reporting.search_grids import searches
from plc_lightning.reporting.sweep_curves import draw_sweep, number_sweeps
from plc_lightning.runs.titles import METHODS, method_name

Curves = dict[str, dict[int, float]]

#: Title → the factor on its values, and its metrics with their line styles.
_PANELS = {
    "Validation accuracy (%)": (100, {"val_acc": "-"}),
    "Labels right (%)": (100, {"label_acc": "-"}),
    "Wrong labels memorised (%)": (100, {"memorised": "-"}),
    "Threshold δ": (1, {"delta": "-"}),
    "Fixed (solid) and broken (dashed)": (1, {"fixed": "-", "broken": "--"}),
}
#: In the order of METHODS, so that a method looks the same in every figure.
_COLOURS = (
    style.BLACK,
    style.PURPLE,
    style.SKY,
    style.GREEN,
    style.ORANGE,
    style.VERMILION,
    style.BLUE,
    style.WINE,
    style.OLIVE,
    style.GREY,
    style.INDIGO,
    style.TEAL,
)
_MARKERS = "x^vDPos*<>hp"


def draw_figures(
    tables: list[Table], folder: Path, warn: Callable[[str], None], curves_only: bool = False
) -> list[str]:
    """Draw the figures, and return their names."""
    names: list[str] = []

    def draw(function: Callable[..., bool], words: list[str], *arguments: Any) -> None:
        name = unique_slug(" ".join(words), names)
        names.extend([name] * function(folder, name, *arguments))

    for table in tables:
        names_of_methods = {
            name for cell in table.cells for name in (cell.method, method_name(cell.settings))
        }
        looks = _looks(sorted(names_of_methods, key=method_order))
        for labels, cells in group(table.cells, _figure_labels).items():
            words, title = [table.slug, *labels], ", ".join(labels).removesuffix(", none added")
            if table.is_ablation:
                draw(draw_ablation, words, title, cells)
                continue
            curves = {cell.method: _read_curves(cell, warn) for cell in cells}
            draw(_draw_curves, words, f"{title}: {what_varied(cell.runs for cell in cells)}", curves, looks)
            if not curves_only:
                draw(draw_comparison, ["compare", *words], title, cells, looks)
        for sweep in [] if curves_only or table.is_ablation else number_sweeps(table):
            draw(draw_sweep, ["sweep", table.slug, sweep.title, sweep.key], sweep, looks)
        for cell, search in [] if curves_only else searches(table):
            title = f"{cell.method} on {cell.data}, {cell.noise}".removesuffix(", none added")
            draw(draw_search, ["search", table.slug, cell.data, cell.noise, cell.method], title, cell, search)
    return names


def _figure_labels(cell: Cell) -> tuple[str, ...]:
    return (cell.data, cell.noise) if cell.delta is None else (cell.data, cell.noise, cell.method)


def _looks(methods: list[str]) -> dict[str, dict[str, Any]]:
    """A colour and a marker for each method. Either tells it from the others."""
    known = list(METHODS.values())
    spare = (place for place in count(len(known) - 1, -1) if place < 0 or known[place] not in methods)
    places = {method: known.index(method) if method in known else next(spare) for method in methods}
    return {
        method: {"color": _COLOURS[place % len(_COLOURS)], "marker": _MARKERS[place % len(_MARKERS)]}
        for method, place in places.items()
    }


def _read_curves(cell: Cell, warn: Callable[[str], None]) -> list[Curves]:
    seeds = []
    for run in cell.runs:
        try:
            seeds.append(run.curves())
        except InputError as error:
            warn(f"{error}, so its curves are not drawn.")
    return seeds


def _draw_curves(
    folder: Path, name: str, title: str, curves: dict[str, list[Curves]], looks: dict[str, dict[str, Any]]
) -> bool:
    logged = {metric for seeds in curves.values() for seed in seeds for metric in seed}
    panels = {heading: panel for heading, panel in _PANELS.items() if logged & panel[1].keys()}
    if not panels:
        return False
    columns = max(1, min(len(curves), 110 // (max(map(len, curves)) + 6)))
    height = 2.0 + 0.17 * -(-len(curves) // columns)
    with style.saved_figure(folder, name, height) as figure:
        axes = figure.subplots(1, len(panels), sharex=True, squeeze=False)[0]
        for panel, (heading, (factor, metrics)) in zip(axes, panels.items(), strict=True):
            for place, (method, seeds) in enumerate(curves.items()):
                for metric, line in metrics.items():
                    series = [seed[metric] for seed in seeds if metric in seed]
                    # A method that corrects nothing has no line for fixed and broken.
                    if any(value for seed in series for value in seed.values()):
                        # Staggered markers keep lines that coincide visible.
                        gap = max(1, len(series[0]) // 4)
                        stagger = (gap * place // len(curves), gap)
                        _plot(panel, series, factor, linestyle=line, markevery=stagger, **looks[method])
            panel.set(title=textwrap.fill(heading, 110 // len(panels) - 2), xlabel="Epoch")
            panel.xaxis.set_major_locator(MaxNLocator(5, integer=True))
            panel.grid(color="0.92", linewidth=0.5)
        handles = [Line2D([], [], markersize=3.5, **looks[method]) for method in curves]
        figure.legend(handles, list(curves), loc="outside lower center", ncols=columns)
        figure.suptitle(textwrap.fill(title, 110))
    return True


def _plot(panel: Axes, series: list[dict[int, float]], factor: float, **look: Any) -> None:
    epochs = sorted(set.intersection(*map(set, series)))
    values = factor * np.array([[seed[epoch] for epoch in epochs] for seed in series])
    finished, mean = np.array(epochs) + 1, values.mean(0)
    panel.plot(finished, mean, markersize=3, linewidth=1, **look)
    if len(series) > 1:
        std = values.std(0, ddof=1)
        panel.fill_between(finished, mean - std, mean + std, color=look["color"], alpha=0.15, linewidth=0)
