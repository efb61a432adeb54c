"""The commands are thin around one reader."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from jobs import settings
from PIL import Image

from plc_lightning import clean_labels, compare_models
from plc_lightning.cleaning import holding_out
from plc_lightning.cli.clean import build_parser
from plc_lightning.comparing import compare
from plc_lightning.correction.model import estimate
from plc_lightning.data.intake.options import MEANINGS, ReadingOptions
from plc_lightning.data.intake.reader import read_data
from plc_lightning.errors import InputError
from plc_lightning.experiment.config import compose_config
from plc_lightning.experiment.inputs import load_data

NAMES = np.array(["ash", "elm", "oak"])
KEYS = {"annotator_columns": "annotator_column", "pred_probs": "probs"}


def random_input(seed):
    """Write a table and any files beside it, and return the options that name them."""
    random, true = np.random.default_rng(seed), np.arange(72) % 3
    # The bits of the seed choose, so that a few seeds have every part and many pairs.
    has = dict(zip("tgvapcwfd", [each == "1" for each in f"{seed:09b}"], strict=True))

    def labels():
        return NAMES[np.where(random.random(72) < 0.7, true, random.integers(3, size=72))]

    points = (3 * np.eye(3)[true] + random.normal(size=(72, 3))).round(2)
    frame = pd.DataFrame(points).add_prefix("x").assign(id=[f"r{row}" for row in range(72)], label=labels())
    options = {}
    if has["t"]:
        frame["text"] = [
            f"{NAMES[each]} leaves " + " ".join(random.choice([*"abcdefgh"], 9)) for each in true
        ]
        options["encoder"] = "char-ngrams"
    if has["g"]:
        frame["plot"], options["group_column"] = np.arange(72) // 4, "plot"
    if has["v"]:
        frame[["id"]].assign(v1=labels(), v2=labels())[:50].to_csv("votes.csv", index=False)
        options["votes"] = "votes.csv"
    if has["a"]:
        frame["a1"], frame["a2"], options["annotator_columns"] = labels(), labels(), ["a1", "a2"]
    if has["p"]:
        np.save("probs.npy", (np.eye(3)[true] + random.dirichlet([1] * 3, 72)) / 2)
        options["pred_probs"] = "probs.npy"
    if has["w"]:
        Path("words.csv").write_text("label,description\nash,ash leaves\nelm,elm leaves\n")
        options["classes"] = "words.csv"
    if has["f"]:
        np.save("x.npy", points[:, :2])
        options["features"] = "x.npy"
        options.pop("encoder", None)
    if has["d"]:
        inputs = frame.columns.intersection(["x0", "x1", "x2", "text"])
        frame.loc[66:, inputs] = frame.loc[:5, inputs].to_numpy()
    checks = pd.DataFrame({"id": frame.id, "label": NAMES[true], "action": ""})
    checks.loc[7, ["label", "action"]] = "", "drop"
    checks[: 72 if has["c"] else 12].to_csv("checks.csv", index=False)
    frame.to_csv("t.csv", index=False)
    return options | {"trusted": "checks.csv"}


def plain(evidence):
    """What the model of the labels is told. Columns are scaled by the rows that each command fits to."""
    columns = None if evidence.columns is None else evidence.columns.argsort(0, kind="stable")
    copies = pd.factorize(pd.Series(evidence.copies).mask(evidence.copies < 0))[0]
    evidence = replace(evidence, columns=columns, copies=copies)
    names = "given checked votes probs groups copies columns name_scores embeddings"
    found = {name: np.asarray(getattr(evidence, name)).tolist() for name in names.split()}
    return found | {"num_classes": evidence.num_classes}


FURTHER_SEEDS = (0, 511, 0b110011100, 0b001100011, 0b111100001)


@pytest.mark.parametrize(
    "seed",
    [0b101010101, 0b010101010, *(pytest.param(each, marks=pytest.mark.slow) for each in FURTHER_SEEDS)],
)
def test_the_same_input_and_options_give_the_same_rows_and_evidence_in_every_command(seed, monkeypatch):
    options, told, real = random_input(seed), [], estimate.estimate_labels

    def listen(evidence, **others):
        told.append(evidence)
        return real(evidence, **others)

    monkeypatch.setattr(estimate, "estimate_labels", listen)
    table = clean_labels("t.csv", out="cleaned", **options)
    rows = np.flatnonzero(table.status != "dropped")
    expected = plain(told[0].take(rows))
    keys = [f"data.{KEYS.get(name, name)}={each}" for name, each in options.items()]
    for data in (["data.path=t.csv", *keys], ["data.path=cleaned"]):
        record = load_data(
            settings("data=table", f"out={Path.cwd()}", f"data.root={Path.cwd()}", *data)["data"]
        ).record
        assert record.train_names == table.id[rows].tolist()
        assert [record.classes[each] for each in record.train.labels] == table.given_label[rows].tolist()
        assert plain(record.evidence) == expected
    if table.attrs["audit"]:
        monkeypatch.setattr(holding_out, "FOLDS", 2)
        monkeypatch.setattr(compare, "compose_config", partial(compose_config, "trainer.max_epochs=1"))
        try:
            compare_models("cleaned")
        except InputError as error:
            assert "group_column" in options and "in its group" in str(error)
        else:
            assert len(told) == 3 and plain(told[-1].take(rows)) == expected


def test_every_option_is_a_flag_a_keyword_and_a_key():
    flags = {action.dest for action in build_parser()._actions}
    keys = settings("data=table", "data.path=t.csv")["data"]
    for name in MEANINGS:
        assert name in flags and KEYS.get(name, name) in keys and f"`{name}`" in clean_labels.__doc__
    with pytest.raises(InputError, match="Did you mean text_column"):
        clean_labels("t.csv", text_columns="body")


def test_a_file_of_votes_adds_to_those_in_the_table():
    lines = pd.DataFrame({"task": np.arange(40) // 2, "worker": [*"ab"] * 20, "label": [*"xxyy"] * 10})
    more = pd.DataFrame({"task": range(5), "annotator": "c", "label": "x"})
    evidence = read_data(lines, ReadingOptions(votes=more)).evidence
    assert (len(evidence.votes), evidence.annotators) == (45, ("a", "b", "c"))


@pytest.mark.parametrize(("cell", "file"), [("{}", "train/{}.png"), ("{}.png", "images/part1/{}.png")])
def test_images_that_a_table_only_names_are_found_beside_it(cell, file):
    def write(pattern):
        for number in range(4):
            (path := Path("set", pattern.format(number))).parent.mkdir(parents=True, exist_ok=True)
            Image.new("L", (4, 4)).save(path)

    def found():
        return read_data("set/train.csv", ReadingOptions(image_column=["id"])).inputs.media["id"].cells

    write(file)
    pd.DataFrame({"id": map(cell.format, range(4)), "label": [*"abab"]}).to_csv("set/train.csv", index=False)
    assert found() == [f"set/{file.format(number)}" for number in range(4)]
    write("test/{}.png")
    if file.startswith("train"):
        assert found()[0] == "set/train/0.png"
    else:
        with pytest.raises(InputError, match="fit several images, under 'images', 'test'"):
            found()
