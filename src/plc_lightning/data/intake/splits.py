"""Which column says whether a row is for training, validation or testing."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from plc_lightning.data.files.cells import as_text, find_column, is_text, listed, matching, name_key
from plc_lightning.data.files.image_folders import split_named
from plc_lightning.data.files.labelled_table import LabelledTable
from plc_lightning.data.intake.options import ReadingOptions
from plc_lightning.errors import InputError, require

SPLIT_COLUMN_NAMES = set("split set subset partition fold dataset data_split phase usage".split())  # noqa: SIM905
#: Over yes and no, such a name plainly marks a split. A `test` or an `is_valid` may as well be a feature.
_FLAG_NAME = re.compile(r"(?!is_valid$)(?:is|in)_?(\w+?)(?:_set|_row)?|(\w+)_set|(hold_?out|held_?out)")
_YES, _NO = {"1", "true", "yes", "y", "x"}, {"0", "false", "no", "n", ""}
#: A column with more values than this is no column of splits.
MAX_VALUES = 12
#: Of values that name no split, one that has this share of the rows is the one for training.
MIN_TRAINING_SHARE = 0.57


def with_splits(table: LabelledTable, options: ReadingOptions) -> LabelledTable:
    """The table with each row's split: from the column that the user names, the format's own, or a guess."""
    declared, named, option = table.split_column, options.split_column, options.option
    if named is False:
        return replace(
            table, split_column=None, not_features=[*table.not_features, *filter(None, [declared])]
        )
    names = [name for name in table.cells.column_names if name != table.label_column]
    none, notes = f"{option('split_column', 'false')} says that the table has no splits", [*table.notes]
    if named is not None:
        named = find_column(names, named, table.source, f"Name one of those with {option('split_column')}.")
    if (column := named or declared or _guess(table, names, options, none)) is None:
        return table
    cells, splits = as_text(table.cells[column]), _read(table, column)
    unknown = cells.filter(splits == "").unique().to_pylist()
    if unknown and column == declared:
        # Rows without labels neither teach nor score, so it does not matter where they count.
        matters = options.asks and any(table.labels.filter(splits == "").unique().to_pylist())
        require(
            named or not matters,
            f"{table.source} has the splits {listed(unknown)} in {column!r}, which may be for "
            "training or for "
            f"testing. To hold them out, give {option('split_column', column)}. To train on all rows, give "
            f"{option('split_column', 'false')}. Or give each a name that starts with train, val or test.",
        )
        splits[splits == ""] = "test" if named else "train"
        notes.append(f"These splits count as {'test' if named else 'training'} rows: {listed(unknown)}.")
    elif named and (splits == "").all() and (order := _by_size(cells)):
        meaning = dict(
            zip(order, ["train", "val", "test"] if len(order) > 2 else ["train", "test"], strict=True)
        )
        splits = np.array([meaning[cell] for cell in cells.to_pylist()], "U5")
        notes.append(f"In {column!r}, {', '.join(f'{cell!r} is {name}' for cell, name in meaning.items())}.")
    elif unknown:
        first = int((splits == "").argmax())
        if (splits == "").all() and _by_size(cells):
            none = f"give {option('split_column', column)}, and the value with most rows trains; {none}"
        raise InputError(
            f"{table.source}, {table.place(first)}, has {unknown[0]!r} in {column!r}, which is no "
            f"split. Write train, val or test in every row; {(splits == '').sum():,} lack that. Or {none}."
        )
    if column not in (named, declared):
        notes.append(f"The column {column!r} gives each row's split, so it is not a feature.")
    return replace(table, split_column=column, splits=splits, notes=notes)


def _guess(table: LabelledTable, names: list[str], options: ReadingOptions, none: str) -> str | None:
    """The column that plainly gives the splits. One that only may is asked about."""
    few = {name: values for name in names if (values := _few_values(table.cells[name], name))}
    few = {
        name: each
        for name, each in few.items()
        if not any(matching([name], said) for said in options.keep_columns)
    }
    if found := [name for name, values in few.items() if _is_plain(name, values)]:
        require(
            all(np.array_equal(_read(table, name), _read(table, found[0])) for name in found),
            f"{table.source} has several columns that seem to give splits: {listed(found)}. Join them into "
            f"one that says train, val or test, or name one with {options.option('split_column')}; {none}.",
        )
        return found[0]
    said = [*options.ignore_columns, *table.not_features, options.group_column or ""]
    for name, values in few.items():
        require(
            not options.asks
            or any(matching([name], each) for each in said)
            or not _may_be(table, name, values),
            f"{name!r} may mark the rows of a split, or be a feature. For the first, give "
            f"{options.option('split_column', name)}; {none}.",
        )
    return None


def _few_values(column: pa.ChunkedArray, name: str) -> list[str]:
    may_be = is_text(column) or pa.types.is_dictionary(column.type) or _is_named(name) or _marked(name)
    if not may_be or pa.types.is_nested(column.type) or len(as_text(column[:1000]).unique()) > MAX_VALUES:
        return []
    values = as_text(column).unique().to_pylist()
    return values if 1 < len(values) <= MAX_VALUES else []


def _is_plain(name: str, values: list[str]) -> bool:
    """Whether the column is meant to give the splits, though some of its cells may name none."""
    if _is_flag(name, values):
        flag = _FLAG_NAME.fullmatch(name_key(name))
        return bool(flag and split_named(flag[flag.lastindex or 0]))
    splits = {split_named(cell) for cell in values}
    known = splits - {None}
    if name_key(name) == "split":
        return len(known) > 1 or len(values) <= 3 + len(known)
    # A lone `train` may be a vehicle, and `dev` beside `test` a server.
    return (_is_named(name) and bool(known) and len(splits) > 1) or (len(known) > 1 and "train" in known)


def _may_be(table: LabelledTable, name: str, values: list[str]) -> bool:
    """Whether its cells can be read as splits, or it is named like splits and the labels ignore it."""
    splits = set(_meanings(name, values))
    if "" not in splits and "train" in splits and len(splits) > 1:
        return True
    if not (_is_named(name) and _by_size(cells := as_text(table.cells[name]))):
        return False
    from scipy.stats import chi2_contingency  # Slow to load, and seldom needed.

    counts = pd.crosstab(cells.to_pandas(), table.labels.to_pandas()).drop(columns="", errors="ignore")
    return counts.empty or not counts.sum(axis=1).all() or chi2_contingency(counts).pvalue > 1e-4


def _read(table: LabelledTable, name: str) -> np.ndarray:
    """Each row's split: "train", "val" or "test". Empty where the cell names none."""
    cells = as_text(table.cells[name]).dictionary_encode()
    return np.array(_meanings(name, cells.dictionary.to_pylist()), "U5")[cells.indices.to_numpy()]


