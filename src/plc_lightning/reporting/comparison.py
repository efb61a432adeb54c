"""The methods of one row side by side: every run's test accuracy, and the paired difference from Standard."""

import textwrap
from pathlib import Path
from typing import Any

import numpy as np

from plc_lightning.reporting import style
from plc_lightning.reporting.cells import Cell, difference_from_standard
from plc_lightning.reporting.grids import on_test_labels
from plc_lightning.reporting.repeats import what_varied

MEASURE = "test_acc_last"


def draw_comparison(
    folder: Path, name: str, title: str, cells: list[Cell], looks: dict[str, dict[str, Any]]
) -> bool:
    cells = [cell for cell in cells if cell.mean(MEASURE) is not None]
    if len(cells) < 2:
        return False
    differences = [difference_from_standard(cell, cells, MEASURE) for cell in cells]
    with style.saved_figure(folder, name, 1.1 + 0.3 * len(cells)) as figure:
        panels = figure.subplots(1, 1 + any(differences), sharey=True, squeeze=False)[0]
        for place, (cell, difference) in enumerate(zip(cells, differences, strict=True)):
            look = {**looks[cell.method], "markersize": 5, "capsize": 2.5}
            values = 100 * np.array([run.result[MEASURE] for run in cell.runs])
            panels[0].plot(values, np.full(len(values), place + 0.25), "|", color="0.5", markersize=5)
            panels[0].errorbar(values.mean(), place, xerr=100 * (cell.std(MEASURE) or 0), **look)
            if difference:
                half = 0 if difference.high is None else difference.high - difference.mean
                panels[1].errorbar(100 * difference.mean, place, xerr=100 * half, **look)
        panels[0].set_yticks(range(len(cells)), [textwrap.fill(cell.method, 30) for cell in cells])
        panels[0].set_ylim(len(cells) - 0.4, -0.6)
        panels[0].set_xlabel(f"Test accuracy (%), last epoch{on_test_labels(cells)}\nGrey ticks: single runs")
        if any(differences):
            panels[1].axvline(0, color="0.3", linewidth=0.7)
            panels[1].set_xlabel("Paired difference from Standard (points)\nBars: 95% interval")
        for panel in panels:
            panel.grid(axis="x", color="0.92", linewidth=0.5)
        figure.suptitle(textwrap.fill(f"{title}: {what_varied(cell.runs for cell in cells)}", 110))
    return True
