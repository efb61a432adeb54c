"""When does a prediction overrule a label? Zhang, Zheng, Wu, Goswami and Chen, ICLR 2021.

With f the predicted probabilities, h their argmax and y the label, a row is relabelled to h when:

    ratio    f[y] / f[h] < delta
    margin   f[h] - f[y] > 1 - delta      (the paper's θ is 1 - delta)
    binary   |f[1] - ½| ≥ ½ - delta       (the paper's T is delta; two classes only)

Under every rule, a larger delta changes more labels.
"""

from typing import Any, Literal, get_args

import numpy as np
import torch
from torch import Tensor

from plc_lightning.correction.labels import as_labels
from plc_lightning.errors import require

Rule = Literal["ratio", "margin", "binary"]


def check_delta(delta: float, rule: Rule, name: str = "delta") -> None:
    require(rule in get_args(Rule), f"rule must be one of {', '.join(get_args(Rule))}, not {rule!r}.")
    highest = 0.5 if rule == "binary" else 1
    require(0 <= delta <= highest, f"{name} must lie in 0 to {highest} for the {rule} rule, not {delta}.")


def check_classes(num_classes: int, rule: Rule) -> None:
    require(
        rule != "binary" or num_classes == 2,
        f"The binary rule needs 2 classes, not {num_classes}. Use the ratio or the margin rule.",
    )


def correct_labels(labels: Any, probs: Any, delta: float = 0.3, rule: Rule = "ratio") -> Any:
    """One correction step: new int64 labels, as a tensor if `labels` is one, else as an array.

    `labels` has shape (rows,) and `probs` (rows, classes). Neither is altered.

    >>> correct_labels([0, 0], [[0.1, 0.9], [0.4, 0.6]], delta=0.3)
    array([1, 0])
    """
    check_delta(delta, rule)
    scores = torch.as_tensor(
        probs.detach() if isinstance(probs, Tensor) else np.require(probs, requirements=["C", "W"])
    )
    require(
        scores.ndim == 2 and len(scores) == len(labels) and scores.shape[1] >= 2,
        f"probs must have shape ({len(labels)}, classes), with a column for each of 2 or more classes, "
        f"not {tuple(scores.shape)}.",
    )
    check_classes(scores.shape[1], rule)
    current = as_labels(labels, scores.shape[1]).to(scores.device)
    # Half precision would tie near the threshold.
    scores = scores if scores.dtype == torch.float64 else scores.float()

    best = _argmax(scores)
    top, own = (scores.gather(1, column[:, None]).flatten() for column in (best, current))
    # argmax lands on any NaN or infinity, so these two columns stand for a far slower check of all of them.
    require(
        ((top > 0) & (top <= 1.001) & (own >= 0)).all(),
        "probs must be finite probabilities, from 0 to 1. If these are logits, pass their softmax.",
    )
    if rule == "ratio":
        overruled = own / top < delta
    elif rule == "margin":
        overruled = top - own > 1 - delta
    else:
        overruled = (top >= 1 - delta) & (top > own)
    corrected = torch.where(overruled, best, current)
    return corrected.to(labels.device) if isinstance(labels, Tensor) else corrected.cpu().numpy()


def _argmax(scores: Tensor) -> Tensor:
    # NumPy's is vectorised, and several times faster than torch's on a CPU.
    return torch.from_numpy(scores.numpy().argmax(1)) if scores.is_cpu else scores.argmax(1)
