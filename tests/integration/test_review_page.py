"""The views of the review page."""

import io
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from PIL import Image
from playwright.sync_api import expect
from review_cases import CLASSES, download, edited, given_files, listed, made_up, press, show, with_checks

from plc_lightning.cleaning.review import page as page_module
from plc_lightning.cleaning.rows.findings import Crowd, Faults
from plc_lightning.cleaning.rows.outcome import Outcome
from plc_lightning.cleaning.rows.tag_labels import Tags
from plc_lightning.data.files.formulas import escape


def pictured(rows, **parts):
    """The picture of row r is r + 1 pixels wide."""

    def webp(row):
        Image.new("RGB", (row + 1, 8)).save(file := io.BytesIO(), "WEBP")
        return file.getvalue()

    about = {"shows": "image", "shown_columns": ["text"]}
    return made_up(rows, **about, thumbnails={row: webp(row) for row in range(rows)}, **parts)


def test_with_nothing_changed_it_lists_the_most_suspect_and_says_what_it_cannot_know(page):
    findings = made_up(wrong=0, quality=np.linspace(1, 0.9, 12))
    show(page, findings, folder="my out")
    assert listed(page) == list(range(12))[::-1]
    expect(page.locator(".headline")).to_have_text("0 of 12 labels changed")
    expect(page.locator("#caveat")).to_contain_text("only the errors that the data itself betrays")
    expect(page.locator("#command")).to_contain_text("/my out' --trusted trusted.csv")
    page.click("#caveat button")
    expect(page.locator("#question")).to_be_visible()


def test_search_and_filters_reach_any_row_which_shows_its_neighbours_and_columns(page):
    neighbours = (np.arange(120)[:, None] + [1, 4, 2]) % 120
    show(page, made_up(120, neighbours=neighbours))
    expect(page.locator("#detail h3").first).to_contain_text("2 of 3 have the suggested label")
    assert page.locator("#detail .samples .label").all_text_contents() == ["Coat", "Coat", "Sandal"]
    expect(page.locator("#detail > .values")).to_have_text("shopnorth")
    page.locator("#detail .samples li").nth(1).click()
    assert listed(page) == [4]
    page.go_back()
    press(page, "j j")
    page.locator("#detail .samples li").first.click()
    page.go_back()
    expect(page.locator("#target")).to_have_text("Row #2")
    press(page, "/")
    page.keyboard.type("SOUTH r11")
    assert listed(page) == [11, 111, 113, 115, 117, 119]
    page.select_option("#given", label="Bag (2)")
    assert listed(page) == [111, 117]
    page.click("#view-all")
    press(page, "PageDown ArrowRight")
    expect(page.locator("#place")).to_have_text("101–120 of 120")


def test_the_grid_groups_pictures_and_decides_many_with_one_undo(page, monkeypatch):
    monkeypatch.setattr(page_module, "PICTURES_PER_BLOCK", 7)
    show(page, pictured(24, wrong=9, quality=np.arange(24) * 5 % 24 / 24))
    page.click("#view-all")
    expect(page.locator("#rows img").last).to_have_js_property("naturalWidth", 24)
    page.locator("#rows img").evaluate_all("all => Promise.all(all.map(x => x.decode()))")
    assert page.locator("#rows img").evaluate_all("all => all.map(x => x.naturalWidth)") == [*range(1, 25)]
    press(page, "ArrowRight ArrowDown")
    boxes = [page.locator(f"#rows {row}").bounding_box() for row in ("[data-row='1']", "[aria-current=true]")]
    assert boxes[0]["x"] == boxes[1]["x"] and boxes[0]["y"] < boxes[1]["y"]
    page.select_option("#group", "class")
    assert listed(page)[:9] == [*range(0, 24, 3), 1]
    page.select_option("#group", "change")
    expect(page.locator(".heading h3").first).to_have_text("Bag → Coat3 rows")
    page.locator(".heading button").first.click()
    page.locator("[data-row='3'] .tick").click()
    page.locator("[data-row='1'] .tick").click()
    page.locator("[data-row='7']").click(modifiers=["Shift"])
    press(page, "a")
    assert listed(page, ".accepted") == [0, 6, 1, 4, 7]
    press(page, "u")
    assert listed(page, ".accepted") == []
    press(page, "Space Shift+ArrowRight x g")
    expect(page.locator("#rows")).not_to_have_class("grid")
    assert download(page) == [("r0", "", "drop"), ("r3", "", "drop")]


