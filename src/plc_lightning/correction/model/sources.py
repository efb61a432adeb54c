"""Score every row by each source of evidence. None sees the row's own label, or any check."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from plc_lightning.correction import space
from plc_lightning.correction.by_folds import RidgeByFolds, left_out_ridge, nearest_in_other_folds
from plc_lightning.correction.graph import NEIGHBOURS, Graph
from plc_lightning.correction.model import boosting, forest, names
from plc_lightning.correction.model.evidence import Evidence
from plc_lightning.correction.model.joint_fit import JointFit
from plc_lightning.correction.model.noise import fit_labels, posterior_of
from plc_lightning.correction.model.rows import Rows
from plc_lightning.correction.model.settings import Settings
from plc_lightning.correction.model.terms import REFITTED, Terms, gather_terms
from plc_lightning.correction.model.weights import feature_weights
from plc_lightning.correction.neighbours import nearest_rows
from plc_lightning.correction.ridge import Ridge, Scorer, kernel_features, summed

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
    evidence: Evidence, rows: Rows, blocks: space.Blocks, seed: int, settings: Settings
) -> tuple[Sources, JointFit]:
    classes, labels = evidence.num_classes, rows.labels[: rows.labelled]
    scorers: dict[str, Scorer] = {}
    weights, neighbours, importance = torch.empty(0), torch.empty(rows.distinct, 0, dtype=torch.long), None
    ridges: dict[str, Ridge | RidgeByFolds] = {}
    if blocks.all and len(labels.unique()) > 1:
        if blocks.columns is not None and classes <= forest.MAX_CLASSES:
            votes, importance = forest.grow_forest(blocks.columns, labels, classes, seed, rows.folds)
            scorers["forest"] = votes.__getitem__
        if blocks.columns is not None and boosting.suits_boosting(blocks.columns, len(labels), classes):
            scorers["boosting"] = boosting.boost(
                blocks.columns, labels, classes, seed, rows.folds
            ).__getitem__
        weights = feature_weights(blocks, labels, classes, importance)
        points = space.joined(blocks.all, weights)
        is_even = len(blocks.all) == 1 and bool((weights == 1).all())
        neighbours = nearest_labelled(points, rows, evidence.neighbours if is_even else None)
        smooth = space.smoothed(points, neighbours)
        ridges["linear"] = left_out_ridge(smooth.clone(), len(labels), rows.folds)
        if blocks.columns is not None:
            ridges["kernel"] = left_out_ridge(kernel_features(smooth), len(labels), rows.folds)
        scorers |= {name: ridge.fit(labels, classes) for name, ridge in ridges.items()}
        if evidence.name_scores is not None:
            cosines = names.centred(rows.take(evidence.name_scores, rows.distinct).float())
            centres = names.named_clusters(cosines, smooth, neighbours)
            scorers["names"] = lambda part: smooth[part] @ centres.T
    scorers = {name: rows.for_copies(scorer) for name, scorer in scorers.items()}
    if evidence.probs is not None:
        scorers["probs"] = rows.take(evidence.probs).float().clamp_(min=MIN_PROBABILITY).log_().__getitem__
    terms = gather_terms(scorers, rows.answers, len(rows.order), classes)
    fit = fit_labels(terms, rows, settings)
    for _ in range(settings.refits if ridges else 0):
        mended = terms.best(posterior_of(terms, fit, rows, settings).log_probs)[: len(labels)]
        refitted = summed([ridge.fit(mended, classes) for ridge in ridges.values()])
        terms.scores[REFITTED] = terms.scored(rows.for_copies(refitted), classes)
    return Sources(terms, weights, neighbours), fit


def nearest_labelled(points: Tensor, rows: Rows, known: np.ndarray | None) -> Tensor:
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
