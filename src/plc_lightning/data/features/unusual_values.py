"""Cells of new rows that are unlike anything that a pipeline's columns were fitted to."""

import logging
from collections.abc import Callable, Sequence

import numpy as np

from plc_lightning.data.features.columns import CategoryColumn, NumberColumn
from plc_lightning.data.features.row_inputs import RowInputs
from plc_lightning.data.files.numerals import NUMBER_FORMS

log = logging.getLogger(__name__)

#: So many rows show a change of units together, even one as small as this factor.
MIN_COMPARED_ROWS, MIN_FACTOR = 10, 1.5


def unparsed(inputs: RowInputs) -> dict[int, str]:
    """By row, a cell that should hold a number or a date, and holds something else."""
    return {
        row: f"Row {row} has no number or date in {name!r} that can be read."
        for name, numbers in inputs.numbers.items()
        if numbers.odd is not None
        for row in np.flatnonzero(numbers.odd).tolist()
    }


def far_rows(numbers: Sequence[NumberColumn], inputs: RowInputs) -> dict[int, str]:
    """By row, a number that lies far outside the training rows', as one in other units does."""
    faults = {}
    for each in numbers:
        values = inputs.numbers[each.column].values
        usual = f"{each.span[0]:g} to {each.span[1]:g}" if each.span else f"about {each.mean:g}"
        for row in np.flatnonzero(_is_far(each, values)).tolist():
            faults[row] = (
                f"Row {row} has {values[row]:g} in {each.column!r}, far outside the training rows' "
                + (f"{usual}. Is it in other units?" if each.notation in NUMBER_FORMS else "dates.")
            )
    return faults


def far_off(numbers: Sequence[NumberColumn], inputs: RowInputs) -> list[str]:
    """The columns in which most numbers lie far outside the training rows'."""
    return [
        each.column
        for each in numbers
        if _is_far(each, values := inputs.numbers[each.column].values).sum() > np.isfinite(values).sum() / 2
    ]


def warn_of_unknown_values(
    numbers: Sequence[NumberColumn],
    categories: Sequence[CategoryColumn],
    inputs: RowInputs,
    tell: Callable[[str], None] = log.warning,
) -> None:
    """Tell of far numbers, gaps and categories that the fit never saw. Such rows still get features."""

    def warn(column: str, unknown: np.ndarray, fault: str, remedy: str) -> None:
        if unknown.any():
            where = f"{unknown.sum():,} of {len(unknown):,} rows, first in row {unknown.argmax()} (from 0)"
            tell(f"Column {column!r} has {fault} in {where}. {remedy}")

    for each in numbers:
        values, _, odd = inputs.numbers[each.column]
        fault = "a number far outside the training rows'"
        warn(each.column, _is_far(each, values), fault, "Is it in other units?")
        if not each.has_gaps:
            gaps = np.isnan(values) if odd is None else np.isnan(values) & ~odd
            warn(each.column, gaps, "no number", "The training rows' mean stands in.")
    for category in (each for each in categories if not each.has_others):
        unknown = category.codes(inputs.categories[category.column]) == len(category.values)
        fault = "a value that no training row has"
        warn(category.column, unknown, fault, "It counts as none of the known ones.")


def _is_far(column: NumberColumn, values: np.ndarray) -> np.ndarray:
    """Which values are far by themselves, or belong to a batch in other units, as pounds are for kilos."""
    is_far, known = column.is_far(values), values[np.isfinite(values)]
    if (
        column.notation not in NUMBER_FORMS
        or len(known) < MIN_COMPARED_ROWS
        or column.is_outside(known).mean() <= 0.5
    ):
        return is_far
    # Other units scale the mean and the spread alike. A counter or a year that has moved on keeps its spread.
    with np.errstate(all="ignore"):
        shift, spread = np.log([known.mean() / column.mean, known.std() / column.std])
        if abs(shift) > np.log(MIN_FACTOR) and abs(spread - shift) < 0.4 * abs(shift):
            return is_far | ((np.abs(values) > 0) & ~column.is_far(values / np.exp(shift)))
    return is_far
