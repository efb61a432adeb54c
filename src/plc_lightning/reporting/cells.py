"""Sort runs into tables and cells. The runs of a cell differ only in their seed and their draw of noise."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean, stdev

from plc_lightning.errors import require
from plc_lightning.reporting.layout import Layout, is_method, is_row
from plc_lightning.reporting.names import annotated, group, method_order, natural_order, telling_keys
from plc_lightning.reporting.repeats import Difference, paired_difference
from plc_lightning.reporting.runs import Run
from plc_lightning.reporting.search import SCORE, Search, rank, varied_keys
from plc_lightning.runs.titles import Settings, data_name, noise_name

_ABLATED = ("method.delta", "method.delta_step")
_LABELS = "given_labels_sha256"


@dataclass(frozen=True)
class Cell:
    data: str
    noise: str
    method: str
    runs: list[Run]
    #: In an ablation: the first threshold and its step, which `method` then leaves out.
    delta: float | None = None
    delta_step: float | None = None
    #: Where several settings were tried. `runs` are then those of the chosen one.
    search: Search | None = None
    #: The cell of this row from which the difference is taken, which need not be shown itself.
    reference: "Cell | None" = None

    def difference(self, key: str) -> Difference | None:
        return paired_difference(self.runs, self.reference.runs, key) if self.reference else None

    @property
    def tried(self) -> dict[str, int]:
        """Each setting of the search, with its number of runs."""
        found = {each.label: len(each.runs) for each in self.search.candidates} if self.search else {}
        return {label: found[label] for label in sorted(found, key=natural_order)}

    @property
    def settings(self) -> Settings:
        return self.runs[0].settings

    def _values(self, key: str) -> list[float]:
        """A figure of every run, or of none: a mean over some of the seeds would pass for one over all."""
        values = [value for run in self.runs if (value := run.result.get(key)) is not None]
        return values if len(values) == len(self.runs) else []

    def mean(self, key: str) -> float | None:
        return fmean(values) if (values := self._values(key)) else None

    def std(self, key: str) -> float | None:
        """The sample standard deviation, over the runs."""
        return stdev(values) if len(values := self._values(key)) > 1 else None


@dataclass(frozen=True)
class Table:
    #: Unique, and safe in a file name.
    slug: str
    title: str
    tier: str | None
    #: The keys that were chosen on validation, with commas between them.
    tune: str | None
    cells: list[Cell]
    notes: list[str]
    #: Keys of `result.json` that get a grid beside the usual ones.
    metrics: tuple[str, ...] = ()
    layout: Layout = field(default_factory=Layout)

    @property
    def methods(self) -> list[str]:
        """In the order of the columns."""
        methods = sorted({cell.method for cell in self.cells}, key=method_order)
        return sorted(methods, key=lambda method: _place(self.layout.methods, is_method, method))

    @property
    def is_ablation(self) -> bool:
        return self.cells[0].delta is not None


def make_tables(runs: list[Run], tune: Collection[str] = (), by: Collection[str] = ()) -> list[Table]:
    """Group runs into tables.

    `tune` adds keys that are chosen on validation; those in `by` are never averaged.
    """
    tables: list[Table] = []
    named = group(runs, lambda run: tuple(run.table.get(key, "") for key in ("name", "tier", "title")))
    for _, members in sorted(named.items()):
        node, notes = members[0].table, list[str]()
        apart = {*by, *(_ABLATED if node.get("name") == "ablation" else ())}
        members = _without_copies(members if "noise.seed" in by else _over_draws(members), notes)
        tuned = _tuned_keys(members, tune, apart, notes)
        cells = [_with_best_setting(cell, tuned) for cell in _make_cells(members, tuned)]
        cells = _with_references(cells, Layout.reference)
        searched = ",".join(dict.fromkeys(key for cell in cells if cell.search for key in cell.search.keys))
        parts = group(cells, lambda cell: cell.delta is not None)
        for is_ablation, part in sorted(parts.items()):
            title = node.get("title") or node.get("name") or "Results"
            if unnamed := sorted({data_name(cell.settings) for cell in part if not _names(title, cell)}):
                title += f" ({', '.join(unnamed)})"
            suffix = ", threshold by step" if is_ablation and len(parts) > 1 else ""
            name = " ".join(filter(None, [node.get("name", "results"), node.get("tier"), suffix]))
            slug = unique_slug(name, [table.slug for table in tables])
            tables.append(Table(slug, title + suffix, node.get("tier"), searched or None, part, notes))
    return tables


def arranged(tables: list[Table], layout: Layout) -> list[Table]:
    """The tables with the layout's reference, and with only its methods and rows, in its order."""
    cells = [cell for table in tables for cell in table.cells]
    reference = [layout.reference] * (layout.reference != Layout.reference)
    for kind, typed, matches, known in (
        (
            "method",
            [*reference, *layout.methods, *(layout.names.keys() - layout.panels)],
            is_method,
            dict.fromkeys(cell.method for cell in cells),
        ),
        ("row", layout.rows, is_row, dict.fromkeys(map(_row_name, cells))),
    ):
        for each in typed:
            require(
                any(matches(each, label) for label in known),
                f"No {kind} is called {each!r}. There are: {'; '.join(known)}.",
            )

    def places(cell: Cell) -> tuple[int, int]:
        return _place(layout.rows, is_row, _row_name(cell)), _place(layout.methods, is_method, cell.method)

    def renamed(cell: Cell) -> Cell:
        return replace(
            cell, method=layout.printed(cell.method), reference=cell.reference and renamed(cell.reference)
        )

    shown = []
    for table in tables:
        kept = [cell for cell in _with_references(table.cells, layout.reference) if min(places(cell)) >= 0]
        rows = list(dict.fromkeys(map(_row_name, kept)))
        kept.sort(key=lambda cell: (places(cell)[0], rows.index(_row_name(cell)), places(cell)[1]))
        order = [*dict.fromkeys(map(layout.printed, replace(table, cells=kept, layout=layout).methods))]
        require(
            len(order) == len({cell.method for cell in kept}),
            "--rename gives two methods one name. Name them apart.",
        )
        named = replace(layout, methods=order if layout.names else layout.methods)
        shown += [replace(table, cells=[*map(renamed, kept)], layout=named)] * bool(kept)
    require(shown, "None of these methods has run in one of these rows.")
    return shown


