"""From a folder of runs to the tables and figures in it."""

from collections.abc import Callable, Collection
from pathlib import Path

from plc_lightning.atomic import write_text
from plc_lightning.errors import require
from plc_lightning.reporting.cells import make_tables
from plc_lightning.reporting.figures import draw_figures
from plc_lightning.reporting.markup import latex, markdown
from plc_lightning.reporting.runs import find_runs
from plc_lightning.reporting.sheets import cells_csv, runs_csv


def write_report(
    folder: Path, placement_keys: Collection[str], show: Callable[[str], None], tell: Callable[[str], None]
) -> None:
    """`show` gets the Markdown before the figures, which take longer, are drawn. `tell` gets remarks."""
    runs, left_out = find_runs(folder, placement_keys)
    advice = "Give the folder that plc-train wrote in (its `out`), or run it again to finish."
    require(runs, "\n  ".join([f"There is no finished run under {folder}. {advice}", *left_out]))
    tables = make_tables(runs)
    files = {
        "tables.md": markdown(tables, left_out),
        "tables.tex": latex(tables),
        "tables.csv": cells_csv(tables),
        "runs.csv": runs_csv(runs),
    }
    show(files["tables.md"])
    for name, text in files.items():
        write_text(folder / name, text)
    figures = draw_figures(tables, folder / "figures", tell)
    tell(f"Wrote {', '.join(files)} and figures/ ({len(figures)}, as PNG and PDF) in {folder}")
