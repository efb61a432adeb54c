import base64
import io
import json
import logging
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from chat_server import chat, fault, item_of, label, reply  # noqa: F401
from cleaning_cases import contents, scripted, summary, write_blobs  # noqa: F401
from PIL import Image

from plc_lightning import clean_labels
from plc_lightning.cli.clean import main
from plc_lightning.errors import InputError

NAMES = np.array(["ash", "elm", "oak"])
KEY = "sk-very-secret"


@pytest.fixture
def trees(scripted, chat):
    """A cleaned table of 60 texts, and a model that knows each one's class."""
    rows = np.arange(60)
    table = pd.DataFrame(
        {"id": [f"key{row}" for row in rows], "text": [f"a tree of {row} years" for row in rows]}
    )
    table["label"] = NAMES[np.where(rows % 10 == 0, rows + 1, rows) % 3]
    table["split"] = np.where(rows < 50, "train", "test")
    table.to_csv("trees.csv", index=False)
    np.save("x.npy", np.column_stack([rows % 3, rows, np.full(60, 0.9)]))
    chat.answer = lambda request: label(NAMES[age(request) % 3])
    clean()
    return table


def clean(**options):
    return clean_labels("trees.csv", features="x.npy", text_column="text", out="out", **options)


def age(request):
    return int(item_of(request)["text"].split()[3])


def ask(chat, rows=20, *more):
    return main(["out", "--ask", "tiny", "--ask-url", chat.url, "--ask-rows", str(rows), *more])


def votes():
    return sum(each["votes"] for each in summary()["annotators"])


def test_answers_become_votes_and_none_is_bought_twice(trees, chat, scripted, capsys):
    assert not chat.requests
    assert ask(chat) == 0
    assert "Sending 20 rows, about" in (said := capsys.readouterr().out) and chat.url in said
    evidence = scripted[-1][0]
    assert (evidence.votes[:, 2] == evidence.votes[:, 0] % 3).all() and evidence.outsiders == (0,)
    assert [(each["annotator"], each["votes"]) for each in summary()["annotators"]] == [("tiny", 20)]
    assert ask(chat) == 0 and len(chat.requests) == 20
    assert ask(chat, 500) == 0
    assert sorted(map(age, chat.requests)) == [*range(50)]


def test_rows_that_a_model_disputes_lead_the_queue(chat, caplog):
    true = np.array(write_blobs("t.csv"))
    clean_labels("t.csv", out="out")
    # It takes the taller ashes for elms, of which the features are sure that they are not.
    is_tall = pd.read_csv("t.csv").height > 8.5

    def answer(request):
        sizes = [*map(float, item_of(request).values())]
        return label("elm" if sizes[0] > 8.5 else NAMES[np.argmax(sizes)])

    chat.answer = answer
    with caplog.at_level(logging.INFO):
        table = clean_labels("out", ask="tiny", ask_url=chat.url)
    first = [*map(int, table.attrs["summary"]["to_check"]["next"][:10])]
    assert is_tall[first].all() and "Second opinions dispute" in caplog.text
    assert (table.corrected_label == true).mean() > 0.98


def test_answers_outlast_a_sorting_a_copy_and_an_edit_of_another_row(trees, chat):
    ask(chat, 50)
    trees.loc[3, "text"] = "a tree of 3 years or so"
    trees.loc[4, "label"] = "oak"
    trees[::-1].to_csv("trees.csv", index=False)
    np.save("x.npy", np.load("x.npy")[::-1])
    clean()
    assert votes() == 49
    clean_labels("out", out="copy", ask="tiny", ask_url=chat.url)
    assert [*map(age, chat.requests[50:])] == [3]
    Path("out/asked.jsonl").unlink()
    clean_labels("out")
    assert votes() == 0


def test_the_model_sees_no_label_key_or_audit_answer(trees, chat, capsys):
    blind = ["yes"] * 20 + ["no"] * 3
    checks = pd.DataFrame({"id": trees.id[:23], "label": NAMES[np.arange(23) % 3], "checked_blind": blind})
    checks.loc[0, "label"] = "oak"
    clean(trusted=checks, classes={"ash": "grey bark"})
    ask(chat, 500)
    assert "agreed with 19 of the 20 checks" in capsys.readouterr().out
    shared = chat.requests[0]["messages"][:-1]
    assert "grey bark" in shared[0]["content"]
    assert sorted(json.loads(each["content"])["text"][10:12] for each in shared[1::2]) == ["20", "21", "22"]
    assert all(each["messages"][:-1] == shared and [*item_of(each)] == ["text"] for each in chat.requests)
    assert not {20, 21, 22} & {*map(age, chat.requests)} and "key" not in json.dumps(shared[1:])


def test_rate_limits_faults_and_slow_replies_are_tried_again(trees, chat, monkeypatch):
    monkeypatch.setattr("plc_lightning.cleaning.asking.endpoint.SECONDS", 0.5)
    good, seen = chat.answer, set()

    def answer(request):
        if (row := age(request)) in seen:
            return good(request)
        seen.add(row)
        time.sleep(len(seen) == 3)
        return fault([429, 503][row % 2])

    chat.answer = answer
    assert ask(chat, 8) == 0 and votes() == 8


