"""Made-up findings for the review page, and ways to work it in a browser. Nothing here needs torch."""

import csv
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from plc_lightning.cleaning.checking import with_files
from plc_lightning.cleaning.review import write_review
from plc_lightning.cleaning.rows.classes import Classes
from plc_lightning.cleaning.rows.findings import Account, Display, Findings, Table
from plc_lightning.cleaning.rows.outcome import Outcome
from plc_lightning.data.files.evidence.checks import read_trusted
from plc_lightning.data.files.evidence.decisions import checks_in
from plc_lightning.data.files.labelled_table import LabelledTable

CLASSES = ["Bag", "Coat", "Sandal"]


def made_up(rows=12, wrong=4, classes=CLASSES, **fields):
    """Row r has the id `r{r}` and the class r % C, and is more suspect than row r + 1.

    For the first `wrong` rows the next class is suggested. `fields` are as for `edited`.
    """
    numbers = np.arange(rows)
    given = fields.pop("given", numbers % len(classes))
    suggested = (numbers + (numbers < wrong)) % len(classes)
    confidence = 0.99 - 0.3 * numbers / rows
    cells = {
        "id": [f"r{row}" for row in numbers],
        "text": [f"Text {row} of {rows}" for row in numbers],
        "shop": ["north", "south"] * (rows // 2),
        "label": [[*classes, ""][label] for label in given],
    }
    labels = replace(
        Classes.of(classes, given),
        suggested=suggested,
        confidence=confidence,
        quality=np.where(given < 0, np.nan, (numbers + 1) / (rows + 1)),
        judged=np.ones(rows, dtype=bool),
        held_out_suggested=suggested,
        held_out_confidence=confidence,
    )
    table = Table("shop.csv", pa.table(cells), "label", "id")
    return edited(Findings(table, labels, Display("text", ["text"]), Account("the text")), **fields)


def edited(findings, **fields):
    """With each of the `fields` set in whichever part has it."""
    for name in ("table", "labels", "display", "account"):
        part = getattr(findings, name)
        own = {key: fields.pop(key) for key in fields.keys() & vars(part).keys()}
        findings = replace(findings, **{name: replace(part, **own)})
    return replace(findings, **fields)


def with_checks(findings, checks, dropped=()):
    """As after a run with a trusted file. `checks` has a class by row."""
    checked = np.array([checks.get(row, -1) for row in range(len(findings.labels.given))])
    findings = edited(findings, checked=checked, dropped=np.isin(np.arange(len(checked)), dropped))
    return replace(findings, decisions=findings.labels.as_log())


def given_files(findings, *names):
    """As after `--trusted` with these files, had the model learnt nothing."""
    table, labels = LabelledTable(findings.table.cells, findings.table.label_column), findings.labels
    findings = with_files(
        findings, read_trusted([*map(Path, names or ["trusted.csv"])], table, labels.names, print)
    )
    labels = labels.with_audit_answers(findings.decisions)
    return replace(
        findings, labels=labels.with_checks(checks_in(findings.decisions), len(labels.names), print)
    )


def write_page(findings, folder="out"):
    Path(folder).mkdir(exist_ok=True)
    findings = edited(findings, folder_id=findings.account.folder_id or folder)
    write_review(Outcome(findings, 0.5), Path(folder, "review.html"))


def address(folder="out", view="suspects"):
    return Path(folder, "review.html").resolve().as_uri() + (f"#view={view}" if view else "")


def show(page, findings, folder="out", view="suspects"):
    write_page(findings, folder)
    page.goto("about:blank")
    page.goto(address(folder, view))


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def listed(page, which=".row"):
    return page.locator(f"#rows > {which}").evaluate_all("rows => rows.map(row => +row.dataset.row)")


def download(page):
    """The trusted file is saved as trusted.csv."""
    with page.expect_download() as saved:
        page.click("#download")
    saved.value.save_as("trusted.csv")
    return trusted_lines()


def trusted_lines():
    """Each line's key, label and any action."""
    with Path("trusted.csv").open(newline="", encoding="utf-8") as file:
        lines = list(csv.DictReader(file))
    return [
        tuple(
            cell
            for name, cell in line.items()
            if name not in ("row_code", "checked_blind", "reviewer", "saved_at", "replaces")
        )
        for line in lines
    ]
