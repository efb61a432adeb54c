"""The readers serve two commands. Their advice names each option as the user's own command spells it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class OptionNames:
    """`FLAGS("sheet", "May")` is `--sheet May`, and `CONFIG_KEYS("sheet", "May")` is `data.sheet=May`."""

    in_config: bool

    def __call__(self, option: str, value: str | None = None) -> str:
        if not self.in_config:
            flag = "--" + option.replace("_", "-")
            return flag if value is None else f"{flag} {value}"
        if option in ("ignore_column", "keep_column"):
            option, value = f"{option}s", value and f"[{value}]"
        return f"data.{option}" if value is None else f"data.{option}={value}"


FLAGS = OptionNames(in_config=False)
CONFIG_KEYS = OptionNames(in_config=True)
