"""From the evidence to an estimate of each row's true class."""

from functools import cache

import numpy as np
import torch
from torch import Tensor

from plc_lightning.correction import space
from plc_lightning.correction.model.earlier import joined, of_new_rows
from plc_lightning.correction.model.evidence import MIN_CLASS_ROWS, Estimate, Evidence
from plc_lightning.correction.model.geometry import Geometry
from plc_lightning.correction.model.noise import fit_labels, posterior_of
from plc_lightning.correction.model.rows import Rows
from plc_lightning.correction.model.settings import DEFAULTS, Settings
from plc_lightning.correction.model.sources import Sources, score_sources
from plc_lightning.correction.model.teaching import teach


def estimate_labels(
    evidence: Evidence,
    *,
    seed: int = 0,
    earlier: dict[str, np.ndarray] | None = None,
    settings: Settings = DEFAULTS,
) -> Estimate:
    """Judge every label from the evidence.

    `earlier` is the `reusable` of an estimate that differs only in checks.
    """
    if evidence.earlier is not None:
        found = estimate_labels(joined(evidence), seed=seed, earlier=earlier, settings=settings)
        return of_new_rows(found, len(evidence.given))
    rows, num_classes = Rows(evidence, seed), evidence.num_classes
    blocks = cache(lambda: rows.blocks(evidence).on_sphere_())
    if earlier:
        sources = Sources.from_arrays(earlier)
        fit = fit_labels(sources.terms, rows, settings)
    else:
        sources, fit = score_sources(evidence, rows, blocks(), seed, settings)
    alone = posterior_of(sources.terms, fit, rows, settings)
    geometry = Geometry(lambda: space.joined(blocks().all, sources.weights), sources.neighbours, rows)
    checked = (
        torch.full_like(rows.labels, -1) if evidence.checked is None else rows.take(evidence.checked).long()
    )
    classes, is_checked = sources.terms.classes, checked >= 0
    taught = teach(alone, sources.terms, geometry, rows, checked, settings)
    probs = taught.log_probs.double().softmax(1)
    confidence, best = probs.max(1)
    suggested = classes.gather(1, best[:, None])[:, 0]
    probs[is_checked] = (classes == checked[:, None])[is_checked].double()
    given = rows.take(evidence.given).long()
    labels = torch.where(given >= 0, given, rows.labels)
    quality = torch.where(labels >= 0, (probs * (classes == labels[:, None])).sum(1), torch.nan)
    is_learnt = (
        rows.sizes
        + rows.opinions[~rows.held_out[rows.opinions[:, 0]], 2].bincount(minlength=num_classes)
        + checked[is_checked & (checked != labels) & ~rows.held_out].bincount(minlength=num_classes)
        >= MIN_CLASS_ROWS
    )

    # Without labels, the checks or a language model stood in for them. The next round has more of those.
    voters = () if evidence.votes is None else evidence.votes[:, 1]
    has_labels = (given >= 0).any() or not np.isin(voters, evidence.outsiders).all()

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
        unrecognised=((rows.sizes >= MIN_CLASS_ROWS) & ~alone.recognised).nonzero()[:, 0].tolist(),
        scattered=taught.scattered,
        disputed=restored(taught.disputed),
        candidates=restored(classes),
        probs=restored(probs.float()),
        unchecked_quality=restored((taught.unchecked.softmax(1) * (classes == labels[:, None])).sum(1)),
        reusable=sources.arrays() if has_labels else {},
    )


def _annotator_counts(evidence: Evidence, rows: Rows, classes: Tensor, probs: Tensor) -> np.ndarray | None:
    if evidence.votes is None or not len(evidence.votes):
        return None
    row, annotator, vote = torch.tensor(evidence.votes, dtype=torch.long).unbind(1)
    counts = torch.zeros(int(annotator.max()) + 1, evidence.num_classes, evidence.num_classes)
    cells = annotator[:, None], classes[rows.places[row]], vote[:, None]
    return counts.index_put_(cells, probs[rows.places[row]].float(), accumulate=True).numpy()
