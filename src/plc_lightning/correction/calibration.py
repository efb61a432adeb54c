"""How far a classifier's confidence is from its accuracy (Naeini, Cooper and Hauskrecht, AAAI 2015)."""

from torch import Tensor

BINS = 15


def overconfidence(logits: Tensor, labels: Tensor) -> Tensor:
    """(BINS,) for equally wide bins of confidence, the sum of the confidences less the right predictions.

    The sums of batches add up. Their absolute values, over the rows, are the expected calibration error.
    """
    confidence, predicted = logits.float().softmax(1).max(1)
    bins = (confidence * BINS).long().clamp(0, BINS - 1)
    return confidence.new_zeros(BINS).index_add_(0, bins, confidence - (predicted == labels).float())
