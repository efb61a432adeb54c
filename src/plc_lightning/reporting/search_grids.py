"""A search as a grid: one setting a row, ranked by validation accuracy, with no test score."""

from plc_lightning.reporting.cells import Cell, Table
from plc_lightning.reporting.grids import Entry, Grid, mean_and_std
from plc_lightning.reporting.names import shown_value
from plc_lightning.reporting.repeats import what_varied
from plc_lightning.reporting.search import Search


def searches(table: Table) -> list[tuple[Cell, Search]]:
    """The grids of a few searches. A reproduced table has dozens, which are left to search.csv."""
    return [(cell, cell.search) for cell in table.cells if cell.search and not table.tier]


def search_title(cell: Cell) -> str:
    return f"Search for {cell.method} on {cell.data}, noise {cell.noise}"


def score_name(cell: Cell) -> str:
    return f"Validation accuracy (%) at the last epoch, on {cell.runs[0].val_labels} validation labels"


def search_grid(cell: Cell, search: Search, number: int) -> Grid:
    rows = [
        [
            Entry(str(place)),
            *(Entry(shown_value(value)) for value in each.values.values()),
            Entry(mean_and_std(each.mean, each.std), is_best=place == 1),
            Entry(str(len(each.scores))),
        ]
        for place, each in enumerate(search.candidates, 1)
    ]
    ranked_on = [each.ranked_runs for each in search.candidates]
    caption = f"{search_title(cell)}. {score_name(cell)}, {what_varied(ranked_on)}"
    if any(len(each.scores) < len(each.runs) for each in search.candidates):
        caption += ". Only the seeds that every setting has are counted"
    header = ["Rank", *search.keys, "Validation", "n"]
    return Grid(f"search_{number}", caption, header, rows, len(search.keys) + 1)
