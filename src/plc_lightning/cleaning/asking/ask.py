"""Choose the rows, say what goes where, and store each answer as it arrives."""

import logging
import random
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from plc_lightning.cleaning.asking.cases import Cases, tokens_in
from plc_lightning.cleaning.asking.endpoint import Endpoint, Unanswered, Unreachable
from plc_lightning.cleaning.asking.question import CANNOT_TELL, Question
from plc_lightning.cleaning.folder.answers_file import Answer, add_answers, read_answers
from plc_lightning.cleaning.folder.files import claimed, stored_evidence
from plc_lightning.cleaning.rows.outcome import Outcome
from plc_lightning.cleaning.rows.queue import rows_to_ask
from plc_lightning.cleaning.rows.tag_labels import Tags
from plc_lightning.data.embeddings.class_names import as_words
from plc_lightning.data.files.cells import listed
from plc_lightning.errors import InputError, require

log = logging.getLogger(__name__)

DEFAULT_ROWS, MAX_CLASSES, EXAMPLES = 500, 2000, 8
AT_ONCE = 4
#: After so many useless replies in a row, more would only cost.
PATIENCE = 10
#: How long a stopped command waits for the replies that are already paid for.
GRACE_SECONDS = 10


def ask_model(outcome: Outcome, folder: Path, endpoint: Endpoint, wanted: int) -> str | None:
    """Ask until the folder has the model's answers for `wanted` rows. Returns any shortfall, in words."""
    findings, model = outcome.findings, endpoint.model
    with claimed(folder):
        cases = Cases(findings, stored_evidence(findings, folder, "--ask MODEL"), folder)
        require(
            cases.columns,
            f"{findings.table.name} has no text, image or column to show a model: it was judged by features, "
            "probabilities or votes alone. Add the column, name it with --text-column or --image-column, and "
            "clean it again.",
        )
        examples, codes = _examples(outcome), cases.codes
        question = _question(outcome, cases, examples)
        known = {each.code for each in read_answers(folder) if each.model == model}.intersection(codes)
        closed = known | {codes[row] for row in examples}
        # Rows with the same content are one question.
        fresh: dict[str, int] = {}
        for row in rows_to_ask(outcome, wanted).tolist():
            if codes[row] not in closed and len(known) + len(fresh) < wanted:
                fresh.setdefault(codes[row], row)
        if not (rows := [*fresh.values()]):
            log.info(f"{folder} has {len(known):,} answers of {model} already, so nothing is sent.")
            return None
        shared = tokens_in(question.instructions) + sum(map(cases.tokens, examples))
        tokens = sum(shared + cases.tokens(row) for row in rows)
        log.warning(
            f"Sending {len(rows):,} rows, about {tokens:,} tokens, to {model} at {endpoint.place}. It sees "
            f"{listed(cases.columns)}, the labels' names and {len(examples)} checked examples."
            + f" Its {len(known):,} earlier answers are not bought again."
            * bool(known)
        )
        # Rows that always fail must not stand at the head of every try.
        random.Random().shuffle(rows)
        interview = _Interview(folder, endpoint, question, cases, rows)
        interview.run()
    log.info(
        f"{model} answered for {interview.answered:,} rows, and named no label for "
        f"{interview.abstained:,} of them."
        + f" The server counted {interview.tokens:,} tokens."
        * bool(interview.tokens)
    )
    if not (missing := len(rows) - interview.answered):
        return None
    return (
        f"{missing:,} of {len(rows):,} rows have no answer from {endpoint.place}. {interview.fault} "
        "The answers so far are stored, and the same command asks only for the rest."
    )


def _examples(outcome: Outcome) -> list[int]:
    """Checked training rows, of as many labels as there are. None is the audit's, or a copy of such."""
    findings, labels = outcome.findings, outcome.findings.labels
    is_usable = labels.is_checked & ~labels.is_asked & findings.table.trains & ~outcome.has("unreadable")
    if findings.faults:
        groups = findings.faults.duplicate_group
        is_usable &= (groups < 0) | ~np.isin(groups, groups[labels.is_asked])
    rows = np.flatnonzero(is_usable)
    firsts = np.unique(labels.checked[rows], axis=0, return_index=True)[1]
    return [*dict.fromkeys([*rows[firsts].tolist(), *rows[:EXAMPLES].tolist()])][:EXAMPLES]


