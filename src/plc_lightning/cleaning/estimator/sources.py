"""Score every row by each source of evidence. This is the slow part, and no check changes it."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from plc_lightning.cleaning.estimator import forest, names
from plc_lightning.cleaning.estimator.evidence import Evidence
from plc_lightning.cleaning.estimator.rows import Rows
from plc_lightning.cleaning.estimator.terms import CORRECTED, Terms, gather_terms
from plc_lightning.cleaning.estimator.weights import feature_weights
from plc_lightning.correction import space
from plc_lightning.correction.graph import NEIGHBOURS, Graph
from plc_lightning.correction.neighbours import nearest_rows, neighbour_votes
from plc_lightning.correction.ridge import Ridge, Scorer, kernel_features

#: On fewer rows PLC adds nothing to the other terms, and loading Lightning would double the wait.
MIN_PLC_ROWS = 400
#: Columns get a wide kernel and a narrow one: their classes take more shapes than those of embeddings.
COLUMN_SHARPNESSES, EMBEDDING_SHARPNESSES = (1.0, 4.0), (1.0,)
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


def score_sources(evidence: Evidence, rows: Rows, blocks: space.Blocks, seed: int) -> Sources:
    classes, labels = evidence.num_classes, rows.labels[: rows.labelled]
    scorers: dict[str, Scorer] = {}
    weights, neighbours, importance = torch.empty(0), torch.empty(rows.distinct, 0, dtype=torch.long), None
    if blocks.all and len(labels.unique()) > 1:
        if blocks.columns is not None and classes <= forest.MAX_CLASSES:
            votes, importance = forest.grow_forest(blocks.columns, labels, classes, seed)
            scorers["forest"] = votes.__getitem__
        weights = feature_weights(blocks, labels, classes, importance)
        points = space.joined(blocks.all, weights)
        is_even = len(blocks.all) == 1 and bool((weights == 1).all())
        neighbours = _nearest_labelled(points, rows, evidence.neighbours if is_even else None)
        smooth = space.smoothed(points, neighbours)
        sharpnesses = EMBEDDING_SHARPNESSES if blocks.columns is None else COLUMN_SHARPNESSES
        scorers |= _classifiers(points, smooth, neighbours, labels, classes, sharpnesses, seed)
        if evidence.name_scores is not None:
            cosines = names.centred(rows.take(evidence.name_scores, rows.distinct).float())
            centres = names.named_clusters(cosines, smooth, neighbours)
            scorers |= {
                "names": cosines.__getitem__,
                "names' clusters": lambda part: smooth[part] @ centres.T,
            }
    scorers = {name: _for_copies(scorer, rows) for name, scorer in scorers.items()}
    if evidence.probs is not None:
        scorers["probs"] = rows.take(evidence.probs).float().clamp_(min=MIN_PROBABILITY).log_().__getitem__
    return Sources(gather_terms(scorers, rows.votes, len(rows.order), classes), weights, neighbours)


def _nearest_labelled(points: Tensor, rows: Rows, known: np.ndarray | None) -> Tensor:
    """For each distinct row. Where its `known` neighbours are all labelled and no copies, they will do."""
    if known is None or rows.labelled <= NEIGHBOURS:
        return nearest_rows(points, NEIGHBOURS, rows.labelled)
    found = rows.places[rows.take(known, rows.distinct)]
    if len(again := (found >= rows.labelled).any(1).nonzero()[:, 0]):
        found[again] = nearest_rows(points, NEIGHBOURS, rows.labelled, again)
    return torch.from_numpy(Graph.measured(points.numpy(), found.numpy()).indices)


def _classifiers(
    points: Tensor,
    smooth: Tensor,
    neighbours: Tensor,
    labels: Tensor,
    classes: int,
    sharpnesses: Collection[float],
    seed: int,
) -> dict[str, Scorer]:
    """None of them sees the label of the row that it scores."""
    ridges = {"linear": Ridge(points, len(labels))}
    ridges |= {f"kernel {each:g}": Ridge(kernel_features(smooth, each), len(labels)) for each in sharpnesses}
    scorers = {name: ridge.fit(labels, classes) for name, ridge in ridges.items()}
    for name, count in (("neighbours near", space.NEAR), ("neighbours far", NEIGHBOURS)):
        # Among nearly all the other rows, a row's own class is merely the one that is a vote short.
        if len(labels) > 2 * count:
            scorers[name] = partial(_votes, labels, neighbours[:, :count], classes)
    if len(labels) >= MIN_PLC_ROWS:
        from plc_lightning.cleaning.estimator.progressive import correct_progressively

        corrected, scorers["plc"] = correct_progressively(smooth, neighbours, labels, classes, seed)
        linear, kernel = (ridge.fit(corrected, classes) for ridge in [*ridges.values()][:2])
        scorers[CORRECTED] = lambda part: linear(part) + 2 * kernel(part)
    return scorers


def _votes(labels: Tensor, neighbours: Tensor, classes: int, part: Tensor) -> Tensor:
    return neighbour_votes(labels, neighbours[part], classes)


def _for_copies(scorer: Scorer, rows: Rows) -> Scorer:
    return lambda part: scorer(rows.original[part]) * ~rows.blank[part, None]
