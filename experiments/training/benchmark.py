"""Does the model get better on real noise? Each part prints its table and writes it here as a CSV file."""

import argparse
import io
import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

import pandas as pd
import shipped
import speed
import tables
from own_module import cost
from peers import baselines
from sets import SEEDS, SETS, Draw

from plc_lightning.atomic import write_text
from plc_lightning.locks import holding

#: A part's figures for one draw, its sets and its seeds.
PARTS: dict[str, tuple[Callable[[Draw], dict], Sequence[str], Sequence[int]]] = {
    "baselines": (baselines, SETS, SEEDS),
    "quick": (shipped.quick, (*SETS, "entities", "aspects"), SEEDS),
    "tables": (tables.beside_boosting, tables.NAMES, SEEDS),
    "fine-tuning": (shipped.fine_tuned, shipped.TEXTS, SEEDS[:1]),
    "speed": (speed.beside_trainer, ["trec"], SEEDS[:1]),
}


def draws(part: str, only: Sequence[str] | None) -> Iterator[dict]:
    measure, names, seeds = PARTS[part]
    for seed in seeds:
        for name in (name for name in names if not only or name in only):
            print(name, seed, flush=True)
            with TemporaryDirectory() as folder, redirect_stdout(io.StringIO()):
                scores = measure(Draw(name, seed, Path(folder), tables.made(name, seed)))
            yield {"data": name, "seed": seed, **scores}


def store(path: Path, row: dict) -> None:
    """Put the row in place of an earlier one, so that processes can share the sets out."""
    with holding(Path(gettempdir(), "plc-bench-training.lock")):
        table = pd.concat([*([pd.read_csv(path)] if path.exists() else []), pd.DataFrame([row]).round(2)])
        table = table.drop_duplicates(["data", "seed"], keep="last").sort_values(["data", "seed"])
        write_text(path, table.to_csv(index=False))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"Some of {', '.join(PARTS)}, cost. All, if none is given.")
    parser.add_argument("--sets", nargs="+", help="Measure only these anew.")
    options = parser.parse_args()
    logging.getLogger("plc_lightning").setLevel(logging.ERROR)
    warnings.simplefilter("ignore")
    for part in options.parts or [*PARTS, "cost"]:
        path = Path(__file__).with_name(f"{part}.csv")
        if part == "cost":
            write_text(path, pd.DataFrame(cost()).round(2).to_csv(index=False))
        else:
            for row in draws(part, options.sets):
                store(path, row)
        table = pd.read_csv(path).drop(columns="seed", errors="ignore")
        means = table.groupby(table.columns[0]).mean(numeric_only=True).T
        print(means.assign(mean=means.mean(axis=1)).round(2).to_string(), flush=True)


if __name__ == "__main__":
    main()
