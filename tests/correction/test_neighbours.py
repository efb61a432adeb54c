import pytest
import torch

from plc_lightning.correction import neighbours
from plc_lightning.correction.neighbours import nearest_rows, neighbour_votes


@pytest.mark.parametrize(("exact_rows", "recall"), [(8000, 0.999), (100, 0.9)])
def test_it_finds_the_nearest_other_rows(monkeypatch, exact_rows, recall):
    monkeypatch.setattr(neighbours, "EXACT_ROWS", exact_rows)
    points = torch.randn(2000, 6, generator=torch.manual_seed(0))
    nearest = torch.cdist(points, points[:1500]).fill_diagonal_(torch.inf).topk(5, largest=False).indices
    assert (nearest_rows(points, 5, among=1500) == nearest).float().mean() >= recall


def test_a_row_is_never_its_own_neighbour_even_among_copies():
    found = nearest_rows(torch.zeros(30, 2), 40)
    assert found.shape == (30, 29)
    assert (found != torch.arange(30)[:, None]).all()


def test_votes_are_shares():
    votes = neighbour_votes(torch.tensor([0, 2, 2]), torch.tensor([[1, 2], [0, 2]]), 3)
    assert votes.tolist() == [[0, 0, 1], [0.5, 0, 0.5]]
