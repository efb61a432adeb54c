"""The examples in docstrings run as they are printed, in a folder with the files that they name."""

import doctest
import re
import shutil
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from blobs import Learner, blob_data
from image_trees import write_class_folders
from jobs import train
from tiny_encoders import write_text_encoder

SOURCE = Path(__file__).parents[1] / "src"
TEXTS = {
    ".".join(path.relative_to(SOURCE).with_suffix("").parts): path.read_text(encoding="utf-8")
    for path in sorted(SOURCE.rglob("*.py"))
}
#: transformers takes ten seconds to import.
NEEDS_A_MODEL = "plc_lightning.models.pretrained"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Reviews with every tenth label wrong, a run on them, and photos."""
    folder, random = tmp_path_factory.mktemp("files"), np.random.default_rng(0)
    words = [["fine", "great", "moving", "superb"], ["dull", "awful", "tedious", "flat"]]
    rows = np.arange(120)
    pd.DataFrame(
        {
            "id": [f"r{row}" for row in rows],
            "text": [
                f"A {' '.join(random.choice(words[row % 2], 4))} film, seen {row} times." for row in rows
            ],
            "label": np.array(["good", "bad"])[(rows + (rows % 10 == 9)) % 2],
        }
    ).to_csv(folder / "reviews.csv", index=False)
    data = ("data=table", f"data.path={folder}/reviews.csv", "data.encoder=char-ngrams")
    train(*data, "trainer.max_epochs=8", f"out={folder}/runs/reviews")
    write_class_folders(folder / "photos")
    return folder


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.slow] * (name == NEEDS_A_MODEL))
        for name, text in TEXTS.items()
        if ">>>" in text
    ],
)
def test_examples(name, files):
    shutil.copytree(files, ".", dirs_exist_ok=True)
    if name == NEEDS_A_MODEL:
        write_text_encoder(Path("distilbert/distilbert-base-uncased"))
    own = {"module": Learner(), "data": blob_data()}
    failed, tried = doctest.testmod(import_module(name), extraglobs=own, optionflags=doctest.ELLIPSIS)
    assert tried and not failed


def test_every_example_is_one_that_runs():
    for name, text in TEXTS.items():
        assert text.count("Example:\n") == len(re.findall(r"Example:\n *>>>", text)), name
