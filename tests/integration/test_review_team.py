"""Several reviewers, and files that are edited or copied, in Chromium and in Firefox."""

import shutil
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cleaning_cases import scripted, write_namesakes  # noqa: F401
from review_cases import edited, given_files, made_up, write_page
from reviewers import Chromium

from plc_lightning import clean_labels
from plc_lightning.cleaning.rows.outcome import Outcome
from plc_lightning.cleaning.rows.team import team_summary
from plc_lightning.errors import InputError

RELEASED = Path(__file__).parents[1] / "fixtures" / "folders-8208876" / "cleaned"


def become(reviewer, name):
    if not reviewer.run("document.getElementById('names').open"):
        reviewer.click("#reviewer")
    reviewer.click(f"#name-list button:nth-child({['ann', 'bob'].index(name) + 1})")


def save(reviewer, name):
    reviewer.download()
    return Path("trusted.csv").rename(name)


def checks(findings):
    return {row: check[0] for row, check in findings.labels.checks().items()}


def test_two_reviewers_share_the_audit_and_lose_nothing_in_either_order(reviewer):
    findings, asked = edited(made_up(40), reviewers=["ann", "bob"]), {"ann": [], "bob": []}
    reviewer.show(findings, view=None)
    for name, key in (("ann", "1"), ("bob", "2")):
        become(reviewer, name)
        while row := reviewer.rows("#question"):
            asked[name] += row
            reviewer.type(key)
        save(reviewer, f"{name}.csv")
    both = set(asked["ann"]) & set(asked["bob"])
    assert (len(asked["ann"]), len(asked["bob"]), len(both)) == (22, 22, 4)
    alone = {row: "Bag" if row in asked["ann"] else "Coat" for row in range(40) if row not in both}
    for first, second in permutations(["ann.csv", "bob.csv"]):
        for merged in (
            given_files(findings, first, second),
            given_files(given_files(findings, first), second),
        ):
            audit = Outcome(merged, 0.5).audit
            assert checks(merged) == alone and (audit.sample_size, audit.unsure) == (40, 4)
    reviewer.show(merged, view="settle")
    assert set(reviewer.rows("#rows .row")) >= both and "ann: Bag · bob: Coat" in reviewer.text("#rows")
    reviewer.click("#select-all")
    reviewer.type("cBag\n")
    settled = given_files(given_files(merged, save(reviewer, "later.csv")), "bob.csv")
    assert {checks(settled)[row] for row in both} == {"Bag"} and both <= set(Outcome(settled, 0.5).audit_rows)
    assert (team_summary(settled)["to_settle"], team_summary(settled)["disagreed"]) == ([], 4)


def test_a_repeat_or_an_undone_answer_takes_nothing_from_a_colleague(reviewer):
    findings = edited(made_up(), reviewers=["ann", "bob"])
    reviewer.show(findings)
    become(reviewer, "ann")
    reviewer.type("aa")
    first = given_files(findings, save(reviewer, "first.csv"))
    reviewer.type("u")
    save(reviewer, "ann.csv")
    reviewer.show(first, view="decided")
    become(reviewer, "bob")
    reviewer.type("rr")
    merged = given_files(given_files(first, save(reviewer, "bob.csv")), "ann.csv")
    assert checks(merged) == {0: "Bag", 1: "Coat"}


def test_a_line_that_was_cleared_or_deleted_by_hand_stays_so(reviewer):
    reviewer.show(made_up())
    reviewer.type("aaa")
    lines = pd.read_csv(save(reviewer, "edited.csv"))
    lines.assign(action=["clear", "", ""])[:2].to_csv("edited.csv", index=False)
    reviewer.show(given_files(made_up(), "edited.csv"))
    assert reviewer.download() == [("r1", "Sandal")]


def test_a_copied_folder_starts_afresh_and_a_moved_one_can_take_its_decisions(page):
    reviewer = Chromium(page)
    reviewer.show(made_up())
    reviewer.type("a")
    shutil.copytree("out", "copy")
    reviewer.open("copy")
    assert reviewer.text("#progress") == "0 decisions"
    reviewer.click("#other-stores button")
    assert reviewer.download() == [("r0", "Coat")] and not page.locator("#other-stores").count()


def test_the_page_opens_on_the_audit_and_then_the_queue_and_finishing_lasts(reviewer):
    findings = made_up(200)
    write_page(findings)
    reviewer.open(view=None)
    reviewer.type("g1")
    reviewer.type("2" * 21)
    reviewer.type("f")
    least_sure = [
        row for row in range(200) if row not in Outcome(findings, 0.5).audit_order[:100] and row > 3
    ]
    assert reviewer.rows("#rows .row")[:5] == least_sure[:5]
    reviewer.type("u")
    assert "22 of 100" in reviewer.text("#audit-progress")
    reviewer.type("f")
    reviewer.open(view=None)
    reviewer.type("r")
    reviewer.download()
    blind = pd.read_csv("trusted.csv").checked_blind.value_counts().to_dict()
    assert blind == {"yes": 21, "shown": 1, "no": 1}
    audit = Outcome(given_files(findings), 0.5).audit
    assert (audit.sample_size, audit.unsure) == (20, 1)


def test_decisions_made_on_the_page_of_the_third_format_open_whole(reviewer):
    shutil.copytree(RELEASED, "out")
    reviewer.open()
    reviewer.type("ax")
    reviewer.click("#view-audit")
    reviewer.type("12")
    before, blind = reviewer.download(), pd.read_csv("trusted.csv").checked_blind
    clean_labels("out")
    reviewer.open()
    assert reviewer.download() == before and pd.read_csv("trusted.csv").checked_blind.equals(blind)
    clean_labels("out", trusted="trusted.csv")
    reviewer.open()
    assert reviewer.text("#progress").startswith("0 new decisions") and reviewer.download() == before


@pytest.mark.usefixtures("scripted")
def test_a_download_fits_no_other_images_of_the_same_names(reviewer):
    def clean(project, **options):
        return clean_labels(f"{project}/t.csv", features=np.full((6, 2), 0.9), **options)

    write_namesakes()
    for project in "ab":
        clean(project, out=f"out-{project}")
    reviewer.open("out-a")
    reviewer.type("r")
    reviewer.download()
    assert (clean("a", trusted="trusted.csv").status == "trusted").sum() == 1
    for other in (
        lambda: clean("b", trusted="trusted.csv"),
        lambda: clean_labels("out-b", trusted="trusted.csv"),
    ):
        with pytest.raises(InputError, match="made for other data"):
            other()
