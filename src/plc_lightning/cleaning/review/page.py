"""The review page: one HTML file that holds its own data, pictures, style and script."""

import base64
import hashlib
import io
import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pyarrow.compute as pc
import torch
from tqdm import tqdm

from plc_lightning.cleaning.findings import STATUSES, Findings, Outcome
from plc_lightning.cleaning.trusted import ROW
from plc_lightning.data.images import open_image
from plc_lightning.data.tabular.cells import as_text
from plc_lightning.data.tabular.classes import UNLABELLED
from plc_lightning.data.tabular.formulas import escape
from plc_lightning.errors import InputError

THUMBNAIL_SIDE = 128
MAX_SHOWN_COLUMNS = 24
MAX_SHOWN_CHARACTERS = {"image": 200, "text": 1500, "columns": 60}


def make_thumbnails(paths: Sequence[str], rows: list[int]) -> dict[int, bytes]:
    def thumbnail(row: int) -> bytes:
        try:
            image = open_image(paths[row], at_least=THUMBNAIL_SIDE)
        except InputError:
            return b""  # The row was judged by stored features, or its file has gone since.
        image.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE))
        file = io.BytesIO()
        # A tiny picture is shown enlarged, and so are the flaws of its compression.
        image.save(file, "WEBP", quality=92 if max(image.size) <= THUMBNAIL_SIDE / 2 else 70, method=2)
        return file.getvalue()

    with ThreadPoolExecutor(torch.get_num_threads()) as threads:
        pictures = tqdm(
            threads.map(thumbnail, rows), "Thumbnails", len(rows), unit="image", delay=2, leave=False
        )
        return {row: picture for row, picture in zip(rows, pictures, strict=True) if picture}


def write_review(outcome: Outcome, path: Path) -> None:
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__.rpartition(".")[0], "assets"), autoescape=True
    )
    pages.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    summary = outcome.summary()
    page = pages.get_template("review.html").stream(summary=summary, data=_page_data(outcome, summary))
    with path.open("w", encoding="utf-8") as file:
        file.writelines(page)


def _page_data(outcome: Outcome, summary: dict[str, Any]) -> dict[str, Any]:
    findings, about = outcome.findings, outcome.findings.about
    rows, trusted = findings.reviewable(), np.flatnonzero(outcome.has("trusted"))
    both = (findings.given != UNLABELLED) & (outcome.corrected != UNLABELLED)
    pairs, counts = np.unique(
        findings.given[both] * len(about.classes) + outcome.corrected[both], return_counts=True
    )
    longest = MAX_SHOWN_CHARACTERS[about.shows]
    return {
        "id": _data_id(findings),
        "classes": about.classes,
        "statuses": STATUSES,
        "statusCounts": summary["status"],
        "matrix": np.column_stack([*np.divmod(pairs, len(about.classes)), counts]).tolist(),
        "shows": about.shows,
        "columns": [
            [name, pc.utf8_slice_codeunits(as_text(findings.cells[name].take(rows)), 0, longest).to_pylist()]
            for name in about.shown_columns[:MAX_SHOWN_COLUMNS]
        ],
        "pictures": [
            base64.b64encode(findings.thumbnails.get(row, b"")).decode()
            for row in (rows.tolist() if findings.thumbnails else [])
        ],
        "row": rows.tolist(),
        "given": findings.given[rows].tolist(),
        "suggested": findings.suggested[rows].tolist(),
        "confidence": outcome.confidence[rows].tolist(),
        "status": outcome.status[rows].tolist(),
        # The rest is in the form that a trusted file takes.
        "header": [escape(about.key_column or ROW), escape(about.label_column)],
        "labels": [escape(label) for label in about.classes],
        "keys": _keys(findings, rows),
        "trusted": list(zip(_keys(findings, trusted), findings.checked[trusted].tolist(), strict=True)),
    }


def _keys(findings: Findings, rows: np.ndarray) -> list[str]:
    if findings.about.key_column is None:
        return [str(row) for row in rows.tolist()]
    return [escape(key) for key in as_text(findings.cells[findings.about.key_column].take(rows)).to_pylist()]


def _data_id(findings: Findings) -> str:
    """The browser keeps decisions under this. Another confidence or trusted file leaves it the same."""
    about = findings.about
    sample = np.arange(0, len(findings.given), max(1, len(findings.given) // 100))
    shown = [as_text(findings.cells[name].take(sample)).to_pylist() for name in about.shown_columns[:3]]
    text = json.dumps([about.name, about.key_column, _keys(findings, sample), shown])
    return hashlib.sha256(text.encode() + findings.given.tobytes()).hexdigest()[:16]
