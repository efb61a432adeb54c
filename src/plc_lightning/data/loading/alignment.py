"""Refuse labels that are not in the order of a Dataset's items."""

from typing import Any

import torch
from torch import Tensor

from plc_lightning.data.fingerprint import same_random_numbers
from plc_lightning.data.loading.collation import item_columns
from plc_lightning.data.loading.label_position import LABEL_NAMES, class_indices
from plc_lightning.errors import InputError

#: Items are read in these steps, until they show that they go with the labels. Fewer rows cannot tell.
SAMPLES, MIN_ROWS = (32, 128, 512), 60
SHUFFLES = 200


def check_alignment(dataset: Any, labels: Tensor, num_classes: int) -> None:
    """Refuse labels that are unrelated to the items' own. They may differ, as when noise is added."""
    if len(labels) < MIN_ROWS or isinstance(dataset, Tensor):
        return
    generator, items = torch.Generator().manual_seed(0), list[Any]()
    order = torch.randperm(len(labels), generator=generator)
    for size in SAMPLES:
        with same_random_numbers():
            items += [dataset[row] for row in order[len(items) : size].tolist()]
        given = labels[order[:size]]
        held = [
            class_indices(column, len(given), num_classes)
            for key, column in item_columns(items).items()
            if key != 0 and (isinstance(key, int) or key in LABEL_NAMES)
        ]
        varied = [own for own in held if own is not None and len(own.unique()) > 1]
        if (
            not varied
            or len(given.unique()) == 1
            or any(_are_related(own, given, generator) for own in varied)
        ):
            return
    raise InputError(
        f"labels do not go with the items: of {len(given)} that were read, "
        f"{(varied[0] == given).float().mean():.0%} hold the same label, which is no better than chance. "
        "labels[i] must belong to dataset[i]: after random_split, pass labels[subset.indices]. If the items' "
        "own labels mean nothing, name their place with label_key."
    )


def _are_related(own: Tensor, given: Tensor, generator: torch.Generator) -> bool:
    """Whether two sets of labels agree, or map to each other as renumbered classes do, beyond any shuffle."""
    shuffled = given[torch.rand(SHUFFLES, len(given), generator=generator).argsort()]
    orders = torch.cat([given[None], shuffled])
    agreement = (orders == own).sum(1)
    pairs = own * (int(given.max()) + 1) + orders
    sharing = torch.stack([each.unique(return_counts=True)[1].square().sum() for each in pairs])
    return any(bool(scores[0] > scores[1:].max()) for scores in (agreement, sharing))
