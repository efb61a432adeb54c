"""Review, rerun and review, with the real cleaner, in Chromium and in Firefox."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cleaning_cases import scripted, write_blobs  # noqa: F401
from PIL import Image
from playwright.sync_api import expect
from review_cases import address, download, press

from plc_lightning import clean_labels


def test_two_rounds_of_review(reviewer):
    rows, text = reviewer.rows, reviewer.text
    true = write_blobs("trees.csv", rows=150)
    first = clean_labels("trees.csv", out="out")
    reviewer.open()
    accepted, kept, dropped, renamed = rows("#rows .row")[:4]
    assert {accepted, kept, dropped, renamed} <= set(range(0, 150, 10))
    reviewer.type("arxcyew\n\n")
    reviewer.click("#view-audit")
    for _ in range(20):
        [row] = rows("#question")
        reviewer.type(str(["ash", "elm", "oak"].index(true[row]) + 1) if row != renamed else "cyew\n")
        kept = None if row == kept else kept
    reviewer.download()

    second = clean_labels("out", trusted="trusted.csv")
    assert second.corrected_label[[accepted, renamed]].tolist() == [true[accepted], "yew"]
    assert kept is None or second.corrected_label[kept] == first.given_label[kept]
    assert second.status[[accepted, dropped]].tolist() == ["trusted", "dropped"]
    reviewer.open()
    assert text("#progress").startswith("0 new decisions")
    assert "audit of 20 random rows" in text("#summary")
    assert text(".headline") == f"{second.changed.sum()} of 150 labels changed"
    for row, key in [(dropped, "\b"), (renamed, "a")]:
        reviewer.click("#view-decided")
        reviewer.type(f"/#{row}\n{key}")
    reviewer.open()
    reviewer.download()

    third = clean_labels("out", trusted="trusted.csv")
    assert third.status[[accepted, dropped, renamed]].tolist() == ["trusted", "corrected", "trusted"]
    assert third.corrected_label[[dropped, renamed]].tolist() == [true[dropped], true[renamed]]


@pytest.mark.usefixtures("scripted")
def test_odd_keys_and_labels_come_back_as_they_were(page):
    odd = ["<!--<script>", "=1+1", "'=1+1", "-1", "007", "7", 'a,"b";\r\nc', "猫", "__proto__", "@x", "NA"]
    frame = pd.DataFrame({"id": odd + [f"{key}!" for key in odd], "action": odd * 2})
    features = np.column_stack([np.arange(22) // 2, np.linspace(0.9, 1, 22)])
    clean_labels(frame, features=features, label_column="action", out="out")
    page.goto(address())
    press(page, "x Control+a r")
    download(page)
    table = clean_labels("out", trusted="trusted.csv")
    assert table.status.value_counts().to_dict() == {"trusted": 21, "dropped": 1}
    assert table.corrected_label.tolist() == odd * 2


@pytest.mark.usefixtures("scripted")
def test_pictures_outlast_their_files(page):
    for number in range(4):
        Image.new("RGBA", (400, 200), "red").save(f"{number}.png")
    frame = pd.DataFrame({"file": [f"{number}.png" for number in range(4)], "label": list("aabb")})
    clean_labels(frame, features=np.full((4, 2), 0.2), out="out", min_confidence=0.9)
    for path in Path().glob("*.png"):
        path.unlink()
    clean_labels("out", min_confidence=0.1)
    page.goto(address())
    expect(page.locator("#rows img")).to_have_count(4)
    for image in page.locator("#rows img").all():
        expect(image).to_have_js_property("naturalWidth", 160)


def test_tags_decided_on_the_page_come_back(page):
    tags = np.arange(80)[:, None] >> np.arange(3) & 1
    features = 4 * tags + np.random.default_rng(0).normal(size=tags.shape) / 2
    labels = [[name for name, has in zip(["a, b", "=c", "d"], row, strict=True) if has] for row in tags]
    clean_labels(pd.DataFrame({"label": labels}), features=features, out="out")
    page.goto(address(view="all"))
    press(page, "j 1 j c a , Enter")
    download(page)
    table = clean_labels("out", trusted="trusted.csv")
    assert table.status[1:3].tolist() == ["trusted", "trusted"]
    assert table.corrected_label[1] == "[]"
    assert sorted(json.loads(table.corrected_label[2])) == ["=c", "a, b"]
    page.reload()
    assert page.text_content("#progress") == "0 new decisions · 2 from earlier rounds"
