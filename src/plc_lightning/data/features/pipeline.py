"""The fitted steps from a table's rows to features. Cleaning, training and prediction all take them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal, Self

import numpy as np

from plc_lightning.data.embeddings.class_names import score_class_names
from plc_lightning.data.embeddings.defaults import NGRAM_ENCODER
from plc_lightning.data.features.columns import CategoryColumn, NumberColumn, column_features
from plc_lightning.data.features.row_inputs import RowInputs, find_inputs
from plc_lightning.data.features.scaling import Scaling
from plc_lightning.data.features.spans import find_spans
from plc_lightning.data.files.labelled_table import LabelledTable
from plc_lightning.data.files.options import FLAGS, OptionNames
from plc_lightning.data.media.identity import identified
from plc_lightning.data.media.kinds import KINDS, AnyMedium
from plc_lightning.data.media.medium import MediaCells, Medium
from plc_lightning.errors import InputError, require


@dataclass(frozen=True)
class EncodedRows:
    """A table's inputs once the encoders have run. The lists have an item for each of the `media`."""

    inputs: RowInputs
    #: (rows, dimensions) float32.
    embeddings: list[np.ndarray]
    #: By row, why it has no image or text.
    gaps: list[dict[int, str]]
    #: By row, why an input that it has cannot be read, as a damaged image cannot.
    damaged: dict[int, str] = field(default_factory=dict)

    def unreadable(self, has_other_evidence: bool = False) -> dict[int, str]:
        """By row, why it cannot be used: an image that it names is damaged, or nothing is known of it."""
        faults = self.damaged
        if self.gaps and not (self.inputs.plain_columns or has_other_evidence):
            empty = set(self.gaps[0]).intersection(*self.gaps)
            faults = {row: self.gaps[0][row] for row in empty} | faults
        return dict(sorted(faults.items()))


