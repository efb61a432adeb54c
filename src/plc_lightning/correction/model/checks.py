"""Learn from checked rows how the posterior errs, and mend it on the other rows.

The model is of P(true class | features, label). Whoever picks rows to check sees only those two, so rows
that were picked for being suspect do not bias it. They only teach less.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

from plc_lightning.correction.minimiser import gaussian_penalty, minimise
from plc_lightning.correction.model.covariance import Covariance
from plc_lightning.correction.model.noise import Posterior
from plc_lightning.correction.model.reach import reach
from plc_lightning.correction.model.rows import FOLDS
from plc_lightning.correction.model.settings import Hypothesis, Settings
from plc_lightning.correction.model.terms import Terms, split_rows

MAX_CHECKS, MAX_RANK = 2000, 200


def learn_from_checks(
    posterior: Posterior, terms: Terms, covariance: Covariance, checked: Tensor, settings: Settings
) -> Tensor:
    """(rows, candidates) log-probabilities. Those of a checked row come from the other checks alone."""
    # A class that is no candidate for its row has no score to learn from.
    is_true = terms.classes == checked[:, None]
    rows, unchanged = is_true.any(1).nonzero()[:MAX_CHECKS, 0], posterior.log_probs
    if not len(rows):
        return unchanged
    model = _Model(posterior, terms, covariance, rows, is_true[rows].byte().argmax(1), settings)
    fold, near = torch.arange(len(rows)) % FOLDS, reach(covariance, rows, settings)[:, None]
    mended = [unchanged]
    for hypothesis in settings.hypotheses:
        log_probs = model.predict(hypothesis, fold >= 0, torch.arange(len(checked)))
        for each in fold.unique():
            log_probs[rows[fold == each]] = model.predict(hypothesis, fold != each, rows[fold == each])
        mended.append(torch.logaddexp(log_probs + near.log(), unchanged + (1 - near).log()))
    stacked = torch.stack(mended)
    fits = stacked[:, rows, model.truth].sum(1)
    quality = torch.where(terms.classes == covariance.labels[:, None], unchanged, -torch.inf).amax(1)
    costs = settings.trust_cost * len(rows) * _changed_though_trusted(stacked, quality, rows)
    priors = torch.tensor([0, *(each.log_prior for each in settings.hypotheses)])
    weights = (settings.check_weight * (fits - costs) + priors).log_softmax(0)
    return (stacked + weights[:, None, None]).logsumexp(0)


def _changed_though_trusted(mended: Tensor, quality: Tensor, rows: Tensor) -> Tensor:
    """For each hypothesis, the share of rows that it changes although no check is of so trusted a label.

    Checks of suspects alone say nothing about the rows that nobody suspects.
    """
    best = mended.argmax(2)
    return ((best != best[0]) & (quality > quality[rows].max())).sum(1) / max(1, len(quality) - len(rows))


class _Model:
    def __init__(
        self,
        posterior: Posterior,
        terms: Terms,
        covariance: Covariance,
        rows: Tensor,
        truth: Tensor,
        settings: Settings,
    ):
        self._covariance, self._rows, self.truth, self._classes = covariance, rows, truth, terms.classes
        self._start, self._weight = torch.stack(posterior[:3]).sum(0), settings.check_weight
        self._terms = self._weight * torch.cat(
            [torch.stack(posterior[:3], 2), terms.stacked([*terms.scores])], 2
        )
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

        classes, geometry = self._covariance.num_classes, self._covariance.geometry
        process = torch.zeros(self._basis.shape[1], classes)
        fitted = minimise(loss, weights=torch.zeros(self._terms.shape[2]), process=process)

        def mended(rows: Tensor) -> Tensor:
            return torch.cat([scores(rows[part], **fitted) for part in split_rows(len(rows), classes)])

        result = mended(rows)
        if geometry.exists:
            # A classifier of all rows' mended labels carries a lesson further than the process does.
            sample = torch.arange(geometry.ridge.labelled)
            scorer = geometry.ridge.fit(self._classes[sample, mended(sample).argmax(1)], classes)
            parts = (rows[part] for part in split_rows(len(rows), classes))
            spread = [
                scorer(self._covariance.original[part]).gather(1, self._classes[part]) for part in parts
            ]
            result += 2 * hypothesis.amplitude * torch.cat(spread)
        return (self._weight * result).log_softmax(1)
