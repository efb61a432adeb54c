"""What a paper reports beside accuracy."""

import pandas as pd
import pytest
import torch
from jobs import SHORT, result, settings, train
from sklearn.metrics import roc_auc_score

from plc_lightning import Classifier
from plc_lightning.correction.calibration import overconfidence
from plc_lightning.errors import InputError
from plc_lightning.experiment.inputs import load_data


class Measuring(Classifier):
    def validation_step(self, batch, batch_idx):
        super().validation_step(batch, batch_idx)
        nll = torch.nn.functional.cross_entropy(self(batch.inputs), batch.labels)
        self.log("test_nll" if self.trainer.testing else "val_nll", nll, batch_size=len(batch.labels))


def test_a_module_s_own_metrics_reach_the_result():
    found = result(train(*SHORT, f"module._target_={__name__}.Measuring"))
    for key in ("test_nll", "val_nll", "test_ece", "test_macro_f1"):
        assert 0 < found[f"{key}_last"] < 2 and 0 < found[f"{key}_selected"] < 2


def test_a_worked_calibration_error():
    probs = torch.tensor([[0.9, 0.1], [0.9, 0.1], [0.3, 0.7]])
    gaps = overconfidence(probs.log(), torch.tensor([0, 1, 1]))
    assert gaps.abs().sum().item() == pytest.approx(0.8 + 0.3)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["standard", "plc", "coteaching_plus", "dividemix", "mixup"])
def test_every_method_finds_wrong_labels_and_its_figures_follow_from_its_scores(method):
    folder = train(*SHORT, f"method={method}")
    found, rows = result(folder), pd.read_csv(folder / "labels.csv")
    wrong = rows.given_label != rows.true_label
    assert found["wrong_auc_selected"] == pytest.approx(roc_auc_score(wrong, rows.wrong_score), abs=1e-3)
    assert found["wrong_precision_selected"] == pytest.approx(wrong[rows.suspected].mean())
    assert found["wrong_recall_selected"] == pytest.approx(rows.suspected[wrong].mean())
    assert found["wrong_auc_last"] > 0.9 and found["wrong_recall_last"] > 0.5
    assert pd.read_csv(folder / "metrics.csv").memorised.between(0, 0.2).all()


@pytest.mark.slow
def test_a_network_that_memorises_is_seen_to():
    job = ("method=standard", "model=mlp_bn", "data.rows=200", "trainer.max_epochs=40", "optim.lr=0.05")
    curve = pd.read_csv(train(*SHORT, *job) / "metrics.csv").memorised
    assert curve.iloc[0] < 0.3 and curve.iloc[-1] > 0.9


@pytest.mark.slow
@pytest.mark.parametrize("noise", ["uniform", "pmd", "instance"])
def test_noise_in_the_validation_split_leaves_the_training_labels_as_they_were(noise):
    job = (*SHORT, f"noise={noise}", "method=standard", "trainer.max_epochs=4")
    clean, noisy = result(train(*job)), result(train(*job, "noise.validation=true"))
    assert (noisy["val_labels"], noisy["test_acc_last"]) == ("noisy", clean["test_acc_last"])
    assert noisy["val_acc_last"] < clean["val_acc_last"] - 0.1


def test_a_long_tail():
    whole, tailed = (load_data(settings(*each)["data"]).record for each in ([], ["data.imbalance=10"]))
    sizes = tailed.train.labels.bincount().tolist()
    assert sizes == [int(sizes[0] * 10 ** (-label / 9) + 1e-6) for label in range(10)] and sizes[0] > 100
    assert tailed.train.inputs.equal(whole.train.inputs[tailed.train.rows])
    assert tailed.test.labels.equal(whole.test.labels)
    with pytest.raises(InputError, match="class with no row"):
        load_data(settings("data.imbalance=1000")["data"])
