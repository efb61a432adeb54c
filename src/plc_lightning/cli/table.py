"""`plc-table`: finished runs to tables and figures."""

import argparse
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from plc_lightning.cli.once import Once
from plc_lightning.errors import InputError
from plc_lightning.reporting.layout import WIDTHS, Layout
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
    keys: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}
    parser.add_argument("--tune", **keys, metavar="KEY", help="choose these on validation too, such as model")
    parser.add_argument(
        "--by", **keys, metavar="KEY", help="show each value of these apart: neither choose nor average"
    )
    parser.add_argument(
        "--metric",
        **keys,
        metavar="KEY",
        help="also show these keys of result.json, such as test_ece or wrong_auc",
    )
    parser.add_argument("--brief", action="store_true", help="one line for each method, and only the curves")
    paper = parser.add_argument_group("for a paper")
    paper.add_argument("--out", action=Once, type=Path, metavar="FOLDER", help="write here, not in DIR")
    paper.add_argument(
        "--reference",
        metavar="METHOD",
        default=Layout.reference,
        help="take the differences from this method (default: %(default)s)",
    )
    paper.add_argument("--methods", **keys, metavar="METHOD", help="show only these, in this order")
    paper.add_argument(
        "--rows",
        **keys,
        metavar="WORDS",
        help="show only the rows with these words, in this order, such as Type-II 70%%",
    )
    paper.add_argument(
        "--decimals",
        type=int,
        choices=range(5),
        default=Layout.decimals,
        metavar="N",
        help="0 to 4 (default: %(default)s)",
    )
    paper.add_argument("--width", type=_inches, help="column, page, or so many inches (default: page)")
    paper.add_argument(
        "--panels", **keys, metavar="KEY", help="draw these columns of metrics.csv, such as val_acc"
    )
    paper.add_argument(
        "--rename", **keys, type=_renaming, metavar="OLD=NEW", help="print a method or a panel so"
    )
    options = parser.parse_args(arguments)
    layout = Layout(
        options.reference,
        _names(options.methods),
        _names(options.rows),
        options.decimals,
        options.width,
        key_list(options.panels),
        dict(options.rename),
    )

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
            layout=layout,
            out=options.out and options.out.expanduser(),
        )
    except (InputError, OSError) as error:
        tell(f"plc-table: {error}")
        return 2 if isinstance(error, InputError) else 1
    return 0


def _names(typed: list[str]) -> list[str]:
    """Names that may hold spaces, and in brackets commas."""
    return [name.strip() for each in typed for name in re.split(r",(?![^()]*\))", each) if name.strip()]


def _renaming(text: str) -> tuple[str, str]:
    old, _, new = map(str.strip, text.rpartition("="))
    if not (old and new):
        raise argparse.ArgumentTypeError("write the old name and the new one, as in mine='Our method'")
    return old, new


def _inches(text: str) -> float:
    with suppress(ValueError):
        if 2.5 <= (inches := WIDTHS.get(text.lower()) or float(text)) <= 20:
            return inches
    raise argparse.ArgumentTypeError("give column, page, or a number of inches from 2.5 to 20")


if __name__ == "__main__":
    sys.exit(main())
