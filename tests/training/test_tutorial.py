"""docs/your-module.md runs as it is printed."""

import re
from pathlib import Path

import pandas as pd
import pytest
from blobs import TupleOracle, blob_data, blobs, trainer

PAGE = Path(__file__).parents[2] / "docs/your-module.md"
TUTORIAL, CHECKS, SUBCLASS = re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)


@pytest.mark.slow
def test_the_tutorial(monkeypatch):
    for name in ("PL_GLOBAL_SEED", "PL_SEED_WORKERS"):
        monkeypatch.setenv(name, "0")  # So that what seed_everything sets is undone.
    names = {}
    exec(TUTORIAL, names)
    assert (pd.read_csv("corrected/labels.csv").corrected_label == names["true"].numpy()).mean() > 0.9
    exec(CHECKS, names)
    assert (names["data"].labels.current == names["true"]).float().mean() > 0.95


def test_the_subclass():
    names, data = {}, blob_data()
    exec(SUBCLASS, names)
    # The rule of LabelCorrection itself changes nothing at this threshold.
    trainer(names["MajorityCorrection"](1, delta=0, delta_step=0)).fit(TupleOracle(), datamodule=data)
    assert data.labels.current.equal(blobs()[1])
