"""Choose what a table's rows are judged by: its images, its text and its other columns, all together."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from plc_lightning.data.embeddings.defaults import NGRAM_ENCODER
from plc_lightning.data.embeddings.ngrams import ngram_features
from plc_lightning.data.features.columns import MAX_CATEGORIES, encode_categories
from plc_lightning.data.features.row_inputs import RowInputs
from plc_lightning.data.features.spans import is_span_of
from plc_lightning.data.files.cells import find_column, listed, matching
from plc_lightning.data.files.keys import is_identifier_name
from plc_lightning.data.files.labelled_table import LabelledTable
from plc_lightning.data.files.numerals import Numbers, read_numbers
from plc_lightning.data.intake import probing
from plc_lightning.data.intake.groups import names_groups, refuse_unnamed_groups
from plc_lightning.data.intake.label_copies import earlier_results, label_copies
from plc_lightning.data.intake.leaks import made_by_the_labelling
from plc_lightning.data.intake.options import ReadingOptions
from plc_lightning.data.media.kinds import KINDS
from plc_lightning.data.media.medium import MediaCells, sample_cells
from plc_lightning.data.media.text import TextColumn, words_per_cell
from plc_lightning.errors import InputError, require

Tell = Callable[[str], None]
#: Names are an input if their spelling predicts the labels this well (Cohen's kappa), and better than luck.
MIN_SPELLING_SKILL = 0.1


def choose_inputs(
    table: LabelledTable,
    labels: np.ndarray,
    options: ReadingOptions,
    tell: Tell,
    is_optional: bool = False,
    groups: np.ndarray | None = None,
) -> RowInputs:
    """Every column that can say something about a row's class. `tell` hears of the others.

    `labels` are (rows,) class numbers, with -1 for a row that must not teach. With `is_optional`, other
    evidence will do for a table that has no such column.
    """
    option, kept = options.option, columns_named(table.cells.column_names, options.keep_columns)
    if results := [name for name in earlier_results(table.cells) if name in _candidates(table, options)]:
        results = [name for name in results if name not in kept]
        options = replace(options, ignore_columns=[*options.ignore_columns, *results])
        tell(f"Left out earlier results, which would give the labels away: {listed(results)}.")
    require(
        _candidates(table, options) or is_optional,
        f"The table has no column besides the labels. Add some, or give {option('features')}.",
    )
    inputs, rest = choose_media(table, options)
    notes: list[str] = []
    inputs = _with_plain_columns(inputs, table, rest, kept, labels, notes.append)
    if not inputs.names:
        if words := [name for name, count in words_per_cell(table.cells, rest).items() if count >= 0.9]:
            return RowInputs({words[0]: MediaCells(TextColumn, TextColumn.read(table, words[0]))})
        kinds = " or ".join(option(f"{kind}_column") for kind in KINDS)
        fix = f"Name a column with {kinds}, or give {option('features')}."
        require(is_optional, " ".join(["No column can be judged by.", *notes, fix]))
    for note in notes:
        tell(note)
    named = [*kept, *(name for kind in KINDS for name in columns_named([*inputs.media], options.named(kind)))]
    suspects = [name for name in [*inputs.of_kind("text"), *inputs.plain_columns] if name not in named]
    if options.asks and options.group_column is None:
        refuse_unnamed_groups(inputs, suspects, labels, options)
    telling = label_copies(table, inputs, suspects, labels, groups)
    # With nothing else to go by, such a column is the very thing to judge by.
    if len(telling) == len(inputs.names):
        return inputs
    inputs, suspects = inputs.without(telling), [name for name in suspects if name not in telling]
    if telling := telling + made_by_the_labelling(inputs, suspects, labels, options):
        truth = f" If it holds true labels, name it as {option('true_label_column')}." * option.in_config
        tell(
            "Left out columns that repeat the label or follow from it, mistakes included: "
            f"{listed(telling)}. "
            f"If one is an honest feature, give {option('keep_column', telling[0])}.{truth}"
        )
    return inputs.without(telling)


def choose_media(
    table: LabelledTable, options: ReadingOptions, is_optional: bool = False
) -> tuple[RowInputs, list[str]]:
    """The columns that an encoder reads, and the names of the others. Named ones replace a kind's guess.

    With `is_optional`, files that a guessed column names need not be there.
    """
    names, media = _candidates(table, options), {}
    named = {kind: columns_named(names, options.named(kind)) for kind in KINDS}
    rest = [name for name in names if not any(name in each for each in named.values())]
    is_optional |= any(named.values())
    for kind, medium in KINDS.items():
        guessed, faults = medium.guess(table, rest), []
        for name in named[kind] or guessed:
            try:
                media[name] = MediaCells(medium, medium.read(table, name))
            except InputError as error:
                if named[kind] or (name in table.images and not is_optional):
                    raise
                leave_out = options.option("ignore_column", name)
                faults.append(f"{error} To judge by the other columns, give {leave_out}.")
            else:
                flag = options.option(f"{kind}_column")
                require(any(media[name].cells), f"Column {name!r} is empty. Name another with {flag}.")
        if len(faults) == len(guessed) > 0 and not is_optional:
            raise InputError(faults[0])
        rest = [name for name in rest if name not in guessed]
    return RowInputs(media), rest


def other_columns(table: LabelledTable, ignored: Sequence[str] = ()) -> list[str]:
    names = table.cells.column_names
    # Columns that told of votes are gone, and may still be named.
    named = [name for name in ignored if table.items is None or matching(names, name)]
    left_out = {table.label_column, table.split_column, *table.not_features, *columns_named(names, named)}
    return [name for name in names if name not in left_out]


def columns_named(names: list[str], wanted: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(find_column(names, name, "The table") for name in wanted))


def _candidates(table: LabelledTable, options: ReadingOptions) -> list[str]:
    kept = columns_named(table.cells.column_names, options.keep_columns)
    return other_columns(
        replace(table, not_features=[*{*table.not_features} - {*kept}]), options.ignore_columns
    )


def _with_plain_columns(
    inputs: RowInputs, table: LabelledTable, names: list[str], kept: list[str], labels: np.ndarray, tell: Tell
) -> RowInputs:
    inputs, left_out = RowInputs({**inputs.media}), defaultdict(list)
    # A table of numbers needs no download for the sake of a name.
    texts = next(iter(inputs.of_kind("text").values()), None)
    encoder = None if texts else NGRAM_ENCODER
    for name in names:
        column = table.cells[name]
        if pa.types.is_nested(column.type) or pa.types.is_binary(column.type):
            left_out["hold neither numbers nor text"].append(name)
            continue
        numbers = read_numbers(column, name, tell)
        if numbers is not None and len(np.unique(numbers.values)) == 1:
            numbers = None  # As text it may still vary: $5 and €5.
        values = encode_categories(column)[0].indices.to_numpy() if numbers is None else numbers.values
        sizes = np.sort(np.unique(values, return_counts=True)[1])
        is_varied = len(sizes) > len(values) / 2 or sizes[-MAX_CATEGORIES:].sum() < len(values) / 2
        if len(sizes) == 1:
            left_out["are constant"].append(name)
        elif name not in kept and len(sizes) <= len(values) / 2 and names_groups(name, column):
            left_out["identify groups of rows"].append(name)
        elif numbers is None and (
            (texts and is_span_of(TextColumn.read(table, name), texts))
            or (is_varied and len(names) > 1 and _spelling_tells(table, name, labels))
        ):
            inputs.media[name] = MediaCells(TextColumn, TextColumn.read(table, name), encoder)
        elif len(sizes) > len(values) / 2 and _identifies_rows(name, numbers):
            left_out["identify rows"].append(name)
        elif numbers is None:
            inputs.categories[name] = column
        else:
            inputs.numbers[name] = numbers
    for reason, columns in left_out.items():
        tell(f"Left out columns that {reason}: {listed(columns)}.")
    return inputs


def _spelling_tells(table: LabelledTable, name: str, labels: np.ndarray) -> bool:
    """Whether a column holds words, not codes, from whose spelling the label of another row can be told."""
    sample, rows = sample_cells(table.cells[name]), probing.sample_rows(labels)
    codes = sum(any(map(str.isdigit, cell)) or "@" in cell for cell in sample)
    if is_identifier_name(name) or codes >= len(sample) / 2 or len(rows) < probing.MIN_ROWS:
        return False
    cells = np.array(TextColumn.read(replace(table, cells=table.cells.select([name]).take(rows)), name))
    # Each value once: that its rows share a label shows a group, and says nothing of the spelling.
    first = np.sort(np.unique(cells, return_index=True)[1])
    classes = np.unique(labels[rows[first]], return_inverse=True)[1]
    if len(first) < probing.MIN_ROWS or not classes.any():
        return False
    predicted = probing.linear_scores(ngram_features(cells[first].tolist()), classes).argmax(1)
    return probing.skill(predicted, classes) > max(MIN_SPELLING_SKILL, 3 / len(first) ** 0.5)


def _identifies_rows(name: str, numbers: Numbers | None) -> bool:
    if numbers is None or is_identifier_name(name):
        return True
    # A running number, perhaps with a few rows deleted.
    steps = np.diff(np.sort(numbers.values))
    return bool((steps >= 1).all() and (steps == 1).mean() > 0.9)
