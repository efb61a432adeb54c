"""Sort runs into tables and cells. The runs of a cell differ in their seed and in nothing else."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from statistics import fmean, stdev

from plc_lightning.reporting.names import (
    Settings,
    annotated,
    data_name,
    group,
    method_name,
    method_order,
    natural_order,
    noise_name,
    telling_keys,
)
from plc_lightning.reporting.runs import Run

_ABLATED = ("method.delta", "method.delta_step")


@dataclass(frozen=True)
class Cell:
    data: str
    noise: str
    method: str
    runs: list[Run]
    #: In an ablation: the first threshold and its step, which `method` then leaves out.
    delta: float | None = None
    delta_step: float | None = None
    #: In a tuned table: the values of the tuned key that were tried, each with its number of seeds.
    tried: dict[str, int] = field(default_factory=dict)

    @property
    def settings(self) -> Settings:
        return self.runs[0].settings

    def mean(self, key: str) -> float | None:
        values = [run.result[key] for run in self.runs]
        return None if None in values else fmean(values)

    def std(self, key: str) -> float | None:
        """The sample standard deviation, over seeds."""
        values = [run.result[key] for run in self.runs]
        return None if None in values or len(values) < 2 else stdev(values)


@dataclass(frozen=True)
class Table:
    #: Unique, and safe in a file name.
    slug: str
    title: str
    tier: str | None
    tune: str | None
    cells: list[Cell]
    notes: list[str]

    @property
    def is_ablation(self) -> bool:
        return self.cells[0].delta is not None


def make_tables(runs: list[Run]) -> list[Table]:
    tables: list[Table] = []
    for _, members in sorted(group(runs, lambda run: tuple(sorted(run.table.items()))).items()):
        node, notes = members[0].table, list[str]()
        members = _without_copies(members, notes)
        tune = _usable_tune(node.get("tune"), members, notes)
        cells = [_tuned(cell, tune) if tune else cell for cell in _make_cells(members, tune)]
        parts = group(cells, lambda cell: cell.delta is not None)
        for is_ablation, part in sorted(parts.items()):
            title = node.get("title") or node.get("name") or "Results"
            if unnamed := sorted({data_name(cell.settings) for cell in part if not _names(title, cell)}):
                title += f" ({', '.join(unnamed)})"
            suffix = ", threshold by step" if is_ablation and len(parts) > 1 else ""
            name = " ".join(filter(None, [node.get("name", "results"), node.get("tier"), suffix]))
            slug = unique_slug(name, [table.slug for table in tables])
            tables.append(Table(slug, title + suffix, node.get("tier"), tune, part, notes))
    return tables


def unique_slug(text: str, taken: list[str]) -> str:
    base = slug = re.sub(r"[^a-z0-9]+", "-", text.lower())[:100].strip("-") or "table"
    number = 1
    while slug in taken:
        number += 1
        slug = f"{base}-{number}"
    return slug


def _names(title: str, cell: Cell) -> bool:
    name = data_name(cell.settings).removesuffix(" features")
    return bool(re.search(rf"(?<!\w){re.escape(name)}(?![0-9])", title, re.IGNORECASE))


def _without_copies(runs: list[Run], notes: list[str]) -> list[Run]:
    same = group(runs, lambda run: (run.seed, frozenset(run.settings.items()))).values()
    notes += [f"Left out {copy.name}: it repeats {run.name}." for run, *copies in same for copy in copies]
    return [run for run, *_ in same]


def _usable_tune(key: str | None, runs: list[Run], notes: list[str]) -> str | None:
    if key and not any(key in run.settings for run in runs):
        notes.append(f"Not tuned: table.tune={key} is not a setting, as optim.weight_decay is.")
    elif key and any(run.result["val_acc_last"] is None for run in runs):
        notes.append(f"Not tuned: choosing {key} needs a validation split in every run.")
    else:
        return key
    return None


def _make_cells(runs: list[Run], tune: str | None) -> list[Cell]:
    def tell_apart(part: str, among: Callable[[Run], object]) -> dict[Run, list[str]]:
        told: dict[Run, list[str]] = {}
        for alike in group(runs, among).values():
            variants = [
                {k: v for k, v in run.settings.items() if _part(k) == part and k != tune} for run in alike
            ]
            told |= dict(zip(alike, telling_keys(variants), strict=True))
        return told

    keys = tell_apart("data", lambda run: data_name(run.settings))
    data = {run: annotated(data_name(run.settings), run.settings, keys[run]) for run in runs}
    keys = tell_apart("noise", lambda run: (data[run], noise_name(run.settings)))
    noise = {run: annotated(noise_name(run.settings), run.settings, keys[run]) for run in runs}
    # A method's settings may follow the row, as Co-teaching+'s forget rate does. Those that vary inside any
    # row go into the heading of all that method's columns.
    keys = tell_apart("method", lambda run: (data[run], noise[run], method_name(run.settings)))
    cells = []
    for name, alike in group(runs, lambda run: method_name(run.settings)).items():
        varied = sorted({key for run in alike for key in keys[run]})
        values = [run.settings.get(key) if key in varied else None for key in _ABLATED for run in alike]
        is_ablation = all(isinstance(value, int | float) for value in values)
        axes = _ABLATED if is_ablation else ()
        shown = [key for key in varied if key not in axes]
        for run in alike:
            method = annotated(name, run.settings, shown)
            cells.append(Cell(data[run], noise[run], method, [run], *(run.settings[key] for key in axes)))
    places = group(cells, lambda cell: (cell.data, cell.noise, cell.method, cell.delta, cell.delta_step))
    merged = [replace(same[0], runs=[cell.runs[0] for cell in same]) for same in places.values()]
    return sorted(merged, key=_cell_order)


def _part(key: str) -> str:
    """Which label a setting goes into. The model, the optimiser and the trainer go with the data."""
    if key.startswith("noise.") or key == "given_labels_sha256":
        return "noise"
    return "method" if key.startswith(("method.", "loss.", "module.")) else "data"


def _cell_order(cell: Cell) -> tuple[object, ...]:
    row = natural_order(cell.data), natural_order(cell.noise)
    return *row, method_order(cell.method), cell.delta or 0, cell.delta_step or 0


def _tuned(cell: Cell, key: str) -> Cell:
    """Keep the value of `key` with the best validation accuracy; of equals, the smallest."""
    by_value = group(cell.runs, lambda run: str(run.settings.get(key, "null")))
    tried = {value: len(by_value[value]) for value in sorted(by_value, key=natural_order)}
    best = max(
        tried, key=lambda value: round(fmean(run.result["val_acc_last"] for run in by_value[value]), 9)
    )
    return replace(cell, runs=by_value[best], tried=tried)
