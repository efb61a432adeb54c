"""Each annotator's quality and confusions, as two tables."""

import numpy as np
import pyarrow as pa

from plc_lightning.cleaning.rows.findings import Findings
from plc_lightning.cleaning.rows.summary import annotator_summary
from plc_lightning.data.files.classes import class_names

ANNOTATORS, CONFUSIONS = "annotators.csv", "annotator-confusions.csv"
HEADERS = {
    ANNOTATORS: ("annotator", "votes", "quality", "commonest_confusions"),
    CONFUSIONS: ("annotator", "true_label", "voted_label", "expected_votes"),
}


def annotator_tables(findings: Findings) -> dict[str, pa.Table]:
    """The tables about annotators, by file name. There are none without votes."""
    crowd, classes = findings.crowd, findings.labels.answer_names
    if crowd is None or crowd.counts is None:
        return {}
    people = annotator_summary(findings)
    columns = [[person[name] for person in people] for name in HEADERS[ANNOTATORS][:-1]]
    columns.append(
        [
            "; ".join(f"{each['true']} as {each['voted']}" for each in person["confusions"])
            for person in people
        ]
    )
    rounded = crowd.counts.astype(np.float64).round(2)
    who, true, voted = cells = rounded.nonzero()
    confusions = [
        pa.array(crowd.annotators).take(who),
        class_names(classes, true),
        class_names(classes, voted),
        rounded[cells],
    ]
    return {
        ANNOTATORS: pa.table(columns, names=HEADERS[ANNOTATORS]),
        CONFUSIONS: pa.table(confusions, names=HEADERS[CONFUSIONS]),
    }
