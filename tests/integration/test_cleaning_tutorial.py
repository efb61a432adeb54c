"""The tutorial in docs/cleaning.md runs as it is printed."""

import json
import re
import shlex
from pathlib import Path

import pandas as pd

from plc_lightning.cli.clean import build_parser, main

PAGE = (Path(__file__).parents[2] / "docs" / "cleaning.md").read_text(encoding="utf-8")


def test_clean_your_data():
    tutorial, names = PAGE.partition("## Tutorial: clean your data\n")[2].partition("\n## ")[0], {}
    for language, text in re.findall(r"```(\w+)\n(.*?)```", tutorial, re.DOTALL):
        if language == "python":
            exec(text, names)
        else:
            for program, *arguments in map(shlex.split, text.splitlines()):
                assert program == "plc-clean" and main(arguments) == 0
    given, clean = pd.read_csv("wines.csv"), pd.read_csv("wines-clean.csv")
    pd.testing.assert_frame_equal(given.drop(columns="label"), clean.drop(columns="label"))
    before, after = ((table.label != names["true_labels"].to_numpy()).sum() for table in (given, clean))
    assert before == 18 and after <= 3
    audit = json.loads(Path("cleaned/summary.json").read_text())["audit"]
    assert audit["before"]["low"] <= before / 178 <= audit["before"]["high"]
    assert audit["after"]["high"] < audit["before"]["low"]


def test_the_page_names_every_flag():
    flags = {action.option_strings[0] for action in build_parser()._actions if action.option_strings}
    assert {flag for flag in flags if f"`{flag}" not in PAGE} == {"-h"}
