"""Accuracy against a number that was swept, such as the rate of noise or δ."""

import textwrap
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from plc_lightning.reporting import style
from plc_lightning.reporting.cells import Cell, Table
from plc_lightning.reporting.grids import MEASURES
from plc_lightning.reporting.names import annotated, describe, group
from plc_lightning.reporting.search_grids import searches
from plc_lightning.runs.titles import data_name

#: Fewer values are no curve.
MIN_VALUES = 3
#: Such a key makes another line, and any other key another picture.
_OF_METHODS = ("method.", "loss.", "module.")
#: The swept value, or None for a method that lacks the key → mean and deviation.
Line = dict[float | None, tuple[float, float]]


class Sweep(NamedTuple):
    key: str
    title: str
    #: A panel's heading → each method's line.
    panels: dict[str, dict[str, Line]]


def number_sweeps(table: Table) -> Iterator[Sweep]:
    cells, runs = table.cells, [cell.runs[0] for cell in table.cells]
    typed = {key for run in runs for key in (*run.typed_keys, *map(run.full_key, run.swept))}
    searched = (table.tune or "").split(",")
    varied = [
        key
        for key in sorted(typed - {"seed", "noise.seed", "method.name", *searched})
        if len({run.value(key) for run in runs} - {None}) > 1
    ]
    # The types of noise have numbers, but lie on no scale.
    for key in (each for each in varied if each != "noise.type"):
        others = [each for each in varied if each != key and not each.startswith(_OF_METHODS)]
        of_method = [each for each in varied if each != key and each not in others]
        for same in group(cells, lambda cell: tuple(map(cell.runs[0].value, others))).values():  # noqa: B023
            values = {cell.runs[0].value(key) for cell in same} - {None}
            if len(values) >= MIN_VALUES and all(isinstance(value, int | float) for value in values):
                panels = {MEASURES[measure]: _lines(same, key, measure, of_method) for measure in MEASURES}
                first = same[0].settings
                named = f"{data_name(first)}, {_noise(same)}"
                unnamed = [each for each in others if f"{each}=" not in named]
                title = ", ".join(filter(None, [named, describe(first, unnamed)]))
                yield Sweep(key, title, {heading: lines for heading, lines in panels.items() if lines})
    # A search shows validation accuracy alone, so that nobody chooses by the test split.
    for cell, search in searches(table):
        points = {each.values[search.keys[0]]: (each.mean, each.std or 0) for each in search.candidates}
        if (
            len(search.keys) == 1
            and len(points) >= MIN_VALUES
            and all(isinstance(each, int | float) for each in points)
        ):
            panels = {"Validation accuracy (%) at the last epoch": {cell.method: points}}
            yield Sweep(search.keys[0], f"{cell.method} on {cell.data}, {cell.noise}", panels)


def draw_sweep(page: style.Page, sweep: Sweep, looks: style.Looks) -> str | None:
    if not sweep.panels:
        return None
    methods = [*next(iter(sweep.panels.values()))]
    with page.panels(len(sweep.panels), least_width=2.2, height=2.0, legend=methods) as axes:
        for panel, (heading, lines) in zip(axes, sweep.panels.items(), strict=True):
            every = sorted({value for line in lines.values() for value in line if value is not None})
            for method, line in lines.items():
                look = looks.get(method, {})
                if None in line:
                    panel.axhline(100 * line[None][0], color=look.get("color"), linestyle="--", label=method)
                    continue
                values = [value for value in every if value in line]
                mean, std = 100 * np.array([line[value] for value in values]).T
                panel.errorbar(values, mean, std, markersize=3.5, capsize=2, label=method, **look)
            if every and 0 < 30 * every[0] < every[-1]:
                panel.set_xscale("log")
                # The usual labels are formulas, and this style takes all text as it stands.
                panel.xaxis.set_major_formatter("{x:g}")
                panel.xaxis.set_minor_formatter("")
            panel.set(ylabel=textwrap.fill(heading, 26), xlabel=sweep.key)
            panel.grid(color="0.92", linewidth=0.5)
        page.legend(axes[0], *axes[0].get_legend_handles_labels())
    has_bars = any(
        std for lines in sweep.panels.values() for line in lines.values() for _, std in line.values()
    )
    return f"Accuracy against {sweep.key}" + ", with the standard deviation as bars" * has_bars


def _lines(cells: list[Cell], key: str, measure: str, telling: list[str]) -> dict[str, Line]:
    lines: dict[str, Line] = {}
    for cell in cells:
        if (mean := cell.mean(measure)) is not None:
            method = annotated(
                cell.runs[0].method, cell.settings, [each for each in telling if each in cell.settings]
            )
            lines.setdefault(method, {})[cell.runs[0].value(key)] = mean, cell.std(measure) or 0
    return lines


def _noise(cells: list[Cell]) -> str:
    names = {cell.noise for cell in cells}
    return names.pop() if len(names) == 1 else f"{cells[0].settings['noise.name']} noise"