def reference_of(cells: list[Cell]) -> str:
    return next((cell.reference.method for cell in cells if cell.reference), Layout.reference)


def _with_references(cells: list[Cell], name: str) -> list[Cell]:
    references = {}
    for row, same in group(cells, _row_name).items():
        named = [cell for cell in same if is_method(name, cell.method)]
        require(
            len(named) < 2 or name == Layout.reference,
            f"{name} has several columns. Give one in full: {'; '.join(cell.method for cell in named)}.",
        )
        references[row] = named[0] if len(named) == 1 else None
    return [
        replace(cell, reference=None if references[_row_name(cell)] is cell else references[_row_name(cell)])
        for cell in cells
    ]


def _row_name(cell: Cell) -> str:
    return f"{cell.data} {cell.noise}"


def _place(typed: Sequence[str], matches: Callable[[str, str], bool], label: str) -> int:
    """Which of the typed names is the label's first. 0 if none were typed, and -1 if none is."""
    return next((at for at, each in enumerate(typed) if matches(each, label)), -1 if typed else 0)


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


def _over_draws(runs: list[Run]) -> list[Run]:
    """Drop `noise.seed` from the settings, and the labels' hash too where that seed explains it."""

    def source(run: Run) -> frozenset[object]:
        return frozenset(item for item in run.settings.items() if item[0].startswith(("noise.", "data_sha")))

    hashes = {key: {run.labels_hash for run in same} for key, same in group(runs, source).items()}
    dropped = {
        run: {"noise.seed", _LABELS} if len(hashes[source(run)]) == 1 else {"noise.seed"} for run in runs
    }
    return [
        replace(
            run,
            settings={key: value for key, value in run.settings.items() if key not in dropped[run]},
            indirect={**run.indirect, "noise.seed": run.settings.get("noise.seed")},
        )
        for run in runs
    ]


def _without_copies(runs: list[Run], notes: list[str]) -> list[Run]:
    same = group(runs, lambda run: (run.repeat, frozenset(run.settings.items()))).values()
    notes += [f"Left out {copy.name}: it repeats {run.name}." for run, *copies in same for copy in copies]
    return [run for run, *_ in same]


def _tuned_keys(runs: list[Run], tune: Collection[str], apart: set[str], notes: list[str]) -> set[str]:
    asked = {key for run in runs for key in (*run.tune, *map(run.full_key, tune))}
    for key in sorted(asked):
        if all(run.value(key) is None for run in runs):
            notes.append(f"Not tuned: table.tune={key} is not a setting, as optim.weight_decay is.")
    keys = varied_keys(runs, asked, apart)
    if keys and any(run.result[SCORE] is None for run in runs):
        notes.append(
            f"Not tuned: choosing {', '.join(sorted(keys))} needs a validation split in every run. "
            "Do not choose by the test accuracies here."
        )
        return set()
    return keys


def _make_cells(runs: list[Run], tuned: Collection[str]) -> list[Cell]:
    def tell_apart(part: str, among: Callable[[Run], object]) -> dict[Run, list[str]]:
        told: dict[Run, list[str]] = {}
        for alike in group(runs, among).values():
            variants = [{k: v for k, v in _part_of(run, part).items() if k not in tuned} for run in alike]
            told |= dict(zip(alike, telling_keys(variants), strict=True))
        return told

    keys = tell_apart("data", lambda run: data_name(run.settings))
    data = {run: annotated(data_name(run.settings), run.shared_settings, keys[run]) for run in runs}
    keys = tell_apart("noise", lambda run: (data[run], noise_name(run.settings)))
    noise = {run: annotated(noise_name(run.settings), run.settings, keys[run]) for run in runs}
    # A method's settings may follow the row, as Co-teaching+'s forget rate does. Those that vary inside any
    # row go into the heading of all that method's columns.
    keys = tell_apart("method", lambda run: (data[run], noise[run], run.method))
    cells = []
    for name, alike in group(runs, lambda run: run.method).items():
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


def _part_of(run: Run, part: str) -> Settings:
    if part == "method":
        return {
            key: value for key, value in run.settings.items() if _part(key) == part or key in run.of_method
        }
    return {key: value for key, value in run.shared_settings.items() if _part(key) == part}


def _part(key: str) -> str:
    """Which label a setting goes into. The model, the optimiser and the trainer go with the data."""
    if key.startswith("noise.") or key == _LABELS:
        return "noise"
    return (
        "method"
        if key.startswith(("method.", "loss.", "module.", "callbacks.", "averaged_epochs"))
        else "data"
    )


def _cell_order(cell: Cell) -> tuple[object, ...]:
    row = natural_order(cell.data), natural_order(cell.noise)
    return *row, method_order(cell.method), cell.delta or 0, cell.delta_step or 0


def _with_best_setting(cell: Cell, tuned: Collection[str]) -> Cell:
    search = rank(cell.runs, tuned)
    runs = search.candidates[0].runs if search else cell.runs
    return replace(
        cell, runs=sorted(runs, key=lambda run: (run.seed, run.value("noise.seed") or 0)), search=search
    )
