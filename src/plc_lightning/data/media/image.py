"""A column of images: paths, names of files that lie beside the table, or images that the format embeds."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from statistics import mean
from typing import Literal, Self

import numpy as np

from plc_lightning.data.embeddings.defaults import default_image_encoder
from plc_lightning.data.files.cells import listed
from plc_lightning.data.files.image_folders import IMAGE_SUFFIXES, list_images
from plc_lightning.data.files.labelled_table import LabelledTable
from plc_lightning.data.files.options import OptionNames
from plc_lightning.data.media.medium import SAMPLE_ROWS, sample_cells, stripped_texts
from plc_lightning.errors import require


@dataclass(frozen=True)
class ImageColumn:
    column: str
    encoder: str
    #: The typical shorter side of the fitted images, which may set the encoder's input size.
    side: int = 0
    #: Whether the encoder may use 8-bit products. They then serve on every device, to keep features alike.
    fast: bool = False
    #: Whether all of an image is seen, not only its central square.
    whole: bool = False
    fingerprint: str | None = None
    kind: Literal["image"] = "image"

    @staticmethod
    def described(column: str) -> str:
        return f"the images named in {column!r}"

    @staticmethod
    def guess(table: LabelledTable, names: Sequence[str]) -> list[str]:
        declared = [name for name in names if name in table.images]
        return declared or [name for name in names if are_image_names(sample_cells(table.cells[name]))]

    @staticmethod
    def read(table: LabelledTable, column: str) -> list[str]:
        """Each row's path, from the table's folder or the working folder.

        Bare names are looked for nearby.
        """
        if column in table.images:
            return table.images[column]()
        cells = [cell.replace("\\", "/") for cell in stripped_texts(table.cells[column])]
        filled = [*filter(None, cells)]
        sample, roots = filled[:: len(filled) // SAMPLE_ROWS + 1], [table.folder, Path()]
        found = [sum(os.path.isfile(root / cell) for cell in sample) for root in roots]  # noqa: PTH113 (never raises)
        root, files = (roots[np.argmax(found)], {}) if any(found) else _beside(table, column, sample)
        return [cell and str(root / files.get(cell, cell)) for cell in cells]

    @staticmethod
    def content(cells: Sequence[str]) -> bytes:
        from plc_lightning.data.images import checksums

        return checksums([*filter(os.path.isfile, cells)])

    @classmethod
    def for_cells(
        cls, column: str, cells: Sequence[str], encoder: str | None, fast: bool, option: OptionNames
    ) -> list[Self]:
        from plc_lightning.data.images import typical_side

        encoder = encoder or default_image_encoder(len(cells), fast)
        return [cls(column, encoder, typical_side(cells), fast, whole=True)]

    def encode(self, columns: Mapping[str, Sequence[str]], device: str) -> tuple[np.ndarray, dict[int, str]]:
        from plc_lightning.data.embeddings.encoding import encode_images

        cells = columns[self.column]
        features, faults = encode_images(
            cells, self.encoder, device, self.side, fast=self.fast, whole=self.whole
        )
        empty = {row: f"Row {row} has no path in {self.column!r}." for row in faults if not cells[row]}
        return features.numpy(), faults | empty

    def encode_names(self, names: Sequence[str], device: str) -> np.ndarray | None:
        from plc_lightning.data.embeddings.encoding import encode_captions

        # Image-text models learnt from captions, and match a bare noun less well.
        captions = [name if len(name.split()) > 3 else f"a photo of a {name}." for name in names]
        features = encode_captions(captions, self.encoder, device)
        return None if features is None else features.numpy()


def are_image_names(sample: list[str]) -> bool:
    suffixes = tuple(IMAGE_SUFFIXES)
    return bool(sample) and mean(cell.lower().endswith(suffixes) for cell in sample) > 0.5


def _beside(table: LabelledTable, column: str, sample: list[str]) -> tuple[Path, dict[str, str]]:
    """The one folder, at or just below the table's, that holds the images; and their paths in it by name.

    A name may lack its suffix, and the folders that it lies in.
    """
    folders: dict[str, dict[str, str]] = {}
    uses: Counter[tuple[str, str]] = Counter()
    for path in map(PurePosixPath, list_images(table.folder)):
        top = path.parts[0] if path.parent.parts else ""
        inner = path.relative_to(top)
        for name in {str(inner), str(inner.with_suffix("")), inner.name, inner.stem}:
            folders.setdefault(top, {})[name] = str(inner)
            uses[top, name] += 1
    holding = [
        top for top, files in folders.items() if sum(map(files.__contains__, sample)) > len(sample) / 2
    ]
    require(
        holding,
        f"The images in {column!r} ({listed(sample[:2])}) were not found. A path must be absolute, or start "
        f"at the table's folder ({table.folder.resolve()}), at one inside it, or at the working folder.",
    )
    # `train.csv` beside `train/` and `test/`, whose images are both numbered from 1.
    own = [top for top in holding if top.startswith(Path(table.source).name.partition(".")[0])]
    top, *others = own if len(own) == 1 else holding
    require(
        not others and all(uses[top, cell] < 2 for cell in sample),
        f"The names in {column!r} ({listed(sample[:2])}) fit several images, under {listed(holding)}. Write "
        "each image's path from the table's folder.",
    )
    return table.folder / top, {name: path for name, path in folders[top].items() if uses[top, name] == 1}
