"""Where the cleaned data came from and how it was read, so that an export can read it in the same way."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from plc_lightning.data.files.formats.parquet import list_files
from plc_lightning.data.files.image_folders import list_images

IMAGE_FOLDER, IN_MEMORY = "image_folder", "in_memory"


@dataclass(frozen=True)
class Origin:
    #: IMAGE_FOLDER, IN_MEMORY, or the name of a table's format.
    format: str = IN_MEMORY
    #: Absolute.
    path: str | None = None
    sha256: str | None = None
    label_column: str = "label"
    has_labels: bool = True
    encoding: str = "utf-8"
    sheet: str | None = None
    tag_separator: str | None = None
    #: Whether its lines or lists were votes, and the column that said whose.
    holds_votes: bool = False
    annotator_column: str | None = None


def content_sha256(path: Path, kind: str) -> str:
    """A hash of a table's bytes, or of an image folder's paths, since those are its rows and its labels."""
    if kind == IMAGE_FOLDER:
        return hashlib.sha256(b"\0".join(map(os.fsencode, list_images(path)))).hexdigest()
    if kind == "hugging_face":
        # `datasets` may add cache files of its own at any time.
        files = [file for file in sorted(path.rglob("*.arrow")) if not file.name.startswith("cache-")]
    else:
        files = list(list_files(path))
    digest = hashlib.sha256()
    for file in files:
        with file.open("rb") as opened:
            digest.update(hashlib.file_digest(opened, "sha256").digest())
    return digest.hexdigest()
