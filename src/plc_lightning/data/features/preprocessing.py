"""What a run stores of how its rows became inputs: a `FeaturePipeline`, or a form that needs no encoder."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor

from plc_lightning.data.augment import BatchTransform
from plc_lightning.data.features.pipeline import FeaturePipeline
from plc_lightning.data.features.row_inputs import RowInputs, find_inputs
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


@dataclass(frozen=True)
class RawTexts:
    """The columns of text that a network reads itself."""

    columns: tuple[str, ...]
    kind: Literal["raw_texts"] = "raw_texts"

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
