"""`plc-clean`: correct the labels of a user's own data."""

import argparse
import io
import sys
from collections.abc import Sequence
from pathlib import Path

from plc_lightning.cli.startup import collecting_rarely, loading_libraries, logging_to, stopping_tidily
from plc_lightning.errors import InputError, require

EXAMPLES = """\
examples:
  plc-clean photos/ --out cleaned/                     one folder of images per class
  plc-clean reviews.csv --out cleaned/                 image paths, text, numbers and categories
  plc-clean labels.csv --features x.npy --out cleaned/
  plc-clean texts.csv --votes votes.csv --out cleaned/
  plc-clean cleaned/ --trusted trusted.csv             learn from the checks that you downloaded
  plc-clean cleaned/ --min-confidence 0.9              stricter, without training again
  plc-clean cleaned/ --export clean.csv                the data back, in the form in which it came
"""


def _column_or_none(name: str) -> str | bool:
    return False if name.lower() == "false" else name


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
        help="a folder of images; a CSV, .xlsx, JSON or Parquet table; a Hugging Face data set; a Label "
        "Studio export; or an earlier DIR",
    )
    add("--out", metavar="DIR", help="where corrected.csv, review.html and summary.json go")
    add("--export", metavar="PATH", help="also write the cleaned data, in the input's own form")
    add(
        "--min-confidence",
        metavar="P",
        type=float,
        help="change a label only if the new one is at least this likely to be right (default: 0.4)",
    )
    add(
        "--change-test-rows",
        action=argparse.BooleanOptionalAction,
        help="also change validation and test labels, which by default are only reported on",
    )
    add("--encoder", metavar="NAME", help="the model for images or text: a hub name or a folder")
    add("--device", metavar="NAME", help="where it runs: auto (the default), cpu, cuda, cuda:1 or mps")
    add("--seed", metavar="N", type=int, help="for the training and the audit's sample (default: 0)")
    add = parser.add_argument_group("more evidence").add_argument
    add("--trusted", metavar="FILE", help="checked labels, such as the review page's download")
    add("--votes", metavar="FILE", help="annotators' labels: id,annotator,label, or a column an annotator")
    add("--classes", metavar="FILE", help="words for the classes: label,description")
    add(
        "--probs",
        metavar="FILE",
        dest="pred_probs",
        help="your model's out-of-fold probabilities: an .npy array, or a table with a column a class",
    )
    add("--features", metavar="X.npy", help="one row of features for each row; no column is then a feature")
    add = parser.add_argument_group("tables (* may be repeated)").add_argument
    add("--label-column", metavar="NAME", help="default: label, in any letter case")
    for flag, name, meaning in [
        ("--image-column", "image_column", "a column of images (default: guessed)"),
        ("--text-column", "text_column", "a column of text (default: guessed)"),
        ("--ignore-column", "ignore_columns", "a column that is not a feature"),
        ("--keep-column", "keep_columns", "a feature, though it seems to give the label away"),
        ("--annotator-column", "annotator_columns", "a column that holds one annotator's labels"),
    ]:
        add(flag, metavar="NAME", dest=name, action="append", help=f"* {meaning}")
    for flag, meaning in [
        ("--split-column", "the column that says train, val or test"),
        ("--group-column", "the column that says which rows belong together, such as a patient's"),
    ]:
        add(flag, metavar="NAME", type=_column_or_none, help=f"{meaning}, or false (default: guessed)")
    add("--tag-separator", metavar="MARK", help="for several tags in a label cell, such as '|'")
    add("--sheet", metavar="NAME", help="of a workbook")
    add("--encoding", metavar="NAME", help="of a CSV or TSV input, such as cp1252 (default: utf-8)")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    options = vars(build_parser().parse_args(arguments))
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Messages quote labels and file names, which the terminal's encoding may lack.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with loading_libraries():
            from plc_lightning.cleaning.clean import clean_labels
            from plc_lightning.cleaning.folder.files import is_cleaning_folder

        require(
            options.keys() & {"out", "export"} or is_cleaning_folder(Path(options["data"]).expanduser()),
            "Name a folder for the results with --out DIR.",
        )
        with collecting_rarely(), logging_to(sys.stdout), stopping_tidily():
            clean_labels(**options)
    except (InputError, OSError) as error:
        print(f"plc-clean: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        print("plc-clean: stopped. What was encoded is cached for the next run.", file=sys.stderr)
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
