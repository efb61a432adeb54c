"""Choose what a table's rows are judged by: its images, its text and its other columns, all together."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from plc_lightning.data.features import media
from plc_lightning.data.features.columns import encode_categories
from plc_lightning.data.features.groups import names_groups
from plc_lightning.data.features.label_copies import (
    MAX_DERIVED,
    copies_labels,
    earlier_results,
    holds_labels,
    is_derived,
    marks_a_class,
)
from plc_lightning.data.features.row_inputs import RowInputs, image_paths, stripped_texts
from plc_lightning.data.files.cells import as_text, find_column, listed, matching
from plc_lightning.data.files.classes import loose_spelling
from plc_lightning.data.files.keys import is_identifier_name
from plc_lightning.data.files.labelled_table import LabelledTable
from plc_lightning.data.files.numerals import Numbers, is_missing, read_numbers
from plc_lightning.data.files.options import FLAGS, OptionNames
from plc_lightning.errors import InputError, require

Names = str | Sequence[str] | None


def choose_inputs(
    table: LabelledTable,
    labels: np.ndarray,
    tell: Callable[[str], None],
    image_columns: Names = None,
    text_columns: Names = None,
    ignore_columns: Names = None,
    *,
    keep_columns: Names = None,
    media_only: bool = False,
    allow_none: bool = False,
    option: OptionNames = FLAGS,
) -> RowInputs:
    """Every column that can say something about a row's class. `tell` hears of the others.

    Args:
        labels: (rows,) class numbers, -1 for none.
        image_columns, text_columns: Named, they replace the guess of their kind.
        keep_columns: Features, even if they seem to give the label away or to name groups of rows.
        media_only: Find only the images and text that are there to be shown.
        allow_none: Do not refuse a table that has nothing to be judged by.
    """
    cells, kept = table.cells, _columns_named(table.cells.column_names, keep_columns)
    names = other_columns(replace(table, not_features=[*{*table.not_features} - {*kept}]), ignore_columns)
    if results := [name for name in earlier_results(cells) if name in names and name not in kept]:
        tell(f"Left out earlier results, which would give the labels away: {listed(results)}.")
        names = [name for name in names if name not in results]
    require(
        names or media_only or allow_none,
        f"The table has no column besides the labels. Add some, or give {option('features')}.",
    )
    named_texts = _columns_named(names, text_columns)
    images, paths = _find_images(
        table,
        [name for name in names if name not in named_texts],
        image_columns,
        option,
        must_exist=not (media_only or named_texts),
    )
    prose = named_texts or [name for name in media.prose_columns(cells, names) if name not in paths]
    inputs = RowInputs(images, {name: stripped_texts(cells[name]) for name in prose})
    for name, texts in inputs.texts.items():
        require(any(texts), f"Column {name!r} is empty. Name another with {option('text_column')}.")
    if media_only:
        return inputs
    notes: list[str] = []
    rest = [name for name in names if name not in paths + prose]
    inputs = _with_plain_columns(inputs, table, rest, kept, labels, notes.append, option)
    if not (inputs.media or inputs.plain_columns):
        if words := [name for name, count in media.words_per_cell(cells, rest).items() if count >= 0.9]:
            return RowInputs(texts={words[0]: stripped_texts(cells[words[0]])})
        require(allow_none, " ".join(["No column can be judged by.", *notes, f"Give {option('features')}."]))
    for note in notes:
        tell(note)
    return inputs


def other_columns(table: LabelledTable, ignore_columns: Names = None) -> list[str]:
    names = table.cells.column_names
    # Columns that told of votes are gone, and may still be named.
    named = [name for name in as_names(ignore_columns) if table.items is None or matching(names, name)]
    left_out = {table.label_column, table.split_column, *table.not_features, *_columns_named(names, named)}
    return [name for name in names if name not in left_out]


def as_names(names: Names) -> list[str]:
    return [] if names is None else [names] if isinstance(names, str) else [str(name) for name in names]


def _columns_named(names: list[str], wanted: Names) -> list[str]:
    return list(dict.fromkeys(find_column(names, name, "The table") for name in as_names(wanted)))


def _find_images(
    table: LabelledTable, names: list[str], named: Names, option: OptionNames, must_exist: bool
) -> tuple[dict[str, list[str]], list[str]]:
    """The images, and every column that names images, found or not."""
    guessed = [name for name in names if name in table.images] or media.image_columns(table.cells, names)
    wanted = _columns_named(names, named) or guessed
    images, faults = {}, []
    for name in wanted:
        try:
            images[name] = image_paths(table, name)
        except InputError as error:
            if named or (must_exist and name in table.images):
                raise
            faults.append(
                f"{error} To judge by the other columns, give {option('ignore_column', repr(name))}."
            )
    if faults and not images and must_exist:
        raise InputError(faults[0])
    return images, wanted + guessed


def _with_plain_columns(
    inputs: RowInputs,
    table: LabelledTable,
    names: list[str],
    kept: list[str],
    labels: np.ndarray,
    tell: Callable[[str], None],
    option: OptionNames,
) -> RowInputs:
    numeric, categorical, left_out = {}, {}, defaultdict(list)
    copies, derived, label_text = [], [], table.labels
    for name in names:
        column = table.cells[name]
        if pa.types.is_nested(column.type) or pa.types.is_binary(column.type):
            left_out["hold neither numbers nor text"].append(name)
            continue
        numbers = read_numbers(column, name, tell)
        if numbers is not None and len(np.unique(numbers.values)) == 1:
            numbers = None  # As text it may still vary: $5 and €5.
        values = encode_categories(column)[0].indices.to_numpy() if numbers is None else numbers.values
        distinct, codes = np.unique(values, return_inverse=True)
        if len(distinct) == 1:
            left_out["are constant"].append(name)
        elif len(distinct) > len(codes) / 2 and _identifies_rows(name, numbers):
            left_out["identify rows"].append(name)
        elif name not in kept and names_groups(name, column):
            left_out["identify groups of rows"].append(name)
        else:
            if numbers is None:
                categorical[name] = column
            else:
                numeric[name] = numbers
            if name in kept or len(distinct) > len(codes) / 2:
                continue
            text = as_text(column)
            if (
                copies_labels(codes, labels)
                or holds_labels(name, text, labels, label_text)
                or marks_a_class(name, codes, labels, label_text)
            ):
                copies.append(name)
            elif is_derived(np.where(is_missing(text), -1, codes), labels, _may_be_a_family(text, numbers)):
                derived.append(name)
    telling = copies + derived * (len(derived) <= MAX_DERIVED)
    for reason, columns in left_out.items():
        tell(f"Left out columns that {reason}: {listed(columns)}.")
    # With nothing else to go by, such a column is the very thing to judge by.
    if telling and (len(telling) < len(numeric) + len(categorical) or inputs.media):
        truth = f" If it holds true labels, name it as {option('true_label_column')}." * option.in_config
        tell(
            "Left out columns that repeat the label or follow from it, mistakes included: "
            f"{listed(telling)}. If one is an honest feature, give "
            f"{option('keep_column', repr(telling[0]))}.{truth}"
        )
        numeric = {name: each for name, each in numeric.items() if name not in telling}
        categorical = {name: each for name, each in categorical.items() if name not in telling}
    return replace(inputs, numbers=numeric, categories=categorical)


def _may_be_a_family(text: pa.Array, numbers: Numbers | None) -> bool:
    """A count or a yes may well follow from the class, as feathers do from being a bird."""
    values = {loose_spelling(each) for each in text.unique().to_pylist()}
    return numbers is None and values.isdisjoint({"yes", "no", "true", "false", "y", "n"})


def _identifies_rows(name: str, numbers: Numbers | None) -> bool:
    if numbers is None or is_identifier_name(name):
        return True
    # A running number, perhaps with a few rows deleted.
    steps = np.diff(np.sort(numbers.values))
    return bool((steps >= 1).all() and (steps == 1).mean() > 0.9)
