"""Bayes' rule against the given label: P(y | x, ỹ) ∝ p(y | x) · T(ỹ | y), with T learnt from the labels."""

import torch
from torch import Tensor

CANDIDATES = 10
EM_STEPS = 30
SHARPENING = 6


def candidates(probs: Tensor, given: Tensor) -> tuple[Tensor, Tensor]:
    """The classes worth weighing for each row, its given label first, and their probabilities."""
    classes = probs.scatter(1, given[:, None], 2.0).topk(min(CANDIDATES, probs.shape[1])).indices
    return classes, probs.gather(1, classes)


def weigh_given_labels(classes: Tensor, probs: Tensor, num_classes: int) -> Tensor:
    """The posterior of each of the `candidates`.

    T is fitted by expectation-maximisation with `probs` held fixed. Only the pairs of classes that occur are
    stored, so the cost does not grow with the square of the number of classes.
    """
    pairs, pair_of = (classes * num_classes + classes[:, :1]).unique(return_inverse=True)
    true, given = pairs // num_classes, pairs % num_classes
    transition = torch.where(true == given, 0.7, 0.3 / (num_classes - 1))
    probs = probs.clamp(min=1e-12)
    for _ in range(EM_STEPS):
        posterior = probs * transition[pair_of]
        posterior /= posterior.sum(1, keepdim=True)
        # One imagined row for each class, rightly labelled, keeps a rare class alive.
        counts = pair_of.flatten().bincount(posterior.flatten(), len(pairs)) + (true == given)
        transition = counts / true.bincount(counts)[true].clamp(min=1)
    return posterior


def decide(classes: Tensor, probs: Tensor, num_classes: int) -> Tensor:
    """Each row's most likely class, once its given label has been weighed.

    Wrong labels gather near class boundaries, which one T for all rows cannot express. So the more labels the
    network disputes, the more its probabilities are sharpened. On clean data they stay nearly as they are.
    """
    disputed = float((probs.argmax(1) != 0).float().mean())
    sharpened = probs ** (1 + SHARPENING * disputed)
    best = weigh_given_labels(classes, sharpened, num_classes).argmax(1, keepdim=True)
    return classes.gather(1, best).flatten()
