"""The cleaning folder: claim it, and write it so that neither a fault nor a second run loses anything."""

import csv
import hashlib
import json
import logging
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from filelock import FileLock, Timeout

from plc_lightning.atomic import PARTIAL_PREFIX, replacing
from plc_lightning.cleaning.findings import Outcome
from plc_lightning.cleaning.output.saved import FORMAT_VERSION, METADATA_KEY, save_findings
from plc_lightning.cleaning.review import write_review
from plc_lightning.data.tabular.cells import as_text
from plc_lightning.data.tabular.formulas import neutralise
from plc_lightning.errors import InputError, require

log = logging.getLogger(__name__)

FINDINGS, CORRECTED, REVIEW, SUMMARY = "findings.parquet", "corrected.csv", "review.html", "summary.json"
#: In the order in which they are put in place.
FILES = (FINDINGS, CORRECTED, REVIEW, SUMMARY)
LOCK = ".plc-clean.lock"
BATCH_CELLS = 500_000


def is_cleaning_folder(folder: Path) -> bool:
    """Either of two files tells, so that a folder is known after a kill, or with one of them damaged."""
    with suppress(pa.ArrowException, OSError):
        if METADATA_KEY in (pq.read_metadata(folder / FINDINGS).metadata or {}):
            return True
    return _written_digest(folder) is not None


def check_folder(out: Path, inputs: Iterable[Path]) -> None:
    """Refuse a folder in which writing would harm the inputs or somebody's other files."""
    require(out.is_dir() or not out.exists(), f"--out {out} is a file. Name a folder.")
    for path in filter(Path.exists, inputs):
        require(
            not any(folder.exists() and folder.samefile(path) for folder in (out, *out.resolve().parents)),
            f"--out {out} lies in the input, {path}, which is never written to. Name a folder outside it.",
        )
        require(
            not any((out / name).exists() and (out / name).samefile(path) for name in FILES),
            f"--out {out} would overwrite the input, {path}. Name another folder.",
        )
    foreign = [name for name in FILES if (out / name).exists()]
    require(
        not foreign or is_cleaning_folder(out),
        f"{out} holds {', '.join(foreign)}, which plc-clean did not write. Name another folder with --out.",
    )


@contextmanager
def claimed(out: Path) -> Iterator[None]:
    """Only one process at a time works on a folder. The claim ends with the process, however that ends."""
    with ExitStack() as stack:
        try:
            out.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(out / LOCK, timeout=0))
        except Timeout:
            raise InputError(f"Another plc-clean is writing {out}. Wait, or name another folder.") from None
        except OSError as error:
            raise InputError(f"{out} cannot be written ({error.strerror}). Name another folder.") from error
        for name in FILES:
            for leftover in out.glob(f"{PARTIAL_PREFIX}*-{name}"):
                leftover.unlink()
        yield


def write_folder(outcome: Outcome, out: Path) -> None:
    """Every file is whole before any replaces an old one. A summary on disk describes the files beside it."""
    with ExitStack() as stack:
        new = {name: stack.enter_context(replacing(out / name)) for name in reversed(FILES)}
        save_findings(outcome.findings, new[FINDINGS])
        _write_csv(outcome.table(), new[CORRECTED])
        write_review(outcome, new[REVIEW])
        digest = _digest(new[CORRECTED])
        summary = {"format_version": FORMAT_VERSION, **outcome.summary(), "corrected_sha256": digest}
        new[SUMMARY].write_text(json.dumps(summary, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
        _keep_edits(out, digest)
        (out / SUMMARY).unlink(missing_ok=True)


def _write_csv(table: pa.Table, path: Path) -> None:
    rows = BATCH_CELLS // table.num_columns
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(neutralise(pa.array(table.column_names)).to_pylist())
        for start in range(0, len(table), rows):
            columns = (neutralise(as_text(column)) for column in table.slice(start, rows).columns)
            writer.writerows(zip(*(column.to_numpy(zero_copy_only=False) for column in columns), strict=True))


def _keep_edits(out: Path, new_digest: str) -> None:
    old = out / CORRECTED
    if old.exists() and _digest(old) not in (_written_digest(out), new_digest):
        kept = next(
            path for number in count(1) if not (path := out / f"corrected-edited-{number}.csv").exists()
        )
        old.rename(kept)
        log.warning(f"{old} is not as plc-clean wrote it, so it is kept as {kept.name}.")


def _written_digest(folder: Path) -> str | None:
    try:
        return json.loads((folder / SUMMARY).read_bytes())["corrected_sha256"]
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
