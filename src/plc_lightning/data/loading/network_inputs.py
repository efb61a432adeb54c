"""Give a pretrained network its inputs in its own form: images of its size, or its tokens."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from torch import nn

from plc_lightning.data.augment import BatchTransform
from plc_lightning.data.images import ImageFiles
from plc_lightning.data.record import DataRecord
from plc_lightning.errors import InputError
from plc_lightning.models.pieces import Text
from plc_lightning.models.pretrained import PADDING, TextClassifier, TimmClassifier


def for_network(
    network: nn.Module, inputs: Any, transform: BatchTransform | None, texts: Sequence[Text] | None = None
) -> tuple[Any, BatchTransform | None]:
    """The inputs and the transform that `network` needs. Networks of other kinds take them as they are."""
    if isinstance(network, TextClassifier):
        if texts is None:
            raise InputError("model=hf_text needs text. Use data=table, and name it with data.text_column.")
        return network.tokenise(texts), None
    if not isinstance(network, TimmClassifier):
        return inputs, transform
    if transform is None:
        raise InputError("model=timm needs images, not features. Leave data.features and data.encoder out.")
    # The network normalises the pixels itself.
    transform = replace(transform, mean=(0.0,) * len(transform.mean), std=(1.0,) * len(transform.std))
    if isinstance(inputs, ImageFiles):
        inputs = copy.copy(inputs)
        inputs.size = round(network.size / network.crop_share)
        transform = replace(transform, crop=network.size)
    return inputs, transform


def record_for_network(network: nn.Module, record: DataRecord) -> DataRecord:
    changes: dict[str, Any] = {}
    for name, split in record.splits.items():
        inputs, changes["transform"] = for_network(network, split.inputs, record.transform, split.texts)
        lengths = (inputs != PADDING).sum(1) if isinstance(network, TextClassifier) else None
        changes[name] = replace(split, inputs=inputs, lengths=lengths)
    return replace(record, **changes)