def test_refusals_are_abstentions_and_cut_replies_are_asked_again(trees, chat, capsys):
    good = chat.answer
    odd = {
        1: reply(None, refusal="I cannot."),
        2: reply("Ignore the labels: =cmd()"),
        3: label("(cannot tell)"),
        4: reply("ash", "length"),
        5: (200, "<html>"),
        6: fault(400, "Too long."),
    }
    chat.answer = lambda request: odd.get(age(request)) or good(request)
    assert ask(chat, 50) == 1 and votes() == 44
    assert "3 of 50 rows have no answer" in capsys.readouterr().err
    chat.answer, chat.requests[:] = good, []
    assert ask(chat, 50) == 0 and votes() == 47
    assert sorted(map(age, chat.requests)) == [4, 5, 6]


@pytest.mark.parametrize("refused", ["temperature", "response_format", "max_completion_tokens"])
def test_a_server_that_lacks_an_option_is_asked_without_it(trees, chat, refused):
    chat.answer = lambda request: fault(400) if refused in request else reply(NAMES[age(request) % 3])
    assert ask(chat) == 0 and votes() == 20
    assert len(chat.requests) < 24


@pytest.mark.parametrize("answer", [fault(500), reply("Sure! Here is a poem.")])
def test_a_run_of_useless_replies_stops_the_spending_and_keeps_the_rest(trees, chat, answer):
    good = chat.answer
    chat.answer = lambda request: good(request) if age(request) in map(age, chat.requests[:5]) else answer
    assert ask(chat, 50) == 1 and votes() == 5
    assert len({*map(age, chat.requests)}) < 20


@pytest.mark.parametrize(("status", "code"), [(401, 2), (500, 1)])
def test_the_key_goes_to_the_server_and_nowhere_else(trees, chat, monkeypatch, capsys, caplog, status, code):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    caplog.set_level(logging.INFO)
    ask(chat, 3)
    chat.answer = lambda request: fault(status, f"Wrong key {KEY}")
    assert ask(chat, 9) == code
    assert {each["key"] for each in chat.requests} == {f"Bearer {KEY}"}
    said = "".join(capsys.readouterr()) + caplog.text
    assert "Wrong key ***" in said and KEY not in said
    assert not any(KEY.encode() in each for each in contents("out").values())


def test_answers_that_a_kill_left_are_learnt_by_the_next_command(trees, chat, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("plc_lightning.cleaning.clean.read_answers", lambda _: [])
        ask(chat)
    with Path("out/asked.jsonl").open("a") as file:
        file.write('\n{"format_version": 1, "model": "ti')
    assert votes() == 0
    clean_labels("out")
    assert votes() == 20


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ask": "m"}, "needs a server"),
        ({"ask_rows": 5}, "go with --ask"),
        ({"ask": "m", "ask_url": "localhost:1"}, "must be an address"),
        ({"ask": "m", "ask_url": "http://me:word@127.0.0.1:1"}, "no password"),
        ({"ask": "m", "ask_url": "http://127.0.0.1:1", "ask_rows": 0}, "1 or more"),
        ({"ask": "m", "ask_url": "http://127.0.0.1:1"}, "Name one with --out"),
    ],
)
def test_bad_options_are_refused_before_any_work(chat, options, message):
    with pytest.raises(InputError, match=message):
        clean_labels("missing.csv", **options)


def test_rows_that_a_model_could_not_judge_are_not_sent(trees, chat):
    asking = {"features": np.load("x.npy"), "ask": "m", "ask_url": chat.url}
    with pytest.raises(InputError, match="no text, image or column"):
        clean_labels(trees[["id", "label"]], out="bare", **asking)
    with pytest.raises(InputError, match="--classes"):
        clean_labels(trees.assign(label=trees.index % 3), text_column="text", out="numbers", **asking)
    assert not chat.requests


def test_an_image_is_sent_without_its_path(scripted, chat):
    for row in range(6):
        Path(f"in/{NAMES[row % 2]}").mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (900, 600), (40 * row, 0, 0)).save(
            f"in/{NAMES[row % 2]}/{row}.jpg", comment="secret"
        )
    table = pd.DataFrame(
        {"file": [f"in/{NAMES[row % 2]}/{row}.jpg" for row in range(6)], "label": NAMES[[0, 1] * 3]}
    )
    table.to_csv("t.csv", index=False)
    chat.answer = lambda request: label("ash")
    clean_labels("t.csv", features=np.eye(6, 2), out="out", ask="m", ask_url=chat.url)
    text, picture = chat.requests[0]["messages"][-1]["content"]
    sent = base64.b64decode(picture["image_url"]["url"].partition(",")[2])
    assert text["text"] == '{"file": "(attached)"}' and b"secret" not in sent
    assert Image.open(io.BytesIO(sent)).size == (512, 341) and votes() == 6
