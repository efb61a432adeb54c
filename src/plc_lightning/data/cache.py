"""Where results that are slow to compute are kept between runs. Deleting the folder loses only time."""

import os
from pathlib import Path


def cache_folder(kind: str) -> Path:
    return Path(os.environ.get("PLC_CACHE") or Path.home() / ".cache" / "plc-lightning") / kind
