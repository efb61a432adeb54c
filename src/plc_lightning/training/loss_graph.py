"""Read from a loss's autograd graph which logits it scored, and against which labels.

A step that returns only its loss still says both: the node of a cross-entropy keeps its input and its target.
If the target is the batch's own labels, in their order, then row i of the input is the batch's row i.
Mixup, CutMix and a shuffle of the batch all show as another target.
"""

import re
from collections import deque
from collections.abc import Collection
from typing import Any, NamedTuple

import torch
from torch import Tensor

#: A loss is a few operations deep. Past this many, the search has strayed into the network.
MAX_NODES = 48
_LOG_SOFTMAX, _SOFTMAX = "LogSoftmaxBackward0", "SoftmaxBackward0"
#: What a loss written by hand may do between the softmax and the targets.
_TO_TARGETS = re.compile(r"(ToCopy|View|Squeeze|Clone|Alias|Neg|Log|Logit|Clamp|Add|Mul|Div)Backward\d")
#: What may lie between a network's output and a loss's input, without favouring any class.
_TO_LOGITS = re.compile(
    r"(LogSoftmax|Softmax|Sigmoid|ToCopy|View|Squeeze|Clone|Alias|Log|Logit|Mul|Div|ConstantPadNd)Backward\d"
)


class LossReading(NamedTuple):
    #: (batch, classes), attached to the graph, if a term of the loss scores them against the batch's labels.
    logits: Tensor | None = None
    #: Whether some term has other targets.
    has_other_targets: bool = False


def read_loss(loss: Tensor, labels: Tensor, num_classes: int, skip: Collection[Any] = ()) -> LossReading:
    """What a loss's graph shows of its logits and of the `labels` that were served.

    Nodes in `skip` are not followed.
    """
    own, other = None, False
    queue = deque([loss.grad_fn])
    for _ in range(MAX_NODES):
        if not queue:
            break
        node = queue.popleft()
        if node is None or node in skip or node.name() in (_LOG_SOFTMAX, _SOFTMAX):
            continue
        term = _scores_and_target(node)
        if term is None:
            queue.extend(parent for parent, _ in node.next_functions if parent is not None)
        elif (logits := as_logits(term[0], len(labels), num_classes)) is not None:
            if not _is_own(term[1], labels, num_classes):
                other = True
            elif own is None:
                own = logits
    return LossReading(own, other)


def is_rescaled(logits: Tensor, output: Tensor) -> bool:
    """Whether `logits` are `output`, but for a softmax, a temperature, a shape or a precision."""
    node: Any = logits.grad_fn
    while node is not None and node is not output.grad_fn and _TO_LOGITS.fullmatch(node.name()):
        if node.name().startswith(("Mul", "Div")):
            factor = node._saved_self if node.next_functions[0][0] is None else node._saved_other
            if torch.as_tensor(factor).numel() != 1:
                return False
        node = _parents(node)[0]
    return node is not None and node is output.grad_fn


def as_logits(output: Any, rows: int, num_classes: int) -> Tensor | None:
    """An output as (rows, classes) logits, or None if it is no such thing.

    One column is the second of two classes.
    """
    if not isinstance(output, Tensor) or not output.is_floating_point():
        return None
    if output.shape == (rows, num_classes):
        return output
    if num_classes == 2 and output.shape in ((rows,), (rows, 1)):
        return torch.nn.functional.pad(output.reshape(rows, 1), (1, 0))
    return None


def _scores_and_target(node: Any) -> tuple[Tensor, Tensor] | None:
    name = node.name()
    if name in ("NllLossBackward0", "BinaryCrossEntropyWithLogitsBackward0"):
        return node._saved_self, node._saved_target
    if name == "BinaryCrossEntropyBackward0":
        return node._saved_self.logit(1e-7), node._saved_target
    parents = _parents(node)
    if name not in ("MulBackward0", "GatherBackward0") or len(parents) != 1:
        return None
    # A loss written by hand, or one against probabilities: the softmax times, or at, a constant.
    softmax = parents[0]
    while _TO_TARGETS.fullmatch(softmax.name()) and len(_parents(softmax)) == 1:
        softmax = _parents(softmax)[0]
    if softmax.name() not in (_LOG_SOFTMAX, _SOFTMAX):
        return None
    scores = softmax._saved_result if softmax.name() == _LOG_SOFTMAX else softmax._saved_result.log()
    if name == "GatherBackward0":
        return scores, node._saved_index
    constant = node._saved_self if node.next_functions[0][0] is None else node._saved_other
    return (scores, constant.abs()) if constant.shape == scores.shape else None


def _parents(node: Any) -> list[Any]:
    return [parent for parent, _ in node.next_functions if parent is not None]


def _is_own(target: Tensor, labels: Tensor, num_classes: int) -> bool:
    if target.shape == labels.shape and target.data_ptr() == labels.data_ptr():
        return True  # The usual case, which need not wait for the device.
    labels = labels.to(target.device)
    if target.numel() == len(labels):
        return bool((target.flatten() == labels).all())
    if target.shape != (len(labels), num_classes):
        return False
    # One-hot, or smoothed alike in every row.
    on_label = target.gather(1, labels[:, None])
    expected = torch.full_like(target, float(target.min())).scatter_(1, labels[:, None], float(target.max()))
    return bool((on_label > target.min()).all()) and torch.equal(target, expected)