def _meanings(name: str, values: list[str]) -> list[str]:
    if _is_flag(name, values):
        marked = str(_marked(name))
        others = "test" if marked == "train" else "train"
        return [marked if value.strip().lower() in _YES else others for value in values]
    return [split_named(value, loosely=True) or _abbreviated(value.strip().lower()) for value in values]


def _abbreviated(word: str) -> str:
    """The split for which the word has the first letter and some of the others, as `tr` and `tst` have."""
    spelt_out = {"test": "test", "train": "train", "validation": "val"}
    fits = (name for full, name in spelt_out.items() if re.match(".*".join(map(re.escape, word)), full))
    return next(fits, "") if 1 < len(word) < 5 else ""


def _by_size(cells: pa.Array) -> list[str]:
    """The splits of two or three values, if most rows have the first. The others are sorted."""
    sizes = cells.to_pandas().value_counts()
    return (
        [sizes.index[0], *sorted(sizes.index[1:])]
        if 1 < len(sizes) < 4 and sizes.iloc[0] >= MIN_TRAINING_SHARE * len(cells)
        else []
    )


def _is_flag(name: str, values: list[str]) -> bool:
    return bool(_marked(name)) and {value.strip().lower() for value in values} <= _YES | _NO


def _marked(name: str) -> str | None:
    """The split that a word of the name stands for, as in `isTest`, `held_out` and `test_flag`."""
    words = name_key(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)).split("_")
    whole = re.sub(r"^i[sn]", "", "".join(words))
    return next(filter(None, map(split_named, [*words, whole])), None) if len(words) < 4 else None


def _is_named(name: str) -> bool:
    return name_key(name) in SPLIT_COLUMN_NAMES or "split" in name_key(name).split("_")
