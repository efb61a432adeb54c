"""`model.json`: all that prediction needs of a run's data, so that it works without that data."""

from dataclasses import asdict, dataclass
from typing import Annotated, Any, Self

from pydantic import Discriminator, TypeAdapter, ValidationError

from plc_lightning import migrations
from plc_lightning.data.features.preprocessing import Preprocessing, preprocessing_of
from plc_lightning.data.record import DataRecord
from plc_lightning.errors import InputError
from plc_lightning.runs.run_folder import MODEL, RunFolder


@dataclass(frozen=True)
class ModelFile:
    classes: list[str]
    input_shape: tuple[int, ...]
    num_rows: int
    #: None where a user's own reader made inputs of another form.
    preprocessing: Annotated[Preprocessing, Discriminator("kind")] | None
    key_column: str = "row"
    label_column: str = "label"
    #: Whether `classes` are tags, of which a row may have any number; and the mark between them in a cell.
    are_tags: bool = False
    tag_separator: str | None = None

    @classmethod
    def of(cls, record: DataRecord) -> Self:
        sizes = record.input_shape, len(record.train.labels)
        return cls(
            [*map(str, record.outputs)],
            *sizes,
            preprocessing_of(record),
            record.key_column,
            record.label_column,
            bool(record.tags),
            record.tag_separator,
        )

    @classmethod
    def parse(cls, content: dict[str, Any]) -> Self:
        """The model file from what `RunFolder.read` gives."""
        try:
            return TypeAdapter(cls).validate_python(migrations.model_file(content))
        except (ValidationError, KeyError, TypeError, AttributeError) as error:
            cause = error.errors()[0]["loc"][-1] if isinstance(error, ValidationError) else error
            raise InputError(
                f"The run's {MODEL} is damaged, at {cause}. Delete it: the data can stand in."
            ) from None

    def write(self, folder: RunFolder) -> None:
        """Store the file, unless a resumed run has the one that it began with."""
        if not (folder.path / MODEL).exists():
            folder.write(MODEL, asdict(self))
