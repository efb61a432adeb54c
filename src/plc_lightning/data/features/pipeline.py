"""The fitted steps from a table's rows to features. Cleaning, training and prediction all take them."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self

import numpy as np

from plc_lightning.data.embeddings.defaults import DEFAULT_IMAGE_ENCODER, default_text_encoder
from plc_lightning.data.features.columns import CategoryColumn, NumberColumn, column_features
from plc_lightning.data.features.encoded_columns import ImageColumn, TextColumn
from plc_lightning.data.features.row_inputs import RowInputs, find_inputs
from plc_lightning.data.features.scaling import Scaling
from plc_lightning.data.files.labelled_table import LabelledTable
from plc_lightning.data.files.options import FLAGS, OptionNames
from plc_lightning.errors import require

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class EncodedRows:
    """A table's inputs once the encoders have run. The lists have an item for each encoded column."""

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
        cls, inputs: RowInputs, encoder: str | Path | None = None, option: OptionNames = FLAGS
    ) -> Self:
        """Not yet fitted. One name cannot serve both kinds, so beside images, text has the default."""
        require(
            encoder is None or inputs.media,
            f"The encoder {encoder} needs images or text, and the input has none. Leave it out, or name a "
            f"column with {option('image_column')} or {option('text_column')}.",
        )
        of_images, of_texts = (encoder, None) if inputs.images else (None, encoder)
        return cls(
            tuple(
                ImageColumn.of(name, paths, str(of_images or DEFAULT_IMAGE_ENCODER))
                for name, paths in inputs.images.items()
            ),
            tuple(
                TextColumn(name, str(of_texts or default_text_encoder(texts, option("encoder"))))
                for name, texts in inputs.texts.items()
            ),
            tuple(NumberColumn(name, numbers.notation) for name, numbers in inputs.numbers.items()),
            tuple(map(CategoryColumn, inputs.categories)),
        )

    @property
    def media(self) -> tuple[ImageColumn | TextColumn, ...]:
        return (*self.images, *self.texts)

    @property
    def columns(self) -> list[str]:
        return [each.column for kind in (self.media, self.numbers, self.categories) for each in kind]

    def reads(self, inputs: RowInputs) -> bool:
        """Whether `inputs` are just the pipeline's columns, each of the kind that it expects."""
        own = (self.images, self.texts, self.numbers, self.categories)
        given = (inputs.images, inputs.texts, inputs.numbers, inputs.categories)
        return [[each.column for each in kind] for kind in own] == [[*kind] for kind in given]

    def find(self, table: LabelledTable) -> RowInputs:
        """The same inputs in another table."""
        images, texts = [each.column for each in self.images], [each.column for each in self.texts]
        notations = {each.column: each.notation for each in self.numbers}
        return find_inputs(table, images, texts, notations, [each.column for each in self.categories])

    def encode(self, inputs: RowInputs, device: str) -> EncodedRows:
        """The slow step. It goes through the cache, and needs no fit."""
        cells = [*inputs.images.values(), *inputs.texts.values()]
        encoded = [medium.encode(each, device) for medium, each in zip(self.media, cells, strict=True)]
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

    def warn_of_unknown_values(self, inputs: RowInputs) -> None:
        """Of gaps and categories that the fit never saw. Such rows still get features."""

        def warn(column: str, unknown: np.ndarray, fault: str, remedy: str) -> None:
            if unknown.any():
                where = (
                    f"{unknown.sum():,} of {len(unknown):,} rows, first in row {unknown.argmax()} (from 0)"
                )
                log.warning("Column %r has %s in %s. %s.", column, fault, where, remedy)

        for name in (each.column for each in self.numbers if not each.has_gaps):
            warn(
                name, np.isnan(inputs.numbers[name].values), "no number", "The training rows' mean stands in"
            )
        for each in (each for each in self.categories if not each.has_others):
            unknown = each.codes(inputs.categories[each.column]) == len(each.values)
            warn(
                each.column,
                unknown,
                "a value that no training row has",
                "It counts as none of the known ones",
            )
