"""What a run says at its end."""

import logging
import shlex
from pathlib import Path
from typing import Any

from plc_lightning.cleaning.folder.annotator_files import ANNOTATORS
from plc_lightning.cleaning.folder.files import CORRECTED, REVIEW
from plc_lightning.cleaning.rows.audit import SMALLEST_SAMPLE, SUGGESTED_SAMPLE
from plc_lightning.cleaning.rows.outcome import Outcome
from plc_lightning.cleaning.rows.summary import summarise

log = logging.getLogger(__name__)

#: A class is named if its number of rows changes by this share.
MUCH, SHOWN_CLASSES = 0.1, 10


def tell_outcome(outcome: Outcome, folder: Path | None) -> None:
    summary = summarise(outcome)
    corrected, rows = summary["status"]["corrected"], summary["rows"]
    log.info(f"Corrected {corrected:,} of {rows:,} labels ({corrected / rows:.1%}).")
    for count, line in _counts(outcome, summary):
        if count:
            log.info(f"{count:>9,} {line}")
    for line in _moved_classes(summary):
        log.info(line)
    if outcome.audit:
        before, after = (
            f"{each.rate:.1%} ({each.low:.1%} to {each.high:.1%})"
            for each in (outcome.audit.before, outcome.audit.after)
        )
        log.info(
            f"Audit of {outcome.audit.sample_size:,} random rows, with 95% intervals: "
            f"{before} of the given labels are wrong, and {after} of the corrected ones."
        )
    else:
        size = min(SUGGESTED_SAMPLE, len(outcome.audit_order))
        log.info(
            f"{summary['caveat']} It is on the review page: {size} rows give a fair figure, and the first "
            f"{min(SMALLEST_SAMPLE, size)} a rough one."
        )
    if folder:
        if summary["annotators"]:
            log.info(f"Each annotator's quality is in {folder / ANNOTATORS}.")
        log.info(f"The labels are in {folder / CORRECTED}. To review them, open {folder / REVIEW}")
        name = shlex.quote(str(folder))
        log.info(f"To learn from your checks: plc-clean {name} --trusted trusted.csv")
        if outcome.audit and not summary["tags"]:
            log.info(f"To see whether a model gains: plc-compare {name}")


def _counts(outcome: Outcome, summary: dict[str, Any]) -> list[tuple[int, str]]:
    lines = {
        "uncertain": f"left as given: doubted, but with a confidence under {outcome.min_confidence:g}",
        "unlabelled": "unlabelled, and given a suggestion",
        "trusted": f"trusted, of which {(outcome.changed & outcome.has('trusted')).sum():,} were changed",
        "dropped": "dropped, as you decided",
        "test_split": "left as given: validation or test rows. To change those too, give --change-test-rows",
        "outlier": "left as given: they fit none of the classes",
        "class_too_small": "left as given: the class is too small to judge",
        "unreadable": "left as given: unreadable",
    }
    counts = [(summary["status"][name], line) for name, line in lines.items()]
    if tags := summary["tags"]:
        counts += [(tags["missing"], "tags seem to be missing"), (tags["wrong"], "tags seem to be wrong")]
    if copies := summary["duplicates"]:
        line = f"groups of duplicates; the labels disagree in {copies['groups_whose_labels_disagree']:,}"
        leaks = copies["groups_across_splits"]
        counts.append((copies["groups"], line + (f", and {leaks:,} span two splits" if leaks else "")))
    if pairs := summary["overlapping_classes"]:
        first, second = pairs[0]["labels"]
        counts.append((len(pairs), f"pairs of classes overlap, {first!r} and {second!r} the most"))
    return counts


def _moved_classes(summary: dict[str, Any]) -> list[str]:
    def change(each: dict[str, Any]) -> float:
        return abs(each["final"] - each["given"]) / max(1, each["given"])

    moved = sorted(
        (each for each in summary["classes"] if change(each) >= MUCH), key=lambda each: -each["given"]
    )
    lines = [f"{each['given']:>9,} → {each['final']:<7,} {each['label']!r}" for each in moved[:SHOWN_CLASSES]]
    if len(moved) > SHOWN_CLASSES:
        lines.append(f"{'':>9} and {len(moved) - SHOWN_CLASSES:,} smaller ones, in summary.json")
    return ["Classes whose number of rows moved much:", *lines] if lines else []
