"""`plc-clean`: correct the labels of a user's own data."""

import argparse
import io
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from plc_lightning.cli.once import Once
from plc_lightning.cli.startup import collecting_rarely, loading_libraries, logging_to, stopping_tidily
from plc_lightning.data.files.options import FLAGS
from plc_lightning.data.intake.options import MEANINGS
from plc_lightning.errors import InputError, require

GATE_STATUS = {"passed": 0, "failed": 3, "unsure": 4}
EXAMPLES = """\
examples:
  plc-clean photos/ --out cleaned/                     one folder of images per class
  plc-clean reviews.csv --out cleaned/                 image paths, text, numbers and categories
  plc-clean labels.csv --features x.npy --out cleaned/
  plc-clean texts.csv --votes votes.csv --out cleaned/
  plc-clean cleaned/ --trusted trusted.csv             learn from the checks that you downloaded
  plc-clean cleaned/ --ask MODEL --ask-url URL         get a language model's second opinion
  plc-clean cleaned/ --review                          check rows while the model learns
  plc-clean week2.csv --learn-from cleaned/ --out week2/ --max-wrong 0.1
  plc-clean cleaned/ --min-confidence 0.9              stricter, without training again
  plc-clean cleaned/ --export clean.csv                the data back, in the form in which it came
"""


def _name_or_false(name: str) -> str | bool:
    return False if name.lower() == "false" else name


def _share(text: str) -> float:
    with suppress(ValueError):
        if 0 <= (share := float(text[:-1]) / 100 if text.endswith("%") else float(text)) < 1:
            return share
    raise argparse.ArgumentTypeError(f"{text!r} is no share under 1. Write it as 0.05 or 5%")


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
    add("--out", action=Once, metavar="DIR", help="where corrected.csv, review.html and summary.json go")
    add("--export", action=Once, metavar="PATH", help="also write the cleaned data, in the input's own form")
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
    add("--device", metavar="NAME", help="where it runs: auto (the default), cpu, cuda, cuda:1 or mps")
    add("--seed", metavar="N", type=int, help="for the training and the audit's sample (default: 0)")
    add(
        "--learn-from",
        action=Once,
        metavar="DIR",
        help="an earlier cleaning folder, with whose rows and checks this new batch is judged",
    )
    add(
        "--review",
        action="store_true",
        help="then serve the review page to this machine, and learn from each decision",
    )
    add(
        "--reviewers", metavar="NAME,NAME", action="append", help="share the rows to check among these people"
    )
    add = parser.add_argument_group(
        "a language model's second opinion: no row is sent without --ask"
    ).add_argument
    add("--ask", metavar="MODEL", help="put rows to this model, and count its answers as votes")
    add(
        "--ask-url",
        action=Once,
        metavar="URL",
        help="its server, as http://localhost:11434/v1 (default: OpenAI's). The key is OPENAI_API_KEY",
    )
    add(
        "--ask-rows",
        metavar="N",
        type=int,
        help="the rows that it is to have answered for in all (default: 500)",
    )
    add = parser.add_argument_group(
        "bounds: the exit status is 3 past one, and 4 until an audit shows that they hold"
    ).add_argument
    add(
        "--max-wrong",
        metavar="SHARE",
        type=_share,
        help="on the estimated share of wrong labels, such as 0.05",
    )
    add(
        "--max-wrong-in-class",
        metavar="SHARE",
        type=_share,
        help="on that share among any one class's labels",
    )

    evidence, tables = map(parser.add_argument_group, ("more evidence", "reading (* may be repeated)"))
    for name, meaning in MEANINGS.items():
        is_list = meaning.takes == "NAMES"
        (evidence if meaning.takes == "FILE" else tables).add_argument(
            FLAGS(meaning.flag),
            dest=name,
            metavar=meaning.takes.removesuffix("S"),
            type=_name_or_false if meaning.may_be_false else str,
            action="append" if is_list or name == "trusted" else Once if meaning.takes == "FILE" else "store",
            help="* " * is_list + meaning.help + "; false says that there is none" * meaning.may_be_false,
        )
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    options = vars(build_parser().parse_args(arguments))
    is_served = options.pop("review", False)
    if options.get("annotator_columns") == [False]:
        options["annotator_columns"] = False
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Messages quote labels and file names, which the terminal's encoding may lack.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with loading_libraries():
            from plc_lightning.cleaning.clean import clean_labels
            from plc_lightning.cleaning.folder.files import is_cleaning_folder

        require(
            options.keys() & {"out", "export", "max_wrong", "max_wrong_in_class"}
            or is_cleaning_folder(Path(options["data"]).expanduser()),
            "Name a folder for the results with --out DIR.",
        )
        require(
            not (is_served and options.keys() & {"export", "max_wrong", "max_wrong_in_class"}),
            "An export or a bound would miss the decisions of --review. Give it in a second command.",
        )
        with logging_to(sys.stdout), stopping_tidily():
            with collecting_rarely():
                gate = clean_labels(**options).attrs["gate"]
            if is_served:
                from plc_lightning.cleaning.serving.server import serve

                serve(Path(options.get("out", options["data"])).expanduser())
    except (InputError, OSError) as error:
        print(f"plc-clean: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        print("plc-clean: stopped. What was encoded or answered is kept for the next run.", file=sys.stderr)
        return 130
    return GATE_STATUS[gate]


if __name__ == "__main__":
    sys.exit(main())
