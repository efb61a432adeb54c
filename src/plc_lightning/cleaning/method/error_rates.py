"""How often labels are wrong. Deep in a class the panel is right, so a dispute is the label's fault."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from plc_lightning.cleaning.method.fitting import gaussian_penalty, minimise
from plc_lightning.cleaning.method.margins import DEEP_QUANTILE, Margins

FITTED_ROWS = 20_000
#: In separate clusters, the log-odds that the panel is right grow at least this fast with its margin.
MIN_SLOPE, MIN_SLOPE_OF_TWO = 6.0, 4.0
#: In separate clusters, the log-odds of a wrong label may be this much higher on a border than deep inside.
MAX_BORDER_RISE = 4.0
#: Imagined rows with right labels: a small set must show its noise before any is assumed.
CLEAN_ROWS = 5.0
#: Overlap could explain every dispute, which would make all labels certain. Deep ones, only this share.
MAX_DEEP_OVERLAP = 0.5


@dataclass(frozen=True)
class ErrorRates:
    #: (classes,): the log-odds that a row deep in each true class has a wrong label.
    deep: Tensor
    #: What a border adds to them.
    border_rise: Tensor
    #: For each row: the probability that its label is wrong and that its predicted class is the right one.
    blame: Tensor

    def at(self, shallowness: Tensor) -> Tensor:
        """(rows, classes): the probability of a wrong label, were each class the true one."""
        return torch.sigmoid(self.deep + self.border_rise * shallowness[:, None])


def min_slope(num_classes: int, separation: float) -> float:
    return separation * (MIN_SLOPE if num_classes > 2 else MIN_SLOPE_OF_TWO)


def fit_error_rates(margins: Margins, given: Tensor, num_classes: int, separation: float) -> ErrorRates:
    """Explain each disagreement between the panel and a label as the fault of one or of the other."""
    disputed = (margins.predicted != given).double()
    shallowness, floor = margins.shallowness, min_slope(num_classes, separation)

    least_rate = torch.logit(
        (1 - MAX_DEEP_OVERLAP) * disputed[margins.lead >= margins.lead.quantile(DEEP_QUANTILE)].mean(), 1e-9
    )

    def border_rise(rise: Tensor) -> Tensor:
        return separation * MAX_BORDER_RISE * rise.sigmoid()

    def chances(
        rows: slice, slope: Tensor, skill: Tensor, skills: Tensor, rate: Tensor, rates: Tensor, rise: Tensor
    ) -> tuple[Tensor, Tensor]:
        """That a row is disputed through its label's fault alone, and that it is disputed at all."""
        predicted = margins.predicted[rows]
        right = torch.sigmoid((floor + F.softplus(slope)) * margins.lead[rows] + skill + skills[predicted])
        wrong = torch.sigmoid(rate + rates[predicted] + border_rise(rise) * shallowness[rows])
        agree = right * (1 - wrong) + (1 - right) * wrong / (num_classes - 1)
        return right * wrong, (1 - agree).clamp(1e-9, 1 - 1e-9)

    def loss(**values: Tensor) -> Tensor:
        rows = slice(FITTED_ROWS)
        misfit = F.binary_cross_entropy(chances(rows, **values)[1], disputed[rows], reduction="sum")
        priors = (
            gaussian_penalty(values["slope"], 5)
            # On a border between two classes, the panel is right half of the time.
            + gaussian_penalty(values["skill"], 0.35 if num_classes > 2 else 0.05)
            + gaussian_penalty(values["skills"], 0.5)
            + gaussian_penalty(values["rates"], 1)
            + gaussian_penalty(values["rise"] + 1, 1.5)
            + gaussian_penalty(F.relu(least_rate - values["rate"]), 0.2)
            + CLEAN_ROWS * F.softplus(values["rate"] + values["rates"]).mean()
        )
        return (misfit + priors) / len(disputed[rows])

    each = torch.zeros(num_classes)
    fitted = minimise(loss, 60, slope=2, skill=0, skills=each, rate=-2, rates=each, rise=-1)
    at_fault, at_all = chances(slice(None), **fitted)
    return ErrorRates(
        fitted["rate"] + fitted["rates"], border_rise(fitted["rise"]), disputed * at_fault / at_all
    )
