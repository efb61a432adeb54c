import pytest
import torch
import toy_problem
from draw import main
from PIL import Image


def test_each_kind_of_noise_has_its_defining_shape():
    points = toy_problem.draw_points(2**16)
    labellings = toy_problem.four_labellings(points)
    # Ten bands of |η - ½|, from the boundary outwards. The first six are the margin.
    bands = ((toy_problem.posterior(points) - 0.5).abs() * 20).long()
    rates = {
        kind: bands.bincount((labels != labellings["clean"]).float()) / bands.bincount()
        for kind, labels in labellings.items()
    }
    assert (rates["uniform"] - 0.25).abs().max() < 0.03
    assert (rates["bcn"].diff() < 0).all()
    assert (rates["pmd"][6:].diff() < 0).all()
    assert (rates["pmd"][:6].diff() > 0).any()


def test_the_binary_algorithm_loosens_and_cleans():
    points = toy_problem.draw_points(512)
    eta = toy_problem.posterior(points, bend=0.35)
    given = toy_problem.type_one_noise(eta, 0.25, torch.Generator().manual_seed(1))
    rounds = toy_problem.correct_progressively(points, given)
    assert (rounds[0].delta, rounds[-1].delta) == (0.1, 0.45)
    assert (rounds[-1].labels == (eta > 0.5)).float().mean() > 0.85


def test_the_margin_is_where_the_last_disagreement_lies():
    eta = torch.linspace(0, 1, 2000)
    bayes = (eta > 0.5).long()
    spoilt = bayes ^ ((eta - 0.5).abs() < 0.2)
    assert toy_problem.unsettled_margin(eta, bayes, bayes) < 0.001
    assert toy_problem.unsettled_margin(eta, spoilt, bayes) == pytest.approx(0.2, abs=0.011)
    assert toy_problem.unsettled_margin(eta, bayes, spoilt) == pytest.approx(0.2, abs=0.011)
    assert toy_problem.unsettled_margin(eta, 1 - bayes, bayes) == 0.5


@pytest.mark.slow
def test_the_command_writes_the_pictures(tmp_path):
    main([str(tmp_path / "pictures")])
    for name in ("noise-kinds", "progressive-correction", "margins"):
        assert (tmp_path / f"pictures/{name}.pdf").read_bytes().startswith(b"%PDF")
        with Image.open(tmp_path / f"pictures/{name}.png") as picture:
            assert picture.width == 1540
