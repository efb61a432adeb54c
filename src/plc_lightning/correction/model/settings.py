"""Every tunable of the model. A *prior* is the deviation of a normal distribution, in log-odds."""

from dataclasses import dataclass
from typing import NamedTuple


class Hypothesis(NamedTuple):
    """How far off the posterior may be. Each is weighed by how well it predicts checks left out of it."""

    #: The weight of the posterior: under 1 for labels that are mostly wrong.
    start: float
    #: The deviation of the Gaussian process that is added to the log-probabilities.
    amplitude: float
    #: The weight of a classifier that learns the mended labels of all rows.
    spread: float
    #: The bolder a hypothesis, the more it overfits the checks, and the more its scores are softened.
    temperature: float
    #: Against the hypothesis that the posterior is right as it stands.
    log_prior: float


@dataclass(frozen=True)
class Settings:
    # The terms.

    #: Columns get a wide kernel and a narrow one: their classes take more shapes than those of embeddings.
    column_sharpnesses: tuple[float, ...] = (1.0, 4.0)
    embedding_sharpnesses: tuple[float, ...] = (1.0,)
    #: On fewer rows PLC adds nothing to the other terms, and loading Lightning would double the wait.
    min_plc_rows: int = 400
    #: Without PLC, a linear classifier learns its own left-out predictions so often, which settles them.
    self_teaching_rounds: int = 4
    #: A kind of features that tells nothing keeps this weight beside the one that tells most.
    min_block_weight: float = 0.01
    #: Importance that is spread over more columns, as in an embedding, mostly reflects the wrong labels.
    max_weighted_columns: int = 64
    #: So often, classifiers are fitted again to the labels as the model has mended them.
    refits: int = 2
    #: The shares of those classifiers, and of the ones fitted to PLC's labels. Neither has learnt the noise.
    refitted_share: float = 0.6
    corrected_share: float = 0.3

    # Weighing the terms.

    #: Of the lead of a row deep in its class. It is centred on 0, so that useless features get no say.
    slope_prior: float = 8.0
    #: Of one term's weight beside the others', and of one class's scores: a rare class's are too small.
    weight_prior: float = 0.7
    class_slope_prior: float = 0.5
    bias_prior: float = 1.0
    #: Class names may earn a large weight, as they are fitted apart.
    names_prior: float = 3.0
    #: Before any data: the log-odds of a wrong label, and rows imagined to be right.
    first_rate: float = -3.0
    clean_rows: float = 5.0
    #: Random labels look just like useless features. Each row pays this times the rate to the fourth power,
    #: which decides for the features.
    chaos_cost: float = 0.15
    #: Of the rate of error: overall, by class, by annotator, by both; and of where a class's errors go.
    rate_prior: float = 3.0
    by_class_prior: float = 1.5
    by_annotator_prior: float = 1.5
    by_both_prior: float = 1.0
    destination_prior: float = 1.5

    # Noise and overlap, for each pair of classes.

    #: A row counts as on a border by exp(-its lead / this), in leads of a row deep in its class.
    border_width: float = 0.2
    #: A class borrows up to so many rows from classes of like size. No large class speaks for a rare one.
    borrowed_rows: float = 65.0
    #: A class's gap is cut by this over the root of its rows.
    gap_doubt: float = 2.6
    #: And a count of disputes by so many of its roots.
    count_doubt: float = 0.9
    #: Disputes that outnumber the rows on the border are not overlap: the log of the ratio adds to the gap.
    excess_weight: float = 0.11
    #: Between Gaussian clusters, a row's lead in log-odds is about this times -log(the share on the border).
    gap_lead: float = 4.0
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

    # Checks.

    hypotheses: tuple[Hypothesis, ...] = (
        Hypothesis(1, 0, 0, 1, -1),
        Hypothesis(1, 2, 4, 1.8, 0),
        Hypothesis(0.3, 4, 6, 2, -2),
    )
    #: Of the weights that the checks refit: of the features' say, of the labels', and of any one term.
    features_prior: float = 0.3
    labels_prior: float = 0.6
    term_prior: float = 0.5
    #: The evidence from so few rows is noisy, so it counts half.
    evidence_weight: float = 0.5
    #: The nats that a hypothesis pays, and more for each check, to change rows more trusted than any check.
    trust_cost: float = 100.0
    trust_cost_per_check: float = 5.0
    #: Checks speak for rows up to this multiple of the squared distance at which they lie from each other.
    reach: float = 2.0
    #: A class that only checks name takes other rows if chance gathers checks so closely this seldom.
    new_class_chance: float = 0.01
    #: The variance that all rows share, and that rows share if alike in label, cluster, features and scores.
    shared: float = 0.3
    by_label: float = 0.3
    by_cluster: float = 2.0
    by_features: float = 1.0
    by_scores: float = 0.7
    #: Averaging over neighbours so often draws each cluster together, so that a few checks cover it.
    cluster_hops: int = 4
    cluster_sharpness: float = 0.6


DEFAULTS = Settings()
