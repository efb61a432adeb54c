"""Give the parameters of a loss optimiser settings of their own."""

import logging
from typing import Any

from torch import nn
from torch.optim import Optimizer

from plc_lightning.errors import require

log = logging.getLogger(__name__)


def own_groups(loss: object) -> list[dict[str, Any]]:
    """What the loss's `parameter_groups()` returns: dicts of `params` and settings, as torch takes them."""
    if hasattr(loss, "parameter_groups"):
        return [{**group, "params": list(group["params"])} for group in loss.parameter_groups()]
    if isinstance(loss, nn.Module) and any(each.requires_grad for each in loss.parameters()):
        log.warning(
            "The parameters of %s get the network's learning rate and weight decay. For settings of their "
            "own, give it a method parameter_groups().",
            type(loss).__name__,
        )
    return []


def add_groups(optimizer: Optimizer, groups: list[dict[str, Any]]) -> None:
    """Add parameter groups, each with the settings of the optimiser's first, but for those that it names."""
    inherited = {key: value for key, value in optimizer.param_groups[0].items() if key != "params"}
    for group in groups:
        unknown = sorted(group.keys() - inherited.keys() - {"params", "scheduled"})
        require(
            not unknown,
            f"The loss sets {' and '.join(unknown)} for its own parameters, which {type(optimizer).__name__} "
            "does not have. Choose an optimiser that does, such as optim=sgd.",
        )
        optimizer.add_param_group(inherited | group)
