"""mixup (Zhang, Cissé, Dauphin and Lopez-Paz, ICLR 2018)."""

import torch
from lightning import Callback, LightningModule, Trainer
from torch import Tensor

from plc_lightning.errors import InputError, require
from plc_lightning.training.classifier import Classifier
from plc_lightning.training.mixing import Mixture


def mix_rows(inputs: Tensor, alpha: float, mostly_own: bool = False, among: Tensor | None = None) -> Mixture:
    """Blend each row of (batch, ...) with a random one, all by one share drawn from Beta(alpha, alpha).

    With `mostly_own`, a row keeps the larger share. A row marked in `among`, (batch,), gets a marked partner.
    """
    require(
        isinstance(inputs, Tensor) and inputs.is_floating_point(),
        "Only images and features can be mixed, not the tokens of a text. Choose another method.",
    )
    share = float(torch.distributions.Beta(alpha, alpha).sample())
    share = max(share, 1 - share) if mostly_own else share
    partners = torch.randperm(len(inputs), device=inputs.device)
    if among is not None:
        # Without picking the rows out, whose number would vary and make the step wait for the device.
        marked_first = among.int().argsort(stable=True, descending=True)
        shuffled = partners[among[partners].int().argsort(stable=True, descending=True)]
        partners = shuffled[marked_first.argsort()]
    return Mixture(inputs[partners].lerp_(inputs, share), partners, share)


class Mixup(Callback):
    """A mixer by which a `Classifier` trains on blends of two inputs, against the same blend of their labels.

    A network cannot memorise a wrong label as easily when it never sees that row alone.

    Args:
        alpha: Near 0, most blends are almost one row. At 1, every share is equally likely.

    Example:
        >>> from plc_lightning import LabelCorrection
        >>> trainer = Trainer(callbacks=[Mixup(alpha=1.0), LabelCorrection()])
    """

    def __init__(self, alpha: float = 1.0) -> None:
        require(alpha > 0, f"alpha must be above 0, not {alpha}.")
        self.alpha = alpha

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        if not isinstance(pl_module, Classifier):
            raise InputError(
                f"Mixup needs a Classifier. In {type(pl_module).__name__}, mix the rows yourself."
            )
        require(pl_module.mixer in (None, self), "The inputs are mixed already. Ask for mixup only once.")
        pl_module.mixer = self

    def teardown(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        pl_module.mixer = None  # type: ignore[assignment]

    def mix(self, inputs: Tensor) -> Mixture:
        return mix_rows(inputs, self.alpha)