def _question(outcome: Outcome, cases: Cases, examples: list[int]) -> Question:
    labels, words = outcome.findings.labels, outcome.findings.account.descriptions
    require(len(labels.names) <= MAX_CLASSES, f"--ask takes up to {MAX_CLASSES:,} labels. Merge rare ones.")
    words = [*words, *labels.names[len(words) :]]
    answers = [
        [each] if isinstance(each, str) else [*each] for each in labels.spelt(labels.checked[examples])
    ]
    require(
        any(map(as_words, words)) or {each for own in answers for each in own} >= {*labels.names},
        f"The labels {listed(labels.names)} tell a model nothing. Clean the input again with --classes FILE, "
        "which gives words for them.",
    )
    shown = [*zip(map(cases.content, examples), answers, strict=True)]
    return Question(labels.names, words, isinstance(labels, Tags), shown)


class _Interview:
    """Rows that wait for an answer, and the counts so far."""

    def __init__(
        self, folder: Path, endpoint: Endpoint, question: Question, cases: Cases, rows: Sequence[int]
    ) -> None:
        self._folder, self._endpoint, self._question, self._cases = folder, endpoint, question, cases
        self._waiting, self._lock = deque(enumerate(rows)), threading.Lock()
        #: The turns of the useless replies that no later turn's good one has followed.
        self._useless: list[int] = []
        self._bar = tqdm(total=len(rows), desc="Asking", unit="row", delay=2, leave=False, disable=None)
        self.answered = self.abstained = self.tokens = 0
        self.fault = ""

    def run(self) -> None:
        # One at a time until one is answered: a wrong key or name is then told once, and costs nothing.
        self._work(lambda: not self.answered and len(self._useless) < 2)
        # Daemons, so that Ctrl-C need not wait out a silent server.
        threads = [
            threading.Thread(target=self._work, args=[lambda: len(self._useless) < PATIENCE], daemon=True)
            for _ in range(AT_ONCE if self.answered else 0)
        ]
        try:
            for each in threads:
                each.start()
            for each in threads:
                each.join()
        finally:
            self._waiting.clear()
            end = time.monotonic() + GRACE_SECONDS
            for each in filter(threading.Thread.is_alive, threads):
                each.join(max(0, end - time.monotonic()))
            self._bar.close()

    def _work(self, goes_on: Callable[[], bool]) -> None:
        while goes_on():
            with self._lock:
                if not self._waiting:
                    return
                turn, row = self._waiting.popleft()
            try:
                self._ask(turn, row)
            except (Unanswered, OSError) as error:
                if self.answered and str(error) != self.fault:
                    log.warning(f"A row stays unanswered. {error}")
                self.fault = str(error)
                with self._lock:
                    self._useless += [turn] * (PATIENCE if isinstance(error, Unreachable) else 1)
            self._bar.update()

    def _ask(self, turn: int, row: int) -> None:
        try:
            case = self._cases.content(row)
        except InputError as error:  # Its image has gone since.
            raise Unanswered(error) from None
        reply = self._endpoint.ask(self._question.messages(case), self._question.schema)
        said = self._question.read(reply.text)
        labels = None if said and CANNOT_TELL in said else said
        answer = Answer(self._endpoint.model, self._cases.codes[row], labels)
        with self._lock:
            add_answers(self._folder, [answer])
            self.answered, self.tokens = self.answered + 1, self.tokens + reply.tokens
            self.abstained += answer.labels is None
            if said is not None:
                # A slow reply says nothing of the rows that were sent after it.
                self._useless = [each for each in self._useless if each > turn]
            else:
                self._useless.append(turn)
                self.fault = "The last replies were refusals, or no labels. Try another model."
