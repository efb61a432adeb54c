"""The terms' weights and each annotator's rates of error: those under which the labels are likeliest."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from plc_lightning.correction.minimiser import gaussian_penalty, minimise
from plc_lightning.correction.model.across_groups import row_worth
from plc_lightning.correction.model.rows import Rows
from plc_lightning.correction.model.settings import Settings
from plc_lightning.correction.model.terms import CORRECTED, REFITTED, Terms

#: Rows are in random order, and the first of them are enough to fit on.
FITTED_ROWS = 6000
#: Past this, no data set has the rows to tell which class is mistaken for which.
MAX_PAIRED_CLASSES = 300


class JointFit:
    """The terms' weights and the annotators' errors, fitted together. `scores` are the true class's logits.

    `worth`, (rows,), is how much each row counts: under 1 if it repeats what the others of its group say.
    """

    def __init__(self, terms: Terms, all_rows: Rows, settings: Settings) -> None:
        votes, num_classes = all_rows.votes[all_rows.teaches], len(all_rows.sizes)
        self._classes, self._num_classes, self._settings = terms.classes, num_classes, settings
        self._fitted = votes[votes[:, 0] <= votes[:, 0].unique_consecutive()[:FITTED_ROWS][-1]]
        rows, self._row_of_vote = self._fitted[:, 0].unique_consecutive(return_inverse=True)
        # Terms that learnt mended labels predict the given ones worse, which says nothing against them.
        stacked = terms.stacked([name for name in terms.scores if name not in (CORRECTED, REFITTED)])
        sample, classes = stacked[rows], terms.classes[rows]
        self.worth = torch.ones(len(stacked))

        def loss(weights: Tensor, slopes: Tensor, bias: Tensor, **noise: Tensor) -> Tensor:
            priors = gaussian_penalty(weights - weights.sum() / max(1, len(weights)), settings.weight_prior)
            priors += gaussian_penalty(weights.exp().sum(), settings.slope_prior)
            priors += gaussian_penalty(slopes, settings.class_slope_prior)
            priors += gaussian_penalty(bias, settings.bias_prior)
            misfit = self._misfit(_weighted(sample, classes, weights, slopes, bias), self.worth[rows], noise)
            # The root keeps L-BFGS's first step in proportion, for few rows and for many.
            return (priors + misfit) / len(rows) ** 0.5

        annotators, count = int(all_rows.votes[:, 1].max()) + 1, stacked.shape[2]
        paired = num_classes if num_classes <= MAX_PAIRED_CLASSES else 0
        crowd = annotators if annotators > 1 else 0
        start = {
            "weights": torch.full((count,), math.log(settings.slope_prior / 4 / max(1, count))),
            "slopes": torch.zeros(num_classes),
            "bias": torch.zeros(num_classes),
            "rate": torch.ones(1),
            "by_class": torch.zeros(num_classes),
            "by_annotator": torch.zeros(crowd),
            "by_both": torch.zeros(crowd, paired),
            "destination": torch.zeros(paired, paired),
        }

        def fitted() -> tuple[Tensor, dict[str, Tensor]]:
            found = minimise(loss, **start)
            return _weighted(stacked, terms.classes, *map(found.pop, ("weights", "slopes", "bias"))), found

        self.scores, self._noise = fitted()
        if all_rows.groups is not None:
            some = slice(all_rows.labelled)
            probs, is_label = self.scores[some].softmax(1), terms.classes[some] == all_rows.labels[some, None]
            self.worth[some] = row_worth(probs, is_label.float(), terms.classes[some], all_rows.groups[some])
            self.scores, self._noise = fitted()

    def log_chances(self, votes: Tensor, noise: dict[str, Tensor] | None = None) -> Tensor:
        """(votes, candidates): log P(the vote | the candidate is the true class)."""
        noise = noise or self._noise
        true, annotator, vote = self._classes[votes[:, 0]], votes[:, 1:2], votes[:, 2:]
        is_wrong = (self._settings.first_rate + noise["rate"] + noise["by_class"])[true]
        if noise["by_annotator"].numel():
            is_wrong = is_wrong + noise["by_annotator"][annotator]
        if noise["by_both"].numel():
            is_wrong = is_wrong + noise["by_both"][annotator, true]
        destination = -torch.tensor(self._num_classes - 1.0).log()
        if noise["destination"].numel():
            own = torch.eye(self._num_classes, dtype=torch.bool)
            destination = noise["destination"].masked_fill(own, -1e4).log_softmax(1)[true, vote]
        return torch.where(true == vote, 0, is_wrong + destination) - F.softplus(is_wrong)

    def _misfit(self, scores: Tensor, worth: Tensor, noise: dict[str, Tensor]) -> Tensor:
        settings = self._settings
        # Each class that is no candidate counts as much as the weakest that is.
        others = scores.amin(1, keepdim=True) + math.log(self._num_classes - scores.shape[1] + 1e-9)
        log_probs = scores - torch.logaddexp(scores.logsumexp(1, keepdim=True), others)
        joint = log_probs.index_add(0, self._row_of_vote, self.log_chances(self._fitted, noise))
        priors = sum(
            gaussian_penalty(each, getattr(settings, f"{name}_prior")) for name, each in noise.items()
        )
        seen_right = settings.clean_rows * F.softplus(settings.first_rate + noise["rate"][0])
        rates = (settings.first_rate + noise["rate"] + noise["by_class"]).sigmoid()
        priors += settings.chaos_cost * float(worth.sum()) * rates.pow(4).mean()
        return priors + seen_right - (worth * joint.logsumexp(1)).sum()


def _weighted(stacked: Tensor, classes: Tensor, weights: Tensor, slopes: Tensor, bias: Tensor) -> Tensor:
    # Never negative: the difference between two terms would give away the label that they left out.
    return (stacked @ weights.exp()) * slopes.exp()[classes] + bias[classes]
