"""P(class | features) · P(label | class), fitted to the labels alone.

The given label is the vote of one more annotator, so one model serves single labels and crowds.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from plc_lightning.correction.model.evidence import MIN_CLASS_ROWS
from plc_lightning.correction.model.joint_fit import JointFit
from plc_lightning.correction.model.names import second_opinion
from plc_lightning.correction.model.one_offs import weigh_one_offs
from plc_lightning.correction.model.pairs import Pairs
from plc_lightning.correction.model.rows import Rows
from plc_lightning.correction.model.settings import Settings
from plc_lightning.correction.model.terms import CORRECTED, REFITTED, Terms, deep_margin


@dataclass(frozen=True)
class Posterior:
    """The posterior in two parts, (rows, candidates) logs whose sum is its log, up to a constant for each
    row.
    """

    from_features: Tensor
    from_labels: Tensor
    #: (classes,) False for a class that the features find no better than chance would.
    recognised: Tensor

    @property
    def log_probs(self) -> Tensor:
        return (self.from_features + self.from_labels).log_softmax(1)


def posterior_of(terms: Terms, fit: JointFit, rows: Rows, settings: Settings) -> Posterior:
    votes, classes, scores = rows.votes, terms.classes, fit.scores
    chances = fit.log_chances(votes)
    if not terms.scores:
        return Posterior(scores.log_softmax(1), _by_row(chances, votes, scores), rows.sizes > 0)
    plain = mended = scores * ~rows.blank[:, None]
    for name, share in ((REFITTED, settings.refitted_share), (CORRECTED, settings.corrected_share)):
        if name in terms.scores:
            mended = mended.lerp(deep_margin(plain) * terms.scores[name], share)
    pairs = Pairs(mended, classes, rows, fit.worth, settings)
    # Each candidate is weighed against the row's label, or without one against its best class.
    held = torch.where(rows.labels >= 0, rows.labels, terms.best(mended))[:, None]
    discount, is_held = pairs.discount(classes, held), classes == held
    # Scores that learnt from mended labels are believed as far as the label is discounted.
    scores = _beside(plain, is_held).lerp(_beside(mended, is_held), 1 - 1 / discount)
    scores *= torch.where(scores > 0, pairs.steepness(classes, held), pairs.steepness(held, classes))
    # Scores from other groups may be wrong for a whole group at once. They must show that they know a class.
    is_unknown = ~pairs.recognised() & (rows.sizes >= MIN_CLASS_ROWS) & (rows.groups is not None)
    scores[(rows.labels >= 0) & is_unknown[rows.labels]] = 0

    true, vote, alone = classes[votes[:, 0]], votes[:, 2:], rows.vote_weights[:, None]
    # Several votes on a row show who errs. For a lone label, the fit may take noise for overlap or overlap
    # for noise. So the disputes that were counted are added, and only a share of both is believed.
    fitted = _beside(chances, true == vote)
    lone = (settings.noise_share * (fitted.exp() + pairs.deep_rate(true, vote))).log()
    lone = torch.where(is_unknown[vote], lone.clamp(max=math.log(settings.noise_share)), lone)
    odds = fitted.lerp(lone, alone).masked_fill(true == vote, 0)
    from_labels = _by_row(odds / pairs.discount(true, vote) ** alone, votes, scores)
    sureness = pairs.sureness(classes, held)
    from_names = second_opinion(terms, votes[rows.teaches], plain, settings)
    from_features = (sureness * scores + from_names).log_softmax(1)
    from_labels = sureness * _beside(from_labels, is_held)
    from_labels = weigh_one_offs(from_labels, from_features, plain, classes, rows, settings)
    return Posterior(from_features, from_labels, pairs.recognised())


def _beside(scores: Tensor, is_chosen: Tensor) -> Tensor:
    """The scores less each row's one chosen score."""
    return scores - (scores * is_chosen).sum(1, keepdim=True)


def _by_row(of_votes: Tensor, votes: Tensor, like: Tensor) -> Tensor:
    return torch.zeros_like(like).index_add_(0, votes[:, 0], of_votes)
