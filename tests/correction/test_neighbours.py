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


@pytest.mark.parametrize("exact_rows", [8000, 10])
@pytest.mark.parametrize("spread", [0.0, 1.0])
def test_neighbours_are_distinct_however_few_rows_the_cells_hold(monkeypatch, exact_rows, spread):
    monkeypatch.setattr(neighbours, "EXACT_ROWS", exact_rows)
    monkeypatch.setattr(neighbours, "PROBED_CELLS", 1)
    found = nearest_rows(spread * torch.randn(400, 100, generator=torch.manual_seed(0)), 150, among=300)
    assert found.max() < 300
    assert all(len(set(others) - {row}) == 150 for row, others in enumerate(found.tolist()))


@pytest.mark.parametrize("exact_rows", [8000, 100])
def test_block_sizes_offsets_and_autocast_change_nothing(monkeypatch, exact_rows):
    monkeypatch.setattr(neighbours, "EXACT_ROWS", exact_rows)
    points = torch.randn(1000, 6, generator=torch.manual_seed(0))
    expected = nearest_rows(points, 5)
    monkeypatch.setattr(neighbours, "BLOCK_ELEMENTS", 5000)
    monkeypatch.setattr(neighbours, "CANDIDATE_ELEMENTS", 5000)
    with torch.autocast("cpu"):
        assert (nearest_rows(points + 1000, 5) == expected).float().mean() > 0.99


@pytest.mark.parametrize("exact_rows", [8000, 100])
def test_some_rows_alone_get_the_neighbours_that_they_would_among_all(monkeypatch, exact_rows):
    monkeypatch.setattr(neighbours, "EXACT_ROWS", exact_rows)
    points, rows = torch.randn(1000, 6, generator=torch.manual_seed(0)), torch.arange(0, 1000, 7)
    assert torch.equal(nearest_rows(points, 5, 800, rows), nearest_rows(points, 5, 800)[rows])
