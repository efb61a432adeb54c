"""The cleaning folder: claim it, and write it so that neither a fault nor a second run loses anything."""

import hashlib
import json
import logging
import secrets
import shlex
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from filelock import Timeout

from plc_lightning.atomic import PARTIAL_PREFIX, replacing
from plc_lightning.cleaning.folder.annotator_files import HEADERS, annotator_tables
from plc_lightning.cleaning.folder.evidence_file import (
    StoredEvidence,
    is_stored_evidence,
    load_evidence,
    save_evidence,
)
from plc_lightning.cleaning.folder.findings_file import METADATA_KEY, save_findings
from plc_lightning.cleaning.folder.journal import JOURNAL
from plc_lightning.cleaning.review import write_review
from plc_lightning.cleaning.rows.corrected_table import corrected_table
from plc_lightning.cleaning.rows.findings import Account, Findings
from plc_lightning.cleaning.rows.forecast import progress
from plc_lightning.cleaning.rows.outcome import Outcome
from plc_lightning.cleaning.rows.summary import summarise
from plc_lightning.correction.model.evidence import DEFAULT_MIN_CONFIDENCE
from plc_lightning.data.files.csv_writer import write_csv
from plc_lightning.errors import InputError, require
from plc_lightning.locks import holding

log = logging.getLogger(__name__)

FINDINGS, CORRECTED, REVIEW, SUMMARY = "findings.parquet", "corrected.csv", "review.html", "summary.json"
#: In the order in which they are put in place.
FILES = (FINDINGS, CORRECTED, REVIEW, SUMMARY)
EVIDENCE = "evidence.npz"
#: Every file that may be written, with those that not every folder has.
ALL_FILES = (EVIDENCE, *HEADERS, *FILES)
LOCK = ".plc-clean.lock"


def is_cleaning_folder(folder: Path) -> bool:
    """Whether plc-clean wrote the folder. Either of two files tells, since one may be lost or damaged."""
    with suppress(pa.ArrowException, OSError):
        if METADATA_KEY in (pq.read_metadata(folder / FINDINGS).metadata or {}):
            return True
    return _written_digest(folder) is not None


def files_among(values: Iterable[Any]) -> list[Path]:
    """The paths among options' values, of which some are lists."""
    return [
        each for own in values for each in (own if isinstance(own, list) else [own]) if isinstance(each, Path)
    ]


def check_folder(out: Path, inputs: Iterable[Path], has_votes: bool = False) -> None:
    """Refuse a folder in which writing would harm the inputs or somebody's other files."""
    require(out.is_dir() or not out.exists(), f"--out {out} is a file. Name a folder.")
    written = (EVIDENCE, *FILES, *(HEADERS if has_votes else ()))
    for path in filter(Path.exists, inputs):
        require(
            not any(folder.exists() and folder.samefile(path) for folder in (out, *out.resolve().parents)),
            f"--out {out} lies in the input, {path}, which is never written to. Name a folder outside it.",
        )
        require(
            not any((out / name).exists() and (out / name).samefile(path) for name in written),
            f"--out {out} would overwrite the input, {path}. Name another folder.",
        )
    foreign = [name for name in written if (out / name).exists() and not _is_ours(out / name)]
    require(
        not foreign,
        f"{out} holds {', '.join(foreign)}, which plc-clean did not write. Name another folder with --out.",
    )


@contextmanager
def claimed(out: Path) -> Iterator[None]:
    """Only one process at a time works on a folder. The claim ends with the process, however that ends."""
    with ExitStack() as stack:
        try:
            out.mkdir(parents=True, exist_ok=True)
            stack.enter_context(holding(out / LOCK, wait=0))
        except Timeout:
            raise InputError(f"Another plc-clean is writing {out}. Wait, or name another folder.") from None
        except OSError as error:
            raise InputError(f"{out} cannot be written ({error.strerror}). Name another folder.") from error
        for name in ALL_FILES:
            for leftover in out.glob(f"{PARTIAL_PREFIX}*-{name}"):
                leftover.unlink()
        yield


def in_place_of(earlier: Findings | None, findings: Findings, settings: Mapping[str, Any]) -> Findings:
    """The findings with what lasts as long as their folder: its team, progress and name in a browser."""
    old = earlier.account if earlier else Account("")
    account = replace(
        findings.account,
        folder_id=old.folder_id or secrets.token_hex(8),
        had_shared_store=old.had_shared_store,
        reviewers=settings.get("reviewers", findings.account.reviewers or old.reviewers),
        progress=findings.account.progress or old.progress,
    )
    return replace(findings, account=account)