@dataclass(frozen=True)
class FeaturePipeline:
    """Which columns become features, by which encoders, and with which means and categories.

    >>> import pyarrow as pa
    >>> table = LabelledTable(pa.table({"kilos": [2, 6, 2, 6], "coat": ["red", "red", "grey", "grey"]}), "")
    >>> kilos, coat = NumberColumn("kilos", "point"), CategoryColumn("coat")
    >>> pipeline = FeaturePipeline(numbers=(kilos,), categories=(coat,))
    >>> encoded = pipeline.encode(pipeline.find(table), "cpu")
    >>> pipeline.fit(encoded, rows=np.arange(4)).matrix(encoded)[:2].tolist()
    [[-1.0, 1.0, 0.0], [1.0, 1.0, 0.0]]
    """

    #: A column stands here once for each of its encoders.
    media: tuple[AnyMedium, ...] = ()
    numbers: tuple[NumberColumn, ...] = ()
    categories: tuple[CategoryColumn, ...] = ()
    #: Of the encoders' features, side by side. None until the pipeline is fitted.
    scaling: Scaling | None = None
    #: Whether a missing image or text gets the mean features, as a missing number gets the mean.
    fills_gaps: bool = True
    kind: Literal["features"] = "features"

    @classmethod
    def choose(
        cls,
        inputs: RowInputs,
        encoder: str | None = None,
        option: OptionNames = FLAGS,
        device: str = "auto",
    ) -> Self:
        """An unfitted pipeline. One `encoder` cannot serve two kinds of input, so it is for the first."""
        require(
            encoder is None or inputs.media,
            f"The encoder {encoder} needs images or text, and the input has none. Leave it out, or name a "
            f"column with {option('image_column')} or {option('text_column')}.",
        )
        fast, media = bool(inputs.media) and is_cpu(device), list[Any]()
        for name, each in inputs.media.items():
            is_first_kind = each.medium is next(iter(inputs.media.values())).medium
            own = (encoder if is_first_kind else None) or each.encoder
            media += each.medium.for_cells(name, each.cells, own, fast, option)
        return cls(
            tuple(_with_spans(media, inputs)),
            tuple(NumberColumn(name, numbers.notation) for name, numbers in inputs.numbers.items()),
            tuple(map(CategoryColumn, inputs.categories)),
        )

    @property
    def columns(self) -> list[str]:
        return _names((*self.media, *self.numbers, *self.categories))

    def of_kind(self, kind: str) -> list[Any]:
        return [each for each in self.media if each.kind == kind]

    def identified(self) -> Self:
        """The pipeline with its encoders' fingerprints."""
        return replace(self, media=tuple(map(identified, self.media)))

    def find(self, table: LabelledTable) -> RowInputs:
        """The pipeline's inputs in a table."""
        media = {each.column: KINDS[each.kind] for each in self.media}
        return find_inputs(table, media, self.numbers, _names(self.categories))

    def find_encoded(self, table: LabelledTable) -> RowInputs:
        """The inputs of a table that is encoded already, so that files which have gone since are no fault."""
        media = {}
        for each in self.media:
            media[each.column] = MediaCells(KINDS[each.kind], [""] * len(table.cells))
            with suppress(InputError):
                media[each.column] = MediaCells(KINDS[each.kind], each.read(table, each.column))
        return replace(replace(self, media=()).find(table), media=media)

    def encode(self, inputs: RowInputs, device: str) -> EncodedRows:
        """Run the encoders, through the cache. This is the slow step, and needs no fit."""
        # By place: another table may spell a column's name otherwise.
        cells = dict(zip(_names(self.media), (each.cells for each in inputs.media.values()), strict=True))
        embeddings, gaps, damaged = [], [], dict[int, str]()
        for medium in self.media:
            own = cells[medium.column]
            features, faults = (identified(medium) if medium.fingerprint else medium).encode(cells, device)
            embeddings.append(features)
            gaps.append(faults)
            damaged |= {row: fault for row, fault in faults.items() if own[row]}
        return EncodedRows(inputs, embeddings, gaps, damaged)

    def fit(self, encoded: EncodedRows, rows: np.ndarray) -> Self:
        """The pipeline with means, deviations and categories from `rows` alone."""
        parts = []
        for features, gaps in zip(encoded.embeddings, encoded.gaps, strict=True):
            filled = np.setdiff1d(rows, list(gaps))
            parts.append(Scaling.fit(features[filled if len(filled) else rows]))
        inputs = encoded.inputs
        return replace(
            self,
            numbers=tuple(each.fit(inputs.numbers[each.column].values[rows]) for each in self.numbers),
            categories=tuple(each.fit(inputs.categories[each.column].take(rows)) for each in self.categories),
            scaling=Scaling(sum((each.mean for each in parts), ()), sum((each.scale for each in parts), ())),
        )

    def blocks(self, encoded: EncodedRows) -> tuple[list[np.ndarray], np.ndarray | None]:
        """Each encoder's features on its own scale, their gaps filled in place; and the other columns'."""
        assert self.scaling is not None
        start, inputs = 0, encoded.inputs
        for features, gaps in zip(encoded.embeddings, encoded.gaps, strict=True):
            if self.fills_gaps:
                features[list(gaps)] = self.scaling.mean[start : start + features.shape[1]]
            start += features.shape[1]
        numbers = [(each, inputs.numbers[each.column].values) for each in self.numbers]
        categories = [(each, inputs.categories[each.column]) for each in self.categories]
        return encoded.embeddings, column_features(numbers, categories) if numbers or categories else None

    def matrix(self, encoded: EncodedRows) -> np.ndarray:
        """float32 (rows, dimensions) for a network: all blocks side by side, standardised."""
        assert self.scaling is not None
        embeddings, columns = self.blocks(encoded)
        return self.scaling.apply_(np.hstack(embeddings if columns is None else [*embeddings, columns]))

    def name_scores(
        self, embeddings: Sequence[np.ndarray], words: Sequence[str], device: str
    ) -> np.ndarray | None:
        """(rows, classes): how well each row matches each class's words, on average over the encoders."""
        found = [
            score_class_names(features, words, partial(medium.encode_names, device=device))
            for medium, features in zip(self.media, embeddings, strict=False)
        ]
        # Encoders' cosines differ in their spread.
        scores = [each / (np.nanstd(each - each.mean(0)) + 1e-9) for each in found if each is not None]
        return np.mean(scores, axis=0) if scores else None


def _with_spans(media: list[Any], inputs: RowInputs) -> list[Any]:
    """The columns, in which one that names a span of a text is read in that text, by its first encoder."""
    if len(texts := inputs.of_kind("text")) < 2:
        return media
    longest, spans = find_spans(texts)
    first = next(each for each in media if each.column == longest)
    if (encoder := first.encoder.removesuffix(f"+{NGRAM_ENCODER}")) == NGRAM_ENCODER:
        return media
    in_text = {
        name: replace(first, column=name, encoder=encoder, context=(longest, *spans[:place]))
        for place, name in enumerate(spans)
    }
    return [*dict.fromkeys(in_text.get(each.column, each) for each in media)]


def is_cpu(device: str) -> bool:
    from plc_lightning.data.embeddings.devices import choose_device  # Late: it loads torch.

    return choose_device(device).type == "cpu"


def _names(columns: Sequence[Medium | NumberColumn | CategoryColumn]) -> list[str]:
    return [*dict.fromkeys(each.column for each in columns)]
