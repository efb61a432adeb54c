import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cleaning_cases import clean_pets, read_csv, scripted  # noqa: F401
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from plc_lightning import clean_labels
from plc_lightning.cleaning import findings

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]

pytestmark = [
    pytest.mark.skipif(not CHROMIUM, reason="chromium is not on PATH"),
    pytest.mark.usefixtures("scripted"),
]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=[*QUIET, "--disable-sync"])


@pytest.fixture
def page(browser):
    """Fails a test whose page raises an error, opens an alert or asks for any other file."""
    faults = []
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on(
            "request",
            lambda r: r.url.startswith("data:") or r.url.endswith("review.html") or faults.append(r),
        )
        yield page
    assert not faults


def visit(page):
    page.goto(Path("out/review.html").resolve().as_uri())


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def download(page):
    with page.expect_download() as saved:
        press(page, "d")
    saved.value.save_as("trusted.csv")
    return [tuple(row.values()) for row in read_csv("trusted.csv")]


def listed_ids(page):
    return page.locator("#rows dd").all_text_contents()


def test_changes_are_ranked_and_filtered(page):
    clean_pets()
    visit(page)
    expect(page.locator(".headline")).to_contain_text("3 of 8 labels corrected")
    assert listed_ids(page) == ["p3", "p7", "p1"]
    assert page.locator("#matrix td").all_text_contents() == ["1", "2", "", "1", "2", "", "", "", "1"]
    page.check("#doubtful")
    assert listed_ids(page) == ["p1", "p7", "p3"]
    page.uncheck("#doubtful")
    page.select_option("#given", label="dog (1)")
    assert listed_ids(page) == ["p3"]
    page.get_by_title("cat → dog: 2").click()
    assert listed_ids(page) == ["p7", "p1"]
    press(page, "a")
    page.check("#undecided")
    assert listed_ids(page) == ["p1"]
    page.select_option("#show", "uncertain")
    assert listed_ids(page) == ["p4"]


def test_keyboard_decisions_survive_a_reload_and_close_the_loop(page):
    clean_pets(trusted=pd.DataFrame({"row": [0], "label": ["dog"]}))
    visit(page)
    press(page, "r", "u", "a", "r", "c", "e", "m", "Enter")
    page.reload()
    assert page.locator("#rows li").evaluate_all("rows => rows.map(row => row.className)") == [
        "accepted",
        "rejected",
        "other",
    ]
    page.select_option("#show", "unlabelled")
    press(page, "r", "Escape", "r", "ArrowDown", "Enter")
    expected = {"p0": "dog", "p1": "emu", "p3": "cat", "p5": "dog", "p7": "cat"}
    assert dict(download(page)) == expected

    clean_labels("out", min_confidence=1)
    visit(page)
    assert dict(download(page)) == expected

    table = clean_pets(trusted="trusted.csv").query("status == 'trusted'")
    assert dict(zip(table.id, table.corrected_label, strict=True)) == expected
    visit(page)
    expect(page.locator("#progress")).to_have_text("0 decided, 5 trusted before")


def test_undo_returns_to_a_row_that_the_filter_hides(page):
    clean_pets()
    visit(page)
    press(page, "j", "a")
    page.select_option("#show", "uncertain")
    press(page, "u")
    expect(page.locator("[aria-current=true] dd")).to_have_text("p7")
    assert download(page) == []


def test_odd_labels_and_text_stay_text_and_round_trip(page):
    markup = "</script><img src=x onerror=alert(1)><!--<script>"
    odd = [
        markup,
        "=1+1",
        "'=1+1",
        "-1",
        "007",
        "7",
        'a,"b";\r\nc',
        "猫",
        "{{ 7*7 }}",
        "__proto__",
        "@x",
        "NA",
    ]
    frame = pd.DataFrame({"id": odd, "<b>": markup, "=y": odd})
    frame = pd.concat([frame, frame.assign(id=frame.id + "!")], ignore_index=True)
    options = {"label_column": "=y", "text_column": "<b>", "out": "out", "min_confidence": 0.5}
    features = np.column_stack([np.arange(24) // 2, np.ones(24)])
    first = clean_labels(frame, features=features, **options)
    visit(page)
    assert set(page.locator(".text").all_text_contents()) == {markup}
    assert page.locator("#rows .given").all_text_contents() == first.given_label[first.changed].tolist()
    assert page.locator("img, b").count() == 0
    press(page, *"r" * first.changed.sum())
    assert not any(cell[0] in "=@" for row in download(page) for cell in row)
    second = clean_labels(frame, features=features, trusted="trusted.csv", **options)
    assert (second.status == "trusted").tolist() == first.changed.tolist()
    assert set(second.corrected_label[first.changed]) == set(odd)
    assert not second.changed.any()


def test_pictures_show_at_a_looser_confidence_after_the_images_are_gone(page):
    for number in range(4):
        Image.new("RGBA", (400, 200), "red").save(f"{number}.png")
    frame = pd.DataFrame({"file": [f"{number}.png" for number in range(4)], "label": list("aabb")})
    clean_labels(frame, features=np.full((4, 2), 0.2), out="out", min_confidence=0.9)
    for path in Path().glob("*.png"):
        path.unlink()
    clean_labels("out", min_confidence=0.1)
    visit(page)
    expect(page.locator("#rows img").first).to_have_js_property("naturalWidth", 128)
    press(page, "a")
    assert download(page) == [("2.png", "a")]


def test_many_changes_and_classes_keep_the_document_small(page, monkeypatch):
    monkeypatch.setattr(findings, "MAX_REVIEWED", 20_000)
    given = np.arange(21_000) % 1000
    clean_labels(np.column_stack([(given + 1) % 1000, np.ones(len(given))]), given, out="out")
    visit(page)
    expect(page.locator("#show")).to_have_text("Corrected (the top 20,000 of 21,000)")
    press(page, "ArrowRight", "a")
    expect(page.locator("#place")).to_have_text("51–100 of 20,000")
    assert page.locator("*").count() < 4000
    page.select_option("#given", "777")
    expect(page.get_by_title("777 → 778: 21")).to_be_visible()
    assert download(page) == [("50", "51")]


def test_a_browser_without_storage_says_so_and_still_downloads(page):
    page.add_init_script("Storage.prototype.setItem = () => { throw new Error('full'); }")
    clean_pets()
    visit(page)
    press(page, "a")
    expect(page.locator("#progress")).to_contain_text("not saving")
    assert download(page) == [("p3", "cat")]
