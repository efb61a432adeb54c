"""The options of a first round, and those that a cleaning folder remembers for the next."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from plc_lightning.cleaning.rows.findings import Findings
from plc_lightning.data.features.choice import Names, as_names
from plc_lightning.data.files.evidence.abstentions import Abstain
from plc_lightning.data.files.options import FLAGS
from plc_lightning.errors import require

log = logging.getLogger(__name__)

TableSource = Path | pd.DataFrame | None
_READING = (
    *("label_column", "image_column", "text_column", "ignore_columns", "keep_columns", "annotator_columns"),
    *("split_column", "group_column", "tag_separator", "sheet", "encoding", "encoder", "seed", "abstain"),
)
#: These go by the order of the rows, or may, so an earlier file is never used unasked.
_EVIDENCE = {
    "features": "--features",
    "votes": "--votes",
    "classes": "--classes",
    "pred_probs": "--probs",
    "learn_from": "--learn-from",
}


@dataclass(frozen=True)
class Options:
    """As `clean_labels` explains them."""

    label_column: str = "label"
    image_column: Names = None
    text_column: Names = None
    ignore_columns: Sequence[str] = ()
    keep_columns: Sequence[str] = ()
    annotator_columns: Sequence[str] | Literal[False] = ()
    split_column: str | Literal[False] | None = None
    group_column: str | Literal[False] | None = None
    tag_separator: str | None = None
    sheet: str | None = None
    encoding: str = "utf-8"
    encoder: str | None = None
    seed: int = 0
    abstain: Abstain = None
    device: str = "auto"
    trusted: TableSource = None
    features: Any = None
    votes: TableSource = None
    classes: TableSource | Mapping[Any, str] = None
    pred_probs: Any = None
    learn_from: Path | None = None

    def remembered(self) -> dict[str, Any]:
        """Plain values: those that are not the default, and which evidence was given."""
        own = {
            name: getattr(self, name) for name in _READING if getattr(self, name) != getattr(Options, name)
        }
        return own | {"evidence": [name for name in _EVIDENCE if getattr(self, name) is not None]}


def with_earlier(given: dict[str, Any], earlier: Findings, path: Path | None, folder: Path) -> dict[str, Any]:
    """`given`, and the folder's own for the rest, if the input at `path` is of the kind that it had."""
    origin, remembered = earlier.origin, earlier.account.options
    if (origin and origin.path and Path(origin.path).suffix) != (path and path.suffix):
        return given
    lacking = [_EVIDENCE[name] for name in remembered.get("evidence", ()) if name not in given]
    require(
        not lacking,
        f"{folder} was cleaned with {' and '.join(lacking)}. Give that again, or to do without, name a new "
        "folder.",
    )
    kept = {name: remembered[name] for name in _READING if name in remembered and name not in given}
    if kept:
        shown = ", ".join(
            f"{FLAGS(name.removesuffix('s'))} {' '.join(as_names(str(each) if np.isscalar(each) else each))}"
            for name, each in kept.items()
        )
        log.info(
            f"The earlier options of {folder} still hold: {shown}. To do without them, name a new folder."
        )
    return kept | given
