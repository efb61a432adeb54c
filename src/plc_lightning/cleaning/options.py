"""The options that a cleaning folder remembers for the next command."""

import logging
from pathlib import Path
from typing import Any

from plc_lightning.cleaning.rows.findings import Findings
from plc_lightning.data.files.options import FLAGS
from plc_lightning.data.intake.options import MEANINGS, ReadingOptions
from plc_lightning.errors import require

log = logging.getLogger(__name__)

#: These go by the order of the rows, or may, so an earlier file is never used unasked.
_EVIDENCE = ("features", "votes", "classes", "pred_probs", "learn_from")


def to_remember(options: ReadingOptions, given: dict[str, Any]) -> dict[str, Any]:
    """The options that are not the default, and which evidence was given, as plain values."""
    seed = {"seed": given["seed"]} if given.get("seed") else {}
    return options.but_files() | seed | {"evidence": [name for name in _EVIDENCE if name in given]}


def with_earlier(given: dict[str, Any], earlier: Findings, path: Path | None, folder: Path) -> dict[str, Any]:
    """The `given` options, and the folder's own for the rest, if its input was of the kind of `path`."""
    origin, remembered = earlier.origin, earlier.account.options
    if (origin and origin.path and Path(origin.path).suffix) != (path and path.suffix):
        return given
    lacking = [_flag(name) for name in remembered.get("evidence", ()) if name not in given]
    require(
        not lacking,
        f"{folder} was cleaned with {' and '.join(lacking)}. Give that again, or to do without, name a new "
        "folder.",
    )
    kept = {
        name: remembered[name] for name in (*MEANINGS, "seed") if name in remembered and name not in given
    }
    if kept:
        shown = ", ".join(
            f"{_flag(name)} {' '.join(each) if isinstance(each, list) else each}"
            for name, each in kept.items()
        )
        log.info(
            f"The earlier options of {folder} still hold: {shown}. To do without them, name a new folder."
        )
    return kept | given


def _flag(name: str) -> str:
    return FLAGS(MEANINGS[name].flag if name in MEANINGS else name)
