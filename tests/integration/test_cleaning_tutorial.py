"""The tutorial in docs/better-model.md runs as it is printed."""

import json
import re
import shlex
from importlib import import_module
from pathlib import Path

import pandas as pd
from jobs import finish, start

from plc_lightning.cli.clean import build_parser
from plc_lightning.data.intake.options import MEANINGS, stated
from plc_lightning.experiment.config import compose_config


def page(name):
    return (Path(__file__).parents[2] / "docs" / name).read_text(encoding="utf-8")


def run(program, *arguments):
    if program == "plc-train":
        return finish(start(*arguments))
    return import_module(f"plc_lightning.cli.{program.removeprefix('plc-')}").main(arguments)


def test_from_wrong_labels_to_a_model():
    tutorial, names = page("better-model.md").partition("## The steps\n")[2].partition("\n## ")[0], {}
    for language, text in re.findall(r"```(\w+)\n(.*?)```", tutorial, re.DOTALL):
        if language == "python":
            exec(text, names)
        else:
            for line in text.splitlines():
                assert run(*shlex.split(line)) == 0, line
    given, clean = pd.read_csv("wines.csv"), pd.read_csv("wines-clean.csv")
    pd.testing.assert_frame_equal(given.drop(columns="label"), clean.drop(columns="label"))
    before, after = ((table.label != names["true_labels"].to_numpy()).sum() for table in (given, clean))
    assert before == 18 and after <= 3
    audit = json.loads(Path("cleaned/summary.json").read_text())["audit"]
    assert audit["before"]["low"] <= before / 178 <= audit["before"]["high"]
    assert audit["after"]["high"] < audit["before"]["low"]
    assert (pd.read_csv("predictions.csv").predicted_label == names["true_labels"].to_numpy()).mean() > 0.95
    assert Path("model/model.onnx").is_file()


def test_the_manual_names_every_flag():
    text = page("cleaning.md") + page("formats.md")
    flags = {action.option_strings[0] for action in build_parser()._actions if action.option_strings}
    assert {flag for flag in flags if f"`{flag}" not in text} == {"-h"}


def test_the_table_of_reading_options_names_real_flags_and_keywords():
    rows = re.findall(r"^\| `(--\S+)` \| `(\w+)` \| `data\.(\w+)`", page("formats.md"), re.MULTILINE)
    flags, keywords, keys = zip(*rows, strict=True)
    assert set(flags) <= set(build_parser()._option_string_actions)
    assert set(keywords) == set(MEANINGS) == set(stated(dict.fromkeys(keys, "x")))
    assert set(keys) <= set(compose_config("data=table", "data.path=t.csv")["data"])
