import pytest
import torch

from plc_lightning import correct_labels
from plc_lightning.correction.window import PredictionWindow
from plc_lightning.errors import InputError


def add(window, rows, probs, labels=None):
    rows = torch.as_tensor(rows)
    labels = torch.zeros_like(rows) if labels is None else labels
    window.add_epoch(window.score(rows, torch.as_tensor(probs).log(), labels))


def stored_bytes(window):
    return sum(part.nbytes for epoch in window.state_dict()["epochs"] for part in epoch.values())


def test_the_mean_is_over_the_last_epochs_that_scored_the_row():
    window = PredictionWindow(2, 3, 2)
    add(window, [0, 1, 2], [[0.9, 0.1]] * 3)
    add(window, [1, 0], [[0.2, 0.8], [0.4, 0.6]])
    add(window, [0], [[0.6, 0.4]])
    torch.testing.assert_close(window.mean(torch.arange(2)), torch.tensor([[0.5, 0.5], [0.2, 0.8]]))
    assert window.scored_rows.tolist() == [0]


def test_of_a_row_drawn_twice_the_last_draw_counts():
    window = PredictionWindow(1, 1, 2)
    add(window, [0, 0], [[0.9, 0.1], [0.3, 0.7]])
    torch.testing.assert_close(window.mean(torch.arange(1)), torch.tensor([[0.3, 0.7]]))


def test_a_bounded_row_keeps_its_label_and_its_best_and_spreads_the_rest():
    window = PredictionWindow(1, 1, 4, top_k=2)
    add(window, [0], [[0.05, 0.6, 0.25, 0.1]])
    torch.testing.assert_close(window.mean(torch.arange(1)), torch.tensor([[0.05, 0.6, 0.175, 0.175]]))


def test_bounded_labels_agree_with_exact_ones_and_memory_follows_the_formula():
    torch.manual_seed(0)
    rows, classes = 2000, 100
    true, labels = torch.randint(classes, (2, rows))
    signal = 4 * torch.eye(classes)[true] + 2 * torch.eye(classes)[labels] + torch.randn(rows, classes)
    exact, bounded = PredictionWindow(3, rows, classes), PredictionWindow(3, rows, classes, 8)
    for _ in range(4):
        probs = (signal + 0.5 * torch.randn(rows, classes)).softmax(1)
        for window in (exact, bounded):
            add(window, torch.arange(rows), probs, labels)
    one, other = (correct_labels(labels, window.mean(torch.arange(rows))) for window in (exact, bounded))
    assert 0.3 < (one != labels).float().mean() < 0.9
    assert (one == other).float().mean() > 0.995
    assert stored_bytes(exact) == 3 * rows * (4 * classes + 1)
    assert stored_bytes(bounded) == 3 * rows * (6 * 8 + 1)


def test_auto_bounds_only_a_window_past_a_gibibyte():
    assert PredictionWindow(5, 45_000, 100).top_k is None
    assert PredictionWindow(5, 1_000_000, 1000).top_k == 8


@pytest.mark.parametrize("top_k", [None, 2])
@pytest.mark.parametrize("bad", [torch.nan, torch.inf])
def test_logits_that_are_not_finite_are_refused(top_k, bad):
    window = PredictionWindow(1, 2, 3, top_k)
    with pytest.raises(InputError, match=r"indices \[1\]"):
        add(window, [0, 1], [[0.2, 0.3, 0.5], [0.2, 0.3, bad]])