def test_the_audit_is_blind_and_its_figures_are_those_of_the_next_run(page):
    findings = made_up(300, wrong=60, neighbours=np.zeros((300, 1), dtype=int))
    order = Outcome(findings, 0.5).audit_order.tolist()
    truth = np.where(np.arange(300) % 4 == 0, findings.labels.given + 1, findings.labels.given) % 3
    show(page, findings)
    # These are decided in sight of the suggestion, so the audit must ask about them again.
    page.click("#view-changed")
    press(page, "Control+a a")
    page.click("#view-audit")
    assert page.locator("main .label, main .samples").count() == 0
    expect(page.locator(".asked .text")).to_have_text(f"Text {order[0]} of 300")
    assert "shop" not in page.locator("main").inner_text()
    press(page, "1 u g")
    expect(page.locator("#question .given")).to_have_text(CLASSES[findings.labels.given[order[0]]])
    press(page, "x " + " ".join(str(truth[row] + 1) for row in order[1:100]))
    expect(page.locator(".rates")).to_have_count(0)
    press(page, str(truth[order[100]] + 1))
    differing = (truth != findings.labels.given)[order[1:101]].sum()
    expect(page.locator("#audit-result h3")).to_contain_text(f"{differing} of 100 answers differ")
    download(page)
    after_rerun = given_files(findings)
    audit = Outcome(after_rerun, 0.5).audit
    assert (audit.sample_size, audit.before.wrong_in_sample) == (100, differing)
    show(page, after_rerun)
    expect(page.locator("#progress")).to_contain_text("0 new decisions")
    assert page.locator("#summary td").all_text_contents()[2:] == [
        text
        for each in (audit.before, audit.after)
        for text in (f"{each.rate:.1%}", f"{each.low:.1%} to {each.high:.1%}")
    ]
    expect(page.locator("#caveat")).to_have_count(0)


def test_duplicates_outliers_overlaps_and_annotators_each_have_a_view(page):
    votes = np.array([[4, 0, 1], [4, 1, 2], [5, 1, 2]])
    counts = np.zeros((2, 3, 3))
    counts[0, 1, 1] = counts[1, 1, 2] = counts[1, 2, 2] = 1
    findings = made_up(
        split=np.array(["train"] * 9 + ["test"] * 3),
        faults=Faults(
            duplicate_group=np.array([-1, -1, -1, 1, 0, 0, 1, -1, -1, 1, -1, -1]),
            outlier=np.isin(np.arange(12), [1, 8]),
            outlier_score=np.arange(12) / 12,
            overlaps=[[0, 1, 0.8]],
            same=np.array([0, 1, 2, 3, 4, 4, 3, 7, 8, 3, 10, 11]),
        ),
        crowd=Crowd(["w1", "w2"], votes, counts),
    )
    show(page, findings)
    page.click("#view-duplicates")
    assert listed(page) == [4, 5, 3, 6, 9]
    assert page.locator(".heading .badge").all_text_contents() == ["labels disagree", "in train and test"]
    page.click("#select-copies")
    press(page, "x")
    page.click("#view-outliers")
    assert listed(page) == [8, 1]
    press(page, "j a")
    expect(page.locator("#rows .suggested")).to_have_count(0)
    assert download(page) == [("r3", "", "drop"), ("r6", "", "drop")]
    page.click("#view-overlaps")
    expect(page.locator(".overlap h3")).to_contain_text("Bag and Coat80% overlap")
    page.get_by_text("2 look like Coat").click()
    assert listed(page) == [0, 3]
    page.click("#view-annotators")
    cells = page.locator("#report td").all_text_contents()
    assert cells == ["w2", "2", "50.0%", "Says Sandal for Coat about 1 time", "w1", "1", "100.0%", ""]
    page.get_by_role("button", name="w2").click()
    assert listed(page) == [4]
    expect(page.locator("#detail")).to_contain_text("Votesw1Coatw2Sandal")


