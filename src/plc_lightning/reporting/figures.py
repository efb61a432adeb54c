"""Which figures a table gets."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from plc_lightning.errors import InputError
from plc_lightning.reporting import style
from plc_lightning.reporting.cells import Cell, Table, unique_slug
from plc_lightning.reporting.comparison import draw_comparison
from plc_lightning.reporting.curves import Curves, draw_curves
from plc_lightning.reporting.diagnostics import draw_losses, draw_transitions, read_diagnostics
from plc_lightning.reporting.heat_maps import draw_ablation, draw_search
from plc_lightning.reporting.names import group, method_order
from plc_lightning.reporting.repeats import what_varied
from plc_lightning.reporting.search_grids import searches
from plc_lightning.reporting.sweep_curves import draw_sweep, number_sweeps


def draw_figures(
    tables: list[Table], folder: Path, warn: Callable[[str], None], curves_only: bool = False
) -> dict[str, str]:
    """Draw the figures, and return each one's name with its caption. No figure has a title of its own."""
    captions: dict[str, str] = {}

    def draw(function: Callable[..., str | None], words: list[str], about: str, *arguments: Any) -> None:
        name = unique_slug(" ".join(words), [*captions])
        if caption := function(style.Page(folder, name, table.layout.figure_width), *arguments):
            captions[name] = f"{about}. {caption}."

    for table in tables:
        methods = {name for cell in table.cells for name in (cell.method, cell.runs[0].method)}
        looks = style.looks_of(sorted(methods, key=method_order))
        for labels, cells in group(table.cells, _figure_labels).items():
            words = [table.slug, *labels]
            about = f"{_title(*labels)}: {what_varied(cell.runs for cell in cells)}"
            if table.is_ablation:
                draw(draw_ablation, words, about, cells)
                continue
            curves = {cell.method: _read_curves(cell, warn) for cell in cells}
            draw(draw_curves, words, about, curves, looks, table.layout)
            if not curves_only:
                draw(draw_comparison, ["compare", *words], about, cells, looks)
                found = read_diagnostics(cells)
                draw(draw_losses, ["losses", *words], _title(*labels), found)
                draw(draw_transitions, ["transition", *words], _title(*labels), found)
        for sweep in [] if curves_only or table.is_ablation else number_sweeps(table):
            draw(draw_sweep, ["sweep", table.slug, sweep.title, sweep.key], sweep.title, sweep, looks)
        for cell, search in [] if curves_only else searches(table):
            words = ["search", table.slug, cell.data, cell.noise, cell.method]
            draw(draw_search, words, f"{cell.method} on {_title(cell.data, cell.noise)}", cell, search)
    return captions


def _title(*labels: str) -> str:
    return ", ".join(labels).removesuffix(", none added")


def _figure_labels(cell: Cell) -> tuple[str, ...]:
    return (cell.data, cell.noise) if cell.delta is None else (cell.data, cell.noise, cell.method)


def _read_curves(cell: Cell, warn: Callable[[str], None]) -> list[Curves]:
    seeds = []
    for run in cell.runs:
        try:
            seeds.append(run.curves())
        except InputError as error:
            warn(f"{error}, so its curves are not drawn.")
    return seeds
