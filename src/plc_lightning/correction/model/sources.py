"""Score every row by each source of evidence. None sees the row's own label, or any check."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from plc_lightning.correction import space
from plc_lightning.correction.by_folds import RidgeByFolds, left_out_ridge, nearest_in_other_folds
from plc_lightning.correction.graph import NEIGHBOURS, Graph
from plc_lightning.correction.model import boosting, forest, names
from plc_lightning.correction.model.evidence import Evidence
from plc_lightning.correction.model.joint_fit import JointFit
from plc_lightning.correction.model.noise import posterior_of
from plc_lightning.correction.model.rows import Rows
from plc_lightning.correction.model.settings import Settings
from plc_lightning.correction.model.terms import CORRECTED, REFITTED, Terms, gather_terms, split_rows
from plc_lightning.correction.model.weights import feature_weights
from plc_lightning.correction.neighbours import nearest_rows, neighbour_votes
from plc_lightning.correction.ridge import Ridge, Scorer, kernel_features

#: PLC on (points, neighbours, labels, classes, seed): its corrected labels, and out-of-fold scores.
Progressive = Callable[[Tensor, Tensor, Tensor, int, int], tuple[Tensor, Scorer]]
MIN_PROBABILITY = 1e-6


@dataclass(frozen=True)
class Sources:
    terms: Terms
    #: Each feature's weight, and each distinct row's nearest labelled rows. Both are empty without features.
    weights: Tensor
    neighbours: Tensor

    def arrays(self) -> dict[str, np.ndarray]:
        tensors = {"weights": self.weights, "neighbours": self.neighbours.int()}
        tensors |= {"classes": self.terms.classes.short()}
        tensors |= {f"term {name}": scores for name, scores in self.terms.scores.items()}
        return {name: tensor.numpy() for name, tensor in tensors.items()}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> "Sources":
        tensors = {name: torch.tensor(array) for name, array in arrays.items()}
        scores = {name.removeprefix("term "): tensors[name] for name in tensors if name.startswith("term ")}
        return cls(Terms(tensors["classes"].long(), scores), tensors["weights"], tensors["neighbours"].long())


def score_sources(
    evidence: Evidence,
    rows: Rows,
    blocks: space.Blocks,
    progressive: Progressive | None,
    seed: int,
    settings: Settings,
) -> tuple[Sources, JointFit]:
    classes, labels = evidence.num_classes, rows.labels[: rows.labelled]
    scorers: dict[str, Scorer] = {}
    weights, neighbours, importance = torch.empty(0), torch.empty(rows.distinct, 0, dtype=torch.long), None
    ridges: dict[str, Ridge | RidgeByFolds] = {}

    def refitted(mended: Tensor) -> Scorer:
        linear, kernel = (ridge.fit(mended, classes) for ridge in [*ridges.values()][:2])
        return lambda part: linear(part) + 2 * kernel(part)

    if blocks.all and len(labels.unique()) > 1:
        if blocks.columns is not None and classes <= forest.MAX_CLASSES:
            votes, importance = forest.grow_forest(blocks.columns, labels, classes, seed, rows.folds)
            scorers["forest"] = votes.__getitem__
            if boosting.suits_boosting(blocks.columns, len(labels), classes):
                boosted = boosting.boost(blocks.columns, labels, classes, seed, rows.folds)
                scorers["boosting"] = boosted.__getitem__
        weights = feature_weights(blocks, labels, classes, importance, settings)
        points = space.joined(blocks.all, weights)
        is_even = len(blocks.all) == 1 and bool((weights == 1).all())
        neighbours = _nearest_labelled(points, rows, evidence.neighbours if is_even else None)
        smooth = space.smoothed(points, neighbours)
        ridges["linear"] = left_out_ridge(points, len(labels), rows.folds)
        for each in settings.embedding_sharpnesses if blocks.columns is None else settings.column_sharpnesses:
            ridges[f"kernel {each:g}"] = left_out_ridge(
                kernel_features(smooth, each), len(labels), rows.folds
            )
        scorers |= {name: ridge.fit(labels, classes) for name, ridge in ridges.items()}
        scorers |= _neighbours_votes(neighbours, labels, classes)
        if len(labels) >= settings.min_plc_rows:
            # PLC's own folds know no groups.
            if progressive and rows.folds is None:
                corrected, scorers["plc"] = progressive(smooth, neighbours, labels, classes, seed)
            else:
                corrected = _self_taught(smooth, labels, classes, settings.self_teaching_rounds, rows.folds)
            scorers[CORRECTED] = refitted(corrected)
        if evidence.name_scores is not None:
            cosines = names.centred(rows.take(evidence.name_scores, rows.distinct).float())
            centres = names.named_clusters(cosines, smooth, neighbours)
            scorers["names"] = cosines.__getitem__
            scorers["names' clusters"] = lambda part: smooth[part] @ centres.T
    scorers = {name: _for_copies(scorer, rows) for name, scorer in scorers.items()}
    if evidence.probs is not None:
        scorers["probs"] = rows.take(evidence.probs).float().clamp_(min=MIN_PROBABILITY).log_().__getitem__
    terms = gather_terms(scorers, rows.votes, len(rows.order), classes)
    fit = JointFit(terms, rows, settings)
    for _ in range(settings.refits if ridges else 0):
        mended = terms.best(posterior_of(terms, fit, rows, settings).log_probs)
        terms = terms.with_term(REFITTED, _for_copies(refitted(mended[: len(labels)]), rows), classes)
    return Sources(terms, weights, neighbours), fit


def _nearest_labelled(points: Tensor, rows: Rows, known: np.ndarray | None) -> Tensor:
    """Each distinct row's nearest labelled rows.

    Its `known` neighbours do, if all are labelled and no copies.
    """
    if rows.folds is not None:
        return nearest_in_other_folds(points, NEIGHBOURS, rows.labelled, rows.folds)
    if known is None or rows.labelled <= NEIGHBOURS:
        return nearest_rows(points, NEIGHBOURS, rows.labelled)
    found = rows.places[rows.take(known, rows.distinct)]
    if len(again := (found >= rows.labelled).any(1).nonzero()[:, 0]):
        found[again] = nearest_rows(points, NEIGHBOURS, rows.labelled, again)
    return torch.from_numpy(Graph.measured(points.numpy(), found.numpy()).indices)


def _self_taught(points: Tensor, labels: Tensor, classes: int, rounds: int, folds: Tensor | None) -> Tensor:
    """Labels that stand in for PLC's in a callback, which cannot start a training of its own."""
    ridge = left_out_ridge(points.clone(), len(labels), folds)
    for _ in range(rounds):
        scorer = ridge.fit(labels, classes)
        labels = torch.cat([scorer(part).argmax(1) for part in split_rows(len(labels), classes)])
    return labels


def _neighbours_votes(neighbours: Tensor, labels: Tensor, classes: int) -> dict[str, Scorer]:
    return {
        name: partial(_votes, labels, neighbours[:, :count], classes)
        for name, count in (("neighbours near", space.NEAR), ("neighbours far", NEIGHBOURS))
        # Among nearly all the other rows, a row's own class is merely the one that is a vote short.
        if len(labels) > 2 * count
    }


def _votes(labels: Tensor, neighbours: Tensor, classes: int, part: Tensor) -> Tensor:
    return neighbour_votes(labels, neighbours[part], classes)


def _for_copies(scorer: Scorer, rows: Rows) -> Scorer:
    return lambda part: scorer(rows.original[part]) * ~rows.blank[part, None]
