"""`plc-table`: finished runs to tables and figures."""

import argparse
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from plc_lightning.errors import InputError
from plc_lightning.runs.naming import PLACEMENT_KEYS


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="plc-table",
        description="Print the finished runs under DIR as Markdown tables, and write tables.md, tables.tex, "
        "tables.csv, runs.csv and figures/ in DIR.",
    )
    parser.add_argument("folder", type=Path, metavar="DIR", help="holds run folders, at any depth")
    folder = parser.parse_args(arguments).folder.expanduser()

    from plc_lightning.reporting.report import write_report

    tell = partial(print, file=sys.stderr)
    try:
        write_report(folder, PLACEMENT_KEYS, partial(print, flush=True), tell)
    except (InputError, OSError) as error:
        tell(f"plc-table: {error}")
        return 2 if isinstance(error, InputError) else 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
