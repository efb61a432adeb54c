"""The short form of a table: one line for each method."""

from plc_lightning.reporting.cells import Table, reference_of
from plc_lightning.reporting.footnotes import marked
from plc_lightning.reporting.grids import (
    Entry,
    Grid,
    difference_text,
    further_measures,
    kinds_of_test_labels,
    mean_and_std,
    on_test_labels,
)
from plc_lightning.reporting.repeats import what_varied

_HEADINGS = {"test_acc_last_ten": "Last ten epochs"} | {
    f"test_acc_{third}_last": third.title() for third in ("head", "middle", "tail")
}


def summary_grid(table: Table) -> Grid:
    cells = table.cells
    columns = {
        "Data": [cell.data for cell in cells],
        "Noise": [cell.noise for cell in cells],
        "Method": [marked(table, cell.method) for cell in cells],
        "δ, step": ["" if cell.delta is None else f"{cell.delta:g}, {cell.delta_step:g}" for cell in cells],
    }
    columns = {name: shown for name, shown in columns.items() if name == "Method" or len(set(shown)) > 1}
    row_labels = len(columns)
    decimals = table.layout.decimals

    def texts(key: str) -> list[str]:
        return [mean_and_std(each.mean(key), each.std(key), key, decimals) for each in cells]

    measures = {
        "Test accuracy": texts("test_acc_last"),
        f"Against {reference_of(cells)} (95% interval)": [
            difference_text(cell.difference("test_acc_last"), decimals) for cell in cells
        ],
        "At the selected epoch": texts("test_acc_selected"),
        "Labels right": texts("label_acc_final"),
        **{_HEADINGS.get(key, key): texts(key) for key in further_measures(table)},
    }
    columns |= {name: shown for name, shown in measures.items() if set(shown) != {mean_and_std(None, None)}}
    if len(kinds_of_test_labels(cells)) > 1:
        columns["Test labels"] = ["; ".join(kinds_of_test_labels([cell])) for cell in cells]
    if len({len(cell.runs) for cell in cells}) > 1:
        columns["n"] = [str(len(cell.runs)) for cell in cells]
    if any(cell.search for cell in cells):
        columns["Settings tried"] = [str(len(cell.tried) or 1) for cell in cells]
    noise = "" if "Noise" in columns else f"Noise: {cells[0].noise}. "
    unit = "Accuracies in per cent," if table.metrics else "Per cent"
    spread = what_varied(cell.runs for cell in cells)
    caption = f"{noise}{unit} at the last epoch{on_test_labels(cells)}, {spread}"
    rows = [list(map(Entry, row)) for row in zip(*columns.values(), strict=True)]
    return Grid("summary", caption, list(columns), rows, row_labels)
