"""What a reader needs to know about a table, beyond its figures."""

from plc_lightning.reporting.cells import Table
from plc_lightning.reporting.grids import make_grids
from plc_lightning.reporting.names import describe, group, shown_value
from plc_lightning.reporting.published import RERUN_SOURCE, departures, published_figure, rerun_figures

_RECIPE_KEYS = (
    *("data.features", "data.encoder", "noise.name", "model.name", "trainer.max_epochs"),
    *("trainer.limit_train_batches", "trainer.limit_test_batches"),
    *("optim.name", "optim.lr", "optim.weight_decay", "optim.filter_lr", "optim.filter_decay"),
)


def make_notes(table: Table) -> list[str]:
    cells, notes = table.cells, list(table.notes)
    runs = [run for cell in cells for run in cell.runs]
    runs += [run for cell in cells if cell.search for each in cell.search.candidates for run in each.runs]
    shared = [key for key in _RECIPE_KEYS if all(key in run.shared_settings for run in runs)]
    shared = [key for key in shared if len({run.shared_settings[key] for run in runs}) == 1]
    if shared:
        but = ", except as the footnote says" * any(key in run.of_method for run in runs for key in shared)
        notes.append(f"All runs{but}: {describe(runs[0].shared_settings, shared)}.")
    if table.tune:
        notes += _tuning_notes(table, table.tune.split(","))
    if table.is_ablation and _step_is_idle(table):
        notes.append("The step made no difference here: it acts only after a quiet round.")
    if noisy := sorted({cell.data for cell in cells if cell.runs[0].result.get("test_labels") == "noisy"}):
        notes.append(f"Test accuracy is measured against noisy labels for {', '.join(noisy)}.")
    if any(run.result["test_acc_last"] != run.result["test_acc_selected"] for run in runs):
        notes.append("plc-predict and plc-export use the model of the selected epoch, not that of the last.")
    if not make_grids(table):
        notes.append("These runs have neither a test split nor true labels, so there is no accuracy to show.")
    if table.tier == "paper" or any(cell.settings.get("data.val_rows") == 0 for cell in cells):
        notes += _published_notes(table)
    devices = sorted({str(run.environment.get("device", "unknown")) for run in runs})
    return [*notes, f"Hardware: {', '.join(devices)}."]


def _step_is_idle(table: Table) -> bool:
    rows = group(table.cells, lambda cell: (cell.data, cell.noise, cell.method, cell.delta)).values()
    return any(len(row) > 1 for row in rows) and all(
        len({(cell.mean("test_acc_last"), cell.mean("label_acc_final")) for cell in row}) == 1 for row in rows
    )


def _tuning_notes(table: Table, keys: list[str]) -> list[str]:
    rule = "the best mean validation accuracy at the last epoch"
    widest = max(table.cells, key=lambda cell: sum(cell.tried.values())).tried
    notes = []
    if len(keys) == 1:
        notes.append(f"In brackets: the {keys[0]} with {rule}, of {', '.join(widest)}.")
    else:
        notes.append(f"Each method is shown at its setting with {rule}.")
    for cell in table.cells:
        place, run = f"{cell.method} on {cell.data}, {cell.noise}", cell.runs[0]
        values = {key: shown_value(run.value(key)) for key in keys if run.value(key) is not None}
        if len(keys) > 1:
            chosen = f"the best of {len(cell.tried)} settings" if cell.search else "one setting, not tuned"
            notes.append(f"{place}: {chosen}{f' ({describe(values, values)})' * bool(values)}.")
        elif not values:
            notes.append(f"{place}: one setting, not tuned. It has no {keys[0]}.")
        elif cell.tried != widest:
            tried = cell.tried or {values[keys[0]]: len(cell.runs)}
            listed = ", ".join(f"{value} (n={count})" for value, count in tried.items())
            notes.append(f"Not tuned alike: {place} had {listed}.")
    return notes


def _published_notes(table: Table) -> list[str]:
    cells = [
        cell for cell in table.cells if table.tier == "paper" or cell.settings["noise.name"] == "cifar_n"
    ]
    quoted = [(cell, figure) for cell in cells if (figure := published_figure(cell.settings))]
    reasons = sorted({reason for cell, _ in quoted for reason in departures(cell.settings)})
    shown = [(cell, figure) for cell, figure in quoted if not departures(cell.settings)]
    notes = []
    if shown:
        sources = "; ".join(sorted({figure.quoted_from for _, figure in shown}))
        origin = (
            "each under its authors' own recipe and network, mostly ResNet-34"
            if shown[0][0].settings["noise.name"] == "cifar_n"
            else "Zhang et al., ICLR 2021"
        )
        notes.append(f"Published: {origin}, not measured here. Quoted from: {sources}.")
    if any((cell.settings["data.name"], cell.method) == ("clothing1m", "PLC") for cell, _ in shown):
        notes.append("The published Clothing1M run has its threshold on another scale; ours starts at 0.3.")
    if reruns := dict.fromkeys(text for cell, _ in shown if (text := rerun_figures(cell.settings))):
        notes.append(f"An independent rerun, on PMD noise of its own ({RERUN_SOURCE}): {'; '.join(reruns)}.")
    if reasons:
        notes.append(f"No published figure stands beside runs with {', '.join(reasons)}.")
    return notes
