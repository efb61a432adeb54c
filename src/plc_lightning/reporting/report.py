"""From a folder of runs to the tables and figures in it."""

from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from plc_lightning.atomic import write_text
from plc_lightning.data.files.csv_writer import write_csv
from plc_lightning.errors import InputError, require
from plc_lightning.reporting.cells import arranged, make_tables
from plc_lightning.reporting.figures import draw_figures
from plc_lightning.reporting.layout import Layout
from plc_lightning.reporting.markup import brief_markdown, figures_latex, figures_markdown, latex, markdown
from plc_lightning.reporting.runs import Run, find_runs
from plc_lightning.reporting.sheets import cells_sheet, runs_sheet, search_sheet


def write_report(
    folder: Path,
    show: Callable[[str], None],
    tell: Callable[[str], None],
    *,
    tune: Collection[str] = (),
    by: Collection[str] = (),
    metrics: Collection[str] = (),
    brief: bool = False,
    layout: Layout | None = None,
    out: Path | None = None,
) -> None:
    """Write the tables and figures.

    `show` gets the Markdown before the slower figures, and `tell` gets remarks.

    The other arguments are the flags of `plc-table`.
    """
    runs, left_out = find_runs(folder)
    advice = "Give the folder that plc-train wrote in (its `out`), or run it again to finish."
    require(runs, "\n  ".join([f"There is no finished run under {folder}. {advice}", *left_out]))
    for key in (*tune, *by):
        require(
            any(key in run.settings or f"{key}.name" in run.settings for run in runs),
            f"No run under {folder} has the setting {key}. The columns of runs.csv name the settings.",
        )
    keys = tuple(key for metric in metrics for key in _result_keys(runs, metric))
    layout, out = layout or Layout(), out or folder
    tables = arranged([replace(table, metrics=keys) for table in make_tables(runs, tune, by)], layout)
    _check_panels(runs, layout.panels)
    files: dict[str, str | pa.Table] = {
        "tables.md": markdown(tables, left_out),
        "tables.tex": latex(tables),
        "tables.csv": cells_sheet(tables),
        "runs.csv": runs_sheet(runs),
    }
    if any(cell.search for table in tables for cell in table.cells):
        files["search.csv"] = search_sheet(tables)
    show(brief_markdown(tables, left_out) if brief else str(files["tables.md"]))
    for name, content in files.items():
        if isinstance(content, str):
            write_text(out / name, content)
        else:
            write_csv(out / name, content)
    figures = draw_figures(tables, out / "figures", tell, curves_only=brief)
    write_text(out / "figures.md", figures_markdown(figures))
    write_text(out / "figures.tex", figures_latex(figures, layout))
    if brief:
        for name in figures:
            tell(f"Picture: {out / 'figures' / name}.png")
    else:
        tell(f"Wrote {', '.join(files)}, figures.md, figures.tex and figures/ ({len(figures)}) in {out}")


def _check_panels(runs: list[Run], panels: Collection[str]) -> None:
    logged: set[str] = set()
    for run in runs if panels else ():
        with suppress(InputError):
            logged |= run.curves().keys()
    for panel in panels:
        require(panel in logged, f"No run has a curve of {panel}. There are: {', '.join(sorted(logged))}.")


def _result_keys(runs: list[Run], metric: str) -> list[str]:
    """The keys of the asked-for metrics: `test_nll` stands for its value at the last epoch and the selected
    one.
    """
    numbers = {key for run in runs for key, value in run.result.items() if isinstance(value, int | float)}
    keys = [key for key in (metric, f"{metric}_last", f"{metric}_selected") if key in numbers]
    names = sorted({key.removesuffix("_last").removesuffix("_selected") for key in numbers})
    require(keys, f"No run has the metric {metric} as one number. There are: {', '.join(names)}.")
    return keys
