from dataclasses import dataclass
from typing import Optional

import pytest
from postponed_targets import Fields, function
from torch import nn

from plc_lightning.errors import InputError
from plc_lightning.experiment.build import bind


@dataclass
class Inherited(Fields):
    """This module does not know the name Literal, which its base's annotation uses."""


def quoted(rate: Optional["float"]):
    return rate


@pytest.mark.parametrize("target", [function, Fields, Inherited, quoted])
def test_postponed_and_quoted_annotations_are_checked(target):
    made = bind({"rate": "1e-3"}, "loss", target=target)()
    assert getattr(made, "rate", made) == 0.001
    with pytest.raises(InputError, match=r"loss\.rate is 'high', but should be a valid number"):
        bind({"rate": "high"}, "loss", target=target)


def test_a_base_s_annotation_is_read_in_its_own_module():
    with pytest.raises(InputError, match="'soft' or 'hard'"):
        bind({"rate": 1, "kind": "firm"}, "loss", target=Inherited)


def test_an_annotation_that_cannot_be_evaluated_is_not_skipped_in_silence():
    with pytest.warns(UserWarning, match="loss.exact is not checked"):
        assert bind({"rate": 2, "exact": 1}, "loss", target=function)() == 2


def head(num_classes: int, width: int):
    return nn.Linear(width, num_classes)


def test_nested_targets_get_what_is_offered_and_are_built_anew():
    layers = [{"_target_": "torch.nn.Flatten"}, {"_target_": f"{__name__}.head", "width": 4}]
    make = bind({"_target_": "torch.nn.Sequential", "_args_": layers}, "model", {"num_classes": 7})
    assert make()[1].weight.shape == (7, 4) and make()[1] is not make()[1]


def keep(part=None, parts=None, raw: dict = {}, name="own"):  # noqa: B006
    return part, parts, raw, name


def test_targets_inside_lists_and_mappings_and_partial_ones():
    fields = {"_target_": "postponed_targets.Fields", "rate": 1}
    node = {"name": "mine", "part": fields | {"_partial_": True}, "parts": {"a": [fields, 3]}, "raw": fields}
    part, parts, raw, name = bind(node, "loss", target=keep)()
    assert (part(kind="hard"), parts, raw, name) == (Fields(1, "hard"), {"a": [Fields(1), 3]}, fields, "own")
    assert bind({"part": fields, "_recursive_": False}, "loss", target=keep)()[0] == fields


def test_a_nested_mistake_is_named_before_anything_is_built():
    with pytest.raises(
        InputError, match=r"loss\.parts\.0\.rat is not a setting of Fields\. Did you mean rate"
    ):
        bind({"parts": [{"_target_": "postponed_targets.Fields", "rat": 1}]}, "loss", target=keep)


def test_a_missing_setting_is_named():
    with pytest.raises(InputError, match=r"loss: missing .* 'rate'"):
        bind({}, "loss", target=Fields)()
