"""No decision is lost, and none is made by accident."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect
from review_cases import download, edited, given_files, listed, made_up, press, show, with_checks

from plc_lightning.cleaning.folder.findings_file import load_findings
from plc_lightning.cleaning.review import write_review
from plc_lightning.cleaning.rows.outcome import Outcome

RELEASED = Path(__file__).parents[1] / "fixtures" / "cleaning-c6ac6de"


def test_a_trusted_change_is_in_the_headline_the_matrix_and_the_list_and_can_be_changed(page):
    show(page, with_checks(made_up(), {6: 2, 7: 1}, dropped=[8]))
    expect(page.locator(".headline")).to_have_text("5 of 12 labels changed")
    page.click("#view-changed")
    assert listed(page) == [0, 1, 2, 3, 6]
    page.click("#view-matrix")
    page.get_by_title("Bag → Sandal: 1").click()
    assert listed(page) == [6]
    page.click("#view-decided")
    assert listed(page) == [6, 7, 8]
    press(page, "r Backspace")
    assert download(page) == [("r6", "Bag", ""), ("r7", "", "clear"), ("r8", "", "drop")]


def test_what_the_old_tab_decides_after_the_download_reaches_the_next_round(page):
    show(page, made_up())
    press(page, "a a a")
    assert download(page) == [("r0", "Coat"), ("r1", "Sandal"), ("r2", "Bag")]
    new_tab = page.context.new_page()
    show(new_tab, given_files(made_up()))
    expect(new_tab.locator("#progress")).to_have_text("0 new decisions · 3 from earlier rounds")
    press(page, "u Home r")
    expect(new_tab.locator("#progress")).to_contain_text("2 new decisions, not downloaded")
    new_tab.reload()
    lines = [("r0", "Bag", ""), ("r1", "Sandal", ""), ("r2", "", "clear")]
    assert download(new_tab) == download(page) == lines


def test_a_trusted_file_edited_after_the_download_overrules_the_browser(page):
    show(page, made_up())
    press(page, "a")
    download(page)
    press(page, "a")
    edited_text = Path("trusted.csv").read_text().replace("Coat", "Sandal")
    Path("trusted.csv").write_text(edited_text + "r1,Bag,,,,\n")
    show(page, given_files(made_up()))
    for _ in range(2):
        # The browser's r1 never saw the file's, so both stand until someone settles it.
        assert download(page) == [("r0", "Sandal"), ("r1", "Bag"), ("r1", "Sandal")]
        page.reload()


@pytest.mark.parametrize("key", ["id", None])
def test_decisions_follow_their_rows_through_an_edit_of_the_input_and_fit_no_other_data(page, key):
    first = made_up(key_column=key)
    show(page, first)
    press(page, "a r")
    other = made_up(key_column=key, given=np.array([*first.labels.given[:-1], 0]))
    reversed_rows = edited(
        other, cells=other.table.cells.take(np.arange(12)[::-1]), given=other.labels.given[::-1]
    )
    show(page, reversed_rows)
    assert download(page) == ([("r1", "Coat"), ("r0", "Coat")] if key else [("10", "Coat"), ("11", "Coat")])
    show(page, made_up(rows=14, key_column=key))
    expect(page.locator("#progress")).to_have_text("0 decisions")


def test_rows_that_have_only_a_number_keep_their_decisions_by_folder(page):
    bare = made_up(key_column=None, shows="columns", shown_columns=[])
    bare = edited(bare, cells=bare.table.cells.select(["label"]))
    show(page, bare)
    press(page, "a")
    show(page, bare, folder="other")
    expect(page.locator("#progress")).to_have_text("0 decisions")
    show(page, bare)
    assert download(page) == [("0", "Coat")]


def test_decisions_made_on_the_released_page_are_found(page):
    shutil.copytree(RELEASED, "out")
    page.goto(Path("out/review.html").resolve().as_uri())
    press(page, "a r")
    before = download(page)
    summary = json.loads(Path("out/summary.json").read_text())
    outcome = Outcome(load_findings(Path("out/findings.parquet")), summary["min_confidence"])
    write_review(outcome, Path("out/review.html"))
    page.reload()
    expect(page.locator("#view-decided")).to_contain_text(str(len(before)))
    assert len(before) >= 2
    assert sorted(download(page)) == sorted(before)


def test_a_double_click_or_a_held_key_decides_one_row(page):
    show(page, made_up())
    page.locator("#accept").dblclick()
    page.locator("[data-row='2'] button.kept").dblclick()
    page.locator("[data-row='5'] .text").click()
    for _ in range(3):
        page.keyboard.down("x")
    page.keyboard.up("x")
    assert download(page) == [("r0", "Coat", ""), ("r2", "Sandal", ""), ("r5", "", "drop")]
    page.click("#view-audit")
    page.locator(".answers button").first.dblclick()
    expect(page.locator("#audit-progress")).to_contain_text("1 of 11")


@pytest.mark.parametrize("field", ["#given", "#suggested", "#search", "#rows"])
def test_typing_a_word_decides_nothing(page, field):
    show(page, made_up())
    page.focus(field)
    page.keyboard.type("Sandal")
    expect(page.locator("#progress")).to_have_text("0 decisions")
    if field != "#rows":
        expect(page.locator(field)).to_have_value("Sandal")
        press(page, "Escape x")
        assert listed(page, ".dropped") == [1 if field == "#suggested" else 2]


def test_a_key_does_not_decide_a_row_that_was_scrolled_out_of_sight(page):
    show(page, made_up(rows=40))
    page.hover("#rows")
    page.mouse.wheel(0, 900)
    expect(page.locator("[data-row='0']")).not_to_be_in_viewport()
    press(page, "x")
    expect(page.locator("#progress")).to_have_text("0 decisions")
    expect(page.locator("#rows [aria-current=true]")).to_be_in_viewport()
    press(page, "x")
    expect(page.locator("#rows > .dropped")).to_be_in_viewport()
    assert listed(page, ".dropped") != [0]


def test_keys_past_the_end_of_a_list_or_onto_a_decided_row_overwrite_nothing(page):
    show(page, made_up())
    page.click("#view-changed")
    press(page, "j r k k a a a r x")
    page.reload()
    press(page, "r")
    assert download(page) == [("r0", "Coat"), ("r1", "Coat"), ("r2", "Bag"), ("r3", "Coat")]


def test_accepting_a_whole_list_spares_its_decided_rows(page):
    show(page, made_up())
    page.click("#view-changed")
    press(page, "r Control+a a")
    assert (listed(page, ".kept"), listed(page, ".accepted")) == ([0], [1, 2, 3])
    expect(page.locator("#message")).to_contain_text("1 already decided")


def test_a_decision_is_cleared_after_a_reload(page):
    show(page, made_up())
    press(page, "a a")
    page.reload()
    press(page, "k Delete")
    page.reload()
    assert download(page) == [("r0", "Coat")]


def test_after_back_the_controls_describe_the_list(page):
    show(page, made_up())
    press(page, "a")
    page.select_option("#given", "Bag")
    page.check("#undecided")
    page.goto("about:blank")
    for ticked, given, rows in [
        (True, "Bag", [3, 6, 9]),
        (False, "Bag", [0, 3, 6, 9]),
        (False, "", range(12)),
    ]:
        page.go_back()
        expect(page.locator("#rows .row")).to_have_count(len(rows))
        expect(page.locator("#undecided")).to_be_checked(checked=ticked)
        expect(page.locator("#given")).to_have_value(given)
        assert listed(page) == list(rows)


def test_the_picker_lists_every_class_ignores_a_bare_enter_and_takes_a_new_class(page):
    show(page, made_up(classes=[f"kind {number}" for number in range(30)]))
    press(page, "c Enter Enter")
    expect(page.locator("#matches li")).to_have_count(30)
    expect(page.locator("#progress")).to_have_text("0 decisions")
    page.locator("#matches li").last.click()
    press(page, "c K i n d Space 2 Enter c E m u Enter")
    expect(page.locator("#picker-hint")).to_have_text("Enter adds this new class.")
    press(page, "Enter c e m Enter c k Escape")
    assert download(page) == [("r0", "kind 29"), ("r1", "kind 2"), ("r2", "Emu"), ("r3", "Emu")]


def test_undo_shows_a_row_that_the_filter_hides_and_redo_decides_it_again(page):
    show(page, made_up())
    press(page, "j a")
    page.select_option("#given", "Bag")
    page.click("#undo")
    assert (listed(page, "[aria-current=true]"), listed(page, ".accepted")) == ([1], [])
    press(page, "Shift+U")
    assert download(page) == [("r1", "Sandal")]


def test_a_browser_without_storage_says_so_and_still_downloads(page):
    page.add_init_script("Storage.prototype.setItem = () => { throw new Error('full'); }")
    show(page, made_up())
    press(page, "a")
    expect(page.locator("#progress")).to_contain_text("not saving")
    assert download(page) == [("r0", "Coat")]
