"""Every tunable of the model. A *prior* is the deviation of a normal distribution, in log-odds."""

from dataclasses import dataclass
from typing import NamedTuple


class Hypothesis(NamedTuple):
    """How far off the posterior may be. Each is weighed by how well it predicts checks left out of it."""

    #: The weight of the posterior: under 1 for labels that are mostly wrong.
    start: float
    #: The deviation of the Gaussian process that is added to the log-probabilities.
    amplitude: float
    #: Against the hypothesis that the posterior is right as it stands.
    log_prior: float


@dataclass(frozen=True)
class Settings:
    # The terms, and the annotators' errors.

    #: So often, a classifier is fitted again to the labels as the model has mended them.
    refits: int = 2
    #: The share of that classifier, which has not learnt the noise.
    refitted_share: float = 0.6
    #: Of the lead of a row deep in its class. It is centred on 0, so that useless features get no say.
    slope_prior: float = 8.0
    #: The log-odds of a wrong answer, before any data.
    first_rate: float = -2.0

    # Noise and overlap, for each pair of classes.

    #: A row counts as on a border by exp(-its lead / this), in leads of a row deep in its class.
    border_width: float = 0.2
    #: A class borrows up to so many rows from classes of like size. No large class speaks for a rare one.
    borrowed_rows: float = 65.0
    #: A class's gap is cut by this over the root of its rows.
    gap_doubt: float = 2.6
    #: Disputes that outnumber the rows on the border are not overlap: the log of the ratio adds to the gap.
    excess_weight: float = 0.11
    #: At this gap, PLC's assumption that two classes lie apart is half believed; and how gradually.
    half_gap: float = 0.2
    gap_width: float = 0.04
    #: The share of a fitted rate of error that is taken for noise. The rest may be the tails of an overlap.
    noise_share: float = 0.31
    #: Whoever errs deep in a class errs more on its border. Given a gap, a label's weight is divided by
    #: 1 + this · (the share of labels that are disputed in the class's deeper half).
    discount: float = 28.0
    #: Noise that is not believed is still there. Confidence falls by this times a class's deep disputes.
    rate_doubt: float = 4.5
    #: Scores count for this much: on real data they err more often than a logistic curve's tails allow.
    caution: float = 0.72
    #: A row of a class that was never learnt scores low for every other: its rank follows Beta(1, b).
    #: b is this for useless features, and ten times as much for perfect ones.
    foreign_skew: float = 5.0

    # Second opinions.

    #: Whoever has less in common with the labels than this kappa may know nothing, and overturns few.
    full_kappa: float = 0.3
    #: The nats that a richer account of the opinions must gain. What they teach pays them for each class.
    teaching_cost: float = 3.0

    # Checks.

    hypotheses: tuple[Hypothesis, ...] = (Hypothesis(1, 2, 0), Hypothesis(0.3, 4, -2))
    #: A fit to so few rows is too sure, and so is the evidence that they give for it. Both count this much.
    check_weight: float = 0.55
    #: The nats that a hypothesis pays, for each check, to change rows more trusted than any check.
    trust_cost: float = 7.0
    #: Checks speak for rows up to this multiple of the squared distance at which they lie from each other.
    reach: float = 2.0
    #: A class that only checks name takes other rows if chance gathers checks so closely this seldom.
    new_class_chance: float = 0.01


DEFAULTS = Settings()
