"""P(class | features) · P(label | class), fitted to the labels alone.

The given label is the vote of one more annotator, so one model serves single labels and crowds.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from plc_lightning.cleaning.estimator.names import second_opinion
from plc_lightning.cleaning.estimator.separation import Disputes
from plc_lightning.cleaning.estimator.terms import CORRECTED, Terms, deep_margin, in_margins
from plc_lightning.correction.minimiser import gaussian_penalty, minimise

#: Rows are in random order, and the first of them are enough to fit on.
FITTED_ROWS = 6000
#: Past this, no data set has the rows to tell which class is mistaken for which.
MAX_PAIRED_CLASSES = 300
#: The deviations of the priors, in log-odds.
PRIORS = {"rate": 3.0, "by_class": 0.7, "by_annotator": 1.5, "by_both": 1.0, "destination": 1.5}
WEIGHT_PRIOR, BIAS_PRIOR, BOUND_PRIOR = 0.7, 0.3, 0.2
#: Before any data: the log-odds of a wrong label, the sum of the terms' weights, and rows seen to be right.
FIRST_RATE, FIRST_SLOPE, CLEAN_ROWS = -3.0, 4.0, 5
MIN_RATE = 1e-4
#: The label's discount is shared: features count for more, labels for less. That keeps it calibrated.
FEATURES_SHARE = 0.4
#: PLC's labels count only if a classifier of them predicts this share of the labels that the others do.
MIN_AGREEMENT = 0.98


@dataclass(frozen=True)
class Posterior:
    """Two (rows, candidates) logs. Their sum is that of the posterior, up to a constant for each row."""

    from_features: Tensor
    from_labels: Tensor
    #: (classes,) False for a class that the features say nothing about. Its rows keep their labels.
    recognised: Tensor


class NoiseModel:
    """`votes` is (votes, 3), sorted by row: row, annotator, class."""

    def __init__(self, terms: Terms, votes: Tensor, num_classes: int) -> None:
        self._terms, self._votes, self._num_classes = terms, votes, num_classes
        voted = votes[:, 0].unique_consecutive()
        self._fitted = votes[votes[:, 0] <= voted[:FITTED_ROWS][-1]]
        self._rows, self._row_of_vote = self._fitted[:, 0].unique_consecutive(return_inverse=True)
        annotators = int(votes[:, 1].max()) + 1
        paired = num_classes if num_classes <= MAX_PAIRED_CLASSES else 0
        crowd = annotators if annotators > 1 else 0
        self._start = {
            "rate": torch.ones(1),
            "by_class": torch.zeros(num_classes),
            "by_annotator": torch.zeros(crowd),
            "by_both": torch.zeros(crowd, paired),
            "destination": torch.zeros(paired, paired),
        }

    def posterior(self) -> Posterior:
        classes, votes = self._terms.classes, self._votes
        true, vote = classes[votes[:, 0]], votes[:, 2:]
        scores, noise = self._fit_together()
        discount, recognised = 1.0, torch.ones(self._num_classes, dtype=torch.bool)
        may_change = recognised[vote]
        if self._terms.scores:
            disputes = Disputes(scores, classes, votes, self._num_classes)
            discount, recognised = disputes.label_discount(), disputes.recognised()
            may_change = recognised[vote]
            if self._num_classes <= MAX_PAIRED_CLASSES:
                may_change = may_change & disputes.told_apart()[vote, true]
            scores = self._with_corrected(scores, disputes, discount)
            # Scores that predict nothing may have been given any weight.
            scores = scores if recognised.any() else in_margins(scores)
            noise = self._fit_noise(discount * scores[self._rows], *disputes.rate_bounds())
        chances = self._log_chances(noise, votes) + ((true != vote) & ~may_change) * math.log(MIN_RATE)
        from_labels = torch.zeros_like(scores).index_add_(0, votes[:, 0], chances)
        from_names = second_opinion(self._terms, votes, scores, self._num_classes)
        from_features = (scores * discount**FEATURES_SHARE + from_names).log_softmax(1)
        return Posterior(from_features, from_labels / discount ** (1 - FEATURES_SHARE), recognised)

    def _fit_together(self) -> tuple[Tensor, dict[str, Tensor]]:
        """Each term's weight, a bias for each class, and the noise. Returns all rows' weighted scores."""
        stacked = self._terms.stacked([name for name in self._terms.scores if name != CORRECTED])
        sample, classes = stacked[self._rows], self._terms.classes[self._rows]
        share = FIRST_SLOPE / max(1, stacked.shape[2])

        def loss(weights: Tensor, bias: Tensor, **noise: Tensor) -> Tensor:
            # Never negative: the difference between two terms would give away the label that they left out.
            scores = sample @ (share * weights.exp()) + bias[classes]
            level = weights.sum() / max(1, len(weights))
            priors = gaussian_penalty(weights - level, WEIGHT_PRIOR) + gaussian_penalty(level, 1)
            return self._loss(scores, noise, priors + gaussian_penalty(bias, BIAS_PRIOR))

        weights, bias = torch.zeros(stacked.shape[2]), torch.zeros(self._num_classes)
        noise = minimise(loss, weights=weights, bias=bias, **self._start)
        return stacked @ (share * noise.pop("weights").exp()) + noise.pop("bias")[self._terms.classes], noise

    def _with_corrected(self, scores: Tensor, disputes: Disputes, discount: float) -> Tensor:
        """The less a label counts, the more PLC's labels do, unless its classifier was too simple."""
        corrected = self._terms.scores.get(CORRECTED)
        if corrected is None or disputes.agreement(corrected) < MIN_AGREEMENT * disputes.agreement(scores):
            return scores
        return scores.lerp(deep_margin(scores) * corrected, (1 - 1 / discount) / 2)

    def _fit_noise(self, scores: Tensor, least: float, most: float) -> dict[str, Tensor]:
        """The noise alone, with a share of wrong labels between `least` and `most`."""

        def loss(**noise: Tensor) -> Tensor:
            rate = self._log_odds(noise, self._fitted[:, 1], self._fitted[:, 2]).sigmoid().mean()
            excess = (rate / rate.clamp(least + MIN_RATE, most + MIN_RATE)).log()
            return self._loss(scores, noise, gaussian_penalty(excess, BOUND_PRIOR))

        return minimise(loss, **self._start)

    def _loss(self, scores: Tensor, noise: dict[str, Tensor], priors: Tensor) -> Tensor:
        # Each class that is no candidate counts as much as the weakest that is.
        others = scores.amin(1, keepdim=True) + math.log(self._num_classes - scores.shape[1] + 1e-9)
        log_probs = scores - torch.logaddexp(scores.logsumexp(1, keepdim=True), others)
        joint = log_probs.index_add(0, self._row_of_vote, self._log_chances(noise, self._fitted))
        priors = priors + sum(gaussian_penalty(noise[name], deviation) for name, deviation in PRIORS.items())
        priors = priors + CLEAN_ROWS * F.softplus(FIRST_RATE + noise["rate"][0])
        # The root keeps L-BFGS's first step in proportion, for few rows and for many.
        return (priors - joint.logsumexp(1).sum()) / len(scores) ** 0.5

    def _log_odds(self, noise: dict[str, Tensor], annotator: Tensor, true: Tensor) -> Tensor:
        """That an annotator is wrong about a row of a true class."""
        log_odds = FIRST_RATE + noise["rate"] + noise["by_class"][true]
        if noise["by_annotator"].numel():
            log_odds = log_odds + noise["by_annotator"][annotator]
        return log_odds + noise["by_both"][annotator, true] if noise["by_both"].numel() else log_odds

    def _log_chances(self, noise: dict[str, Tensor], votes: Tensor) -> Tensor:
        """(votes, candidates): log P(the vote | the candidate is the true class)."""
        true, annotator, vote = self._terms.classes[votes[:, 0]], votes[:, 1:2], votes[:, 2:]
        log_odds = self._log_odds(noise, annotator, true)
        destination = -torch.tensor(self._num_classes - 1.0).log()
        if noise["destination"].numel():
            own = torch.eye(self._num_classes, dtype=torch.bool)
            destination = noise["destination"].masked_fill(own, -1e4).log_softmax(1)[true, vote]
        return torch.where(true == vote, 0, log_odds + destination) - F.softplus(log_odds)
