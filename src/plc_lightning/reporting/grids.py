"""Lay a table out as grids of text, one for each measure."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from plc_lightning.reporting.cells import Cell, Table, reference_of
from plc_lightning.reporting.footnotes import marked
from plc_lightning.reporting.names import group, shown_value
from plc_lightning.reporting.published import comparable_figure
from plc_lightning.reporting.repeats import Difference, what_varied

MEASURES = {
    "test_acc_last": "Test accuracy (%) at the last epoch",
    "test_acc_selected": "Test accuracy (%) at the selected epoch",
    "label_acc_final": "Training labels right (%) at the end",
}
#: The other figures of `result.json` that are shares, without the ending that names their epoch.
SHARES = {
    "val_acc": "Validation accuracy",
    "test_acc_head": "Test accuracy of the head classes",
    "test_acc_middle": "Test accuracy of the middle classes",
    "test_acc_tail": "Test accuracy of the tail classes",
    "selection_precision": "Selected labels that are right",
    "selection_recall": "Right labels that are selected",
    "test_macro_f1": "Macro-F1 on the test split",
    "test_ece": "Expected calibration error on the test split",
    "wrong_auc": "ROC AUC at finding wrong labels",
    "wrong_precision": "Precision at finding wrong labels",
    "wrong_recall": "Recall at finding wrong labels",
    "memorised": "Wrong labels that the network predicts",
}
LAST_TEN = "test_acc_last_ten"
#: Shown wherever runs have them, though no figure draws them.
_OF_PROTOCOLS = (LAST_TEN, "test_acc_head_last", "test_acc_middle_last", "test_acc_tail_last")
_LOWER_IS_BETTER = ("test_ece", "memorised")
MISSING = "–"


class Entry(NamedTuple):
    text: str
    is_best: bool = False


@dataclass(frozen=True)
class Grid:
    measure: str
    caption: str
    header: list[str]
    rows: list[list[Entry]]
    #: How many columns, from the left, name the row.
    row_labels: int


def make_grids(table: Table) -> list[Grid]:
    known = [
        key
        for key in dict.fromkeys([*MEASURES, *further_measures(table)])
        if any(cell.mean(key) is not None for cell in table.cells)
    ]
    # Where the whole training set trains, no epoch is selected.
    if all(cell.settings.get("data.val_rows") == 0 for cell in table.cells):
        known.remove("test_acc_selected")
    grids = [_grid(table, measure) for measure in known]
    differences = _difference_grid(table)
    return grids if differences is None else [grids[0], differences, *grids[1:]]


def further_measures(table: Table) -> list[str]:
    return [*_OF_PROTOCOLS, *table.metrics]


def mean_and_std(
    mean: float | None, std: float | None, measure: str = "test_acc_last", decimals: int = 2
) -> str:
    """A cell's text. A share is in per cent, and a module's own metric is as it was logged."""
    shown = [
        _percent(each, decimals) if each is None or _is_share(measure) else f"{each:.4g}"
        for each in (mean, std)
    ]
    return shown[0] if std is None else " ± ".join(shown)


def measure_name(measure: str) -> str:
    stem, _, epoch = measure.rpartition("_")
    if measure == LAST_TEN:
        return "Test accuracy (%) over the last ten epochs"
    return MEASURES.get(measure) or (
        f"{SHARES[stem]} (%) at the {epoch} epoch" if stem in SHARES else measure
    )


def _is_share(measure: str) -> bool:
    return measure in (*MEASURES, LAST_TEN) or measure.rpartition("_")[0] in SHARES


def difference_text(difference: Difference | None, decimals: int) -> str:
    if difference is None:
        return MISSING
    mean, low, high = (None if share is None else f"{100 * share:+z.{decimals}f}" for share in difference[:3])
    return f"{mean}" if low is None else f"{mean} ({low} to {high})"


def on_test_labels(cells: list[Cell]) -> str:
    """A caption's words on the test labels.

    Empty where the cells differ: a column then says which each row has.
    """
    return f", on {kinds[0]} test labels" if len(kinds := kinds_of_test_labels(cells)) == 1 else ""


def kinds_of_test_labels(cells: Iterable[Cell]) -> list[str]:
    return sorted({kind for cell in cells for run in cell.runs if (kind := run.result.get("test_labels"))})


def _grid(table: Table, measure: str) -> Grid:
    cells, percent = table.cells, partial(_percent, decimals=table.layout.decimals)
    rows = group(cells, _row_labels).items()
    if table.is_ablation:
        header = ["Data", "Noise", "Method", "First δ"]
        columns = [f"step {step:g}" for step in sorted({cell.delta_step or 0 for cell in cells})]
    else:
        header = ["Data", "Noise"]
        columns = table.methods
    row_labels, counts = len(header), {len(cell.runs) for cell in cells}
    caption = measure_name(measure)
    # Columns that are not ours, or not a method's, by heading and then by row.
    beside: dict[str, dict[object, str]] = {}
    if measure == "label_acc_final":
        beside["As given"] = {labels: percent(row[0].mean("label_acc_given")) for labels, row in rows}
    for cell in cells:
        if (figure := comparable_figure(table.tier, cell.settings)) and figure.measure == measure:
            text = " ± ".join(filter(None, [figure.mean, figure.std]))
            beside.setdefault(f"Published {cell.method}", {})[_row_labels(cell)] = text
    if measure == "test_acc_selected":
        if len(rules := _selections(cells)) == 1:
            caption += f" ({rules[0]})"
        else:
            beside["Selection"] = {labels: "; ".join(_selections(row)) for labels, row in rows}
    if measure.startswith("test"):
        caption += on_test_labels(cells)
        if len(kinds_of_test_labels(cells)) > 1:
            beside["Test labels"] = {labels: "; ".join(kinds_of_test_labels(row)) for labels, row in rows}
    caption += f", {what_varied(cell.runs for cell in cells)}"

    body = []
    for labels, row in rows:
        # The best of a row; in an ablation, of the whole grid that the row is part of.
        rivals = [cell.mean(measure) for cell in cells if (cell.data, cell.noise) == labels[:2]]
        shown = {percent(mean) for mean in rivals}
        # Of a module's own metric, it is not known which way is better.
        choose = min if measure.startswith(_LOWER_IS_BETTER) else max
        has_best = len(shown) > 1 and _is_share(measure)
        best = percent(choose(mean for mean in rivals if mean is not None)) if has_best else None
        entries = {
            f"step {cell.delta_step:g}" if table.is_ablation else cell.method: Entry(
                _text(table, cell, measure, with_count=len(counts) > 1), percent(cell.mean(measure)) == best
            )
            for cell in row
        }
        ours = [entries.get(column, Entry(MISSING)) for column in columns]
        body.append(
            [*map(Entry, labels), *ours, *(Entry(each.get(labels, MISSING)) for each in beside.values())]
        )
    return Grid(
        measure, caption, [*header, *(marked(table, each) for each in columns), *beside], body, row_labels
    )


def _difference_grid(table: Table) -> Grid | None:
    rows = group(table.cells, _row_labels)
    found = {
        (labels, cell.method): difference
        for labels, row in rows.items()
        for cell in row
        if (difference := cell.difference("test_acc_last"))
    }
    if not found:
        return None
    methods = [each for each in table.methods if any(method == each for _, method in found)]
    pairs, draws = (sorted({getattr(each, name) for each in found.values()}) for name in ("pairs", "draws"))
    caption = (
        f"Difference from {reference_of(table.cells)} in test accuracy at the last epoch (points), from runs "
        f"paired by training seed and noisy labels (n = {' or '.join(map(str, pairs))})"
    )
    if pairs != [1]:
        units = "training seeds" if draws == [1] else "draws of noise"
        units += ", or over training seeds where a cell has one draw" * (1 in draws and len(draws) > 1)
        caption += f". In brackets, the 95% t interval over {units}"
    body = [
        [
            *map(Entry, labels),
            *(
                Entry(difference_text(found.get((labels, method)), table.layout.decimals))
                for method in methods
            ),
        ]
        for labels in rows
    ]
    return Grid("difference", caption, ["Data", "Noise", *(marked(table, each) for each in methods)], body, 2)


def _row_labels(cell: Cell) -> tuple[str, ...]:
    return (cell.data, cell.noise) + (() if cell.delta is None else (cell.method, f"{cell.delta:g}"))


def _text(table: Table, cell: Cell, measure: str, with_count: bool) -> str:
    text = mean_and_std(cell.mean(measure), cell.std(measure), measure, table.layout.decimals)
    if text == MISSING:
        return text
    details = [f"n={len(cell.runs)}"] * with_count
    # Several keys would crowd the cell, so the notes give those.
    if table.tune and (value := cell.runs[0].value(table.tune)) is not None:
        name = table.tune.rpartition(".")[2]
        details.insert(0, f"{'δ' if name == 'delta' else name}={shown_value(value)}")
    return f"{text} ({', '.join(details)})" if details else text


def _percent(share: float | None, decimals: int) -> str:
    return MISSING if share is None else f"{share * 100:.{decimals}f}"


def _selections(cells: Iterable[Cell]) -> list[str]:
    return sorted({run.result["selection"] for cell in cells for run in cell.runs})
