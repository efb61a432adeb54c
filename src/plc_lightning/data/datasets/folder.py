"""A user's own images, in one folder per class, perhaps inside `train/`, `val/` and `test/`."""

from pathlib import Path
from typing import Any

from plc_lightning.data.datasets.table import pixels_of, read_table_data
from plc_lightning.data.datasets.table_parts import BegunRun
from plc_lightning.data.intake.record import Intake
from plc_lightning.data.record import DataRecord
from plc_lightning.errors import require


def read_folder(
    path: str | Path,
    size: int = 64,
    flip: bool | None = None,
    *,
    val_fraction: float = 0.1,
    test_fraction: float = 0.1,
    _encoder: str | None = None,
    _device: str = "auto",
    _begun: BegunRun | None = None,
    _cleaned: Intake | None = None,
    **keys: Any,
) -> DataRecord:
    """The images as pixels, `size` a side, or with `_encoder` as features. `keys` are those of a table.

    Example:
        >>> record = read_folder("photos/", size=96, clean=["val", "test"])
        >>> record.train.inputs[0].shape  # uint8
        torch.Size([3, 108, 108])
    """
    require(isinstance(size, int) and size >= 8, f"size must be a whole number of 8 or more, not {size}.")
    require(Path(path).expanduser().is_dir(), f"{path} is not a folder. For a table, give data=table.")
    return read_table_data(
        path,
        val_fraction=val_fraction,
        test_fraction=test_fraction,
        _encoder=_encoder,
        _raw_images=pixels_of("path", size, bool(flip)),
        _device=_device,
        _begun=_begun,
        _cleaned=_cleaned,
        **keys,
    )
