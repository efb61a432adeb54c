"""The fitted steps from a table's rows to features. Cleaning, training and prediction all take them."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal, Self

import numpy as np

from plc_lightning.data.embeddings.class_names import score_class_names
from plc_lightning.data.embeddings.defaults import default_image_encoder, default_text_encoder, side_by_side
from plc_lightning.data.features.columns import CategoryColumn, NumberColumn, column_features
from plc_lightning.data.features.encoded_columns import ImageColumn, TextColumn, is_cpu
from plc_lightning.data.features.row_inputs import RowInputs, find_inputs
from plc_lightning.data.features.scaling import Scaling
from plc_lightning.data.files.cells import listed
from plc_lightning.data.files.labelled_table import LabelledTable
from plc_lightning.data.files.numerals import NUMBER_FORMS
from plc_lightning.data.files.options import FLAGS, OptionNames
from plc_lightning.errors import require

log = logging.getLogger(__name__)

FAR_DEVIATIONS, MIN_COMPARED_ROWS = 20, 10


@dataclass(frozen=True)
class EncodedRows:
    """A table's inputs once the encoders have run. The lists have an item for each of the `media`."""

    inputs: RowInputs
    #: (rows, dimensions) float32.
    embeddings: list[np.ndarray]
    #: By row, why it has no image or text.
    gaps: list[dict[int, str]]

    def unreadable(self, has_other_evidence: bool = False) -> dict[int, str]:
        """By row, why it cannot be used: an image that it names is damaged, or nothing is known of it."""
        named = zip(self.inputs.images.values(), self.gaps, strict=False)
        faults = {row: fault for paths, gaps in named for row, fault in gaps.items() if paths[row]}
        if self.gaps and not (self.inputs.plain_columns or has_other_evidence):
            empty = set(self.gaps[0]).intersection(*self.gaps)
            faults = {row: self.gaps[0][row] for row in empty} | faults
        return dict(sorted(faults.items()))

    def unparsed(self) -> dict[int, str]:
        """By row, a cell that should hold a number or a date, and holds something else."""
        return {
            row: f"Row {row} has no number or date in {name!r} that can be read."
            for name, numbers in self.inputs.numbers.items()
            if numbers.odd is not None
            for row in np.flatnonzero(numbers.odd).tolist()
        }


