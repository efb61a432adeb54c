"""From the evidence to an estimate of each row's true class."""

import numpy as np
import torch
from torch import Tensor

from plc_lightning.correction import space
from plc_lightning.correction.model.checks import learn_from_checks
from plc_lightning.correction.model.covariance import Covariance
from plc_lightning.correction.model.earlier import joined, of_new_rows
from plc_lightning.correction.model.evidence import MIN_CLASS_ROWS, Estimate, Evidence
from plc_lightning.correction.model.joint_fit import JointFit
from plc_lightning.correction.model.noise import posterior_of
from plc_lightning.correction.model.reach import scattered_classes
from plc_lightning.correction.model.rows import Rows
from plc_lightning.correction.model.settings import DEFAULTS, Settings
from plc_lightning.correction.model.sources import Progressive, Sources, score_sources


def estimate_labels(
    evidence: Evidence,
    *,
    seed: int = 0,
    earlier: dict[str, np.ndarray] | None = None,
    progressive: Progressive | None = None,
    settings: Settings = DEFAULTS,
) -> Estimate:
    """Judge every label from the evidence.

    `earlier` is the `reusable` of an estimate that differs only in checks.
    """
    if evidence.earlier is not None:
        found = estimate_labels(
            joined(evidence), seed=seed, earlier=earlier, progressive=progressive, settings=settings
        )
        return of_new_rows(found, len(evidence.given))
    rows, num_classes = Rows(evidence, seed), evidence.num_classes
    blocks = rows.blocks(evidence).on_sphere_()
    if earlier:
        sources = Sources.from_arrays(earlier)
        fit = JointFit(sources.terms, rows, settings)
    else:
        sources, fit = score_sources(evidence, rows, blocks, progressive, seed, settings)
    posterior = posterior_of(sources.terms, fit, rows, settings)
    points = space.joined(blocks.all, sources.weights) if len(sources.weights) else None
    del blocks
    covariance = Covariance(points, sources.neighbours, sources.terms, rows, settings)
    checked = (
        torch.full_like(rows.labels, -1) if evidence.checked is None else rows.take(evidence.checked).long()
    )
    classes, is_checked = sources.terms.classes, checked >= 0
    unchecked_best = sources.terms.best(posterior.log_probs)
    teaching = checked.masked_fill(rows.held_out, -1)
    scattered = scattered_classes(covariance, teaching, unchecked_best, rows.sizes == 0, settings)
    teaching = teaching.masked_fill(torch.isin(teaching, torch.tensor(scattered, dtype=torch.long)), -1)
    probs = learn_from_checks(posterior, sources.terms, covariance, teaching, settings).double().softmax(1)
    confidence, best = probs.max(1)
    suggested = classes.gather(1, best[:, None])[:, 0]
    probs[is_checked] = (classes == checked[:, None])[is_checked].double()
    given = rows.take(evidence.given).long()
    labels = torch.where(given >= 0, given, rows.labels)
    quality = torch.where(labels >= 0, (probs * (classes == labels[:, None])).sum(1), torch.nan)
    is_learnt = (
        rows.sizes
        + checked[is_checked & (checked != labels) & ~rows.held_out].bincount(minlength=num_classes)
        >= MIN_CLASS_ROWS
    )

    def restored(values: Tensor) -> np.ndarray:
        return values[rows.places].numpy()

    return Estimate(
        suggested=restored(torch.where(is_checked, checked, suggested)),
        confidence=restored(torch.where(is_checked, 1, confidence)),
        label_quality=restored(quality),
        judged=restored((labels < 0) | is_learnt[labels] | (is_learnt[suggested] & (quality < 0.5))),
        held_out_suggested=restored(suggested),
        held_out_confidence=restored(confidence),
        neighbours=restored(rows.order[sources.neighbours[rows.original, : space.NEAR]]),
        annotator_counts=_annotator_counts(evidence, rows, classes, probs),
        unrecognised=((rows.sizes >= MIN_CLASS_ROWS) & ~posterior.recognised).nonzero()[:, 0].tolist(),
        scattered=scattered,
        candidates=restored(classes),
        probs=restored(probs.float()),
        unchecked_quality=restored((posterior.log_probs.softmax(1) * (classes == labels[:, None])).sum(1)),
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
