"""Give the cleaned data back in the form in which it came. The input is only read."""

import logging
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from plc_lightning.cleaning.folder.export_folder import (
    check_folder_replaceable,
    copy_images,
    replacing_folder,
)
from plc_lightning.cleaning.folder.files import ALL_FILES
from plc_lightning.cleaning.rows.outcome import Outcome
from plc_lightning.data.files.cells import distinct_names, is_list
from plc_lightning.data.files.csv_writer import write_csv
from plc_lightning.data.files.formats.rows import Edits, Label, Request
from plc_lightning.data.files.formats.tables import (
    FORMATS,
    edited_cells,
    read_table,
    suffix_format,
    write_table,
)
from plc_lightning.data.files.formats.text_files import format_suffix
from plc_lightning.data.files.labelled_table import LabelledTable
from plc_lightning.data.files.origin import IMAGE_FOLDER, IN_MEMORY, Origin, content_sha256
from plc_lightning.data.files.outputs import check_replaceable, replacing_output
from plc_lightning.data.files.tag_cells import read_tags, tag_writer
from plc_lightning.errors import InputError, require

log = logging.getLogger(__name__)


def check_export(
    origin: Origin, path: Path, inputs: Iterable[Path] = (), folders: Iterable[Path | None] = ()
) -> None:
    """Refuse a `path` of the wrong kind, or one that would harm any input or cleaning folder."""
    protected = [*inputs, *(folder / name for folder in folders if folder for name in ALL_FILES)]
    source = Path(origin.path) if origin.path else None
    if source is None:
        require(
            path.suffix.lower() in (".csv", ".parquet"),
            f"Data given in Python is exported as a table. End the name {path} in .csv or .parquet.",
        )
    else:
        require(source.exists(), f"An export reads the input again, and {source} is gone. Put it back.")
        _check_kind(source, origin.format, path)
    for kept in [*filter(None, [source]), *protected]:
        for written in (path, dropped_list(path)):
            require(
                not (_lies_in(written, kept) or _lies_in(kept, written)),
                f"--export {path} would write to {kept}, which must stay as it is. Name another place.",
            )
    parent = next(folder for folder in path.absolute().parents if folder.exists())
    require(parent.is_dir(), f"--export {path} cannot be written: {parent} is a file. Name another place.")
    if source and source.is_dir():
        check_folder_replaceable(path)
    else:
        require(not path.is_dir(), f"--export {path} is a folder. Name a file.")
    for written in (path, dropped_list(path)):
        check_replaceable(written, _purpose(origin), "--export")


def export_outcome(outcome: Outcome, path: Path) -> None:
    findings, labels = outcome.findings, outcome.findings.labels
    # The score of the label that is written, which is not always the suggestion.
    is_suggested = outcome.has("corrected") | outcome.has("unlabelled")
    scores = np.select([outcome.has("trusted"), is_suggested], [1, outcome.confidence], labels.quality)
    table = LabelledTable(findings.table.cells, findings.table.label_column)
    write_export(
        findings.origin or Origin(),
        table,
        path,
        labels.spelt(outcome.corrected),
        labels.dropped,
        scores.round(4),
    )


def write_export(
    origin: Origin,
    table: LabelledTable,
    path: Path,
    labels: Sequence[Label],
    dropped: np.ndarray | None = None,
    confidence: np.ndarray | None = None,
) -> None:
    """Write the input with `labels` in place of its own, and without the `dropped` rows, which are listed.

    Args:
        table: The rows that were cleaned.
        labels: One for each row, "" for none. For multi-label data, a list of tags for each row.
        dropped: (rows,) bool.
        confidence: (rows,) the score of each Label Studio prediction.
    """
    check_export(origin, path)
    gone = np.zeros(len(labels), bool) if dropped is None else np.asarray(dropped, bool)
    source = Path(origin.path or "")
    require(
        origin.path is None or content_sha256(source, origin.format) == origin.sha256,
        f"{source} has changed since it was cleaned. Give it to plc-clean again, with --export.",
    )
    is_folder, purpose = origin.path and source.is_dir(), _purpose(origin)
    try:
        with replacing_folder(path) if is_folder else replacing_output(path, purpose) as scratch:
            if origin.format == IMAGE_FOLDER:
                copy_images(source, [str(label) for label in labels], gone, scratch)
            elif origin.format == IN_MEMORY:
                _write_cells(edited_cells(table.cells, _edits(table, origin, labels, gone, None)), scratch)
            else:
                request = Request([origin.label_column], origin.encoding, origin.sheet, not origin.has_labels)
                again = _read_again(source, origin)
                edits = (
                    _beside_votes(source, again, origin, labels, gone)
                    if origin.holds_votes
                    else _edits(again, origin, labels, gone, confidence)
                )
                write_table(origin.format, source, request, edits, scratch, path.name)
            _list_dropped(table, gone, dropped_list(path), purpose)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error
    listed = f" The {gone.sum():,} dropped rows are listed in {dropped_list(path)}." if gone.any() else ""
    log.info(f"Exported {(~gone).sum():,} rows to {path}.{listed}")


