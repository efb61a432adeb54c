"""A flag that takes one file. argparse would keep the last of two, and lose the other in silence."""

import argparse
from typing import Any


class Once(argparse.Action):
    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        value: Any,
        flag: str | None = None,
    ) -> None:
        if (earlier := getattr(namespace, self.dest, None)) not in (None, value):
            parser.error(
                f"{flag} takes one path, but has both {earlier} and {value}. Join them, or give one."
            )
        setattr(namespace, self.dest, value)
