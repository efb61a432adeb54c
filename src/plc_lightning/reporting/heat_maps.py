"""Accuracy over two settings: a search's validation accuracy, or an ablation's results."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from plc_lightning.reporting import style
from plc_lightning.reporting.cells import Cell
from plc_lightning.reporting.grids import MEASURES
from plc_lightning.reporting.names import natural_order, shown_value
from plc_lightning.reporting.repeats import what_varied
from plc_lightning.reporting.search import Search

#: (row's value, column's value) → mean and standard deviation, as fractions.
Scores = dict[tuple[Any, ...], tuple[float, float | None]]
#: With more values a side, as Optuna draws them, the settings are shown as points.
_MAX_SIDE = 8


def draw_search(page: style.Page, cell: Cell, search: Search) -> str | None:
    if len(search.keys) != 2:
        return None
    scores: Scores = {tuple(each.values.values()): (each.mean, each.std) for each in search.candidates}
    sides = list(zip(*scores, strict=True))
    is_numeric = all(isinstance(value, int | float) for side in sides for value in side)
    with page.figure(2.7) as figure:
        panel = figure.subplots()
        if is_numeric and max(len(set(side)) for side in sides) > _MAX_SIDE:
            _scatter(panel, scores)
        else:
            _heat_map(panel, scores, framed=next(iter(scores)))
        panel.set(ylabel=search.keys[0], xlabel=search.keys[1])
        figure.axes[-1].set_ylabel("Validation accuracy (%)")
    spread = what_varied(each.ranked_runs for each in search.candidates)
    return f"On {cell.runs[0].val_labels} validation labels, {spread}. The chosen setting is framed"


def draw_ablation(page: style.Page, cells: list[Cell]) -> str | None:
    measures = [key for key in ("test_acc_last", "label_acc_final") if cells[0].mean(key) is not None]
    if not measures:
        return None
    with page.panels(len(measures), least_width=3, height=2.4) as axes:
        for panel, key in zip(axes, measures, strict=True):
            _heat_map(
                panel, {(each.delta, each.delta_step): (each.mean(key) or 0, each.std(key)) for each in cells}
            )
            panel.set(xlabel="Step", ylabel="First threshold δ")
            panel.figure.axes[-1].set_ylabel(textwrap.fill(MEASURES[key], 30))
    return "The first threshold by its step"


def _heat_map(panel: Axes, scores: Scores, framed: tuple[Any, ...] | None = None) -> None:
    rows, columns = (
        sorted(set(side), key=lambda value: natural_order(str(value))) for side in zip(*scores, strict=True)
    )
    values = np.full((len(rows), len(columns)), np.nan)
    places = {pair: (rows.index(pair[0]), columns.index(pair[1])) for pair in scores}
    for pair, place in places.items():
        values[place] = 100 * scores[pair][0]
    image = panel.imshow(values, cmap="viridis", aspect="auto")
    panel.figure.colorbar(image)
    for pair, (row, column) in places.items():
        std, value = scores[pair][1], values[row, column]
        text = f"{value:.1f}" + ("" if std is None else f"\n± {100 * std:.1f}")
        colour = "black" if np.asarray(image.norm(value)) > 0.55 else "white"
        panel.text(column, row, text, ha="center", va="center", color=colour, fontsize=7)
        if pair == framed:
            corner = (column - 0.48, row - 0.48)
            panel.add_patch(Rectangle(corner, 0.96, 0.96, fill=False, color=style.VERMILION, linewidth=2))
    panel.set_xticks(range(len(columns)), map(shown_value, columns))
    panel.set_yticks(range(len(rows)), map(shown_value, rows))
    panel.spines[:].set_visible(False)


def _scatter(panel: Axes, scores: Scores) -> None:
    """Plot the tried settings, of which the first is the chosen one."""
    ys, xs = zip(*scores, strict=True)
    points = panel.scatter(xs, ys, c=[100 * mean for mean, _ in scores.values()], cmap="viridis", s=28)
    panel.scatter(
        xs[0], ys[0], marker="s", s=110, facecolors="none", edgecolors=style.VERMILION, linewidths=2
    )
    for values, set_scale in ((xs, panel.set_xscale), (ys, panel.set_yscale)):
        if 0 < 30 * min(values) < max(values):
            set_scale("log")
    panel.figure.colorbar(points)