@dataclass(frozen=True)
class FeaturePipeline:
    """Which columns become features, by which encoders, and with which means and categories.

    >>> import pyarrow as pa
    >>> from plc_lightning.data.features.choice import choose_inputs
    >>> cells = {"kilos": [2, 6, 2, 6], "coat": ["red", "red", "grey", "grey"], "label": [*"aaab"]}
    >>> inputs = choose_inputs(LabelledTable(pa.table(cells), "label"), np.array([0, 0, 0, 1]), print)
    >>> pipeline = FeaturePipeline.choose(inputs)
    >>> encoded = pipeline.encode(inputs, "cpu")
    >>> pipeline.fit(encoded, rows=np.arange(4)).matrix(encoded)[:2].tolist()
    [[-1.0, 1.0, 0.0], [1.0, 1.0, 0.0]]
    """

    images: tuple[ImageColumn, ...] = ()
    #: A column stands here once for each of its encoders.
    texts: tuple[TextColumn, ...] = ()
    numbers: tuple[NumberColumn, ...] = ()
    categories: tuple[CategoryColumn, ...] = ()
    #: Of the encoders' features, side by side. None until the pipeline is fitted.
    scaling: Scaling | None = None
    #: Whether a missing image or text gets the mean features, as a missing number gets the mean.
    fills_gaps: bool = True
    kind: Literal["features"] = "features"

    @classmethod
    def choose(
        cls,
        inputs: RowInputs,
        encoder: str | Path | None = None,
        option: OptionNames = FLAGS,
        device: str = "auto",
    ) -> Self:
        """Not yet fitted. One name cannot serve both kinds, so beside images, text has the default."""
        require(
            encoder is None or inputs.media,
            f"The encoder {encoder} needs images or text, and the input has none. Leave it out, or name a "
            f"column with {option('image_column')} or {option('text_column')}.",
        )
        of_images, of_texts = (encoder, None) if inputs.images else (None, encoder)
        fast = bool(inputs.media) and is_cpu(device)
        return cls(
            tuple(
                ImageColumn.of(name, paths, str(of_images or default_image_encoder(len(paths), fast)), fast)
                for name, paths in inputs.images.items()
            ),
            tuple(
                TextColumn(name, each, fast, whole=True)
                for name, texts in inputs.texts.items()
                for each in side_by_side(of_texts or default_text_encoder(texts, option("encoder")))
            ),
            tuple(NumberColumn(name, numbers.notation) for name, numbers in inputs.numbers.items()),
            tuple(map(CategoryColumn, inputs.categories)),
        )

    @property
    def media(self) -> tuple[ImageColumn | TextColumn, ...]:
        return (*self.images, *self.texts)

    @property
    def columns(self) -> list[str]:
        return _names((*self.media, *self.numbers, *self.categories))

    def reads(self, inputs: RowInputs) -> bool:
        """Whether `inputs` are just the pipeline's columns, each of the kind that it expects."""
        own = [_names(self.images), _names(self.texts), _names(self.numbers), _names(self.categories)]
        given = (inputs.images, inputs.texts, inputs.numbers, inputs.categories)
        return own == [[*kind] for kind in given]

    def find(self, table: LabelledTable) -> RowInputs:
        """The same inputs in another table."""
        notations = {each.column: each.notation for each in self.numbers}
        return find_inputs(table, _names(self.images), _names(self.texts), notations, _names(self.categories))

    def find_unencoded(self, table: LabelledTable) -> RowInputs:
        """As `find`, for a table whose images are encoded already, and need not be there."""
        inputs = replace(self, images=()).find(table)
        return replace(inputs, images={name: [""] * len(table.cells) for name in _names(self.images)})

    def encode(self, inputs: RowInputs, device: str) -> EncodedRows:
        """The slow step. It goes through the cache, and needs no fit."""
        # By place: another table may spell a column's name otherwise.
        cells = dict(zip(_names(self.media), [*inputs.images.values(), *inputs.texts.values()], strict=True))
        encoded = [medium.encode(cells[medium.column], device) for medium in self.media]
        return EncodedRows(inputs, [features for features, _ in encoded], [gaps for _, gaps in encoded])

    def fit(self, encoded: EncodedRows, rows: np.ndarray) -> Self:
        """With means, deviations and categories from `rows` alone."""
        parts = []
        for features, gaps in zip(encoded.embeddings, encoded.gaps, strict=True):
            filled = np.setdiff1d(rows, list(gaps))
            parts.append(Scaling.fit(features[filled if len(filled) else rows]))
        inputs = encoded.inputs
        return replace(
            self,
            numbers=tuple(each.fit(inputs.numbers[each.column].values[rows]) for each in self.numbers),
            categories=tuple(each.fit(inputs.categories[each.column].take(rows)) for each in self.categories),
            scaling=Scaling(sum((each.mean for each in parts), ()), sum((each.scale for each in parts), ())),
        )

    def blocks(self, encoded: EncodedRows) -> tuple[list[np.ndarray], np.ndarray | None]:
        """Each encoder's features on its own scale, their gaps filled in place; and the other columns'."""
        assert self.scaling is not None
        start, inputs = 0, encoded.inputs
        for features, gaps in zip(encoded.embeddings, encoded.gaps, strict=True):
            if self.fills_gaps:
                features[list(gaps)] = self.scaling.mean[start : start + features.shape[1]]
            start += features.shape[1]
        numbers = [(each, inputs.numbers[each.column].values) for each in self.numbers]
        categories = [(each, inputs.categories[each.column]) for each in self.categories]
        return encoded.embeddings, column_features(numbers, categories) if numbers or categories else None

    def matrix(self, encoded: EncodedRows) -> np.ndarray:
        """float32 (rows, dimensions) for a network: all blocks side by side, standardised."""
        assert self.scaling is not None
        embeddings, columns = self.blocks(encoded)
        return self.scaling.apply_(np.hstack(embeddings if columns is None else [*embeddings, columns]))

    def one_a_column(self, embeddings: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Each column's first encoder: the second of the English pair puts all texts close together."""
        names = [each.column for each in self.media]
        return [
            each for place, each in enumerate(embeddings) if not names or names.index(names[place]) == place
        ]

    def name_scores(
        self, embeddings: Sequence[np.ndarray], words: Sequence[str], device: str
    ) -> np.ndarray | None:
        """(rows, classes): how well each row matches each class's words, on average over the encoders."""
        found = [
            score_class_names(features, words, partial(medium.encode_names, device=device))
            for medium, features in zip(self.media, embeddings, strict=False)
        ]
        # Encoders' cosines differ in their spread.
        scores = [each / (np.nanstd(each - each.mean(0)) + 1e-9) for each in found if each is not None]
        return np.mean(scores, axis=0) if scores else None

    def far_off(self, inputs: RowInputs) -> list[str]:
        """Columns in which most rows are beyond the fitted scale, as in other units. Dates may move on."""
        return [
            each.column
            for each in self.numbers
            if each.notation in NUMBER_FORMS
            and len(values := inputs.numbers[each.column].values) >= MIN_COMPARED_ROWS
            and (np.abs(values - each.mean) > FAR_DEVIATIONS * each.std).mean() > 0.5
        ]

    def warn_of_unknown_values(self, inputs: RowInputs, tell: Callable[[str], None] = log.warning) -> None:
        """Of gaps and categories that the fit never saw. Such rows still get features."""

        def warn(column: str, unknown: np.ndarray, fault: str, remedy: str) -> None:
            if unknown.any():
                where = (
                    f"{unknown.sum():,} of {len(unknown):,} rows, first in row {unknown.argmax()} (from 0)"
                )
                tell(f"Column {column!r} has {fault} in {where}. {remedy}.")

        if far := self.far_off(inputs):
            tell(
                f"Most numbers in {listed(far)} lie far outside the training rows'. Are they in other units?"
            )
        for name in (each.column for each in self.numbers if not each.has_gaps):
            values, _, odd = inputs.numbers[name]
            gaps = np.isnan(values) if odd is None else np.isnan(values) & ~odd
            warn(name, gaps, "no number", "The training rows' mean stands in")
        for each in (each for each in self.categories if not each.has_others):
            unknown = each.codes(inputs.categories[each.column]) == len(each.values)
            warn(
                each.column,
                unknown,
                "a value that no training row has",
                "It counts as none of the known ones",
            )


def _names(columns: Sequence[ImageColumn | TextColumn | NumberColumn | CategoryColumn]) -> list[str]:
    return [*dict.fromkeys(each.column for each in columns)]
