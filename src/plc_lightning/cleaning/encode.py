"""The features of a job's rows, and how well each row matches each class's name."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from plc_lightning.cleaning.job import Job
from plc_lightning.data.tabular.media import Images, Texts
from plc_lightning.errors import require


@dataclass(frozen=True)
class Encoded:
    """The arrays are those of `Evidence`, for all rows."""

    embeddings: list[np.ndarray]
    columns: np.ndarray | None
    name_scores: np.ndarray | None
    #: By row, why nothing is known of it.
    unreadable: dict[int, str]


def check_encoder(job: Job, encoder: str | Path | None, device: str) -> None:
    require(
        encoder is None or job.inputs.media or job.source.features is not None,
        f"The encoder {encoder} needs images or text, and the input has none. Leave it out, or name a column "
        "with --image-column or --text-column.",
    )
    if device not in ("auto", "cpu"):
        from plc_lightning.data.embeddings.devices import choose_device  # Late: it loads torch.

        choose_device(device)


def encode_rows(job: Job, encoder: str | Path | None, device: str, tell: Callable[[str], None]) -> Encoded:
    inputs, stored = job.inputs, job.source.features
    if stored is not None:
        # The encoder that made the features, if the user names it, can still read the classes' names.
        scores = _name_scores(job, stored, encoder, bool(inputs.images), device) if encoder else None
        _tell_if_unused(job, scores, tell)
        return Encoded([stored], None, scores, {})
    embeddings, faults, all_scores = [], dict[str, dict[int, str]](), []
    for medium in inputs.media:
        # One name cannot serve both kinds: beside images, text has the default encoder.
        name = (None if inputs.images and isinstance(medium, Texts) else encoder) or medium.default_encoder()
        encode = partial(medium.encode, fast=True) if isinstance(medium, Texts) else medium.encode
        tensor, faults[medium.column] = encode(name, device)
        features, missing = tensor.numpy(force=True), list(faults[medium.column])
        if missing:
            features[missing] = np.delete(features, missing, axis=0).mean(0)
        embeddings.append(features)
        if (scores := _name_scores(job, features, name, isinstance(medium, Images), device)) is not None:
            all_scores.append(scores)
    scores = np.mean(all_scores, axis=0) if all_scores else None
    _tell_if_unused(job, scores, tell)
    columns = inputs.columns.features.array() if inputs.columns else None
    return Encoded(embeddings, columns, scores, _unreadable(job, faults))


def _name_scores(
    job: Job, features: np.ndarray, encoder: str | Path, of_images: bool, device: str
) -> np.ndarray | None:
    if job.tags is not None:
        return None
    from plc_lightning.data.embeddings.class_names import score_class_names  # Late: it loads torch.

    words = job.descriptions or job.classes
    return score_class_names(features, words, encoder, "image" if of_images else "text", device)


def _tell_if_unused(job: Job, scores: np.ndarray | None, tell: Callable[[str], None]) -> None:
    if job.descriptions is None or scores is not None:
        return
    if job.source.features is not None:
        fix = "Name the text or image-text encoder that made the features with --encoder."
    elif job.inputs.images:
        fix = "For images, name an encoder that also reads text, such as google/siglip-base-patch16-224."
    else:
        fix = "They need words for two or more classes, and text or images to be compared with."
    tell(f"The classes' descriptions are not used. {fix}")


def _unreadable(job: Job, faults: dict[str, dict[int, str]]) -> dict[int, str]:
    """A row without any of its images; or without any of its texts, where nothing else speaks of it."""
    inputs = job.inputs
    has_more = inputs.columns or job.votes or job.probs is not None
    needed = [faults[medium.column] for medium in inputs.images or ([] if has_more else inputs.texts)]
    if not needed:
        return {}
    return {row: fault for row, fault in needed[0].items() if all(row in others for others in needed)}
