"""`plc-compare`: whether cleaning made the model better."""

import argparse
import json
import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from plc_lightning.cli.once import Once
from plc_lightning.cli.startup import loading_libraries, logging_to
from plc_lightning.errors import InputError
from plc_lightning.runs.pipes import say


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="plc-compare",
        description="Train one model on the given labels and one on the corrected labels, and score both on "
        "the same right labels: by default those of the audit, none of which teaches a model that it scores.",
    )
    add = parser.add_argument
    add("folder", type=Path, metavar="DIR", help="a folder that plc-clean wrote")
    add(
        "--test",
        action=Once,
        type=Path,
        metavar="FILE",
        help="score on these other rows, whose labels are right",
    )
    add("--test-split", action="store_true", help="score on DIR's test split, whose labels are right")
    add("--fine-tune", action="store_true", help="compare the network that plc-train fine-tunes; slow")
    add("--encoding", default="utf-8", help="of FILE, if it is text (default: %(default)s)")
    add("--device", metavar="NAME", default="auto", help="where to train and encode: auto, cpu, cuda or mps")
    add("--json", action="store_true", help="print the figures as JSON")
    options = vars(parser.parse_args(arguments))
    as_json = options.pop("json")

    with loading_libraries():
        from plc_lightning.comparing.compare import compare_models

    try:
        with logging_to(sys.stderr):
            found = compare_models(**options)
    except (InputError, OSError) as error:
        say(f"plc-compare: {error}", sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    say(json.dumps({"format_version": 1, **asdict(found)}, indent=2) if as_json else str(found))
    return 0


if __name__ == "__main__":
    sys.exit(main())
