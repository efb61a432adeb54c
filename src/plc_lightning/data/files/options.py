"""The readers serve two commands. Their advice names each option as the user's own command spells it."""

import re
import shlex
from dataclasses import dataclass


@dataclass(frozen=True)
class OptionNames:
    """How a message spells an option, so that it can be typed in a shell as it stands.

    >>> print(FLAGS("sheet", "May"), CONFIG_KEYS("sheet", "May 1"))
    --sheet May data.sheet='"May 1"'
    """

    in_config: bool

    def __call__(self, option: str, value: str | None = None) -> str:
        if not self.in_config:
            flag = "--" + option.replace("_", "-")
            return flag if value is None else f"{flag} {shlex.quote(value)}"
        if value and not re.fullmatch(r"[A-Za-z_][\w+./-]*|-1", value, re.ASCII):
            value = '"' + value.replace('"', r"\"") + '"'  # For Hydra.
        if option in ("ignore_column", "keep_column"):
            option, value = f"{option}s", value and f"[{value}]"
        return f"data.{option}" if value is None else f"data.{option}={shlex.quote(value)}"


FLAGS = OptionNames(in_config=False)
CONFIG_KEYS = OptionNames(in_config=True)
