"""Made-up findings for the review page, and ways to work it in a browser. Nothing here needs torch."""

import csv
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from plc_lightning.cleaning.findings import About, Findings, Outcome
from plc_lightning.cleaning.review import write_review

CLASSES = ["Bag", "Coat", "Sandal"]


def made_up(rows=12, wrong=4, classes=CLASSES, about=None, **parts):
    """Row r has the id `r{r}` and the class r % C, and is more suspect than row r + 1.

    For the first `wrong` rows the next class is suggested.
    """
    numbers = np.arange(rows)
    given = parts.pop("given", numbers % len(classes))
    suggested = (numbers + (numbers < wrong)) % len(classes)
    confidence = 0.99 - 0.3 * numbers / rows
    cells = {
        "id": [f"r{row}" for row in numbers],
        "text": [f"Text {row} of {rows}" for row in numbers],
        "shop": ["north", "south"] * (rows // 2),
        "label": [[*classes, ""][label] for label in given],
    }
    described = About("shop.csv", classes, "label", "id", "text", ["text"], "the text", [], [])
    findings = Findings(
        replace(described, **(about or {})),
        pa.table(cells),
        given,
        checked=np.full(rows, -1),
        suggested=suggested,
        confidence=confidence,
        label_quality=np.where(given < 0, np.nan, (numbers + 1) / (rows + 1)),
        judged=np.ones(rows, dtype=bool),
        thumbnails={},
        held_out_suggested=suggested,
        held_out_confidence=confidence,
    )
    return replace(findings, **parts)


def with_checks(findings, checks, dropped=()):
    """As after a run with a trusted file. `checks` has a class by row."""
    checked = np.array([checks.get(row, -1) for row in range(len(findings.given))])
    return replace(findings, checked=checked, dropped=np.isin(np.arange(len(checked)), dropped))


def show(page, findings, folder="out"):
    Path(folder).mkdir(exist_ok=True)
    write_review(Outcome(findings, 0.5), Path(folder, "review.html"))
    page.goto(Path(folder, "review.html").resolve().as_uri())


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def listed(page, which=".row"):
    return page.locator(f"#rows > {which}").evaluate_all("rows => rows.map(row => +row.dataset.row)")


def download(page):
    """The lines of the trusted file, which is saved as trusted.csv, without the header."""
    with page.expect_download() as saved:
        page.click("#download")
    saved.value.save_as("trusted.csv")
    with Path("trusted.csv").open(newline="", encoding="utf-8") as file:
        return [tuple(line) for line in csv.reader(file)][1:]
