"""Write down what a table's rows were judged by, and find the same in another table."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from plc_lightning.data.embeddings.defaults import DEFAULT_TEXT_ENCODER
from plc_lightning.data.images import typical_side
from plc_lightning.data.tabular.cells import as_text, find_column
from plc_lightning.data.tabular.columns import ColumnFeatures, Fitted
from plc_lightning.data.tabular.media import Images, Texts, locate_images, not_found
from plc_lightning.data.tabular.table_files import LabelledTable
from plc_lightning.data.tabular.table_inputs import Columns, RowInputs
from plc_lightning.errors import InputError

#: Plain data. `images` and `texts` are lists of {"column", "encoder"}, for images with their typical "side"
#: too. `columns` has what was fitted to each other column.
Description = dict[str, Any]
SAME_COLUMNS = "It needs the columns that the training rows have."


def describe_inputs(inputs: RowInputs, encoder: str | None) -> Description:
    """Of a table that has both images and text, `encoder` is the one for the images."""
    text_encoder = None if inputs.images else encoder
    return {
        "images": [
            {
                "column": each.column,
                "encoder": encoder or each.default_encoder(),
                "side": typical_side(each.paths),
            }
            for each in inputs.images
        ],
        "texts": [
            {"column": each.column, "encoder": text_encoder or DEFAULT_TEXT_ENCODER} for each in inputs.texts
        ],
        "columns": inputs.columns.features.fitted if inputs.columns else {},
    }


def find_inputs(described: Description, table: LabelledTable, path: Path) -> RowInputs:
    """The described columns of `table`, which was read from `path`."""
    cells = table.cells

    def own(name: str | None) -> str:
        return find_column(cells.column_names, name or "path", path, SAME_COLUMNS)

    images = []
    for name in (own(each["column"]) for each in described.get("images", ())):
        found = (
            Images(name, table.images[name]())
            if name in table.images
            else locate_images(cells, name, path.parent)
        )
        if found is None:
            raise InputError(not_found(cells, name, path.parent))
        images.append(found)
    texts = [
        Texts(own(each["column"]), as_text(cells[own(each["column"])])) for each in described.get("texts", ())
    ]
    fitted = described.get("columns")
    return RowInputs(images, texts, Columns(apply_columns(fitted, table, path)) if fitted else None)


def apply_columns(fitted: dict[str, Fitted], table: LabelledTable, path: Path) -> ColumnFeatures:
    features = ColumnFeatures()
    for name, each in fitted.items():
        features.add(name, table.cells[find_column(table.cells.column_names, name, path, SAME_COLUMNS)], each)
    return features


def encode_media(
    described: Description, inputs: RowInputs, rows: int, device: str = "auto"
) -> tuple[Tensor, dict[int, str]]:
    """The features (rows, dimensions) of all images and texts, side by side, and why a row is unreadable.

    A damaged image makes it so. An empty cell does only if the row has nothing else.
    """
    encoded = [
        *(
            images.encode(each["encoder"], device, each["side"])
            for images, each in zip(inputs.images, described.get("images", ()), strict=True)
        ),
        *(
            texts.encode(each["encoder"], device)
            for texts, each in zip(inputs.texts, described.get("texts", ()), strict=True)
        ),
    ]
    unreadable = {
        row: fault
        for part, (_, faults) in zip(inputs.media, encoded, strict=True)
        for row, fault in faults.items()
        if (isinstance(part, Images) and part.paths[row])
        or (inputs.columns is None and all(row in others for _, others in encoded))
    }
    return torch.cat([torch.empty(rows, 0), *(features for features, _ in encoded)], 1), unreadable


def joined_texts(texts: Sequence[Texts]) -> list[str]:
    """Each row's text columns as one text."""
    columns = [each.stripped() for each in texts]
    return ["\n".join(filter(None, cells)) for cells in zip(*columns, strict=True)]


def with_columns(features: Tensor, columns: Sequence[ColumnFeatures]) -> Tensor:
    """`features`, then those of the columns of one table after another."""
    if not columns:
        return features
    return torch.cat([features, torch.from_numpy(np.concatenate([each.array() for each in columns]))], 1)
