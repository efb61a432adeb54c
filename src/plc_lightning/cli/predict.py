"""`plc-predict`: a run's network on new data."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from plc_lightning.cli.once import Once
from plc_lightning.cli.startup import loading_libraries
from plc_lightning.errors import InputError
from plc_lightning.runs.pipes import say


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="plc-predict",
        description="Predict a class for each row or image of INPUT, with the network and the preprocessing "
        "of a run. FILE gets the input's key, predicted_label, confidence and a probability for each class. "
        "If INPUT has labels, the score is printed.",
    )
    add = parser.add_argument
    add("run", type=Path, metavar="RUN", help="a run folder that plc-train wrote")
    add("data", type=Path, metavar="INPUT", help="a table, an image, a folder of images or a .npy file")
    add("--out", action=Once, type=Path, metavar="FILE", required=True, help="a .csv or .parquet file")
    add("--epoch", choices=["selected", "last"], default="selected", help="default: the best on validation")
    add(
        "--features",
        action=Once,
        type=Path,
        metavar="NPY",
        help="for a run on data.features: those of the table's rows",
    )
    add("--encoding", default="utf-8", help="of a text table (default: %(default)s)")
    add("--sheet", help="of a workbook")
    add("--device", metavar="NAME", default="auto", help="auto (the default), cpu, cuda, cuda:1 or mps")
    add("--trust-code", action="store_true", help="run a model or reader of the user's own that RUN names")
    options = parser.parse_args(arguments)

    with loading_libraries():
        from plc_lightning.predicting.predictions import predict

    try:
        rows = predict(**vars(options))
    except (InputError, OSError) as error:
        say(f"plc-predict: {error}", sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    weights = f"the weights after {rows.attrs['epochs_trained']} epochs"
    say(f"Wrote {rows.predicted_label.count():,} predictions to {options.out}, from {weights}.")
    if rows.attrs["score"]:
        say(str(rows.attrs["score"]))
    return 0


if __name__ == "__main__":
    sys.exit(main())
