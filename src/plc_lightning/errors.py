"""The one kind of error that a user can fix."""


class InputError(ValueError):
    """Bad data or settings. The message names the cause and the fix; commands print it with no traceback."""


class DivergedError(InputError):
    """Training gave numbers that are not finite. A search goes on without that trial."""


class TagsError(InputError):
    """A method for one label a row has met multi-label data."""


def require_finite(condition: object, message: str) -> None:
    if not condition:
        raise DivergedError(message)


def require(condition: object, message: str) -> None:
    if not condition:
        raise InputError(message)


def unsaid(note: str) -> None:
    """Tell the user nothing, for a step that is taken again in its turn."""
