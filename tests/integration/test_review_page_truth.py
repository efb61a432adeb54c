"""The page, its download and the terminal say what is so, in Chromium and in Firefox."""

import logging
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cleaning_cases import write_blobs
from review_cases import edited, given_files, made_up

from plc_lightning import clean_labels
from plc_lightning.cleaning.rows.findings import Faults

RELEASED = Path(__file__).parents[1] / "fixtures" / "folders-7093b79" / "cleaned"


def decided(reviewer):
    return int(reviewer.text("#progress").split()[0])


def test_decisions_belong_to_their_folder(reviewer):
    write_blobs("t.csv", 60)
    for out in ("out", "other"):
        clean_labels("t.csv", out=out)
    clean_labels("out", out="copy")
    reviewer.open()
    reviewer.type("x")
    clean_labels("t.csv", out="out")
    counts = []
    for folder in ("out", "other", "copy"):
        reviewer.open(folder)
        counts.append(decided(reviewer))
    shutil.rmtree("out")
    clean_labels("t.csv", out="out")
    reviewer.open()
    assert [*counts, decided(reviewer)] == [1, 0, 0, 0]


def test_decisions_made_on_the_released_page_are_kept(reviewer):
    shutil.copytree(RELEASED, "out")
    reviewer.open()
    reviewer.type("ax")
    before = reviewer.download()
    for _ in range(2):
        clean_labels("out")
        reviewer.open()
        assert decided(reviewer) == 2 and reviewer.download() == before


def test_a_hand_edit_stands_though_the_browser_once_held_that_label(reviewer):
    reviewer.show(made_up())
    reviewer.type("rka")
    assert reviewer.download() == [("r0", "Coat")]
    Path("trusted.csv").write_text(Path("trusted.csv").read_text().replace("Coat", "Bag"))
    reviewer.show(given_files(made_up()))
    assert reviewer.download() == [("r0", "Bag")]


def test_only_blind_answers_are_an_audit(reviewer, caplog):
    true = write_blobs("t.csv", 150)
    clean_labels("t.csv", out="out")

    def accept_all():
        reviewer.click("#view-suspects")
        reviewer.click("#select-all")
        reviewer.type("r")
        reviewer.download()
        return clean_labels("out", trusted="trusted.csv")

    reviewer.open()
    caplog.clear()
    with caplog.at_level(logging.INFO):
        table = accept_all()
    assert (table.status == "trusted").all() and table.attrs["audit"] is None
    assert "are no audit" in caplog.text and "--trusted trusted.csv" not in caplog.text
    reviewer.open()
    reviewer.click("#view-audit")
    reviewer.type("f")
    asked = []
    for _ in range(33):
        asked += reviewer.rows("#question")
        reviewer.type(str(["ash", "elm", "oak"].index(true[asked[-1]]) + 1))
    reviewer.type("f")
    assert f"{sum(row % 10 == 0 for row in asked)} of 33 answers differ" in reviewer.text("#audit-result")
    reviewer.download()
    assert sorted(pd.read_csv("trusted.csv").query("checked_blind == 'yes'").row) == sorted(asked)
    with caplog.at_level(logging.INFO):
        table = clean_labels("out", trusted="trusted.csv")
    audit = table.attrs["audit"]
    assert audit["sample_size"] == 30 and audit["before"]["low"] <= 0.1 <= audit["before"]["high"]
    reviewer.open()
    assert reviewer.text("#summary .rate") == f"{audit['before']['rate']:.1%}"
    assert reviewer.text(".headline").startswith(f"{table.changed.sum()} of")
    assert table.changed.any() and f"Corrected {table.changed.sum()} of" in caplog.text


def test_a_row_of_another_class_names_the_suggestion_and_a_selection_spares_it(reviewer):
    reviewer.show(made_up())
    reviewer.type("csan\nx")
    assert reviewer.text('[data-row="0"] .belief') == "suggested: Coat, 99%"
    for row in (0, 1):
        reviewer.click(f"[data-row='{row}'] .tick")
    reviewer.type("a")
    assert reviewer.download() == [("r0", "Sandal", ""), ("r1", "", "drop")]


@pytest.mark.parametrize("word", ["reuters", "argue", "under"])
def test_a_word_that_starts_with_keys_decides_nothing(reviewer, word):
    reviewer.show(made_up())
    reviewer.click("#drop")
    reviewer.type(word)
    assert "looked like typing" in reviewer.text("#message")
    assert reviewer.rows(".row.dropped") == [0] and decided(reviewer) == 1
    reviewer.click("#undo")
    assert decided(reviewer) == 0


def test_a_chosen_filter_shows_its_whole_name_and_gives_the_keys_back(reviewer):
    long = "Ankle boots and other footwear"
    reviewer.show(made_up(classes=[long, "Coat", "Rug"]))
    reviewer.choose("#given", long)
    reviewer.type("r")
    assert reviewer.rows("#rows .row") == [0, 3, 6, 9] and reviewer.rows("#rows .row.kept") == [0]
    assert reviewer.run("document.getElementById('given').offsetWidth") > 200


def test_only_the_very_same_rows_are_extra_copies_and_quick_undos_all_count(reviewer):
    groups, same = np.array([0, 1, 2, 0, 1, 2, *[-1] * 6]), np.array([0, 1, 2, 3, 1, 2, *range(6, 12)])
    findings = made_up(faults=Faults(groups, np.zeros(12), np.zeros(12, bool), same=same))
    names = [f"r{row}" if row != 1 else "copy of r4" for row in range(12)]
    cells = findings.table.cells.set_column(0, "id", [names])
    reviewer.show(edited(findings, cells=cells))
    reviewer.click("#view-duplicates")
    headings = reviewer.run("[...document.querySelectorAll('.heading h3')].map((each) => each.textContent)")
    assert headings == ["2 that look alike", "2 copies", "2 copies"]
    reviewer.click("[data-row='5'] button.kept")
    reviewer.click("#select-copies")
    assert reviewer.rows(".selected") == [1, 2]
    reviewer.type("x")
    reviewer.double_click("#undo")
    assert decided(reviewer) == 0