def test_tags_are_decided_one_by_one(page):
    given = np.array([[1, 1, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1]], dtype=bool)
    probability = np.array([[0.9, 0.1, 0.8], [0.9, 0.7, 0.1], [0.1, 0.9, 0.1], [0.1, 0.1, 0.9]])
    findings = made_up(4)
    shared = {
        name: getattr(findings.labels, name)
        for name in ("names", "dropped", "confidence", "quality", "judged")
    }
    tags = Tags(given=given, checked=np.full((4, 3), -1), probability=probability, **shared)
    show(page, replace(findings, labels=tags))
    page.click("#view-wrong")
    assert listed(page) == [0]
    page.click("#view-missing")
    assert listed(page) == [0, 1]
    tags = page.locator("[data-row='0'] .tag").all_text_contents()
    assert tags == ["1Bag", "2Coatwrong? 90%", "3Sandalmissing? 80%"]
    press(page, "3 j a")
    page.click("#view-all")
    page.locator("[data-row='2'] .tag").click()
    press(page, "Space Shift+ArrowDown c H a t Enter Enter")
    assert download(page) == [
        ("r0", '["Bag","Coat","Sandal"]'),
        ("r1", '["Bag","Coat"]'),
        ("r2", '["Hat"]'),
        ("r3", '["Hat","Sandal"]'),
    ]
    page.click("#view-audit")
    row = page.get_attribute("#question", "data-row")
    press(page, "1 2 3 2 Enter")
    assert (f"r{row}", '["Bag","Sandal"]') in download(page)


def test_odd_text_stays_text_on_the_page_and_in_the_download(page):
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
    about = {"name": markup, "label_column": "=y", "shown_columns": ["<b>"], "notes": [markup]}
    findings = made_up(12, wrong=12, classes=odd, **about)
    show(page, edited(findings, cells=pa.table({"id": odd, "<b>": [markup] * 12, "=y": odd})))
    assert set(page.locator(".text").all_text_contents()) == {markup}
    assert page.locator("#rows .given").all_text_contents() == odd
    for _ in range(page.locator("#views button").count()):
        assert page.locator("img, b").count() == 0
        press(page, "]")
    press(page, "Control+a r Home c = z Enter Enter")
    labels = ["=z", *odd[1:]]
    assert download(page) == [(escape(key), escape(label)) for key, label in zip(odd, labels, strict=True)]


def test_past_its_limit_the_page_holds_the_needed_rows_and_a_small_document(page, monkeypatch):
    monkeypatch.setattr(page_module, "MAX_ROWS", 3000)
    findings = made_up(4000, wrong=2000, classes=[str(number) for number in range(100)])
    show(page, with_checks(findings, {3999: 5}))
    assert page.locator("*").count() < 2000
    page.click("#view-all")
    expect(page.locator("#explanation")).to_contain_text("3,000 of 4,000 rows")
    page.click("#view-matrix")
    expect(page.locator("#matrix tr")).to_have_count(21)
    assert download(page) == [("r3999", "5")]


@pytest.mark.parametrize("width", [360, 900])
def test_a_narrow_window_does_not_scroll_sideways(page, width):
    page.set_viewport_size({"width": width, "height": 740})
    show(page, pictured(12, faults=Faults(np.arange(12) // 2, np.zeros(12), np.zeros(12, bool))))
    for _ in range(page.locator("#views button").count()):
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        press(page, "]")
