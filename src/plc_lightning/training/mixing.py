"""Training on mixtures of two rows, as mixup and CutMix do."""

from typing import NamedTuple, Protocol

from torch import Tensor


class Mixture(NamedTuple):
    """A mixed batch: `inputs[i]` holds `share` of row i, and `1 - share` of row `partners[i]`."""

    inputs: Tensor
    partners: Tensor
    share: float


class Mixer(Protocol):
    """A call that mixes the rows of a batch of network inputs. The loss is mixed by the same shares.

    Name one as `augment._target_`, or set it as `Classifier.mixer`.

    Example:
        >>> class Halves:
        ...     def mix(self, inputs):
        ...         partners = torch.randperm(len(inputs), device=inputs.device)
        ...         return Mixture((inputs + inputs[partners]) / 2, partners, 0.5)
    """

    def mix(self, inputs: Tensor) -> Mixture: ...
