"""`experiment=paper_clothing1m` beside a row-by-row statement of the authors' algorithm."""

import math

import lightning as L
import pytest
import torch
import torch.nn.functional as F
from blobs import trainer
from jobs import settings

from plc_lightning import NoisyLabelDataModule
from plc_lightning.experiment.method import make_method_callbacks

CLASSES, WINDOW = 14, 5


class Replay(L.LightningModule):
    """Returns the given logits, (epochs, rows, classes), and notes the labels of each epoch."""

    def __init__(self, logits):
        super().__init__()
        self.weight, self.logits, self.labels = torch.nn.Parameter(torch.zeros(())), logits, []

    def training_step(self, batch, batch_idx):
        logits = self.logits[self.current_epoch, batch.indices] + 0 * self.weight
        return {"loss": F.cross_entropy(logits, batch.labels), "logits": logits}

    def on_train_epoch_end(self):
        self.labels.append(self.trainer.datamodule.labels.current.tolist())

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)


def by_the_recipe(logits, given):
    (correction,) = make_method_callbacks(settings("experiment=paper_clothing1m"))
    data = NoisyLabelDataModule.from_dataset(torch.zeros(len(given), 1), given, CLASSES, len(given))
    module = Replay(logits)
    trainer(correction, max_epochs=len(logits)).fit(module, datamodule=data)
    return module.labels, correction.delta


def row_by_row(logits, given):
    probs, labels, delta, history = logits.double().softmax(2), given.tolist(), 0.7, [given.tolist()]
    for epoch in range(1, len(logits)):
        passed = 0
        for row, f in enumerate((probs[: epoch + 1][-WINDOW:].sum(0) / WINDOW).tolist()):
            best = f.index(max(f))
            if math.exp(f[best]) < 0.1 * sum(map(math.exp, f)):
                labels[row] = best
            elif f[best] - f[labels[row]] > -math.log(delta):
                labels[row], passed = best, passed + 1
        delta = delta if passed else min(1, delta + 0.1)
        history.append(list(labels))
    return history, delta


def test_worked_rows():
    # All are labelled 1, and their likeliest class is 0. After two of five epochs, f is 0.4 of these.
    tops = [(0.99, 0.005), (0.93, 0.06), (0.5, 0.4)]
    probs = torch.tensor([[top, own, *[(1 - top - own) / 12] * 12] for top, own in tops])
    labels, delta = by_the_recipe(probs.log().expand(2, -1, -1), torch.ones(3, dtype=torch.int64))
    # A gap of 0.394 passes -log(0.7) = 0.357. One of 0.348 does not. The last row's confidence is 0.085.
    assert labels == [[1, 1, 1], [0, 1, 0]]
    assert delta == 0.7


@pytest.mark.parametrize("seed", range(2))
def test_every_round_and_the_threshold_match(seed):
    torch.manual_seed(seed)
    lasting = torch.randn(200, CLASSES) * torch.rand(200, 1) * 8
    logits, given = lasting + 0.2 * torch.randn(9, 200, CLASSES), torch.randint(CLASSES, (200,))
    (labels, delta), (expected, expected_delta) = by_the_recipe(logits, given), row_by_row(logits, given)
    assert labels == expected
    assert delta == pytest.approx(expected_delta) and delta > 0.7


@pytest.mark.parametrize("method", ["standard", "plc_plus", "lrt"])
def test_other_methods_keep_their_own_rule(method):
    paper, plain = (
        settings(f"experiment={each}", f"method={method}")
        for each in ("paper_clothing1m", "clothing1m_ratio")
    )
    assert paper["method"] == plain["method"]
