import torch

from plc_lightning.correction.decision import candidates, decide


def decided(probs, given):
    return decide(*candidates(probs, given), probs.shape[1])


def predictions(true, classes, strength):
    return (strength * torch.eye(classes)[true] + torch.randn(len(true), classes)).softmax(1)


def test_clean_labels_outweigh_a_classifier_that_errs():
    torch.manual_seed(0)
    true = torch.randint(20, (4000,))
    probs = predictions(true, 20, 3)
    assert (probs.argmax(1) != true).float().mean() > 0.1
    assert (decided(probs, true) != true).float().mean() < 0.01


def test_under_a_known_confusion_it_beats_both_the_labels_and_the_classifier():
    torch.manual_seed(0)
    true = torch.randint(5, (4000,))
    given = torch.where(torch.rand(4000) < 0.3, (true + 1) % 5, true)
    probs = predictions(true, 5, 2)
    right = [(labels == true).float().mean() for labels in (decided(probs, given), probs.argmax(1), given)]
    assert right[0] > max(right[1:]) + 0.08
