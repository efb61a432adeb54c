"""`plc-table`: finished runs to tables and figures."""

import argparse
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from plc_lightning.errors import InputError
from plc_lightning.runs.naming import key_list
from plc_lightning.runs.pipes import say


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="plc-table",
        description="Print the finished runs under DIR as Markdown tables, and write tables.md, tables.tex, "
        "tables.csv, runs.csv and figures/ in DIR. Where a method ran with several settings, they are ranked "
        "by validation accuracy, and only the best one's test accuracy is shown.",
    )
    parser.add_argument("folder", type=Path, metavar="DIR", help="holds run folders, at any depth")
    keys: dict[str, Any] = {"metavar": "KEY", "nargs": "+", "action": "extend", "default": []}
    parser.add_argument("--tune", **keys, help="choose these on validation too, such as model")
    parser.add_argument("--by", **keys, help="show each value of these apart: neither choose nor average")
    parser.add_argument(
        "--metric", **keys, help="also show these keys of result.json, such as test_ece or wrong_auc"
    )
    parser.add_argument("--brief", action="store_true", help="one line for each method, and only the curves")
    options = parser.parse_args(arguments)

    from plc_lightning.reporting.report import write_report

    tell = partial(say, stream=sys.stderr)
    choices: dict[str, Any] = {"tune": key_list(options.tune), "by": key_list(options.by)}
    try:
        write_report(
            options.folder.expanduser(),
            say,
            tell,
            **choices,
            metrics=key_list(options.metric),
            brief=options.brief,
        )
    except (InputError, OSError) as error:
        tell(f"plc-table: {error}")
        return 2 if isinstance(error, InputError) else 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
