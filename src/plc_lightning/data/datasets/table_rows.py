"""The inputs of a user's training table and of its validation and test files."""

import logging
from collections.abc import Sequence
from itertools import accumulate, chain

import numpy as np
import torch
from torch import Tensor

from plc_lightning.correction.equal_rows import linked_groups
from plc_lightning.data.augment import IMAGENET_MEAN, IMAGENET_STD, BatchTransform
from plc_lightning.data.embeddings.ngrams import ngram_features
from plc_lightning.data.features.pipeline import EncodedRows, FeaturePipeline
from plc_lightning.data.features.preprocessing import Pixels, RawTexts
from plc_lightning.data.features.row_inputs import RowInputs
from plc_lightning.data.files.labelled_table import LabelledTable
from plc_lightning.data.images import ImageFiles
from plc_lightning.errors import require

log = logging.getLogger(__name__)


def raw_texts(inputs: RowInputs) -> RawTexts:
    require(inputs.texts, "This model reads text, and the table has none. Name it with data.text_column.")
    return RawTexts(tuple(inputs.texts))


def raw_images(inputs: RowInputs) -> Pixels:
    """They get the sizes of `data=folder`."""
    require(
        inputs.images, "This model reads images, and the table has none. Name them with data.image_column."
    )
    return Pixels(
        next(iter(inputs.images)),
        (3, 72, 72),
        BatchTransform(IMAGENET_MEAN, IMAGENET_STD, 64, flip=True),
        whole=True,
    )


class TableRows:
    """The rows of all files, in order. Making it runs the encoders, which find the unreadable rows."""

    def __init__(
        self,
        tables: Sequence[LabelledTable],
        first: RowInputs,
        preprocessing: FeaturePipeline | RawTexts | Pixels,
        device: str,
        embeddings: list[np.ndarray] | None = None,
    ) -> None:
        """`embeddings` are those of the first table, if it has been encoded already."""
        self.preprocessing, self._device = preprocessing, device
        if not isinstance(preprocessing, FeaturePipeline):
            first = preprocessing.find(tables[0])
        self._inputs = [first, *map(preprocessing.find, tables[1:])]
        log.warning(f"Training on {first}.")
        if isinstance(preprocessing, FeaturePipeline):
            self._encoded = (
                [] if embeddings is None else [EncodedRows(first, embeddings, [{}] * len(embeddings))]
            )
            self._encoded += [
                preprocessing.encode(each, device) for each in self._inputs[len(self._encoded) :]
            ]
            faults = [each.unreadable() for each in self._encoded]
        else:
            faults = [*map(preprocessing.unreadable, self._inputs)]
        self._sizes = [len(table.cells) for table in tables]
        starts = accumulate(self._sizes, initial=0)
        self.unreadable = {
            start + row: f"{table.source}: {fault}"
            for table, start, found in zip(tables, starts, faults, strict=False)
            for row, fault in found.items()
        }

    def fit(self, rows: np.ndarray) -> None:
        """To `rows` of the first file, unless the pipeline came fitted."""
        if isinstance(self.preprocessing, FeaturePipeline) and self.preprocessing.scaling is None:
            self.preprocessing = self.preprocessing.fit(self._encoded[0], rows)

    def copies(self, rows: np.ndarray) -> np.ndarray:
        """For each of `rows`, a number that it shares with its copies. No label is looked at."""
        # Late: they load torch's searches, for which a refusal should not wait.
        from plc_lightning.data.features.copies import first_copies
        from plc_lightning.data.features.copy_pairs import image_pairs

        def of_rows(kind: str) -> list[list[str]]:
            files = zip(*(getattr(each, kind).values() for each in self._inputs), strict=True)
            return [np.array([*chain(*column)], object)[rows].tolist() for column in files]

        texts, images = of_rows("texts"), of_rows("images")
        if isinstance(self.preprocessing, Pixels):
            return linked_groups(len(rows), image_pairs(images[0]))
        if isinstance(self.preprocessing, RawTexts):
            return first_copies([ngram_features([*map(" ".join, zip(*texts, strict=True))])], texts=texts)
        pipeline = self.preprocessing.fit(self._encoded[0], np.arange(self._sizes[0]))
        embeddings, columns = zip(*map(pipeline.blocks, self._encoded), strict=True)
        joined = [
            np.concatenate(each)[rows] for each in zip(*map(pipeline.one_a_column, embeddings), strict=True)
        ]
        return first_copies(
            joined, None if columns[0] is None else np.concatenate(columns)[rows], texts, images
        )

    @property
    def embedding_widths(self) -> tuple[int, ...] | None:
        if not isinstance(self.preprocessing, FeaturePipeline):
            return None
        return tuple(each.shape[1] for each in self._encoded[0].embeddings)

    def name_scores(self, words: Sequence[str], rows: np.ndarray) -> np.ndarray | None:
        """Of `rows` of the first file."""
        if not isinstance(self.preprocessing, FeaturePipeline):
            return None
        return self.preprocessing.name_scores(
            [each[rows] for each in self._encoded[0].embeddings], words, self._device
        )

    def inputs(self, rows: np.ndarray) -> Tensor | ImageFiles:
        if isinstance(self.preprocessing, FeaturePipeline):
            return torch.from_numpy(np.concatenate([*map(self.preprocessing.matrix, self._encoded)])[rows])
        if isinstance(self.preprocessing, RawTexts):
            return torch.empty(len(rows), 0)
        paths = [path for each in self._inputs for column in each.images.values() for path in column]
        return self.preprocessing.images([paths[row] for row in rows])

    def texts(self, rows: np.ndarray) -> list[str] | None:
        texts = [text for each in self._inputs for text in each.joined_texts()]
        return [texts[row] for row in rows] if texts else None
