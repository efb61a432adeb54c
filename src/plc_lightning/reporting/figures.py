"""Figures from finished runs: curves over epochs for each row of a table, and a heat map for an ablation."""

import textwrap
from collections.abc import Callable, Iterable, Sized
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
from plc_lightning.reporting.grids import MEASURES
from plc_lightning.reporting.names import METHODS, group, method_order

Curves = dict[str, dict[int, float]]

#: Title → the factor on its values, and its metrics with their line styles.
_PANELS = {
    "Validation accuracy (%)": (100, {"val_acc": "-"}),
    "Labels right (%)": (100, {"label_acc": "-"}),
    "Threshold δ": (1, {"delta": "-"}),
    "Fixed (—), broken (- -)": (1, {"fixed": "-", "broken": "--"}),
}
#: In the order of METHODS, so that a method looks the same in every figure.
_COLOURS = (style.BLACK, style.PURPLE, style.SKY, style.GREEN, style.ORANGE, style.VERMILION, style.BLUE)
_MARKERS = "x^vDPos*<>"


def draw_figures(tables: list[Table], folder: Path, warn: Callable[[str], None]) -> list[str]:
    """Returns the names of the figures."""
    names: list[str] = []
    for table in tables:
        looks = _looks(sorted({cell.method for cell in table.cells}, key=method_order))
        for labels, cells in group(table.cells, _figure_labels).items():
            name = unique_slug(" ".join([table.slug, *labels]), names)
            title = ", ".join(labels)
            if table.is_ablation:
                drawn = _draw_heat_map(folder, name, title, cells)
            else:
                curves = {cell.method: _read_curves(cell, warn) for cell in cells}
                drawn = _draw_curves(folder, name, title, curves, looks)
            names += [name] * drawn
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
            panel.set(title=heading, xlabel="Epoch")
            panel.xaxis.set_major_locator(MaxNLocator(5, integer=True))
            panel.grid(color="0.92", linewidth=0.5)
        handles = [Line2D([], [], markersize=3.5, **looks[method]) for method in curves]
        figure.legend(handles, list(curves), loc="outside lower center", ncols=columns)
        figure.suptitle(textwrap.fill(f"{title}: {_spread(curves.values())}", 100))
    return True


def _spread(groups: Iterable[Sized]) -> str:
    counts = "/".join(map(str, sorted(set(map(len, groups)))))
    return "one seed" if counts == "1" else f"mean ± std of {counts} seeds"


def _plot(panel: Axes, series: list[dict[int, float]], factor: float, **look: Any) -> None:
    epochs = sorted(set.intersection(*map(set, series)))
    values = factor * np.array([[seed[epoch] for epoch in epochs] for seed in series])
    finished, mean = np.array(epochs) + 1, values.mean(0)
    panel.plot(finished, mean, markersize=3, linewidth=1, **look)
    if len(series) > 1:
        std = values.std(0, ddof=1)
        panel.fill_between(finished, mean - std, mean + std, color=look["color"], alpha=0.15, linewidth=0)


def _draw_heat_map(folder: Path, name: str, title: str, cells: list[Cell]) -> bool:
    measures = [key for key in ("test_acc_last", "label_acc_final") if cells[0].mean(key) is not None]
    if not measures:
        return False
    deltas = sorted({cell.settings["method.delta"] for cell in cells})
    steps = sorted({cell.settings["method.delta_step"] for cell in cells})
    with style.saved_figure(folder, name, 2.7, style.TEXT_WIDTH / 2 * len(measures)) as figure:
        for panel, measure in zip(figure.subplots(1, len(measures), squeeze=False)[0], measures, strict=True):
            values = np.full((len(deltas), len(steps)), np.nan)
            places = [(deltas.index(cell.delta), steps.index(cell.delta_step)) for cell in cells]
            for place, cell in zip(places, cells, strict=True):
                values[place] = 100 * (cell.mean(measure) or 0)
            image = panel.imshow(values, cmap="viridis", aspect="auto")
            for (row, column), cell in zip(places, cells, strict=True):
                std, value = cell.std(measure), values[row, column]
                text = f"{value:.1f}" + ("" if std is None else f"\n± {100 * std:.1f}")
                colour = "black" if image.norm(value) > 0.55 else "white"
                panel.text(column, row, text, ha="center", va="center", color=colour, fontsize=7)
            panel.set_xticks(range(len(steps)), [f"{step:g}" for step in steps])
            panel.set_yticks(range(len(deltas)), [f"{delta:g}" for delta in deltas])
            panel.set(title=MEASURES[measure], xlabel="Step", ylabel="First threshold δ")
            panel.spines[:].set_visible(False)
            figure.colorbar(image)
        figure.suptitle(textwrap.fill(f"{title}: {_spread(cell.runs for cell in cells)}", 50 * len(measures)))
    return True
