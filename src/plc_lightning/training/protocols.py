"""What a correction asks of a LightningModule. A module needs none of this, and never inherits from it."""

from collections.abc import Callable
from typing import Any, Protocol, runtime_checkable

from torch import Tensor

#: A further term of the loss: logits (batch, classes) and the batch give one value for each row.
ExtraLoss = Callable[[Tensor, Any], Tensor]


@runtime_checkable
class PredictsLogits(Protocol):
    """A module that says how a prediction pass gets its logits, where `forward(inputs)` would not do.

    Example:
        >>> class Mine:
        ...     def predict_logits(self, batch):
        ...         x, _ = batch
        ...         return self.head(self.backbone(x / 255))
        >>> isinstance(Mine(), PredictsLogits)
        True
    """

    def predict_logits(self, batch: Any) -> Tensor:
        """(batch, classes) logits in the batch's order. Called in evaluation mode, without gradients."""
        ...


@runtime_checkable
class MixesInputs(Protocol):
    """A module that says whether its training step mixes rows, as mixup does.

    True: the step's logits are never used, and a prediction pass scores the rows.
    False: row i of the step's logits is taken to come from row i alone, whatever the loss looks like.
    """

    @property
    def mixes_inputs(self) -> bool: ...


@runtime_checkable
class AddsExtraLoss(Protocol):
    """A module that adds a correction's own term to its loss, as one with manual optimisation must.

    Example:
        >>> class Mine:
        ...     extra_loss = None
        ...
        ...     def with_extra(self, loss, logits, batch):
        ...         return loss if self.extra_loss is None else loss + self.extra_loss(logits, batch).mean()
        >>> isinstance(Mine(), AddsExtraLoss)
        True
    """

    extra_loss: ExtraLoss | None
