"""Config keys that the first release (c6ac6de) did not have. They must not hide the runs that it made.

A key whose value is null is never part of a run's name, and needs no line here.
"""

from typing import Any

#: Key → the value at which a run behaves as it did in the release. At that value it stays out of the name.
#: A key may be a whole group, with a dictionary as its value.
AS_RELEASED: dict[str, Any] = {
    "method.safe": False,
    "method.retroactive_target": "predictions",
}

#: Key → today's default, where that differs from the above. A command that leaves such a key at its default
#: still finds the release's folder, and finishes an unfinished one as the release would have.
NEW_DEFAULTS: dict[str, Any] = {
    "method.safe": True,
}
