"""P(class | features) · P(label | class), fitted to the labels alone.

The given label is the vote of one more annotator, so one model serves single labels and crowds.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from plc_lightning.correction.model.across_groups import row_worth
from plc_lightning.correction.model.evidence import MIN_CLASS_ROWS
from plc_lightning.correction.model.joint_fit import JointFit, by_row
from plc_lightning.correction.model.names import second_opinion
from plc_lightning.correction.model.one_offs import weigh_one_offs
from plc_lightning.correction.model.pairs import Pairs
from plc_lightning.correction.model.rows import Rows
from plc_lightning.correction.model.settings import Settings
from plc_lightning.correction.model.terms import REFITTED, Terms, deep_margin


class Posterior(NamedTuple):
    """The posterior in parts: (rows, candidates) logs whose sum is its log, up to a constant for each row."""

    from_features: Tensor
    from_labels: Tensor
    from_opinions: Tensor
    #: (classes,) False for a class that the features find no better than chance would.
    recognised: Tensor

    @property
    def log_probs(self) -> Tensor:
        return (self.from_features + self.from_labels + self.from_opinions).log_softmax(1)

    def predicts_opinions(self, rows: Tensor) -> Tensor:
        """The log-probability of these rows' second opinions, given their features and labels."""
        before = (self.from_features[rows] + self.from_labels[rows]).log_softmax(1)
        return (before + self.from_opinions[rows]).logsumexp(1).sum()

    def towards(self, other: "Posterior", share: Tensor | float) -> "Posterior":
        features, labels, opinions = (
            own.lerp(new, share) for own, new in zip(self[:3], other[:3], strict=True)
        )
        return Posterior(features, labels, opinions, self.recognised)


def fit_labels(terms: Terms, rows: Rows, settings: Settings) -> JointFit:
    # The term that learnt mended labels predicts the given ones worse, which says nothing against it.
    stacked = terms.stacked([name for name in terms.scores if name not in (REFITTED, "names")])
    votes, shape = rows.votes[rows.teaches], (len(rows.says), len(rows.sizes))
    shape = shape if len(rows.votes[:, 1].unique()) > 1 else (1, shape[1])

    def fitted(worth: Tensor) -> JointFit:
        return JointFit(stacked, terms.classes, votes, rows.says, worth, shape, settings)

    fit = fitted(worth := torch.ones(len(stacked)))
    if rows.groups is None:
        return fit
    some = slice(rows.labelled)
    probs, is_label = fit.scores[some].softmax(1), terms.classes[some] == rows.labels[some, None]
    worth[some] = row_worth(probs, is_label.float(), terms.classes[some], rows.groups[some])
    return fitted(worth)


def posterior_of(terms: Terms, fit: JointFit, rows: Rows, settings: Settings) -> Posterior:
    votes, classes, scores = rows.votes, terms.classes, fit.scores
    chances = fit.log_chances(votes)
    if not terms.scores:
        return Posterior(scores.log_softmax(1), by_row(chances, votes, scores), 0 * scores, rows.sizes > 0)
    plain = mended = scores * ~rows.blank[:, None]
    if REFITTED in terms.scores:
        # Where other terms know far more than the features, the refitted one only blurs them.
        refitted, centred = terms.scores[REFITTED], plain - plain.mean(1, keepdim=True)
        likeness = torch.cosine_similarity(refitted.flatten(), centred.flatten(), 0).clamp(min=0)
        mended = plain.lerp(deep_margin(plain) * refitted, settings.refitted_share * likeness)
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
    from_labels = by_row(odds / pairs.discount(true, vote) ** alone, votes, scores)
    sureness = pairs.sureness(classes, held)
    from_names = second_opinion(terms, votes[rows.teaches], plain, settings)
    from_features = (sureness * scores + from_names).log_softmax(1)
    from_labels = sureness * _beside(from_labels, is_held)
    from_labels = weigh_one_offs(from_labels, from_features, plain, classes, rows, settings)
    return Posterior(from_features, from_labels, 0 * scores, pairs.recognised())


def _beside(scores: Tensor, is_chosen: Tensor) -> Tensor:
    """The scores less each row's one chosen score."""
    return scores - (scores * is_chosen).sum(1, keepdim=True)
