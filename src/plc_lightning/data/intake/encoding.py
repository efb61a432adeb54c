"""The slow steps of reading: encode the rows, compare them with the classes' words, and find their copies."""

import zlib
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from plc_lightning.correction.model.earlier import joined
from plc_lightning.data.features.pipeline import FeaturePipeline
from plc_lightning.data.features.spans import find_spans
from plc_lightning.data.intake.options import ReadingOptions
from plc_lightning.data.intake.record import Intake
from plc_lightning.data.media.kinds import KINDS

if TYPE_CHECKING:
    from plc_lightning.correction.graph import Graph


def with_features(intake: Intake, options: ReadingOptions, with_names: bool = True) -> Intake:
    """The record with features in its evidence, scaled over all its rows, and with its unreadable rows."""
    form, evidence = intake.form, intake.evidence
    if isinstance(form, FeaturePipeline) and intake.encoded is None:
        encoded = form.encode(intake.inputs, options.device)
        unreadable = encoded.unreadable(evidence.votes is not None or evidence.probs is not None)
        intake = replace(intake, form=form.identified(), encoded=encoded, unreadable=unreadable)
        evidence = intake.fitted(np.arange(len(intake.given))).evidence
        intake = replace(intake, evidence=replace(evidence, spans=_span_hashes(intake)))
    return _with_name_scores(intake, options) if with_names and intake.table.tags is None else intake


def _span_hashes(intake: Intake) -> np.ndarray | None:
    texts = intake.inputs.of_kind("text")
    named = [texts[name] for name in find_spans(texts)[1]] if len(texts) > 1 else []
    hashes = [zlib.crc32(ascii(cells).lower().encode()) for cells in zip(*named, strict=True)]
    return np.array(hashes) if hashes else None


def _with_name_scores(intake: Intake, options: ReadingOptions) -> Intake:
    evidence, earlier, form = intake.evidence, intake.evidence.earlier, intake.form
    if not isinstance(form, FeaturePipeline):
        # The encoder that made the user's own features can still read the classes' words.
        kind = KINDS["image" if intake.inputs.of_kind("image") else "text"]
        form = FeaturePipeline((kind("", options.encoder),) if options.encoder else ())  # type: ignore[call-arg,arg-type]
    # The words may be others than the earlier rows were compared with, so all are compared anew.
    words, count = evidence.descriptions or intake.classes, len(evidence.given)
    scores = form.name_scores(joined(evidence).embeddings, words, options.device)
    if scores is None and evidence.descriptions:
        if intake.form is not form:
            fix = f"Name the encoder that made the features with {options.option('encoder')}."
        elif form.of_kind("image"):
            fix = "For images, name an encoder that also reads text, such as google/siglip-base-patch16-224."
        else:
            fix = "They need words for two or more classes, and text or images to be compared with."
        intake.notes(f"The classes' descriptions are not used. {fix}")
    own, old = (None, None) if scores is None else np.split(scores, [count])
    earlier = earlier and replace(earlier.with_classes(evidence.num_classes), name_scores=old)
    return replace(intake, evidence=replace(evidence, name_scores=own, earlier=earlier))


def copies_among(
    parts: Sequence[Intake], rows: np.ndarray, whole_sets: bool = True
) -> "tuple[np.ndarray, Graph | None]":
    """For `rows` of the parts, one after another: a number that copies share, or -1; and their neighbours.

    No label is looked at. Inputs that no encoder has read are compared as they are.
    """
    # Late: these load torch, for which a refusal should not wait.
    from plc_lightning.correction.graph import graph_of_features
    from plc_lightning.data.embeddings.ngrams import ngram_features
    from plc_lightning.data.features.copies import find_copies

    def cells(kind: str) -> list[list[str]]:
        columns = zip(*(each.inputs.of_kind(kind).values() for each in parts), strict=False)
        return [np.array([*chain(*column)], object)[rows].tolist() for column in columns]

    def of_rows(blocks: Sequence[np.ndarray]) -> np.ndarray:
        return blocks[0] if [*map(len, blocks)] == [len(rows)] else np.concatenate(blocks)[rows]

    texts, images = cells("text"), cells("image")
    embeddings = [*map(of_rows, zip(*map(first_embeddings, parts), strict=True))]
    columns = [each.evidence.columns for each in parts if each.evidence.columns is not None]
    if texts and not embeddings:
        embeddings = [ngram_features([*map(" ".join, zip(*texts, strict=True))])]
    plain = of_rows(columns) if columns else None
    graph = graph_of_features(embeddings, plain) if embeddings or columns else None
    if graph is None and not images:
        return np.full(len(rows), -1), None
    return find_copies(graph, embeddings, plain, texts, images, whole_sets), graph


def first_embeddings(intake: Intake) -> Sequence[np.ndarray]:
    """Each column's first encoder's features: the English pair's second puts all texts close together."""
    embeddings = intake.evidence.embeddings
    names = [each.column for each in intake.form.media] if isinstance(intake.form, FeaturePipeline) else []
    return [each for place, each in enumerate(embeddings) if not names or names.index(names[place]) == place]
