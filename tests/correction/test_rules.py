import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from plc_lightning import correct_labels
from plc_lightning.errors import InputError

seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)


@st.composite
def problems(draw):
    rule = draw(st.sampled_from(["ratio", "margin", "binary"]))
    classes = 2 if rule == "binary" else draw(st.integers(2, 12))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    probs = rng.dirichlet(np.full(classes, draw(st.sampled_from([0.1, 1, 10]))), draw(st.integers(1, 40)))
    deltas = sorted(rng.uniform(0, 0.5 if rule == "binary" else 1, 2))
    return rng.integers(classes, size=len(probs)), probs, deltas, rule


def by_the_paper(label, f, delta, rule):
    h = int(np.argmax(f))
    overruled = {
        "ratio": f[label] < delta * f[h],
        "margin": f[h] - f[label] > 1 - delta,
        "binary": abs(f[1] - 0.5) >= 0.5 - delta,
    }
    return h if overruled[rule] else label


@seeded
@given(problems())
def test_agrees_with_the_rule_applied_row_by_row(problem):
    labels, probs, (delta, _), rule = problem
    expected = [by_the_paper(label, f, delta, rule) for label, f in zip(labels, probs, strict=True)]
    assert correct_labels(labels, probs, delta, rule).tolist() == expected


@seeded
@given(problems())
def test_a_looser_threshold_keeps_every_change_and_a_second_step_adds_none(problem):
    labels, probs, (strict, loose), rule = problem
    few, many = (correct_labels(labels, probs, delta, rule) for delta in (strict, loose))
    assert (many == few)[few != labels].all()
    assert (correct_labels(many, probs, loose, rule) == many).all()


@pytest.mark.parametrize(
    ("rule", "probs", "delta", "on_it"),
    [
        ("ratio", [0.125, 0.5, 0.375], 0.25, 0),
        ("margin", [0.125, 0.625, 0.25], 0.5, 0),
        ("binary", [0.25, 0.75], 0.25, 1),
    ],
)
def test_exactly_on_the_threshold(rule, probs, delta, on_it):
    outcomes = [correct_labels([0], [probs], delta + shift, rule)[0] for shift in (-1e-6, 0, 1e-6)]
    assert outcomes == [0, on_it, 1]


@pytest.mark.parametrize(("rule", "delta"), [("ratio", 1), ("margin", 1), ("binary", 0.5)])
def test_a_tie_never_changes_a_label(rule, delta):
    assert correct_labels([1], [[0.5, 0.5]], delta, rule).tolist() == [1]


def test_tensors_give_a_tensor_and_nothing_is_altered():
    labels, probs = torch.tensor([0, 0]), torch.tensor([[0.1, 0.9], [0.4, 0.6]], requires_grad=True)
    assert torch.equal(correct_labels(labels, probs), torch.tensor([1, 0]))
    assert labels.tolist() == [0, 0]


def test_half_precision_is_compared_in_float32():
    probs = torch.tensor([[0.23046875, 0.76953125]], dtype=torch.bfloat16)
    assert not probs[0, 0] / probs[0, 1] < 0.2996
    assert correct_labels([0], probs, 0.2996).tolist() == [1]


def test_read_only_and_reversed_arrays_are_taken():
    probs = np.array([[0.4, 0.6], [0.1, 0.9]])[::-1]
    probs.flags.writeable = False
    assert correct_labels(np.zeros(2, np.uint8), probs).tolist() == [1, 0]


@pytest.mark.parametrize(
    ("labels", "probs", "options", "message"),
    [
        ([0], [[np.nan, 0.5]], {}, "finite"),
        ([0], [[0.5, np.inf]], {}, "finite"),
        ([0], [[-1.0, 3.0]], {}, "softmax"),
        ([0, 1], [[0.5, 0.5]], {}, "shape"),
        ([0], [0.5], {}, "shape"),
        ([2], [[0.5, 0.5]], {}, "0 to 1 for 2 classes"),
        ([[1, 0]], [[0.5, 0.5]], {}, "one-hot"),
        (["a"], [[0.5, 0.5]], {}, "whole numbers"),
        ([0], [[0.5, 0.5]], {"delta": 30}, "delta must lie"),
        ([0], [[0.5, 0.5]], {"rule": "log"}, "ratio, margin, binary"),
        ([0], [[0.5, 0.3, 0.2]], {"rule": "binary"}, "needs 2 classes"),
    ],
)
def test_misuse_is_named(labels, probs, options, message):
    with pytest.raises(InputError, match=message):
        correct_labels(labels, probs, **options)
