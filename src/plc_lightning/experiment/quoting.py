"""Let values be typed as they are. Hydra's grammar takes neither `données.csv` nor `labels (1).csv`."""

import os
import re

from hydra.core.override_parser.types import Quote, QuotedString

from plc_lightning.experiment.sweeps import parsed_override
from plc_lightning.runs.naming import PATH_KEYS


def as_hydra_reads(argument: str) -> str:
    key, _, value = argument.partition("=")
    if argument.startswith("-") or not value or value[0] in "'\"{":
        return argument
    # A file's name may have a comma, or look like a list.
    if key.lstrip("+") in PATH_KEYS and os.path.exists(value):  # noqa: PTH110 (never raises)
        return argument if re.fullmatch(r"[\w./~-]+", value, re.ASCII) else f"{key}={_quoted(value)}"
    if parsed_override(argument):
        return argument
    is_list = value[0] == "[" and value[-1] == "]"
    parts = [each.strip() for each in (value[1:-1] if is_list else value).split(",")]
    joined = ",".join(each if parsed_override(f"key={each}") else _quoted(each) for each in parts)
    mended = f"{key}=[{joined}]" if is_list else f"{key}={joined}"
    return mended if parsed_override(mended) else argument


def _quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()
