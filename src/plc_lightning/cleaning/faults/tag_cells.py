"""Read multi-label cells: lists, or text with a stated separator."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from plc_lightning.errors import require

MAX_TAGS = 2_000
#: Rows × tags. Each cell takes about 60 bytes while the model is fitted.
MAX_CELLS = 50_000_000


def parse_tags(cells: Sequence[Any], separator: str | None = None) -> tuple[list[str], np.ndarray]:
    """The tags' names, sorted, and (N, T) which rows have each. A cell is a list, text, or None.

    >>> parse_tags(["b; a", None, ["a"]], ";")
    (['a', 'b'], array([[ True,  True], [False, False], [ True, False]]))
    """
    require(separator != "", "The separator of tags is empty. Give a character such as ';' or '|'.")
    rows = []
    for cell in cells:
        if isinstance(cell, str) and separator:
            cell = cell.split(separator)
        parts = cell if isinstance(cell, list | tuple | set | np.ndarray) else [cell]
        rows.append({str(part).strip() for part in parts if part is not None and part == part} - {""})
    names = sorted(set().union(*rows))
    require(
        len(names) <= MAX_TAGS and len(names) * len(rows) <= MAX_CELLS,
        f"{len(names):,} different tags on {len(rows):,} rows are past the limit of {MAX_TAGS:,} tags and "
        f"{MAX_CELLS:,} rows × tags. Check the separator, leave out rare tags, or split the rows into parts.",
    )
    places = {name: place for place, name in enumerate(names)}
    tags = np.zeros((len(rows), len(names)), bool)
    for row, own in enumerate(rows):
        tags[row, [places[name] for name in own]] = True
    return names, tags
