"""Read a user's training data, and any files of validation and test rows in the same way."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from plc_lightning.data.features.pipeline import FeaturePipeline
from plc_lightning.data.features.preprocessing import Preprocessing
from plc_lightning.data.files.arrays import read_array
from plc_lightning.data.files.formats.tables import suffix_format
from plc_lightning.data.intake.options import ReadingOptions
from plc_lightning.data.intake.reader import read_data
from plc_lightning.data.intake.record import Intake, Precedent
from plc_lightning.data.intake.source import Source, open_source, read_features
from plc_lightning.errors import require

#: The rules by which rows are kept together. 1 knew no copies. 2 found only pairs of near copies, and let a
#: group span the user's own splits.
SPLIT_RULES = 3


@dataclass(frozen=True)
class BegunRun:
    """What a stored run has settled about its data. It goes on with that, whatever would be chosen today."""

    classes: list[str] | None = None
    preprocessing: Preprocessing | None = None
    #: Each row's split, or "" for a row that is in none. A run that did not store them names its rules.
    splits: Sequence[str] | None = None
    split_rules: int = SPLIT_RULES


def read_parts(
    data: str | Path | Intake,
    files: Mapping[str, str | Path | pd.DataFrame | None],
    options: ReadingOptions,
    begun: BegunRun,
) -> tuple[list[Intake], np.ndarray]:
    """The record of each file, and the user's split for each of all their rows. The last has every class."""
    form = begun.preprocessing
    options = replace(options, keep_columns=[*options.keep_columns, *(form.columns if form else ())])
    if isinstance(data, Intake):
        options = replace(
            options, label_column=data.table.label_column, tag_separator=data.table.tag_separator
        )
    held_out = options.for_other_rows()
    paths = {split: path for split, path in files.items() if path is not None}
    sources = [
        open_source(path, replace(held_out, sheet=options.sheet if _is_workbook(path) else None))
        for path in paths.values()
    ]
    like = None
    if isinstance(data, Intake):
        if isinstance(form, FeaturePipeline) and isinstance(data.form, FeaturePipeline):
            is_same = (form.media, form.columns) == (data.form.media, data.form.columns)
            data = replace(data, form=form) if is_same else data
        source: Intake | Source = data
    else:
        source, *sources = _with_features(
            [open_source(data, replace(options, features=None)), *sources], options
        )
        # Probabilities have no column for a class that only a check or a test row names.
        classes = begun.classes if options.pred_probs is None else None
        like = Precedent(classes, form if isinstance(form, FeaturePipeline) else None)
    if are_tags := source.table.tags is not None:
        like = like and replace(like, classes=None)
    first = read_data(source, options, like)
    parts = [first if are_tags else first.with_numbered_checks()]
    splits = [parts[0].splits]
    for split, other in zip(paths, sources, strict=True):
        require(
            split not in splits[0],
            f"{parts[0].table.source} has {split} rows of its own. Remove them, or drop data.{split}_path.",
        )
        parts.append(
            read_data(other, held_out, Precedent(None if are_tags else parts[-1].classes, first.form))
        )
        splits.append(np.full(len(other.table.cells), split))
    return parts, np.concatenate(splits).astype("U5")


def _is_workbook(data: str | Path | pd.DataFrame) -> bool:
    return not isinstance(data, pd.DataFrame) and suffix_format(Path(data)) == "xlsx"


def _with_features(sources: list[Source], options: ReadingOptions) -> list[Source]:
    """One array holds the user's features for the rows of all files, in order."""
    if options.features is None:
        return sources
    array, sizes = read_array(options.features), [len(each.table.cells) for each in sources]
    require(
        len(sources) == 1 or array.shape[:1] == (sum(sizes),),
        f"{options.features} has shape {array.shape}, but this data set needs {sum(sizes):,} rows: "
        "one for each of your rows, in their order.",
    )
    own = np.split(array, np.cumsum(sizes)[:-1]) if len(sources) > 1 else [options.features]
    return [
        replace(each, features=read_features(part, each.table, each.name))
        for each, part in zip(sources, own, strict=True)
    ]
