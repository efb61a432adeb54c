import torch

from plc_lightning.correction import ridge


def test_a_rows_score_does_not_depend_on_its_own_label():
    torch.manual_seed(0)
    labels = torch.arange(200) % 3
    model = ridge.Ridge(torch.randn(200, 20) + 3 * torch.eye(3, 20)[labels], labelled=200)
    other = labels.clone()
    other[0] = 1
    first, second = (model.fit(each, 3)(torch.arange(200)) for each in (labels, other))
    # The classes' shares, which all rows have in common, move by 1 / 200.
    torch.testing.assert_close(first[0], second[0], atol=1.2 / 200, rtol=0)
    assert (first[1:] - second[1:]).abs().max() > 0.02
    assert (first.argmax(1) == labels).float().mean() > 0.9
