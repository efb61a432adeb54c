"""What a run says, above all at its end."""

import logging
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from plc_lightning.cleaning.folder.annotator_files import ANNOTATORS
from plc_lightning.cleaning.folder.files import CORRECTED, REVIEW
from plc_lightning.cleaning.rows.audit import SMALLEST_SAMPLE, SUGGESTED_SAMPLE
from plc_lightning.cleaning.rows.forecast import in_words
from plc_lightning.cleaning.rows.outcome import Outcome
from plc_lightning.cleaning.rows.queue import open_disputes
from plc_lightning.data.files.cells import listed

log = logging.getLogger(__name__)

#: A class is named if its number of rows changes by this share.
MUCH, SHOWN_CLASSES = 0.1, 10
PLOTTED_ROUNDS, BAR_WIDTH = 6, 40


def tell_outcome(outcome: Outcome, summary: dict[str, Any], folder: Path | None) -> None:
    labels, rows = outcome.findings.labels, summary["rows"]
    by_model, by_checks = (
        summary["status"]["corrected"],
        (outcome.changed & labels.is_checked & labels.is_labelled).sum(),
    )
    parts = f": {by_model:,} by plc-clean, and {by_checks:,} by your checks" if by_checks else ""
    log.info(
        f"Corrected {by_model + by_checks:,} of {rows:,} labels ({(by_model + by_checks) / rows:.1%}){parts}."
    )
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
        if unsure := outcome.audit.unsure:
            log.info(
                f"They allow for the answers that saw the label, were changed or are disputed ({unsure:,})."
            )
        log.info("\n".join([in_words(summary["forecast"]), *_plot(summary["forecast"])]))
    else:
        if summary["forecast"]:
            log.info(in_words(summary["forecast"]))
        size = min(SUGGESTED_SAMPLE, len(outcome.audit_order))
        log.info(
            f"{summary['caveat']} It is on the review page: {size} rows give a fair figure, and the first "
            f"{min(SMALLEST_SAMPLE, size)} a rough one."
        )
        if (labels.is_checked & ~labels.is_asked).any():
            log.info("Decisions that were made with the labels in sight teach the model, but are no audit.")
    for line in (*_opinions(outcome, summary), *_team(summary["team"])):
        log.info(line)
    if folder:
        if summary["annotators"]:
            log.info(f"Each annotator's quality is in {folder / ANNOTATORS}.")
        log.info(f"The labels are in {folder / CORRECTED}. To review them, open {folder / REVIEW}")
        name = shlex.quote(str(folder))
        if labels.is_checked.any() or labels.dropped.any():
            log.info(f"To take the data back: plc-clean {name} --export PATH")
        else:
            files = " --trusted FILE" * len(outcome.findings.account.reviewers) or " --trusted trusted.csv"
            log.info(f"To learn from your checks: plc-clean {name}{files}")
        log.info(f"To check rows while the model learns: plc-clean {name} --review")
        if outcome.audit and not summary["tags"]:
            log.info(f"To see whether a model gains: plc-compare {name}")


def _plot(forecast: dict[str, Any]) -> list[str]:
    """Bars of the wrong labels by the checks so far. The last is the forecast."""
    points = forecast["progress"]
    bars = [(checks, wrong, "#") for checks, wrong in (points[:1] + points[1:][-PLOTTED_ROUNDS:])]
    if forecast["next_checks"]:
        bars.append(
            (points[-1][0] + forecast["next_checks"], forecast["still_wrong"] - forecast["next_mends"], ".")
        )
    most = max(1, *(wrong for _, wrong, _ in bars))
    lines = [f"{'checks':>9} {'wrong':>9}"]
    for checks, wrong, mark in bars:
        name = f"{checks:,}" if checks else "as given"
        lines.append(f"{name:>9} {wrong:>9,} {mark * round(BAR_WIDTH * wrong / most)}".rstrip())
    return lines


def _opinions(outcome: Outcome, summary: dict[str, Any]) -> Iterator[str]:
    crowd = outcome.findings.crowd
    models = {crowd.annotators[each] for each in crowd.asked} if crowd else set()
    for each in (each for each in summary["annotators"] if each["annotator"] in models):
        name, checked, agreed = each["annotator"], each["checked"], each["agreed"]
        yield f"{name} has voted on {each['votes']:,} rows. " + (
            f"It agreed with {agreed:,} of the {checked:,} checks among them ({agreed / checked:.0%})."
            if checked
            else "None of those is checked yet."
        )
    disputed, wanted = open_disputes(outcome.findings)
    if wanted:
        yield (
            f"Second opinions dispute {len(disputed):,} labels. Where the data cannot tell who is right, the "
            f"labels stand until checks show it. So check the first {wanted} rows of the queue: on the "
            "review page they follow the audit, and summary.json has them in to_check.next."
        )


def _team(team: dict[str, Any]) -> Iterator[str]:
    if len(team["decisions"]) > 1:
        yield f"Decisions: {', '.join(f'{name} {count:,}' for name, count in team['decisions'].items())}."
    if team["checked_twice"]:
        yield f"Reviewers disagreed on {team['disagreed']:,} of {team['checked_twice']:,} shared rows."
    if keys := [each["key"] for each in team["to_settle"]]:
        yield f"Unchecked until someone decides them under To settle ({len(keys):,}): {listed(keys, 5)}."
    if keys := team["contradicted"]:
        yield f"Checks against both the given label and a sure model ({len(keys):,}): {listed(keys, 5)}."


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
        groups = "groups" if copies["groups"] > 1 else "group"
        line = f"{groups} of duplicates; the labels disagree in {copies['groups_whose_labels_disagree']:,}"
        leaks = copies["groups_across_splits"]
        counts.append((copies["groups"], line + (f", and {leaks:,} span two splits" if leaks else "")))
    if pairs := summary["overlapping_classes"]:
        first, second = pairs[0]["labels"]
        both = f"{first!r} and {second!r}"
        counts.append(
            (
                len(pairs),
                f"pairs of classes overlap, {both} the most"
                if pairs[1:]
                else f"pair of classes overlaps: {both}",
            )
        )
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


def tell_of_added_rows(earlier: Outcome, outcome: Outcome, places: np.ndarray, folder: Path) -> None:
    """Say what new rows have done to the earlier ones. `places` has those rows' new places, or -1."""
    kept = np.flatnonzero(places >= 0)
    if not (added := len(outcome.changed) - len(kept)):
        return
    before = earlier.findings.labels.spelt(earlier.corrected[kept])
    after = outcome.findings.labels.spelt(outcome.corrected[places[kept]])
    moved = sum(old != new for old, new in zip(before, after, strict=True))
    sizes = [each.audit.sample_size if each.audit else 0 for each in (earlier, outcome)]
    audit = (
        f" The audit's sample now takes in new rows too, so {sizes[1]} of its {sizes[0]} answers count until "
        "you answer those."
    )
    log.warning(
        f"{added:,} rows are new, and all rows were judged again: {moved:,} earlier ones have another "
        f"corrected label now.{audit if sizes[1] < sizes[0] else ''} To leave earlier rows as they are, "
        f"clean new ones by themselves: plc-clean NEW --learn-from {shlex.quote(str(folder))} --out DIR"
    )
