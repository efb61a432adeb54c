import warnings

import pytest
import torch
import torch.nn.functional as F
from blobs import TupleOracle, trainer

from plc_lightning import LabelCorrection, NoisyLabelDataModule


class Linear(TupleOracle):
    def __init__(self, width, classes):
        super().__init__()
        self.net = torch.nn.Linear(width, classes)

    def forward(self, x):
        return self.net(x)

    def loss(self, x, y):
        return F.cross_entropy(self(x), y)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.4)


def corrected(points, given, **options):
    classes = int(given.max()) + 1
    data = NoisyLabelDataModule.from_dataset(points, given, classes, 250)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        trainer(LabelCorrection(**options), max_epochs=40).fit(
            Linear(points.shape[1], classes), datamodule=data
        )
    return data.labels.current


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("border", [lambda x: 0.6 * x**2 - 0.6, lambda x: torch.sin(3 * x)])
def test_a_line_does_not_spoil_the_labels_of_a_curved_border(border, seed):
    points = torch.randn(1000, 2, generator=torch.manual_seed(seed))
    true = (points[:, 1] > border(points[:, 0])).long()
    given = torch.where(torch.rand(1000) < 0.05, 1 - true, true)
    assert (corrected(points, given) == true).sum() >= (given == true).sum()


def test_a_rare_class_keeps_its_rows_while_the_others_are_mended():
    true = torch.multinomial(torch.tensor([0.5, 0.48, 0.02]), 1000, True, generator=torch.manual_seed(0))
    points = torch.randn(1000, 3) + 2.5 * F.one_hot(true)
    given = torch.where((torch.rand(1000) < 0.1) & (true < 2), 1 - true, true)
    labels, unguarded = corrected(points, given), corrected(points, given, safe=False)
    assert (labels[true == 2] == 2).float().mean() > 0.85 > (unguarded[true == 2] == 2).float().mean()
    assert (labels == true).sum() > (given == true).sum() + 30
