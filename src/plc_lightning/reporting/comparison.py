"""The methods of one row side by side: every run's test accuracy, and the paired differences."""

import textwrap

import numpy as np
from matplotlib.ticker import MaxNLocator

from plc_lightning.reporting import style
from plc_lightning.reporting.cells import Cell, reference_of
from plc_lightning.reporting.grids import on_test_labels

MEASURE = "test_acc_last"


def draw_comparison(page: style.Page, cells: list[Cell], looks: style.Looks) -> str | None:
    cells = [cell for cell in cells if cell.mean(MEASURE) is not None]
    if len(cells) < 2:
        return None
    differences = [cell.difference(MEASURE) for cell in cells]
    letters = round(4.5 * page.width)
    names = [textwrap.fill(cell.method, letters) for cell in cells]
    row_height = 0.12 + 0.11 * max(name.count("\n") + 1 for name in names)
    with page.figure(0.7 + row_height * len(cells)) as figure:
        panels = figure.subplots(1, 1 + any(differences), sharey=True, squeeze=False)[0]
        for place, (cell, difference) in enumerate(zip(cells, differences, strict=True)):
            look = {**looks[cell.method], "markersize": 4, "capsize": 2}
            values = 100 * np.array([run.result[MEASURE] for run in cell.runs])
            panels[0].plot(values, np.full(len(values), place + 0.3), "|", color="0.5", markersize=4)
            panels[0].errorbar(values.mean(), place, xerr=100 * (cell.std(MEASURE) or 0), **look)
            if difference:
                half = 0 if difference.high is None else difference.high - difference.mean
                panels[1].errorbar(100 * difference.mean, place, xerr=100 * half, **look)
        panels[0].set_yticks(range(len(cells)), names)
        panels[0].set(ylim=(len(cells) - 0.4, -0.6), xlabel="Test accuracy (%)")
        if any(differences):
            panels[1].axvline(0, color="0.3", linewidth=0.7)
            panels[1].set_xlabel(textwrap.fill(f"Points above {reference_of(cells)}", letters))
        for panel in panels:
            panel.xaxis.set_major_locator(MaxNLocator(round(page.width)))
            panel.grid(axis="x", color="0.92", linewidth=0.5)
    paired = ". On the right, the paired difference with its 95% interval" * any(differences)
    return f"Test accuracy at the last epoch{on_test_labels(cells)}, with single runs as grey ticks{paired}"
