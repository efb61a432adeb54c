"""Know an encoder by its content, since other weights may come to lie under its name."""

from dataclasses import replace
from typing import Any, TypeVar

from plc_lightning.data.embeddings.defaults import NGRAM_ENCODER
from plc_lightning.errors import require

AnyColumn = TypeVar("AnyColumn", bound=Any)


def identified(medium: AnyColumn) -> AnyColumn:
    """The column with its encoder's fingerprint. An encoder that no longer has the stored one is refused."""
    from plc_lightning.data.embeddings.pretrained import find_model, model_fingerprint

    if medium.encoder == NGRAM_ENCODER:
        return medium
    name = medium.encoder.removesuffix(f"+{NGRAM_ENCODER}")
    folder = find_model(name, {"image": "images"}.get(medium.kind, medium.kind))
    found = model_fingerprint(folder)
    require(
        medium.fingerprint in (None, found),
        f"The encoder {name} has changed since it made the features that were learnt from: {folder} holds "
        "other weights or settings. Put the earlier files back, or start anew in another folder.",
    )
    return replace(medium, fingerprint=found)
