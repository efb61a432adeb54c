"""What a language model may see of a row: the cells that its label was judged by, and nothing else."""

import base64
import hashlib
import io
import json
from functools import cached_property
from pathlib import Path, PurePath
from typing import Any

from plc_lightning.cleaning.folder.as_data import as_table
from plc_lightning.cleaning.folder.evidence_file import StoredEvidence
from plc_lightning.cleaning.rows.findings import Findings
from plc_lightning.data.features.pipeline import FeaturePipeline
from plc_lightning.data.files.cells import as_text, matching
from plc_lightning.data.media.image import ImageColumn

MAX_CELL_CHARACTERS = 6000
IMAGE_SIDE = 512
#: Only for the estimate that the user is told. Each model counts in its own way.
BYTES_A_TOKEN, TOKENS_AN_IMAGE = 4, 400

#: A message's content, as the chat API takes it.
Content = str | list[dict[str, Any]]


class Cases:
    """A cleaning's rows, without their labels, votes, keys and left-out columns.

    Attributes:
        columns: The names of what is shown. There are none where the rows were judged by features alone.
    """

    def __init__(self, findings: Findings, stored: StoredEvidence, folder: Path) -> None:
        display, form = findings.display, stored.preprocessing
        self._table, self._checksums = as_table(findings, folder), display.checksums
        used = form.columns if isinstance(form, FeaturePipeline) else []
        own = self._table.cells.column_names
        shown = [*display.image_columns, *display.text_columns, *used]
        self.columns = [*dict.fromkeys(name for each in shown for name in matching(own, each)[:1])]
        self._images = display.image_columns
        self._cells = {name: as_text(self._table.cells[name]).to_pylist() for name in self.columns}

    @cached_property
    def codes(self) -> list[str]:
        """For each row a name that its content alone decides, so that an answer outlasts edits of others."""
        parts = [
            # The folder that an image lies in may be its label, which may be edited.
            [PurePath(cell).name for cell in cells] if name in self._images else cells
            for name, cells in sorted(self._cells.items())
        ]
        parts += [] if self._checksums is None else [self._checksums.tolist()]
        rows = (json.dumps(each).encode() for each in zip(*parts, strict=True))
        return [hashlib.blake2b(each, digest_size=12).hexdigest() for each in rows]

    def content(self, row: int) -> Content:
        """The row as JSON, in which its text cannot pass for a part of the question. No path is shown."""
        pictures = [_picture(paths[row]) for paths in self._paths if paths[row]]
        return [{"type": "text", "text": self._text(row)}, *pictures] if self._images else self._text(row)

    def tokens(self, row: int) -> int:
        return tokens_in(self._text(row)) + TOKENS_AN_IMAGE * len(self._images)

    @cached_property
    def _paths(self) -> list[list[str]]:
        return [ImageColumn.read(self._table, name) for name in self._images]

    def _text(self, row: int) -> str:
        cells = {
            name: "(attached)" if name in self._images else cells[row][:MAX_CELL_CHARACTERS]
            for name, cells in self._cells.items()
        }
        return json.dumps(cells, ensure_ascii=False)


def tokens_in(text: str) -> int:
    return len(text.encode()) // BYTES_A_TOKEN + 1


def _picture(path: str) -> dict[str, Any]:
    from plc_lightning.data.images import open_image  # It loads torch.

    image, file = open_image(path, at_least=IMAGE_SIDE), io.BytesIO()
    image.thumbnail((IMAGE_SIDE, IMAGE_SIDE))
    # A file's comment may name its class.
    image.info.clear()
    image.save(file, "JPEG", quality=90)
    url = f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"
    return {"type": "image_url", "image_url": {"url": url}}
