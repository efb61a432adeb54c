"""What to tell a user whose table lacks the label column that was asked for."""

from collections import Counter
from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from plc_lightning.data.files.cells import listed, name_key
from plc_lightning.data.files.formats.class_columns import joined_name, read_marks
from plc_lightning.data.files.formats.grid import counts_up, positional_name
from plc_lightning.data.files.formats.labelling_tools import RESPONSES, named_like, tool_of
from plc_lightning.data.files.numerals import read_numbers
from plc_lightning.data.files.options import OptionNames

SAMPLE_ROWS = 2000


def label_advice(cells: pa.Table, is_grid: bool, option: OptionNames) -> str | None:
    """The option that would read `cells`, if their layout shows it. A grid's header may really be a row."""
    names, sample = cells.column_names, cells.slice(0, SAMPLE_ROWS)
    tool = tool_of(names)
    if (
        tool
        and tool.is_raw
        and named_like(tool.own, names) == [each for each in names if each not in tool.item]
    ):
        return f"This is a raw export of {tool.name}, which is not read. {tool.json_fix}"
    questions = named_like(tool.labels, names) if tool else []
    if questions := questions or [name.removesuffix(RESPONSES) for name in names if name.endswith(RESPONSES)]:
        return (
            f"The answers are in {listed(questions)}. Name one, as in {option('label_column', questions[0])}."
        )
    if is_grid and len(sample) > 1:
        if len(names) == 1 and _is_split_by_spaces([*names, *sample[0].to_pylist()]):
            return "Its cells seem to be separated by spaces. Separate them by commas or tabs."
        if len(names) > 1 and _header_is_a_row(sample):
            columns = [positional_name(place) for place in range(len(names))]
            label = _one_hot(sample.rename_columns(columns)) or columns[_likely_labels(sample)]
            return (
                f"It seems to have no header, so its columns are called {columns[0]} to {columns[-1]}. Name "
                f"that of the labels, as in {option('label_column', label)}. Otherwise, give their name "
                "in the header."
            )
    if len(set(names)) == len(names) and (joined := _one_hot(cells)):
        return (
            f"If each class has a column, give {option('label_column', joined)}. Otherwise name the column "
            f"of labels with {option('label_column')}."
        )
    return None


def _is_split_by_spaces(lines: list[str]) -> bool:
    ((words, count),) = Counter(len(line.split()) for line in lines).most_common(1)
    return words > 1 and count > 0.9 * len(lines)


def _header_is_a_row(cells: pa.Table) -> bool:
    """Whether some name is also a value of its column, or most columns of numbers are named by one."""
    if counts_up(cells.column_names):
        return False
    numeric = []
    for name, column in zip(cells.column_names[:100], cells.columns, strict=False):
        if name.strip() and pc.any(pc.equal(column, name)).as_py():
            return True
        if read_numbers(column, "", lambda _: None):
            numeric.append(read_numbers(pa.array([name]), "", lambda _: None) is not None)
    return sum(numeric) > len(numeric) / 2


def _likely_labels(cells: pa.Table) -> int:
    """The place of the last or the first column, whichever has fewer values, or of any that has few."""
    counts = [pc.count_distinct(column).as_py() for column in cells.columns]
    few = [place for place, count in enumerate(counts) if 1 < count <= len(cells) / 2]
    return min(
        [place for place in few[::-1] if place in (0, len(counts) - 1)] or few or [0], key=counts.__getitem__
    )


def _one_hot(cells: pa.Table) -> str | None:
    """The joined name of neighbouring columns of marks: the widest run with one mark a row, or else all."""
    names = cells.column_names
    marks = {name: read_marks(cells[name]) for name in names if (read_marks(cells[name][:50]) >= 0).all()}
    marks = {name: each for name, each in marks.items() if each.min(initial=0) == 0 and name_key(name)}
    runs = [list(run) for is_marks, run in groupby(names, marks.__contains__) if is_marks]
    columns = max(runs, key=len, default=[])
    exclusive = []
    for start in range(min(len(columns), 100)):
        total, end = np.zeros(len(cells), np.int8), start
        while end < len(columns) and not (total & marks[columns[end]]).any():
            total, end = total | marks[columns[end]], end + 1
        if end - start > 1 and total.sum() > 0.9 * len(cells):
            exclusive.append(columns[start:end])
    columns = max(exclusive, key=len, default=columns)
    return (
        joined_name(names, columns)
        if len(columns) > 1 and any(marks[name].any() for name in columns)
        else None
    )