def dropped_list(path: Path) -> Path:
    path = path.absolute() if path.name in ("", "..") else path
    return path.parent / f"{path.name}.dropped.csv"


def _purpose(origin: Origin) -> str:
    return f"export of {origin.path and Path(origin.path).resolve()}"


def _check_kind(source: Path, kind: str, path: Path) -> None:
    if source.is_dir():
        fits, example = (
            format_suffix(path) not in {*FORMATS, ".csv", ".tsv"},
            f"the folder {source.name}-clean",
        )
    else:
        suffix = format_suffix(source)
        # The content may have said the format, as that of a .manifest file does.
        fits = suffix_format(path) == kind == "parquet" or (
            suffix_format(path) == suffix_format(source) and format_suffix(path) == suffix
        )
        example = f"clean{suffix}"
    if not fits:
        raise InputError(
            f"An export has the form of its input, {source.name}, and the name {path} says another. Give a "
            f"name such as {example}."
        )


def _lies_in(inner: Path, outer: Path) -> bool:
    if inner.resolve().is_relative_to(outer.resolve()):
        return True
    places = (inner, *inner.resolve().parents)
    return outer.exists() and any(place.exists() and place.samefile(outer) for place in places)


def _read_again(source: Path, origin: Origin, annotator_columns: list[str] | None = None) -> LabelledTable:
    return read_table(
        source,
        [origin.label_column],
        origin.encoding,
        sheet=origin.sheet,
        labels_optional=not origin.has_labels,
        annotator_columns=annotator_columns,
    )


def _beside_votes(
    source: Path, table: LabelledTable, origin: Origin, labels: Sequence[Label], gone: np.ndarray
) -> Edits:
    """Edits that give every line its item's label, and keep what each annotator said."""
    items = _read_again(source, origin, [*filter(None, [origin.annotator_column])]).items
    assert items is not None
    column = distinct_names(["corrected_label"], table.cells.column_names)[0]
    return Edits(column, True, [""] * len(items), [labels[item] for item in items], gone[items], table.lines)


def _edits(
    table: LabelledTable,
    origin: Origin,
    labels: Sequence[Label],
    gone: np.ndarray,
    confidence: np.ndarray | None,
) -> Edits:
    old, new = table.labels.to_pylist(), list(labels)
    column = table.cells[table.label_column] if table.has_labels else pa.nulls(len(new))
    if (tags := read_tags(column, origin.tag_separator)) is not None:
        labels = [[*filter(None, [label])] if isinstance(label, str) else label for label in labels]
        # A row whose tags have not changed keeps its cell as it is. In the others, the old tags come first.
        as_cell = list if is_list(column) else tag_writer(old, origin.tag_separator)
        old = tags if is_list(column) else old
        new = [
            cell
            if set(before) == set(after)
            else as_cell([*filter(after.__contains__, dict.fromkeys([*before, *after]))])
            for cell, before, after in zip(old, tags, labels, strict=True)
        ]
    else:
        new = [label if label or cell.strip() else cell for cell, label in zip(old, new, strict=True)]
    return Edits(table.label_column, not table.has_labels, old, new, gone, table.lines, confidence)


def _write_cells(cells: pa.Table, path: Path) -> None:
    if path.suffix.lower() == ".parquet":
        pq.write_table(cells, path)
    else:
        write_csv(path, cells, keep_formulas=True)


def _list_dropped(table: LabelledTable, gone: np.ndarray, path: Path, purpose: str) -> None:
    if not (gone.any() or path.exists()):
        return
    rows = np.flatnonzero(gone)
    with replacing_output(path, purpose) as scratch:
        write_csv(scratch, table.cells.take(rows).add_column(0, "dropped_row", pa.array(rows)))
