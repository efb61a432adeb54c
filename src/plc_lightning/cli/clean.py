"""`plc-clean`: correct the labels of a user's own data."""

import argparse
import io
import logging
import sys
from collections.abc import Sequence
from pathlib import Path

from plc_lightning.cli.startup import loading_libraries
from plc_lightning.errors import InputError, require

EXAMPLES = """\
examples:
  plc-clean photos/ --out cleaned/                     one folder of images per class
  plc-clean reviews.csv --out cleaned/                 image paths, text, or numbers and categories
  plc-clean labels.csv --features x.npy --out cleaned/
  plc-clean cleaned/ --min-confidence 0.9              stricter, without training again
  plc-clean photos/ --trusted trusted.csv --out cleaned/
"""


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="plc-clean",
        usage="%(prog)s INPUT --out DIR [options]",
        description="Find and correct wrong labels. The input is never changed.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        # The defaults are those of clean_labels.
        argument_default=argparse.SUPPRESS,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add(
        "data",
        metavar="INPUT",
        help="a folder of class folders, a CSV, TSV or Parquet table, or an earlier DIR",
    )
    add("--out", metavar="DIR", help="where corrected.csv, review.html and summary.json go")
    add("--trusted", metavar="FILE", help="a CSV of checked labels, such as the review page's download")
    add(
        "--min-confidence",
        metavar="P",
        type=float,
        help="change a label only if the new one is at least this likely to be right; higher is stricter",
    )
    add("--encoder", metavar="NAME", help="the model for images or text: a hub name or a folder")
    add("--seed", metavar="N", type=int, help="for the training (default: 0)")
    add = parser.add_argument_group("tables").add_argument
    add("--label-column", metavar="NAME", help="default: label, in any letter case")
    add("--features", metavar="X.npy", help="one row of features for each row; no column is then a feature")
    add("--image-column", metavar="NAME", help="the column of image paths (default: guessed)")
    add("--text-column", metavar="NAME", help="the column of text (default: guessed)")
    add(
        "--ignore-column",
        metavar="NAME",
        dest="ignore_columns",
        action="append",
        help="a column that is not a feature; may be repeated",
    )
    add("--encoding", metavar="NAME", help="of a CSV or TSV input, such as cp1252 (default: utf-8)")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    options = vars(build_parser().parse_args(arguments))
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Messages quote labels and file names, which the terminal's encoding may lack.
        sys.stdout.reconfigure(errors="backslashreplace")
    log, handler = logging.getLogger("plc_lightning"), logging.StreamHandler(sys.stdout)
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        with loading_libraries():
            from plc_lightning.cleaning.clean import clean_labels
            from plc_lightning.cleaning.output.folder import is_cleaning_folder

        require(
            options.get("out") or is_cleaning_folder(Path(options["data"]).expanduser()),
            "Name a folder for the results with --out DIR.",
        )
        clean_labels(**options)
    except (InputError, OSError) as error:
        print(f"plc-clean: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        print("plc-clean: stopped. What was encoded is cached for the next run.", file=sys.stderr)
        return 130
    finally:
        log.removeHandler(handler)
    return 0


if __name__ == "__main__":
    sys.exit(main())
