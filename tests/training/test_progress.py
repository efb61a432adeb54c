import itertools
import sys

import pytest
from blobs import Learner, blob_data, trainer

from plc_lightning.training.progress import RunProgressBar


@pytest.mark.parametrize(("is_terminal", "fewest", "most"), [(True, 28, 32), (False, 2, 3)])
def test_a_log_file_is_not_flooded_with_redraws(capsys, monkeypatch, is_terminal, fewest, most):
    # Each of the 28 steps takes a second on this clock.
    monkeypatch.setattr("tqdm.std.time", itertools.count().__next__)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    trainer(RunProgressBar(), enable_progress_bar=True).fit(Learner(), datamodule=blob_data())
    drawn = capsys.readouterr().err
    assert fewest <= drawn.count("%|") <= most and "epoch 4/4 100%" in drawn
