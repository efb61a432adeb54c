"""The review page: one HTML file that holds its own data, pictures, style and script."""

import base64
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

import jinja2
import numpy as np
from markupsafe import Markup

from plc_lightning.cleaning.review.content import rows_by_need
from plc_lightning.cleaning.review.page_data import page_data
from plc_lightning.cleaning.rows.outcome import Outcome

MAX_ROWS = 250_000
#: Pictures follow the script in blocks, so that the page works while a large file is still loading.
PICTURES_PER_BLOCK = 250
STYLES = ("base", "rows", "reports")
#: Joined in this order into one script.
SCRIPTS = (
    *("elements", "data", "stores", "decisions", "old-decisions", "download", "team", "forecast", "views"),
    *("filters", "content", "cards", "detail", "list", "picker", "actions", "audit", "reports", "sidebar"),
    *("sitting", "keys", "start"),
)


def write_review(outcome: Outcome, path: Path) -> None:
    with path.open("w", encoding="utf-8", errors="backslashreplace") as file:
        file.writelines(review_page(outcome))


def review_page(outcome: Outcome, served_round: int | None = None) -> Iterator[str]:
    """The page's text, in pieces. With a `served_round`, it talks to the server that sent it."""
    thumbnails = outcome.findings.display.thumbnails
    needed = rows_by_need(outcome.findings)[:MAX_ROWS]
    rows = np.sort(needed)
    pictured = np.array([row for row in needed.tolist() if row in thumbnails], dtype=np.int64)
    places = np.full(len(rows), -1)
    places[np.searchsorted(rows, pictured)] = np.arange(len(pictured))
    blocks = (
        Markup(" ".join(base64.b64encode(thumbnails[row]).decode() for row in block.tolist()))
        for block in np.split(pictured, range(PICTURES_PER_BLOCK, len(pictured), PICTURES_PER_BLOCK))
    )
    data = page_data(outcome, rows, needed) | {
        "picturePlace": places.tolist() if len(pictured) else None,
        "picturesPerBlock": PICTURES_PER_BLOCK,
        "served": served_round is not None,
        "round": served_round or 0,
    }
    pages = jinja2.Environment(autoescape=True)
    pages.policies["json.dumps_kwargs"] = {
        "ensure_ascii": False,
        "separators": (",", ":"),
        "allow_nan": False,
    }
    return pages.from_string(_asset("review.html")).stream(
        name=outcome.findings.table.name,
        data=data,
        picture_blocks=blocks,
        style=Markup("\n".join(_asset(f"{name}.css") for name in STYLES)),
        script=Markup("\n".join(_asset(f"{name}.js") for name in SCRIPTS)),
    )


def _asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text(encoding="utf-8")
