"""What a table's rows are judged by: its images, its text and its other columns, all together."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from plc_lightning.data.tabular import media
from plc_lightning.data.tabular.cells import as_text, find_column, listed
from plc_lightning.data.tabular.columns import ColumnFeatures, read_columns
from plc_lightning.data.tabular.label_copies import near_copy_share
from plc_lightning.data.tabular.media import Encoded, Images, Texts
from plc_lightning.data.tabular.options import FLAGS, OptionNames
from plc_lightning.data.tabular.table_files import LabelledTable
from plc_lightning.errors import InputError, require

__all__ = ["Columns", "Images", "Inputs", "RowInputs", "Texts", "choose_all_inputs", "choose_inputs"]


@dataclass(frozen=True)
class Columns:
    features: ColumnFeatures

    def __str__(self) -> str:
        kinds = {"numeric": self.features.numbers, "categorical": self.features.categories}
        return " and ".join(f"the {kind} columns {listed(names)}" for kind, names in kinds.items() if names)

    def encode(self, encoder: str | Path | None) -> Encoded:
        self.refuse_encoder(encoder)
        return self.features.tensor(), {}

    def refuse_encoder(self, encoder: str | Path | None, option: OptionNames = FLAGS) -> None:
        require(
            encoder is None,
            f"The encoder {encoder} needs images or text, but the rows are judged by {self}. Leave it out, "
            f"or name a column with {option('image_column')} or {option('text_column')}.",
        )


Inputs = Images | Texts | Columns


@dataclass(frozen=True)
class RowInputs:
    images: list[Images] = field(default_factory=list)
    texts: list[Texts] = field(default_factory=list)
    columns: Columns | None = None

    @property
    def media(self) -> list[Images | Texts]:
        return [*self.images, *self.texts]

    @property
    def parts(self) -> list[Inputs]:
        return [*self.media, *filter(None, [self.columns])]

    def __str__(self) -> str:
        return " and ".join(map(str, self.parts))


def choose_all_inputs(
    table: LabelledTable,
    labels: np.ndarray,
    folder: Path,
    tell: Callable[[str], None],
    image_columns: Sequence[str] = (),
    text_columns: Sequence[str] = (),
    ignore_columns: Sequence[str] = (),
    *,
    media_only: bool = False,
    allow_none: bool = False,
    option: OptionNames = FLAGS,
) -> RowInputs:
    """Every column that can say something about a row's class. `tell` hears of the others.

    Args:
        labels: (rows,) class numbers, -1 for none.
        folder: Where relative image paths start.
        image_columns, text_columns: Named, they replace the guess of their kind.
        media_only: Find only the images and text that are there to be shown.
        allow_none: Do not refuse a table that has nothing to be judged by.
    """
    cells, names = table.cells, other_columns(table, ignore_columns)
    require(
        names or media_only or allow_none,
        f"The table has no column besides the labels. Add some, or give {option('features')}.",
    )
    named_texts = list(dict.fromkeys(find_column(names, name, "The table") for name in text_columns))
    images, paths = _find_images(
        table,
        [name for name in names if name not in named_texts],
        image_columns,
        folder,
        option,
        must_exist=not (media_only or named_texts),
    )
    taken = [*paths, *named_texts]
    prose = named_texts or [name for name in media.prose_columns(cells, names) if name not in taken]
    texts = [Texts(name, as_text(cells[name])) for name in prose]
    for each in texts:
        require(
            pc.any(pc.not_equal(pc.utf8_trim_whitespace(each.texts), "")).as_py(),
            f"Column {each.column!r} is empty. Name another with {option('text_column')}.",
        )
    if media_only:
        return RowInputs(images, texts)
    notes: list[str] = []
    rest = [name for name in names if name not in taken + prose]
    features = read_columns(cells, rest, labels, notes.append, alone=not (images or texts))
    if not (features.names or images or texts):
        if words := [name for name, count in media.words_per_cell(cells, rest).items() if count >= 0.9]:
            return RowInputs(texts=[Texts(words[0], as_text(cells[words[0]]))])
        require(allow_none, " ".join(["No column can be judged by.", *notes, f"Give {option('features')}."]))
    for note in notes:
        tell(note)
    label_text = table.labels
    for name in features.names:
        if _has_few_values(cells[name], labels) and (
            share := near_copy_share(name, as_text(cells[name]), labels, label_text)
        ):
            truth = f", or {option('true_label_column', name)} if it is the truth" if option.in_config else ""
            tell(
                f"Column {name!r} nearly repeats the label: they agree in {share:.0%} of its rows. It is "
                f"a feature. If it is a label too, give {option('ignore_column', repr(name))}{truth}."
            )
    return RowInputs(images, texts, Columns(features) if features.names else None)


def choose_inputs(
    table: LabelledTable,
    labels: np.ndarray,
    folder: Path,
    tell: Callable[[str], None],
    image_column: str | None = None,
    text_column: str | None = None,
    ignore_columns: Sequence[str] = (),
) -> Inputs:
    """One kind of input alone: the named column; else images; else prose; else the numbers and categories."""
    images, texts = ([name] if name else [] for name in (image_column, text_column))
    found = choose_all_inputs(table, labels, folder, tell, images, texts, ignore_columns)
    return found.texts[0] if texts else found.parts[0]


def find_media(
    cells: pa.Table, names: Sequence[str], folder: Path, image_column: str | None, text_column: str | None
) -> Images | Texts | None:
    """The column that was named, or else the one that most plainly holds images or prose."""
    images, texts = ([name] if name else [] for name in (image_column, text_column))
    table, labels = LabelledTable(cells.select(names), ""), np.full(len(cells), -1)
    found = choose_all_inputs(table, labels, folder, lambda _: None, images, texts, media_only=True)
    return found.texts[0] if texts else next(iter(found.media), None)


def other_columns(table: LabelledTable, ignore_columns: Sequence[str] = ()) -> list[str]:
    names = table.cells.column_names
    ignored = {find_column(names, name, "The table") for name in ignore_columns}
    return [name for name in names if name not in {table.label_column, table.split_column, *ignored}]


def _find_images(
    table: LabelledTable,
    names: list[str],
    named: Sequence[str],
    folder: Path,
    option: OptionNames,
    must_exist: bool,
) -> tuple[list[Images], list[str]]:
    """The images, and every column that names images, found or not."""
    cells = table.cells
    guessed = [name for name in names if name in table.images] or media.image_columns(cells, names)
    wanted = list(dict.fromkeys(find_column(names, name, "The table") for name in named)) or guessed
    images = []
    for name in wanted:
        if name in table.images:
            try:
                images.append(Images(name, table.images[name]()))
            except InputError:
                if named or must_exist:
                    raise
        elif found := media.locate_images(cells, name, folder):
            images.append(found)
        elif named:
            raise InputError(media.not_found(cells, name, folder))
    if wanted and not images and must_exist:
        fix = f"To judge by the other columns, give {option('ignore_column', repr(wanted[0]))}."
        raise InputError(f"{media.not_found(cells, wanted[0], folder)} {fix}")
    return images, wanted + guessed


def _has_few_values(column: pa.ChunkedArray, labels: np.ndarray) -> bool:
    """Spares turning every column of measurements into text."""
    return len(as_text(column[:1000]).unique()) <= 2 * labels.max() + 3
