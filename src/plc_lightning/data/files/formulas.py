"""Keep a spreadsheet from running a CSV cell as a formula, by putting an apostrophe before it."""

import re

import pyarrow as pa
import pyarrow.compute as pc

FORMULA = r"^\s*[=+\-@]"
#: Numbers as any locale writes them, and signs that stand alone, as the labels `+` and `-` do.
HARMLESS = r"^ *([+-]|[+-][0-9.,]*[0-9][0-9.,]*([eE][+-]?[0-9]+)?%?) *$"


def neutralise(text: pa.Array) -> pa.Array:
    """The text in a form that no spreadsheet runs.

    Applying this twice changes no more than applying it once.
    """
    risky = pc.match_substring_regex(text, FORMULA)
    if not pc.any(risky).as_py():
        return text
    risky = pc.and_not(risky, pc.match_substring_regex(text, HARMLESS))
    return pc.if_else(risky, pc.utf8_replace_slice(text, 0, 0, "'"), text)


def escape(cell: str) -> str:
    """The text neutralised reversibly: `'=a` gains an apostrophe too, so it stays distinct from `=a`."""
    return f"'{cell}" if re.match(FORMULA, cell.lstrip("'")) and not re.fullmatch(HARMLESS, cell) else cell


def unescape(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and escape(cell[1:]) == cell else cell
