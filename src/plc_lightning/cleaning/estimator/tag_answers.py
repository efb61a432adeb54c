"""Votes and checks of tags. Each tag is a question with two answers, which the model of classes takes."""

from dataclasses import replace
from functools import cache

import numpy as np
import torch
from scipy.special import expit

from plc_lightning.correction.model.evidence import MIN_CLASS_ROWS, Evidence
from plc_lightning.correction.model.geometry import Geometry
from plc_lightning.correction.model.noise import Posterior
from plc_lightning.correction.model.rows import Rows, held_out_rows
from plc_lightning.correction.model.settings import DEFAULTS
from plc_lightning.correction.model.sources import nearest_labelled
from plc_lightning.correction.model.teaching import teach
from plc_lightning.correction.model.terms import Terms, in_margins
from plc_lightning.correction.space import narrowed
from plc_lightning.correction.votes import answered_tags

#: What a tag that could not be judged says for itself, in log-odds.
UNJUDGED_ODDS = 5


def teach_tags(
    evidence: Evidence, tags: np.ndarray, from_features: np.ndarray, from_tags: np.ndarray, seed: int
) -> np.ndarray:
    """(N, T) the probability that each tag belongs, without the row's own check.

    The other arrays are (N, T): the given tags, and the log-odds from the features and from those tags.
    """
    probability = expit(from_features + from_tags)
    checked = np.full(tags.shape, -1, np.int8) if evidence.checked is None else evidence.checked
    teaches = ~held_out_rows(evidence, np.ones(len(tags), bool))
    asked, voted = answered_tags(evidence.votes, tags.shape[1])
    mended = probability > 0.5
    against = ((checked >= 0) & (checked != mended))[teaches].sum(0)
    against += (voted != mended[asked[:, 0]])[teaches[asked[:, 0]]].sum(0)

    def rows_of(tag: int) -> Rows:
        votes = np.column_stack([asked, voted[:, tag]]) if len(asked) else None
        given = tags[:, tag].astype(np.int64)
        return Rows(replace(evidence, num_classes=2, given=given, votes=votes, tags=tags), seed)

    @cache
    def geometry() -> Geometry:
        # The rows' order is the same for every tag.
        rows = rows_of(0)
        points = narrowed(rows.blocks(evidence).evenly())
        return Geometry(lambda: points, nearest_labelled(points, rows, evidence.neighbours), rows)

    # A tag that is seldom disputed has nothing to teach, and there may be thousands.
    for tag in np.flatnonzero(against >= MIN_CLASS_ROWS).tolist():
        rows = rows_of(tag)
        odds = (
            from_features[:, tag],
            np.nan_to_num(from_tags[:, tag], posinf=UNJUDGED_ODDS, neginf=-UNJUDGED_ODDS),
        )
        features, labels = (rows.take(each).float()[:, None] * torch.tensor([-0.5, 0.5]) for each in odds)
        terms = Terms(torch.arange(2).expand(len(tags), 2), {"linear": in_margins(features)})
        alone = Posterior(features, labels, 0 * labels, rows.sizes > 0)
        taught = teach(alone, terms, geometry(), rows, rows.take(checked[:, tag]).long(), DEFAULTS)
        probability[:, tag] = taught.log_probs.double().softmax(1)[rows.places, 1].numpy()
    return probability


def tag_counts(votes: np.ndarray, probability: np.ndarray, annotators: int) -> np.ndarray:
    """(annotators, T + 1, T + 1) the expected tags, by the true one and the given one. The last is no tag."""
    (asked, voted), tags = answered_tags(votes, probability.shape[1]), np.arange(probability.shape[1])
    belongs = np.nan_to_num(probability[asked[:, 0]])
    counts = np.zeros((annotators, len(tags) + 1, len(tags) + 1), np.float32)
    none = np.full_like(tags, len(tags))
    for true, said, expected in (
        (tags, tags, belongs * voted),
        (tags, none, belongs * ~voted),
        (none, tags, (1 - belongs) * voted),
    ):
        np.add.at(counts, (asked[:, 1:], true, said), expected)
    return counts
