"""A cleaning folder that takes decisions one by one, and learns from them in the background."""

import logging
import threading
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from plc_lightning.cleaning.folder.files import (
    FINDINGS,
    last_settings,
    outcome_at,
    stored_evidence,
    write_folder,
)
from plc_lightning.cleaning.folder.findings_file import load_findings
from plc_lightning.cleaning.folder.journal import with_journal, write_down
from plc_lightning.cleaning.rounds import run_round
from plc_lightning.cleaning.rows.forecast import progress
from plc_lightning.data.files.evidence.decisions import Decision, checks_in, merged
from plc_lightning.errors import InputError, require, unsaid

log = logging.getLogger(__name__)


class Sitting:
    """The caller holds the folder's claim.

    Attributes:
        latest: The number of the last round, and its outcome.
    """

    def __init__(self, folder: Path) -> None:
        findings = load_findings(folder / FINDINGS)
        self._folder, self._settings = folder, last_settings(findings, folder)
        self._stored = stored_evidence(findings, folder, "--review")
        self.latest = 0, outcome_at(findings, self._settings)
        self._decisions = with_journal(findings, folder).decisions
        self._has_news, self._is_over = threading.Event(), False
        self._learner = threading.Thread(target=self._keep_learning, daemon=True)
        self._learner.start()

    def take(self, new: Sequence[Decision]) -> None:
        """Returns once they would outlast a kill. Decisions that no round could learn from are refused."""
        findings = self.latest[1].findings
        require(all(0 <= each.row < len(findings.labels.given) for each in new), "There is no such row.")
        decisions = merged(self._decisions, new)
        findings.labels.with_checks(checks_in(decisions), self._stored.evidence.num_classes, unsaid)
        write_down(self._folder, findings, new)
        self._decisions = decisions
        self._has_news.set()

    def close(self) -> None:
        self._is_over = True
        self._has_news.set()
        self._learner.join()
        self._learn()
        write_folder(self.latest[1], self._folder, self._stored)

    def _keep_learning(self) -> None:
        while self._has_news.wait() and not self._is_over:
            self._has_news.clear()
            try:
                self._learn()
            except InputError as error:
                log.warning(f"The decisions are saved, but cannot be learnt from yet. {error}")

    def _learn(self) -> None:
        (number, outcome), decisions = self.latest, self._decisions
        if len(decisions) > len(outcome.findings.decisions):
            account = replace(outcome.findings.account, progress=progress(outcome))
            findings, self._stored = run_round(
                replace(outcome.findings, decisions=decisions, account=account), self._stored
            )
            self.latest = number + 1, outcome_at(findings, self._settings)
