"""Take the decisions of trusted files into a cleaning's log."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from plc_lightning.cleaning.review.storage_keys import content_codes
from plc_lightning.cleaning.rows.audit import STEP, audit_order
from plc_lightning.cleaning.rows.findings import Findings
from plc_lightning.data.files.cells import listed
from plc_lightning.data.files.evidence.checks import BLIND_COLUMN, TrustedFile
from plc_lightning.data.files.evidence.decisions import Action, Decision, audit_answers, checks_in, merged
from plc_lightning.data.files.evidence.row_numbers import ROW_CODE
from plc_lightning.errors import require

log = logging.getLogger(__name__)


def with_files(findings: Findings, files: Sequence[TrustedFile]) -> Findings:
    new = []
    for file in files:
        _check_codes(findings, file)
        new += _with_blindness(findings, file)
    decisions = merged(findings.decisions, new)
    before, after = checks_in(findings.decisions), checks_in(decisions)
    by_hand = sorted(each.row for each in new if not each.time and not each.reviewer)
    if changed := [row for row in by_hand if before.get(row, Action.CLEAR) not in (Action.CLEAR, after[row])]:
        log.warning(
            f"Earlier checks are overruled ({len(changed):,}): {listed(findings.table.keys(changed), 5)}. If "
            "the file is another person's, give it a column `reviewer` to have disagreements listed instead."
        )
    versions = {(each.row, each.time): each.check for each in decisions}
    if stale := sorted(
        {each.row for each in new if versions.get((each.row, each.time), each.check) != each.check}
    ):
        log.warning(
            f"Lines that an earlier file had edited stay so ({len(stale):,}): "
            f"{listed(findings.table.keys(stale), 5)}. To change them again, edit a new download."
        )
    return replace(findings, decisions=decisions)


def _check_codes(findings: Findings, file: TrustedFile) -> None:
    """Other data may well have the same keys, such as `train/0001.png`."""
    codes = content_codes(findings) if file.codes else None
    # The first letter says what a code was made from, which another reading of the same rows may change.
    if codes and any(code[0] == codes[0][0] for code in file.codes.values()):
        same = sum(codes[row] == code for row, code in file.codes.items())
        require(
            2 * same >= len(file.codes),
            f"{file.name} was made for other data with the same keys: {len(file.codes) - same:,} of its "
            f"{len(file.codes):,} rows had another content. If you have only edited or converted them since, "
            f"delete its column {ROW_CODE}.",
        )


def _with_blindness(findings: Findings, file: TrustedFile) -> list[Decision]:
    """Where a file does not say, its lines are an audit only if they can have come from the audit's list.

    They then follow its order, or are just its first rows. Any other sheet had the labels in sight.
    """
    unknown = [each.row for each in file.decisions if not each.blind]
    if not unknown:
        return file.decisions
    checks = checks_in(findings.decisions)
    done = {row for rows in audit_answers(findings.decisions) for row in rows}
    done |= {row for row, check in checks.items() if check is Action.DROP}
    is_labelled = findings.labels.is_labelled
    order = audit_order(findings.table.row_ids, is_labelled, findings.account.seed)
    waiting = order[~np.isin(order, list(done))]
    new = np.array([row for row in unknown if row not in done and is_labelled[row]][: len(waiting)])
    count = int(np.cumprod(new == waiting[: len(new)]).sum())
    if len(new) < len(waiting) and set(new) == set(waiting[: len(new)]):
        count = len(new)
    blind = set(new[:count]) if count >= min(STEP, len(waiting)) else set()
    if not blind and len(new) >= STEP:
        log.info(
            f"{file.name} does not answer the audit's rows, so it teaches the model but is no audit. If its "
            f"labels were chosen without sight of the given ones, say yes in a column {BLIND_COLUMN}."
        )
    return [
        each._replace(blind=each.blind or ("yes" if each.row in blind else "no")) for each in file.decisions
    ]
