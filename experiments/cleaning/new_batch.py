"""300 new rows, after 100 checks of the earlier ones: how well they are mended, and what the gate reads."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from real_sets import SEEDS, load

from plc_lightning import clean_labels

SETS = ("agnews", "polarity", "trec", "hausa", "labelme", "chemprot")
NEW, CHECKS = 300, 100


def batch() -> Iterator[dict]:
    for name in SETS:
        data = load(name)
        order = np.random.default_rng(SEEDS[0]).permutation(len(data.true))
        new, old = data.table.iloc[order[:NEW]], data.table.iloc[order[NEW:]]
        checks, true = (
            data.table.assign(label=data.true).iloc[order[-CHECKS:]][["id", "label"]],
            data.true[order[:NEW]],
        )
        with TemporaryDirectory() as folder:
            clean_labels(old, trusted=checks, out=Path(folder))
            ways = {
                "alone": clean_labels(new),
                "appended": clean_labels(data.table.iloc[order], trusted=checks)[:NEW],
                "learn_from": clean_labels(new, learn_from=folder),
            }
        figures = {way: ways[way].attrs["summary"]["wrong_labels"] for way in ("alone", "learn_from")}
        yield {
            "data": name,
            "given": 100 * (new.label.astype(str) == true).mean(),
            **{way: 100 * (table.corrected_label == true).mean() for way, table in ways.items()},
            "gate_alone": 100 * figures["alone"]["rate"],
            **{f"gate_{key}": 100 * figures["learn_from"][key] for key in ("rate", "low")},
        }
