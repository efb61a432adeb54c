"""New rows' numbers and dates, read as the training rows' were unless they are plainly written otherwise."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from plc_lightning.data.features.columns import NumberColumn
from plc_lightning.data.files.cells import Column, as_text
from plc_lightning.data.files.labelled_table import LabelledTable
from plc_lightning.data.files.numerals import (
    DATE_FORMS,
    DAY_SECONDS,
    MOMENT,
    NUMBER_FORMS,
    NUMERIC_SHARE,
    Numbers,
    fullest_reading,
    is_missing,
    numbers_as,
)
from plc_lightning.errors import InputError

#: Fewer cells in another notation are slips, which say nothing of how other cells are meant.
MIN_WITNESSES, MIN_WITNESS_SHARE = 2, 0.1


def read_new_numbers(
    table: LabelledTable, columns: Sequence[tuple[NumberColumn, Column]]
) -> dict[str, Numbers]:
    """Each trained column's numbers, by its name, from the cells of `table` that stand beside it."""
    readings = [_Readings(trained, cells) for trained, cells in columns]
    found = {}
    # `1.500` can be read either way, but a table has one decimal mark.
    marks = {each.form for each in readings if each.form in NUMBER_FORMS and each.is_written_otherwise(0.5)}
    marks -= {each.form for each in readings if each.form in marks and each.for_own.any()}
    for each in readings:
        name, values = each.trained.column, each.values(each.form in marks)
        odd = each.unread & np.isnan(values)
        if odd.sum() > (1 - NUMERIC_SHARE) * len(odd):
            row = int(odd.argmax())
            kind, example = ("number", "1234.5") if each.form in NUMBER_FORMS else ("date", "2024-01-31")
            raise InputError(
                f"{table.source}, {table.place(row)}, has {as_text(each.cells)[row].as_py()!r} in {name!r}, "
                f"where the training rows have a {kind}. Write each as {example}, or leave the cell empty."
            )
        found[name] = Numbers(values, each.form, odd)
    return found


class _Readings:
    """A column in the training rows' notation, `own`, and in the best `other` one. NaN is a cell not read."""

    def __init__(self, trained: NumberColumn, cells: Column) -> None:
        self.trained, self.cells, self.form = trained, cells, trained.notation
        self.own = numbers_as(cells, self.form).values
        if trained.may_be_dates and np.isnan(self.own).all():
            self.form, self.own = MOMENT, numbers_as(cells, MOMENT).values
        if self.form == MOMENT and trained.std > DAY_SECONDS:
            # It was stored as dates, so nothing but these cells says whether 01/02 is in January.
            days = fullest_reading(cells, DATE_FORMS, np.isfinite(self.own))
            self.own = np.where(np.isnan(days), np.nan, self.own)
        gaps = np.isnan(self.own)
        #: The cells that are filled, but not in the training rows' notation.
        self.unread = gaps & ~is_missing(as_text(cells)) if gaps.any() else gaps

    @cached_property
    def other(self) -> np.ndarray:
        if self.form == MOMENT:
            return self.own
        forms = NUMBER_FORMS if self.form in NUMBER_FORMS else DATE_FORMS
        return fullest_reading(self.cells, [form for form in forms if form != self.form], self.unread)

    @property
    def for_own(self) -> np.ndarray:
        return np.isfinite(self.own) & np.isnan(self.other)

    def is_written_otherwise(self, share: float) -> bool:
        """Whether `share` of the filled cells make sense only in the other notation."""
        is_far = self.trained.is_far(self.own)
        if not (self.unread.any() or is_far.any()):
            return False
        # Beside training rows of about 5, the mark in `5,123` does not part thousands.
        is_smaller = is_far & (np.abs(self.other) < np.abs(self.own)) & ~self.trained.is_far(self.other)
        witnesses = np.isfinite(self.other[self.unread | is_smaller]).sum()
        filled = np.isfinite(self.own).sum() + self.unread.sum()
        return bool(witnesses >= max(MIN_WITNESSES, share * filled, self.for_own.sum() + 1))

    def values(self, is_table_written_otherwise: bool) -> np.ndarray:
        """Each cell as it can be read. One that can be read in both ways follows its column."""
        is_other = is_table_written_otherwise or self.is_written_otherwise(MIN_WITNESS_SHARE)
        if not (is_other or self.unread.any()):
            return self.own
        own = np.where(np.isnan(self.own), self.other, self.own)
        other = np.where(np.isnan(self.other), self.own, self.other)
        return (
            other if is_other and self.trained.is_far(other).sum() <= self.trained.is_far(own).sum() else own
        )
