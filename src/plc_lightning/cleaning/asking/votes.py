"""A folder's stored answers as votes."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from plc_lightning.cleaning.asking.cases import Cases
from plc_lightning.cleaning.folder.answers_file import Answer
from plc_lightning.cleaning.folder.evidence_file import StoredEvidence
from plc_lightning.cleaning.rows.findings import Crowd, Findings


def with_answers(findings: Findings, stored: StoredEvidence, answers: list[Answer], folder: Path) -> Findings:
    """The findings with these answers in place of any earlier ones. Each goes to all rows of its content."""
    earlier = stored.evidence.earlier
    crowd = findings.crowd or Crowd([*(earlier.annotators if earlier else ())], np.empty((0, 3), np.int64))
    own = crowd.votes[~np.isin(crowd.votes[:, 1], crowd.asked)]
    people, taken = [*crowd.annotators], {crowd.annotators[each] for each in np.unique(own[:, 1])}
    rows: dict[str, list[int]] = {}
    for row, code in enumerate(Cases(findings, stored, folder).codes):
        rows.setdefault(code, []).append(row)
    # The numbers of classes that only checks name may change from round to round.
    classes = {name: at for at, name in enumerate(findings.labels.names[: stored.evidence.num_classes])}
    votes = []
    for each in answers:
        if each.labels is not None and classes.keys() >= {*each.labels}:
            name = f"{each.model} (asked)" if each.model in taken else each.model
            people += [name] * (name not in people)
            cast = [classes[label] for label in each.labels] or [-1]
            votes += [(row, people.index(name), label) for row in rows.get(each.code, ()) for label in cast]
    new = np.array(votes, np.int64).reshape(-1, 3)
    crowd = Crowd(people, np.vstack([own, new]), None, np.unique(new[:, 1]).tolist())
    account = replace(findings.account, answers=len(answers))
    return replace(findings, crowd=crowd if len(crowd.votes) else None, account=account)
