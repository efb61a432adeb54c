"""From the evidence to an estimate of each row's true class."""

import numpy as np
import torch
from torch import Tensor

from plc_lightning.cleaning.estimator.checks import learn_from_checks
from plc_lightning.cleaning.estimator.covariance import Covariance
from plc_lightning.cleaning.estimator.evidence import MIN_CLASS_ROWS, Estimate, Evidence
from plc_lightning.cleaning.estimator.noise import NoiseModel
from plc_lightning.cleaning.estimator.rows import Rows
from plc_lightning.cleaning.estimator.sources import Sources, score_sources
from plc_lightning.correction import space


def estimate_labels(
    evidence: Evidence, *, seed: int = 0, earlier: dict[str, np.ndarray] | None = None
) -> Estimate:
    """`earlier` is the `reusable` of an estimate from the same evidence and seed, checks apart."""
    rows, num_classes = Rows(evidence, seed), evidence.num_classes
    blocks = rows.blocks(evidence).on_sphere_()
    sources = Sources.from_arrays(earlier) if earlier else score_sources(evidence, rows, blocks, seed)
    posterior = NoiseModel(sources.terms, rows.votes, num_classes).posterior()
    points = space.joined(blocks.all, sources.weights) if len(sources.weights) else None
    del blocks
    covariance = Covariance(points, sources.neighbours, sources.terms, rows, num_classes)
    checked = (
        torch.full_like(rows.labels, -1) if evidence.checked is None else rows.take(evidence.checked).long()
    )
    classes, is_checked = sources.terms.classes, checked >= 0
    probs = learn_from_checks(posterior, sources.terms, covariance, checked).double().softmax(1)
    confidence, best = probs.max(1)
    suggested = classes.gather(1, best[:, None])[:, 0]
    probs[is_checked] = (classes == checked[:, None])[is_checked].double()
    given = rows.take(evidence.given).long()
    labels = torch.where(given >= 0, given, rows.labels)
    quality = torch.where(labels >= 0, (probs * (classes == labels[:, None])).sum(1), torch.nan)
    sizes = torch.cat([rows.votes[:, 2], checked[is_checked & (checked != labels)]]).bincount(
        minlength=num_classes
    )

    def restored(values: Tensor) -> np.ndarray:
        return values[rows.places].numpy()

    return Estimate(
        suggested=restored(torch.where(is_checked, checked, suggested)),
        confidence=restored(torch.where(is_checked, 1, confidence)),
        label_quality=restored(quality),
        judged=restored((labels < 0) | (sizes[labels] >= MIN_CLASS_ROWS)),
        most_informative=rows.order[covariance.most_informative(is_checked)].numpy(),
        held_out_suggested=restored(suggested),
        held_out_confidence=restored(confidence),
        neighbours=restored(rows.order[sources.neighbours[rows.original, : space.NEAR]]),
        annotator_counts=_annotator_counts(evidence, rows, classes, probs),
        unrecognised=((sizes >= MIN_CLASS_ROWS) & ~posterior.recognised).nonzero()[:, 0].tolist(),
        # Without labels the checks stood in for them, and the next round has other checks.
        reusable=sources.arrays() if evidence.votes is not None or (given >= 0).any() else {},
    )


def _annotator_counts(evidence: Evidence, rows: Rows, classes: Tensor, probs: Tensor) -> np.ndarray | None:
    if evidence.votes is None or not len(evidence.votes):
        return None
    row, annotator, vote = torch.tensor(evidence.votes, dtype=torch.long).unbind(1)
    counts = torch.zeros(int(annotator.max()) + 1, evidence.num_classes, evidence.num_classes)
    cells = annotator[:, None], classes[rows.places[row]], vote[:, None]
    return counts.index_put_(cells, probs[rows.places[row]].float(), accumulate=True).numpy()