def write_folder(outcome: Outcome, out: Path, stored: StoredEvidence | None) -> None:
    """Write the folder's files, all whole before any replaces an old one, and the summary last."""
    findings, tables = outcome.findings, annotator_tables(outcome.findings)
    names = [*([EVIDENCE] if stored else []), *tables, *FILES]
    with ExitStack() as stack:
        new = {name: stack.enter_context(replacing(out / name)) for name in reversed(names)}
        if stored:
            save_evidence(stored, findings.account.evidence_id, new[EVIDENCE])
        for name, table in (tables | {CORRECTED: corrected_table(outcome)}).items():
            write_csv(new[name], table)
        # With the findings, which outlast a kill that the summary may not.
        decided = {"min_confidence": outcome.min_confidence, "change_test_rows": outcome.change_test_rows}
        account = replace(
            findings.account, options=findings.account.options | decided, progress=progress(outcome)
        )
        save_findings(replace(findings, account=account), new[FINDINGS])
        write_review(outcome, new[REVIEW])
        digest = _digest(new[CORRECTED])
        summary = summarise(outcome) | {"corrected_sha256": digest}
        new[SUMMARY].write_text(json.dumps(summary, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
        _keep_edits(out, digest)
        (out / SUMMARY).unlink(missing_ok=True)
        for name in HEADERS:
            if name not in tables and _is_ours(out / name):
                (out / name).unlink()
    # The findings now hold its decisions.
    (out / JOURNAL).unlink(missing_ok=True)


def unused_path(folder: Path, name: str) -> Path:
    """`name` with the first number from 1 in its `{}` that no file has."""
    return next(path for number in count(1) if not (path := folder / name.format(number)).exists())


def last_settings(findings: Findings, folder: Path) -> dict[str, Any]:
    """How the results in the folder were decided. Before format 3, only its summary tells."""
    known = _summary(folder) | findings.account.options
    return {name: known[name] for name in ("min_confidence", "change_test_rows") if name in known}


def outcome_at(findings: Findings, settings: Mapping[str, Any]) -> Outcome:
    confidence = float(settings.get("min_confidence", DEFAULT_MIN_CONFIDENCE))
    return Outcome(findings, confidence, bool(settings.get("change_test_rows")))


def stored_evidence(findings: Findings, folder: Path, *flags: str) -> StoredEvidence:
    again, evidence_id = clean_again(folder, *flags), findings.account.evidence_id
    require(
        evidence_id and (folder / EVIDENCE).exists(),
        f"{folder} lacks {EVIDENCE}, which holds its features. {again}",
    )
    try:
        return load_evidence(folder / EVIDENCE, evidence_id)
    except InputError as error:
        raise InputError(f"{error} {again}") from error


def clean_again(folder: Path, *flags: str) -> str:
    command = " ".join(["plc-clean INPUT", *flags, "--out", shlex.quote(str(folder))])
    return f"Give the input once more. The folder's checks are kept: {command}"


def _is_ours(path: Path) -> bool:
    if path.name in HEADERS:
        with suppress(OSError), path.open("rb") as file:
            return file.readline(200).strip() == ",".join(HEADERS[path.name]).encode()
        return False
    if path.name == EVIDENCE:
        # A folder of format 1 has no such file of ours. A later one has, even if it is damaged.
        return is_stored_evidence(path) or _summary(path.parent).get("format_version", 1) != 1
    return is_cleaning_folder(path.parent)


def _keep_edits(out: Path, new_digest: str) -> None:
    old = out / CORRECTED
    if old.exists() and _digest(old) not in (_written_digest(out), new_digest):
        kept = unused_path(out, "corrected-edited-{}.csv")
        old.rename(kept)
        log.warning(f"{old} is not as plc-clean wrote it, so it is kept as {kept.name}.")


def _written_digest(folder: Path) -> str | None:
    return _summary(folder).get("corrected_sha256")


def _summary(folder: Path) -> dict[str, Any]:
    """The folder's summary, which is empty unless plc-clean wrote it."""
    with suppress(OSError, ValueError):
        summary = json.loads((folder / SUMMARY).read_bytes())
        if isinstance(summary, dict) and "corrected_sha256" in summary:
            return summary
    return {}


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
