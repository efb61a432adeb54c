"""A column of images or of text, and the frozen encoder that reads it.

`encode` gives features (rows, dimensions), and by row why one has none. The encoders are imported late:
they load torch, for which a refusal should not wait.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np


@dataclass(frozen=True)
class ImageColumn:
    column: str
    encoder: str
    #: The typical shorter side of the fitted images, which may set the encoder's input size.
    side: int
    #: Whether the encoder may use 8-bit products. They then serve on every device, to keep features alike.
    fast: bool = False
    #: Whether all of an image is seen, not only its central square.
    whole: bool = False

    @classmethod
    def of(cls, column: str, paths: Sequence[str], encoder: str, fast: bool, whole: bool = True) -> Self:
        from plc_lightning.data.images import typical_side

        return cls(column, encoder, typical_side(paths), fast, whole)

    def encode(self, paths: Sequence[str], device: str) -> tuple[np.ndarray, dict[int, str]]:
        from plc_lightning.data.embeddings.encoding import encode_images

        features, faults = encode_images(
            paths, self.encoder, device, self.side, fast=self.fast, whole=self.whole
        )
        empty = {row: f"Row {row} has no path in {self.column!r}." for row in faults if not paths[row]}
        return features.numpy(), faults | empty

    def encode_names(self, names: Sequence[str], device: str) -> np.ndarray | None:
        """Classes' names in the space of the images. None if the encoder reads no text."""
        from plc_lightning.data.embeddings.encoding import encode_captions

        # Image-text models learnt from captions, and match a bare noun less well.
        captions = [name if len(name.split()) > 3 else f"a photo of a {name}." for name in names]
        features = encode_captions(captions, self.encoder, device)
        return None if features is None else features.numpy()


@dataclass(frozen=True)
class TextColumn:
    column: str
    encoder: str
    #: As for images.
    fast: bool = False
    #: Whether text past the encoder's limit counts.
    whole: bool = False

    def encode(self, texts: Sequence[str], device: str) -> tuple[np.ndarray, dict[int, str]]:
        empty = {
            row: f"Row {row} has no text in {self.column!r}." for row, text in enumerate(texts) if not text
        }
        return self.encode_names(texts, device), empty

    def encode_names(self, names: Sequence[str], device: str) -> np.ndarray:
        from plc_lightning.data.embeddings.encoding import encode_texts

        return encode_texts(names, self.encoder, device, fast=self.fast, whole=self.whole).numpy()


def is_cpu(device: str) -> bool:
    from plc_lightning.data.embeddings.devices import choose_device

    return choose_device(device).type == "cpu"
