"""Draw the runs in best/ on one set of axes. `plc-table` would part them, as their recipes differ."""

from dataclasses import replace
from pathlib import Path

from plc_lightning.reporting.cells import make_tables
from plc_lightning.reporting.figures import draw_figures
from plc_lightning.reporting.runs import find_runs

HERE = Path(__file__).parent

if __name__ == "__main__":
    runs, left_out = find_runs(HERE / "best")
    if left_out:
        raise SystemExit("\n".join(left_out))
    (table,) = make_tables(runs)
    cells = [replace(cell, data="CIFAR-10") for cell in table.cells]
    print(*draw_figures([replace(table, slug="curves", cells=cells)], HERE, print))
