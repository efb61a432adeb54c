import pytest
import torch
from blobs import Oracle, trainer

from plc_lightning import NoisyLabelDataModule, PlusCorrection
from plc_lightning.errors import InputError


def corrected(first_class, given, epochs=1, **options):
    """`first_class` is each row's probability of class 0."""
    logits = torch.tensor([[p, 1 - p] for p in first_class]).log()
    data = NoisyLabelDataModule.from_dataset(logits, given, 2)
    trainer(PlusCorrection(0, safe=False, **options), max_epochs=epochs).fit(Oracle(2), datamodule=data)
    return data.labels


@pytest.mark.parametrize(("weight", "label"), [(0, 0), (0.61, 0), (0.62, 1), (1, 1)])
def test_neighbour_weight_worked_calculation(weight, label):
    # Row 0 has (0.6, 0.4), and both neighbours vote for class 1. The mixture's ratio, 0.6(1 - w) over
    # 0.4(1 - w) + w, falls below 0.3 at w = 0.48 / 0.78 = 0.615.
    neighbours = torch.tensor([[1, 2], [2, 2], [1, 1], [3, 3]])
    options = {"neighbours": neighbours, "neighbour_weight": weight, "final_decision": False}
    assert corrected([0.6, 0.1, 0.1, 0.9], [0, 1, 1, 0], **options).current.tolist() == [label, 1, 1, 0]


def test_final_decision_worked_calculation():
    # Of 100 sure rows of class 0, 20 carry label 1; of 100 of class 1, none carries label 0. So T(1 | 0) is
    # about 0.2 and T(0 | 1) about 0. The network disputes 22 of 202 labels, which raises its odds to the
    # power 1 + 6 × 22 / 202 = 1.65.
    # Row 200: label 1 at odds 2.33^1.65 = 4.05 for class 0; times 0.2 is 0.81, so label 1 stands.
    # Row 201: label 0 at odds 9^1.65 = 38 for class 1; times T(0 | 1) / 0.8, under 0.01, so label 0 stands.
    first_class, given = [0.999] * 100 + [0.001] * 100 + [0.7, 0.1], [0] * 80 + [1] * 120 + [1, 0]
    sure = [0] * 100 + [1] * 100
    options = {"epochs": 2, "delta": 0.5, "neighbour_weight": 0}
    assert corrected(first_class, given, **options, final_decision=False).current.tolist() == [*sure, 0, 1]
    decided = corrected(first_class, given, **options)
    assert decided.current.tolist() == [*sure, 1, 0]
    assert decided.changes[-2:].tolist() == [[1, 200, 0, 1], [1, 201, 1, 0]]


def test_neighbours_of_another_data_set_are_refused():
    with pytest.raises(InputError, match=r"shape \(2, k\)"):
        corrected([0.5, 0.5], [0, 1], neighbours=torch.tensor([[1], [2], [0]]))
