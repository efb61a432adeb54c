"""Hand the results over: the cleaning folder, the export and the data frame."""

import logging
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from plc_lightning.cleaning.earlier_checks import write_checks
from plc_lightning.cleaning.findings import Findings, Outcome
from plc_lightning.cleaning.origin import Origin
from plc_lightning.cleaning.output.export import check_export, write_export
from plc_lightning.cleaning.output.folder import ALL_FILES, FINDINGS, unused_path
from plc_lightning.cleaning.output.saved import load_findings
from plc_lightning.cleaning.results import class_names, tag_names
from plc_lightning.cleaning.trusted import Check
from plc_lightning.data.tabular.cells import distinct_names
from plc_lightning.data.tabular.table_files import LabelledTable
from plc_lightning.errors import InputError

log = logging.getLogger(__name__)


def earlier_findings(folder: Path) -> Findings | None:
    """Those that are about to be replaced. A file that cannot be read may hold checks, so a copy is kept."""
    if not (folder / FINDINGS).exists():
        return None
    try:
        return load_findings(folder / FINDINGS)
    except InputError:
        kept = shutil.copy(folder / FINDINGS, unused_path(folder, "findings-unread-{}.parquet"))
        log.warning(f"The earlier findings cannot be read, nor any checks in them. They are kept as {kept}.")
        return None


def set_aside(earlier: Findings, checks: Mapping[int, Check], folder: Path) -> None:
    if checks:
        write_checks(earlier, checks, path := unused_path(folder, "earlier-checks-{}.csv"))
        log.warning(f"Earlier checks that do not apply to this run ({len(checks):,}) are kept in {path}.")


def check_export_path(origin: Origin, path: Path, folders: Iterable[Path | None], inputs: list[Path]) -> None:
    check_export(origin, path, [*inputs, *(each / name for each in folders if each for name in ALL_FILES)])


def export_labels(outcome: Outcome, path: Path) -> None:
    findings, about, tags = outcome.findings, outcome.findings.about, outcome.corrected_tags
    labels = class_names(about, outcome.corrected).to_pylist() if tags is None else tag_names(about, tags)
    table = LabelledTable(findings.cells, about.label_column)
    # The score of the label that is written, which is not always the suggestion.
    is_suggested = outcome.has("corrected") | outcome.has("unlabelled")
    scores = np.select(
        [outcome.has("trusted"), is_suggested], [1, outcome.confidence], findings.label_quality
    )
    write_export(Origin(**about.origin or {}), table, path, labels, outcome.dropped, scores.round(4))


def as_frame(outcome: Outcome, own: pd.DataFrame | None = None) -> pd.DataFrame:
    """The rows of corrected.csv. The user's `own` frame keeps its index and types."""
    if own is None:
        return _to_pandas(outcome.table())
    results = _to_pandas(outcome.results()).set_axis(own.index)
    names = distinct_names([str(name) for name in own.columns], results.columns)
    renamed = [old if new == str(old) else new for old, new in zip(own.columns, names, strict=True)]
    return pd.concat([own.set_axis(renamed, axis=1), results], axis=1)


def _to_pandas(table: pa.Table) -> pd.DataFrame:
    # By default, whole numbers with a gap among them would become floats.
    return table.to_pandas(
        types_mapper=lambda kind: pd.ArrowDtype(kind) if pa.types.is_integer(kind) else None
    )
