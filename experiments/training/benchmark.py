"""Does the model get better on real noise? Each part prints its table and writes it here as a CSV file."""

import argparse
import io
import logging
import warnings
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from own_module import cost, labels_right
from peers import linear_peers, tuned
from sets import SEEDS, SETS, Draw

from plc_lightning.atomic import write_text


def accuracy() -> Iterator[dict]:
    for seed in SEEDS:
        for name in SETS:
            print(name, seed, flush=True)
            with TemporaryDirectory() as folder, redirect_stdout(io.StringIO()):
                scores = _scores(Draw(name, seed, Path(folder)))
            yield {"data": name, "seed": seed, **scores}


def _scores(draw: Draw) -> dict[str, float]:
    checks, scores, decays = f"data.trusted={draw.checks}", {}, {}
    for method in ("standard", "sl", "elr"):
        scores[method], decays[method] = tuned(draw, method)
    scores["plc_plus"] = 100 * draw.train("method=plc_plus", "data.val_fraction=0")["test_acc_last"]
    scores["plc-train with checks"] = 100 * draw.train(checks)["test_acc_last"]
    for method, decay in decays.items():
        scores[f"{method}, checks put right"] = (
            100 * draw.train(f"method={method}", decay, checks)["test_acc_last"]
        )
    scores |= linear_peers(draw) | labels_right(draw)
    return scores | {"reference labels": tuned(draw, "standard", "reference")[0]}


PARTS = {"accuracy": accuracy, "cost": cost}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"Some of {', '.join(PARTS)}. All, if none is given.")
    logging.getLogger("plc_lightning").setLevel(logging.ERROR)
    warnings.simplefilter("ignore")
    for part in parser.parse_args().parts or PARTS:
        table = pd.DataFrame(PARTS[part]()).round(2)
        write_text(Path(__file__).with_name(f"{part}.csv"), table.to_csv(index=False))
        means = table.drop(columns="seed", errors="ignore").groupby(table.columns[0], sort=False).mean().T
        print(means.assign(mean=means.mean(axis=1)).round(2).to_string(), flush=True)
