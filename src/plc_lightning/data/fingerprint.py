"""A content hash that tells when the data behind a config has changed."""

import hashlib

from torch import Tensor

from plc_lightning.data.images import ImageFiles
from plc_lightning.data.record import DataRecord


def fingerprint(record: DataRecord) -> str:
    """Of every split's labels and inputs. Streamed images count by their names and sizes."""
    digest = hashlib.sha256()
    for split in record.splits.values():
        for part in (split.labels, split.inputs):
            if isinstance(part, Tensor):
                digest.update(part.contiguous().numpy().data)
            elif isinstance(part, ImageFiles):
                digest.update(part.fingerprint().encode())
    return digest.hexdigest()
