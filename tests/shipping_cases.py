"""Tables for the commands that train, score and export a model."""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from plc_lightning import clean_labels
from plc_lightning.cli.train import main


def command(*arguments):
    """Run `plc-train` in this process, and return the run that it chose."""
    before, sys.argv = sys.argv, ["plc-train", *arguments, "trainer.enable_progress_bar=false"]
    try:
        main()
    finally:
        sys.argv = before
    out = Path(next((each[4:] for each in arguments if each.startswith("out=")), "runs"))
    return out / json.loads((out / "newest.json").read_text())["run"]


def with_ids(frame):
    return frame.assign(id=[f"r{row}" for row in range(len(frame))])


def audit(folder, true, rows):
    """Check so many of the audit's next rows, from a frame that has the right labels."""
    keys = json.loads(Path(folder, "summary.json").read_text())["to_check"]["audit"][:rows]
    clean_labels(folder, trusted=true.set_index("id").loc[keys, ["label"]].reset_index())


def bands(rows, seed=0, wrong=0.15):
    """Classes that alternate along one number, beside four that say nothing: given and right labels."""
    random = np.random.default_rng(seed)
    frame = with_ids(pd.DataFrame(random.random((rows, 5)).round(4)).add_prefix("x"))
    true = (frame.x0.to_numpy() * 8).astype(int) % 2
    names = np.array(["even", "odd"])
    return frame.assign(label=names[true ^ (random.random(rows) < wrong)]), frame.assign(label=names[true])


def tagged(rows, seed=0):
    """Each of six tags follows the sign of its own number, so that most sets of them are rare."""
    numbers = np.random.default_rng(seed).normal(size=(rows, 6))
    numbers += np.sign(numbers)
    tags = ["|".join(np.array([*"abcdef"])[row > 0]) for row in numbers]
    return with_ids(pd.DataFrame(numbers.round(3)).add_prefix("x")).assign(label=tags)


def sentences(rows, seed=0):
    """Texts of a tiny vocabulary that each name both animals. The label is the one that `name` picks."""
    random = np.random.default_rng(seed)
    words = [
        random.permutation(["cat", "dog", *random.choice(["the", "cat", "dog"], 6)]) for _ in range(rows)
    ]
    name = random.choice(["cat", "dog"], rows)
    texts = [f"{' '.join(each)} {''.join(random.choice([*'bfhjklmpqvwxz'], 40))}" for each in words]
    return with_ids(pd.DataFrame({"text": texts, "name": name, "label": np.char.add(name, "s")}))
