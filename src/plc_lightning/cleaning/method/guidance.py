"""Trusted rows overrule the other labels of their cluster, once they prove that those mislead."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from plc_lightning.cleaning.method.panel import NEAR, Panel
from plc_lightning.cleaning.method.ridge import Opinion
from plc_lightning.correction.neighbours import neighbour_mean, principal_axes

MAX_ANCHORS = 2000
WIDTH, HOPS = 48, 4
SHARPNESS, PENALTY = 3.0, 0.3
#: Standard errors by which the trusted rows must predict each other better than the panel does.
PROOF = 2.0


def guide(panel: Panel, opinion: Opinion, trusted: Tensor, labels: Tensor, given: Tensor) -> Opinion | None:
    """`opinion` plus a kernel regression of its errors on the `trusted` rows; None if it needs no such help.

    Far from every trusted row the regression is zero, so a class without one is left to the panel.
    """
    anchors = trusted[:MAX_ANCHORS]
    if not len(anchors):
        return None
    points, truth, scores = _clustered(panel), labels[anchors], opinion(anchors)
    rate = SHARPNESS / (2 * points.var(0).sum()).clamp(min=1e-12)

    def nearness(rows: Tensor) -> Tensor:
        return torch.cdist(points[rows], points[anchors]).square_().mul_(-rate).exp_()

    inverse = torch.linalg.inv(nearness(anchors) + PENALTY * torch.eye(len(anchors)))
    targets = F.one_hot(truth, panel.num_classes)
    weights = inverse @ (targets - scores)
    left_out = targets - weights / inverse.diagonal()[:, None]
    guided_right, panel_right = left_out.argmax(1) == truth, scores.argmax(1) == truth
    # A reviewer's rejections were picked for the panel's being wrong, and say nothing against the labels.
    wins = int((guided_right & ~panel_right & (given[anchors] != truth)).sum())
    losses = int((panel_right & ~guided_right).sum())
    if wins - losses <= PROOF * math.sqrt(wins + losses):
        return None
    return lambda rows: opinion(rows) + nearness(rows) @ weights


def _clustered(panel: Panel) -> Tensor:
    """Averaging over neighbours again and again draws each cluster together, so that a few rows cover it."""
    points = panel.smoothed
    is_wide = points.shape[1] > WIDTH
    points = points @ principal_axes(points, WIDTH) if is_wide else points
    for _ in range(HOPS):
        points = neighbour_mean(points, panel.neighbours[:, :NEAR])
    return F.normalize(points) if is_wide else points
