"""Learn from checked rows how the posterior errs, and mend it on the other rows.

The model is of P(true class | features, label). Whoever picks rows to check sees only those two, so rows
that were picked for being suspect do not bias it. They only teach less.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from plc_lightning.cleaning.estimator.covariance import Covariance
from plc_lightning.cleaning.estimator.noise import Posterior
from plc_lightning.cleaning.estimator.terms import Terms, split_rows
from plc_lightning.correction.minimiser import gaussian_penalty, minimise

MAX_CHECKS, MAX_RANK, FOLDS = 2000, 200, 4
#: The deviations of the priors of the weights: of the features' say, of the labels', and of any one term.
FEATURES_PRIOR, LABELS_PRIOR, TERM_PRIOR = 0.3, 0.6, 0.5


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


HYPOTHESES = (Hypothesis(1, 0, 0, 1, -1), Hypothesis(1, 2, 4, 1.8, 0), Hypothesis(0.3, 4, 6, 2, -2))
#: The evidence from so few rows is noisy, so it counts half.
EVIDENCE_WEIGHT = 0.5
#: A hypothesis pays this many nats, and these for each check, to change every row beyond the checks' reach.
REACH_COST, REACH_COST_PER_CHECK = 100, 5


def learn_from_checks(posterior: Posterior, terms: Terms, covariance: Covariance, checked: Tensor) -> Tensor:
    """(rows, candidates) log-probabilities. Those of a checked row come from the other checks alone."""
    # A class that is no candidate for its row has no score to learn from.
    is_true = terms.classes == checked[:, None]
    rows = is_true.any(1).nonzero()[:MAX_CHECKS, 0]
    unchanged = (posterior.from_features + posterior.from_labels).log_softmax(1)
    if not len(rows):
        return unchanged
    model = _Model(posterior, terms, covariance, rows, is_true[rows].byte().argmax(1))
    fold = torch.arange(len(rows)) % FOLDS
    mended = [unchanged]
    for hypothesis in HYPOTHESES:
        log_probs = model.predict(hypothesis, fold >= 0, torch.arange(len(checked)))
        for each in fold.unique():
            log_probs[rows[fold == each]] = model.predict(hypothesis, fold != each, rows[fold == each])
        mended.append(log_probs)
    # The checks say nothing of how a label is misused that none of them has.
    untouched = (covariance.labels >= 0) & ~torch.isin(covariance.labels, covariance.labels[rows])
    stacked = torch.where(untouched[:, None], unchanged, torch.stack(mended))
    fits = stacked[:, rows, model.truth].sum(1)
    quality = torch.where(terms.classes == covariance.labels[:, None], unchanged, -torch.inf).amax(1)
    costs = (REACH_COST + REACH_COST_PER_CHECK * len(rows)) * _changed_beyond_reach(stacked, quality, rows)
    priors = torch.tensor([0, *(each.log_prior for each in HYPOTHESES)])
    weights = (EVIDENCE_WEIGHT * (fits - costs) + priors).log_softmax(0)
    return (stacked + weights[:, None, None]).logsumexp(0)


def _changed_beyond_reach(mended: Tensor, quality: Tensor, rows: Tensor) -> Tensor:
    """For each hypothesis, the share of rows that it changes although no check is of so trusted a label.

    Checks of suspects alone say nothing about the rows that nobody suspects.
    """
    best = mended.argmax(2)
    return ((best != best[0]) & (quality > quality[rows].max())).sum(1) / max(1, len(quality) - len(rows))


class _Model:
    def __init__(
        self, posterior: Posterior, terms: Terms, covariance: Covariance, rows: Tensor, truth: Tensor
    ):
        self._covariance, self._rows, self.truth, self._classes = covariance, rows, truth, terms.classes
        self._start = posterior.from_features + posterior.from_labels
        says = torch.stack(
            [FEATURES_PRIOR * posterior.from_features, LABELS_PRIOR * posterior.from_labels], 2
        )
        others = [name for name in terms.scores if name.startswith(("names", "corrected", "probs", "linear"))]
        self._terms = torch.cat([says, TERM_PRIOR * terms.stacked(others)], dim=2)
        # The process, as a linear model on the eigenvectors of the checked rows' covariance.
        variances, axes = torch.linalg.eigh(covariance.between(rows, rows))
        whitening = (axes / (variances.clamp(min=0) + 1e-3).sqrt())[:, -MAX_RANK:]
        parts = split_rows(len(self._start), len(rows))
        self._basis = torch.cat([covariance.between(part, rows) @ whitening for part in parts])

    def predict(self, hypothesis: Hypothesis, used: Tensor, rows: Tensor) -> Tensor:
        """(rows, candidates) log-probabilities, from the checks that are `used`."""

        def scores(rows: Tensor, weights: Tensor, process: Tensor) -> Tensor:
            linear = self._start[rows] + self._terms[rows] @ weights
            local = (self._basis[rows] @ process).gather(1, self._classes[rows])
            return hypothesis.start * linear + hypothesis.amplitude * local

        def loss(weights: Tensor, process: Tensor) -> Tensor:
            misfit = F.cross_entropy(
                scores(self._rows[used], weights, process), self.truth[used], reduction="sum"
            )
            return misfit + gaussian_penalty(weights, 1) + gaussian_penalty(process, 1)

        classes, ridge = self._covariance.num_classes, self._covariance.ridge
        process = torch.zeros(self._basis.shape[1], classes)
        fitted = minimise(loss, weights=torch.zeros(self._terms.shape[2]), process=process)

        def mended(rows: Tensor) -> Tensor:
            return torch.cat([scores(rows[part], **fitted) for part in split_rows(len(rows), classes)])

        result = mended(rows)
        if hypothesis.spread and ridge is not None:
            sample = torch.arange(ridge.labelled)
            scorer = ridge.fit(self._classes[sample, mended(sample).argmax(1)], classes)
            parts = (rows[part] for part in split_rows(len(rows), classes))
            spread = [
                scorer(self._covariance.original[part]).gather(1, self._classes[part]) for part in parts
            ]
            result += hypothesis.spread * torch.cat(spread)
        return (result / hypothesis.temperature).log_softmax(1)
