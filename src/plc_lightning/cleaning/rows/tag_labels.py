"""Multi-label data: any number of tags a row."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from plc_lightning.cleaning.rows.labels import Labels, Proposal, any_in_row, as_written
from plc_lightning.correction.votes import answered_tags
from plc_lightning.data.files.cells import as_text, is_text
from plc_lightning.data.files.classes import UNLABELLED
from plc_lightning.data.files.formats.rows import Label
from plc_lightning.data.files.formulas import unescape
from plc_lightning.data.files.tag_cells import tags_as_text
from plc_lightning.errors import require

MAX_TAGS = 2_000
#: Rows × tags. Each cell takes about 60 bytes while the model is fitted.
MAX_CELLS = 50_000_000
TAG_COLUMNS = ("missing_tags", "wrong_tags")


@dataclass(frozen=True, kw_only=True)
class Tags(Labels):
    """Labels with any number of tags a row. Values are (N, C) bool, and a row with no tag is labelled so."""

    #: (N, C) that the tag belongs on the row. NaN for a row that could not be read.
    probability: np.ndarray
    #: `probability` as it would be without the row's own check. None where unknown.
    held_out: np.ndarray | None = None
    #: Between the tags in a cell. None where a cell is a list.
    separator: str | None = None

    @classmethod
    def of(cls, rows: Sequence[Sequence[str]], separator: str | None, first: Sequence[str] = ()) -> Self:
        """Each row's tags as a matrix, with a column for each tag, from those that come `first`.

        >>> tags = Tags.of([["b", "a"], [], ["a"]], None)
        >>> tags.names, tags.given.astype(int).tolist()
        (['a', 'b'], [[1, 1], [0, 0], [1, 0]])
        """
        names = [*dict.fromkeys([*first, *sorted({tag for row in rows for tag in row})])]
        require(
            len(names) <= MAX_TAGS and len(names) * len(rows) <= MAX_CELLS,
            f"{len(names):,} different tags on {len(rows):,} rows are past the limit of {MAX_TAGS:,} "
            f"tags and {MAX_CELLS:,} rows × tags. Check the separator, leave out rare tags, or split the "
            "rows into parts.",
        )
        places, given = (
            {name: place for place, name in enumerate(names)},
            np.zeros((len(rows), len(names)), bool),
        )
        for row, own in enumerate(rows):
            given[row, [places[name] for name in own]] = True
        arrays = {
            "given": given,
            "checked": np.full(given.shape, -1, np.int8),
            "probability": given.astype(float),
        }
        return cls(names=names, separator=separator, **arrays, **cls._unjudged(len(rows)))

    def _with_numbered_checks(self, checks: Mapping[int, list[int]], known: int) -> Self:
        given = np.pad(self.given[:, :known], [(0, 0), (0, len(self.names) - known)])
        checked = np.full(given.shape, -1, np.int8)
        for row, numbers in checks.items():
            checked[row] = np.isin(range(len(self.names)), numbers)
        return replace(self, given=given, checked=checked)

    @property
    def is_labelled(self) -> np.ndarray:
        return np.ones(len(self.given), bool)

    @property
    def knows_held_out(self) -> bool:
        return True

    @property
    def doubt(self) -> np.ndarray:
        """(N, C) the probability that a tag is wrong where the row has it, and missing where it does not."""
        return np.where(self.given, 1 - self.probability, self.probability)

    def without_own_checks(self) -> Self:
        return self if self.held_out is None else replace(self, probability=self.held_out)

    def proposal(self, min_confidence: float) -> Proposal:
        doubt = as_written(self.without_own_checks().doubt)
        # A tag is there or not, so a change must at least be likelier than none.
        flips, worst = (doubt > 0.5) & (doubt >= min_confidence), np.max(doubt, axis=1)
        return Proposal(self.given ^ flips, np.isnan(worst), worst > 0.5, any_in_row(flips))

    def is_sure(self, least: float) -> np.ndarray:
        worst = self.without_own_checks().doubt.max(1)
        return np.maximum(worst, 1 - worst) >= least

    def may_be_outlier(self) -> np.ndarray:
        return self.is_labelled

    def as_classes(self, values: np.ndarray) -> np.ndarray:
        return np.full(len(values), UNLABELLED)

    def answers(self, votes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return answered_tags(votes, len(self.names))

    @property
    def answer_names(self) -> list[str]:
        return [*self.names, "no tag"]

    def spelt(self, values: np.ndarray) -> list[Label]:
        return [[self.names[tag] for tag in np.flatnonzero(row)] for row in values]

    def write_cell(self, check: tuple[str, ...]) -> str:
        return json.dumps([*map(unescape, check)])

    def result_cells(self, typed: pa.ChunkedArray | None, corrected: np.ndarray) -> dict[str, pa.Array]:
        def cells(values: np.ndarray) -> pa.Array:
            return pa.array(
                [tags_as_text(tags, self.separator) for tags in self.spelt(values)], pa.large_string()
            )

        given = as_text(typed) if typed is not None and is_text(typed) else cells(self.given)
        return {
            "given_label": given,
            "corrected_label": pc.if_else(any_in_row(corrected != self.given), cells(corrected), given),
            "suggested_label": cells(self.probability > 0.5),
            **dict(zip(TAG_COLUMNS, map(cells, self._missing_and_wrong()), strict=True)),
        }

    def counts(self, corrected: np.ndarray) -> list[np.ndarray]:
        counted = (self.given, self.given & ~corrected, corrected & ~self.given, corrected[~self.dropped])
        return [each.sum(0) for each in counted]

    def doubted_tags(self) -> dict[str, int]:
        missing, wrong = self._missing_and_wrong()
        return {"missing": int(missing.sum()), "wrong": int(wrong.sum())}

    def _missing_and_wrong(self) -> tuple[np.ndarray, np.ndarray]:
        doubted = self.doubt > 0.5
        return doubted & ~self.given, doubted & self.given

    def __str__(self) -> str:
        return f"with {len(self.names):,} tags"
