"""Print for a reader that may stop early, as `head` does."""

import errno
import os
import sys
from collections.abc import Callable
from typing import Any, TextIO

#: Windows reports a closed pipe as an invalid argument.
_CLOSED = (errno.EPIPE, errno.EINVAL) if sys.platform == "win32" else (errno.EPIPE,)


def outlive_readers() -> None:
    """Send what the process prints nowhere once a pipe is closed, so that the command finishes its files."""
    for stream in filter(None, (sys.__stdout__, sys.__stderr__)):
        # On the stream itself, which handlers and progress bars hold, and which Python flushes as it exits.
        for name in {"write", "flush"} - vars(stream).keys():
            setattr(stream, name, _surviving(getattr(stream, name), stream))


def say(text: str, stream: TextIO | None = None) -> None:
    print(text, file=stream or sys.stdout, flush=True)


def _surviving(method: Callable[..., Any], stream: TextIO) -> Callable[..., Any]:
    def call(*arguments: Any) -> Any:
        try:
            return method(*arguments)
        except OSError as error:
            if error.errno not in _CLOSED:
                raise
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
            return method(*arguments)

    return call
