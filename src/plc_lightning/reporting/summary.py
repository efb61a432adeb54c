"""The short form of a table: one line for each method."""

from plc_lightning.reporting.cells import Table, difference_from_standard
from plc_lightning.reporting.grids import (
    Entry,
    Grid,
    difference_text,
    kinds_of_test_labels,
    mean_and_std,
    on_test_labels,
)
from plc_lightning.reporting.repeats import what_varied


def summary_grid(table: Table) -> Grid:
    cells = table.cells
    columns = {
        "Data": [cell.data for cell in cells],
        "Noise": [cell.noise for cell in cells],
        "Method": [cell.method for cell in cells],
        "δ, step": ["" if cell.delta is None else f"{cell.delta:g}, {cell.delta_step:g}" for cell in cells],
    }
    columns = {name: texts for name, texts in columns.items() if name == "Method" or len(set(texts)) > 1}
    row_labels = len(columns)
    measures = {
        "Test accuracy": [
            mean_and_std(each.mean("test_acc_last"), each.std("test_acc_last")) for each in cells
        ],
        "Against Standard (95% interval)": [
            difference_text(difference_from_standard(cell, cells, "test_acc_last")) for cell in cells
        ],
        "At the selected epoch": [
            mean_and_std(each.mean("test_acc_selected"), each.std("test_acc_selected")) for each in cells
        ],
        "Labels right": [
            mean_and_std(each.mean("label_acc_final"), each.std("label_acc_final")) for each in cells
        ],
    }
    for key in table.metrics:
        measures[key] = [mean_and_std(each.mean(key), each.std(key), key) for each in cells]
    columns |= {name: texts for name, texts in measures.items() if set(texts) != {mean_and_std(None, None)}}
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
