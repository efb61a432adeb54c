"""Votes, checks and earlier batches teach about tags as they do about classes."""

import json

import numpy as np
import pandas as pd
import pytest
from chat_server import chat, item_of, label  # noqa: F401

from plc_lightning import clean_labels
from plc_lightning.errors import InputError

NAMES = np.array(["dry", "red", "old"])


def cells(tags):
    return [json.dumps(sorted(NAMES[row].tolist())) for row in tags]


def wines(rows=320, seed=0):
    """Whoever tagged them never saw that the wines of one region are red."""
    random = np.random.default_rng(seed)
    true, region = random.random((rows, 3)) < 0.5, random.random(rows) < 0.4
    points = random.normal(size=(rows, 4)) + 6 * np.column_stack([true, region])
    given = true & ~(region[:, None] & (NAMES == "red"))
    return pd.DataFrame(points.round(3), columns=[*"abcd"]).assign(label=cells(given)), np.array(cells(true))


def right(table, true):
    return np.array(
        [sorted(json.loads(a)) == json.loads(b) for a, b in zip(table.corrected_label, true, strict=True)]
    )


@pytest.mark.parametrize("form", ["lines", "columns"])
def test_votes_on_some_rows_mend_the_others(form):
    frame, true = wines()
    votes = pd.DataFrame({"row": range(150), "annotator": "ann", "label": true[:150]})
    votes = votes if form == "lines" else votes.drop(columns="annotator").rename(columns={"label": "ann"})
    table = clean_labels(frame, votes=votes, out="out")
    assert (frame.label == true).mean() < 0.85 and right(table, true)[150:].mean() > 0.95
    (annotator,) = table.attrs["summary"]["annotators"]
    assert annotator["votes"] == 150 and annotator["quality"] > 0.9


def test_checks_mend_other_rows_and_a_new_batch():
    (frame, true), (batch, new) = wines(), wines(60, seed=1)
    table = clean_labels(frame, trusted=pd.DataFrame({"row": range(80), "label": true[:80]}), out="first")
    assert right(table, true)[80:].mean() > 0.95
    assert right(clean_labels(batch, learn_from="first"), new).mean() > 0.93 > (batch.label == new).mean()


def test_the_audit_counts_the_errors_that_the_model_would_have_left():
    frame, true = wines()
    frame[[*"abcd"]] = np.random.default_rng(1).normal(size=(320, 4))
    rows = [*map(int, clean_labels(frame, out="out").attrs["summary"]["to_check"]["audit"])]
    table = clean_labels("out", trusted=pd.DataFrame({"row": rows, "label": true[rows]}))
    after = table.attrs["audit"]["after"]
    assert 0.05 < after["low"] < 1 - right(table, true).mean() < after["high"]


def test_a_language_model_gives_tags(chat):
    frame, true = wines()
    chat.answer = lambda request: label(
        [NAMES[at] for at in range(3) if float(item_of(request)["abc"[at]]) > 3]
    )
    table = clean_labels(frame, out="out", ask="tiny", ask_url=chat.url, ask_rows=150)
    assert right(table, true).mean() > 0.95 and table.attrs["summary"]["annotators"][0]["votes"] == 150


def test_votes_of_tags_are_refused_where_the_input_s_tags_were_not_found():
    frame, true = wines()
    votes = pd.DataFrame({"row": range(150), "annotator": "ann", "label": true[:150]})
    with pytest.raises(InputError, match="--label-column"):
        clean_labels(frame.rename(columns={"label": "tags"}), votes=votes)
