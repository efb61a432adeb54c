"""How far a classifier's confidence is from its accuracy (Naeini, Cooper and Hauskrecht, AAAI 2015)."""

from torch import Tensor

from plc_lightning.correction.answers import Answers, are_right, as_probabilities

BINS = 15


def overconfidence(logits: Tensor, labels: Tensor) -> Tensor:
    """(BINS,) for equally wide bins of confidence, the sum of the confidences less the right predictions.

    The sums of batches add up. Their absolute values, over the rows, are the expected calibration error.
    """
    predicted, confidence = Answers.of(as_probabilities(logits, labels.ndim == 2), labels.ndim == 2)
    bins = (confidence * BINS).long().clamp(0, BINS - 1)
    return confidence.new_zeros(BINS).index_add_(0, bins, confidence - are_right(predicted, labels).float())
