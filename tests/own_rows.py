"""A user's own table, generated: three classes, a key, and a quarter of the labels wrong."""

import numpy as np
import pandas as pd

CLASSES = np.array(["cat", "dog", "owl"])


def make_rows(count=400, seed=0):
    generator = np.random.default_rng(seed)
    true = generator.integers(3, size=count)
    wrong = generator.random(count) < 0.25
    given = np.where(wrong, (true + generator.integers(1, 3, count)) % 3, true)
    return pd.DataFrame(
        {
            "id": [f"r{seed}-{row}" for row in range(count)],
            "weight": (5000 + 900 * (true == 1) + generator.normal(0, 200, count)).round(1),
            "wing": (4 * (true == 2) + generator.normal(0, 1, count)).round(2),
            "colour": generator.choice(["red", "grey"], count),
            "label": CLASSES[given],
            "true_label": CLASSES[true],
        }
    )


def write_rows(rows=None, path="rows.csv"):
    """Returns the overrides of a short run on them."""
    (make_rows() if rows is None else rows).to_csv(path, index=False)
    data = ("data=table", f"data.path={path}", "data.true_label_column=true_label")
    return (*data, "model=linear", "trainer.max_epochs=8", "trainer.accelerator=cpu")
