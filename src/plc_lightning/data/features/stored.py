"""Features that the user made."""

from dataclasses import dataclass
from typing import Literal

from plc_lightning.data.features.scaling import Scaling


@dataclass(frozen=True)
class StoredFeatures:
    """The rows of the user's own `.npy` file."""

    width: int
    scaling: Scaling = Scaling()  # noqa: RUF009 (frozen)
    kind: Literal["stored_features"] = "stored_features"

    @property
    def columns(self) -> list[str]:
        return []
