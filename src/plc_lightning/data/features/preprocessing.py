"""What a run stores of how its rows became inputs: a `FeaturePipeline`, or a form that needs no encoder."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

import torch
from torch import Tensor

from plc_lightning.correction.space import EMBEDDING_WIDTH
from plc_lightning.data.augment import BatchTransform
from plc_lightning.data.features.pipeline import FeaturePipeline
from plc_lightning.data.features.row_inputs import RowInputs, find_inputs
from plc_lightning.data.features.spans import find_spans
from plc_lightning.data.features.stored import StoredFeatures
from plc_lightning.data.files.labelled_table import LabelledTable
from plc_lightning.data.images import (
    ImageFiles,
    SquashedImages,
    open_image,
    square_pixels,
    unreadable_headers,
)
from plc_lightning.data.media.image import ImageColumn
from plc_lightning.data.media.text import TextColumn
from plc_lightning.data.record import DataRecord
from plc_lightning.models.pieces import Text, as_pair


@dataclass(frozen=True)
class RawTexts:
    """The columns that a network reads itself, as text."""

    columns: tuple[str, ...]
    #: Whether the first column and the others are a pair of texts. If not, all are joined into one.
    paired: bool = False
    #: Of the others: those that name a span of the first, and those that are read with their column's name.
    spans: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    kind: Literal["raw_texts"] = "raw_texts"

    @classmethod
    def of(cls, inputs: RowInputs) -> Self:
        """The form for the texts and categories among `inputs`, with the longest text first."""
        longest, spans = find_spans(texts := inputs.of_kind("text"))
        columns = dict.fromkeys([longest, *texts, *inputs.categories])
        return cls(tuple(columns), True, tuple(spans), tuple(inputs.categories))

    def texts(self, inputs: RowInputs) -> Sequence[Text]:
        if not self.paired:
            return inputs.joined_texts()
        rows = zip(*inputs.of_kind("text").values(), strict=True)
        return [
            as_pair(dict(zip(self.columns, row, strict=True)), self.spans, self.categories) for row in rows
        ]

    def find(self, table: LabelledTable) -> RowInputs:
        return find_inputs(table, dict.fromkeys(self.columns, TextColumn))

    def unreadable(self, inputs: RowInputs) -> dict[int, str]:
        return {row: f"Row {row} has no text." for row, text in enumerate(inputs.joined_texts()) if not text}


@dataclass(frozen=True)
class Pixels:
    """The column of images that a network reads itself, and the form in which it gets them."""

    column: str
    #: Of an image before `transform`: channels, height, width.
    shape: tuple[int, ...]
    transform: BatchTransform
    #: Whether an image is squashed to that shape, rather than cropped.
    squashed: bool = False
    #: Whether all of an image is seen, not only its central square.
    whole: bool = False
    kind: Literal["pixels"] = "pixels"

    @property
    def columns(self) -> list[str]:
        return [self.column]

    def find(self, table: LabelledTable) -> RowInputs:
        return find_inputs(table, {self.column: ImageColumn})

    def unreadable(self, inputs: RowInputs) -> dict[int, str]:
        return unreadable_headers(*inputs.of_kind("image").values())

    def images(self, paths: Sequence[str]) -> Tensor | ImageFiles:
        channels, size = self.shape[:2]
        if channels == 3:
            return (SquashedImages if self.squashed else ImageFiles)(paths, size, self.whole)
        grey = (open_image(path, size, self.whole).convert("L").convert("RGB") for path in paths)
        return torch.stack([square_pixels(image, size, self.whole)[:1] for image in grey])


Preprocessing = FeaturePipeline | StoredFeatures | RawTexts | Pixels


def number_features(form: Preprocessing | None) -> range:
    """Where a table's own numbers stand among the features. An embedding's many numbers count as none."""
    start, count = 0, form.width if isinstance(form, StoredFeatures) else 0
    if isinstance(form, FeaturePipeline) and form.scaling is not None:
        start, count = len(form.scaling.mean), len(form.numbers)
    return range(start, start + count * (count < EMBEDDING_WIDTH))


def preprocessing_of(record: DataRecord) -> Preprocessing | None:
    """The record's own preprocessing, or else that of its inputs as they are. None for other inputs."""
    if isinstance(record.preprocessing, Preprocessing):
        return record.preprocessing
    shape = tuple(record.train.inputs[0].shape)
    if type(record.transform) is BatchTransform:
        inputs = record.train.inputs
        whole = not isinstance(inputs, ImageFiles) or inputs.whole
        return Pixels("path", shape, record.transform, isinstance(inputs, SquashedImages), whole)
    return StoredFeatures(shape[0]) if record.transform is None and len(shape) == 1 else None
