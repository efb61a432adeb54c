"""`model.json`: all that prediction needs of a run's data, so that it works without that data."""

from dataclasses import asdict, dataclass, fields
from typing import Any

from plc_lightning.data.augment import BatchTransform
from plc_lightning.data.preprocessing import describe
from plc_lightning.data.record import DataRecord
from plc_lightning.errors import InputError
from plc_lightning.runs.run_folder import RunFolder

NAME = "model.json"


@dataclass(frozen=True)
class ModelFile:
    classes: list[str]
    input_shape: list[int]
    num_rows: int
    #: As `data.preprocessing` describes it. None where a user's own reader made inputs of another form.
    preprocessing: dict[str, Any] | None

    @classmethod
    def of(cls, record: DataRecord) -> "ModelFile":
        is_known = record.preprocessing is not None or (
            len(record.input_shape) == 1
            if record.transform is None
            else type(record.transform) is BatchTransform
        )
        described = describe(record) if is_known else None
        return cls(
            list(map(str, record.classes)), list(record.input_shape), len(record.train.labels), described
        )

    @classmethod
    def read(cls, folder: RunFolder) -> "ModelFile | None":
        """None for a run of the first release."""
        if (content := folder.read(NAME)) is None:
            return None
        try:
            return cls(*(content[field.name] for field in fields(cls)))
        except KeyError as error:
            raise InputError(
                f"{folder.path / NAME} lacks {error}. Delete it: the data can stand in."
            ) from None

    def write(self, folder: RunFolder) -> None:
        folder.write(NAME, asdict(self))
