"""Folders that earlier releases stored. Never write a fixture again: users have folders like it."""

import json
import re
import shutil
from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
import torch
from cleaning_cases import read_csv, summary
from hydra.utils import get_object
from jobs import result, train

from plc_lightning import clean_labels, migrations, predict
from plc_lightning.cleaning.folder import evidence_file, findings_file
from plc_lightning.cleaning.for_training import read_cleaned
from plc_lightning.cli.table import main as plc_table
from plc_lightning.correction.beliefs import Beliefs
from plc_lightning.data.media import text
from plc_lightning.errors import InputError
from plc_lightning.experiment.config import compose_config
from plc_lightning.experiment.inputs import forget_data
from plc_lightning.experiment.job import run_job
from plc_lightning.reporting.runs import flatten
from plc_lightning.runs import run_folder
from plc_lightning.runs.naming import run_folder_path
from plc_lightning.runs.run_folder import RunFolder

FIXTURES = Path(__file__).parent / "fixtures"
STORED = FIXTURES / "folders-7093b79"
TABLE = ("data=table", "data.path=pets.csv", "model=linear", "trainer.max_epochs=8", "method.window=1")
TEXT = (*TABLE, "trainer.accelerator=cpu", "data.encoder=char-ngrams")
FIRST = (*TABLE, "trainer.accelerator=cpu", "data.ignore_columns=[text]", "out=first")


@pytest.fixture(autouse=True)
def stored(own_folders):
    for fixture in (STORED, FIXTURES / "tables-c6ac6de"):
        shutil.copytree(fixture, ".", dirs_exist_ok=True)


@pytest.mark.slow
def test_every_option_names_the_run_that_it_named():
    """A failure means that a class was renamed or a config key added: see docs/architecture.md."""
    names = json.loads((FIXTURES / "names-7093b79.json").read_text())
    del names["model=hf_text"]  # Digits have no text, so no such run exists.
    # Their defaults have changed, so a new run has another name, and only a stored one is found by this.
    for name in (name for command, name in names.items() if re.search("data.path|weak_strong", command)):
        Path("runs", name).mkdir(exist_ok=True)
        Path("runs", name, "config.yaml").touch()
    today = {each: run_folder_path(compose_config("data.root=data", *each.split())).name for each in names}
    assert today == names


@pytest.mark.parametrize(
    ("run", "data", "options"),
    [
        ("runs/*-0472c0a448", "pets.csv", {}),
        ("runs/*-plc_plus-*", "pets.csv", {}),
        ("runs/*-1135bddf3f", "pets.csv", {"features": "pets.npy"}),
        ("runs/folder-*", "photos", {}),
        ("first/*-seed0-*", "pets.csv", {}),
        ("first/*-seed1-*", "pets.csv", {}),
    ],
)
def test_a_run_predicts_what_it_predicted_and_is_not_altered(run, data, options):
    (folder,) = Path().glob(run)
    before = {path: path.read_bytes() for path in folder.rglob("*.*")}
    predict(folder, data, "new.csv", **options)
    expected = pd.read_csv(f"expected/{folder.name}.csv")
    pd.testing.assert_frame_equal(pd.read_csv("new.csv"), expected, atol=1e-5)
    assert {path: path.read_bytes() for path in folder.rglob("*.*")} == before


@pytest.mark.parametrize("job", [TEXT, (*TABLE, "data.features=pets.npy"), FIRST])
def test_a_finished_run_is_found_again_and_tabulated(job, capsys):
    folder = train(*job)
    assert "Finished already" in capsys.readouterr().out
    assert plc_table([str(folder), "--brief"]) == 0
    assert pd.read_csv(folder / "runs.csv").test_acc_last.item() == result(folder)["test_acc_last"]


def test_an_unfinished_run_ends_as_it_would_have():
    folder = train(*TEXT, "method=plc_plus")
    assert result(folder)["resumed_from_epoch"] == 5
    expected = pd.read_csv("expected/unbroken-metrics.csv")
    pd.testing.assert_frame_equal(pd.read_csv(folder / "metrics.csv"), expected, rtol=1e-3, check_like=True)


def test_a_table_run_of_the_first_format_resumes_and_is_then_found_again(capsys):
    folder = train(*FIRST, "seed=1")
    assert result(folder)["resumed_from_epoch"] == 5
    assert train(*FIRST, "seed=1") == folder and "Finished already" in capsys.readouterr().out
    assert len(predict(folder, "pets.csv")) == 150


@pytest.mark.parametrize("job", [TEXT, FIRST])
@pytest.mark.parametrize("change", [{"kilos": np.arange(150) % 7}, {"legs": np.arange(150) % 5}])
def test_a_stored_run_notices_a_changed_or_added_column(job, change):
    pd.read_csv("pets.csv").assign(**change).to_csv("pets.csv", index=False)
    with pytest.raises(InputError, match="changed since the run"):
        train(*job)


def part_of(now, stored):
    """Without the keys that are new since `stored`."""
    if isinstance(stored, list) and isinstance(now, list) and len(now) == len(stored):
        return [*map(part_of, now, stored)]
    return {key: part_of(now[key], each) for key, each in stored.items()} if isinstance(stored, dict) else now


def page_data(folder):
    page = Path(folder, "review.html").read_text(encoding="utf-8")
    return json.loads(re.search(r'<script[^>]*type="application/json"[^>]*>(.*?)</script>', page, re.S)[1])


def assert_says_the_same(folder, stored):
    old, page, now = summary(stored), page_data(stored), page_data(folder)
    # The list of rows that would teach most went with its view. It was advice, not the user's work.
    old["to_check"].pop("most_informative", None), page.pop("informative", None)
    del old["corrected_sha256"]
    assert part_of(summary(folder), old) == old | {"format_version": 4}
    # The page no longer works out the audit's figures, and its download has further columns.
    del page["heldOut"], page["audit"]["population"], page["audit"]["step"], page["audit"]["tail"]
    now["trustedFile"] |= {"header": now["trustedFile"]["header"][:2], "blindColumn": "checked_blind"}
    assert part_of(now | {"blind": now["asked"]}, page) == page


@pytest.mark.parametrize("folder", ["cleaned", "tagged"])
def test_a_cleaning_folder_opens_whole_and_its_page_finds_the_browser_s_decisions(folder):
    # The second time, it is read as the first has written it.
    for _ in range(2):
        clean_labels(folder)
        for table in (STORED / folder).glob("*.csv"):
            assert read_csv(Path(folder, table.name)) == read_csv(table)
        assert_says_the_same(folder, STORED / folder)
        assert page_data(folder)["storage"]["wasShared"]
    assert not list(Path(folder).glob("*edited*"))


def move_input(folder):
    """The folder has its input's absolute path."""
    table = pq.read_table(path := Path(folder, "findings.parquet"))
    about = table.schema.metadata[b"plc_lightning"].replace(b"/home/shop", Path.cwd().as_posix().encode())
    pq.write_table(table.replace_schema_metadata({b"plc_lightning": about}), path)


def test_a_cleaning_folder_takes_a_further_round_with_its_checks_and_votes():
    move_input("cleaned")
    before = pd.read_csv("cleaned/corrected.csv")
    row = before.status.eq("kept").idxmax()
    check = pd.DataFrame({"id": [before.id[row]], "label": [before.label[row]]})
    after = clean_labels("cleaned", trusted=check, export="clean.csv")
    kept = before.status.isin(["trusted", "dropped"])
    assert after.status[kept].tolist() == before.status[kept].tolist() and after.status[row] == "trusted"
    assert (after.corrected_label == before.corrected_label).mean() > 0.97
    assert [each["votes"] for each in summary("cleaned")["annotators"]] == [
        each["votes"] for each in summary(STORED / "cleaned")["annotators"]
    ]
    assert (
        pd.read_csv("clean.csv").label.tolist() == after.corrected_label[after.status != "dropped"].tolist()
    )


def test_a_folder_of_tags_takes_a_further_round():
    move_input("tagged")
    check = pd.DataFrame({"id": ["s20"], "label": ["news|sport"]})
    after = clean_labels("tagged", trusted=check, export="clean.csv").set_index("id")
    assert after.corrected_label[["s10", "s20"]].tolist() == ["art|poem", "news|sport"]
    assert [row["id"] for row in read_csv("clean.csv.dropped.csv")] == ["s11"]


@pytest.mark.slow
def test_a_whole_stored_config_runs_under_its_own_name():
    (stored,) = FIXTURES.glob("runs-c6ac6de/*-lrt-*")
    config = RunFolder(stored).config()
    run_job(config)
    assert run_folder_path(config).name == stored.name
    assert result(run_folder_path(config))["test_acc_last"] == pytest.approx(
        result(stored)["test_acc_last"], abs=0.02
    )


def test_every_stored_target_can_be_imported():
    for stored in json.loads((FIXTURES / "names-c6ac6de.json").read_text()).values():
        for key, value in flatten(migrations.run_config(stored["config"])):
            if key.endswith("_target_") and value.startswith("plc_lightning."):
                assert get_object(value).__name__ == value.rpartition(".")[2]


@pytest.mark.slow
def test_a_run_keeps_its_encoder_when_the_default_has_changed(monkeypatch, capsys):
    monkeypatch.setattr(text, "default_text_encoder", lambda *_: "char-ngrams")
    folder = train(*TABLE, "out=default")
    monkeypatch.setattr(text, "default_text_encoder", lambda *_: "no/such-encoder")
    forget_data()
    assert train(*TABLE, "out=default") == folder and "Finished already" in capsys.readouterr().out


@pytest.mark.parametrize("name", ["model.json", "evidence.npz"])
def test_a_later_format_is_refused(name, monkeypatch):
    if name == "model.json":
        monkeypatch.setitem(run_folder.VERSIONS, name, 0)
    else:
        monkeypatch.setattr(evidence_file, "FORMAT_VERSION", 0)
    with pytest.raises(InputError, match=f"{name} is from a later"):
        predict(*Path().glob("runs/folder-*"), "photos")
        clean_labels("cleaned", trusted=pd.DataFrame({"id": ["p0"], "label": ["cat"]}))


def test_the_stored_names_of_the_findings_parts_are_those_of_their_format():
    """A new field needs a default. A renamed one needs a new FORMAT_VERSION and a migration."""
    stored = {
        name: " ".join(each.name for each in fields(part)) for name, part in findings_file.PARTS.items()
    }
    shared = "names given checked dropped confidence quality judged sighted unsure unchecked_quality"
    assert (findings_file.FORMAT_VERSION, stored) == (
        4,
        {
            "table": "name cells label_column key_column split",
            "classes": f"{shared} suggested held_out_suggested held_out_confidence refuted "
            "candidates beliefs",
            "tags": f"{shared} probability held_out separator",
            "display": "shows shown_columns image_columns text_columns neighbours thumbnails checksums",
            "account": "judged_by notes unreadable seed evidence_id options folder_id had_shared_store "
            "reviewers progress descriptions answers",
            "origin": "format path sha256 label_column has_labels encoding sheet tag_separator holds_votes "
            "annotator_column",
            "faults": "duplicate_group outlier_score outlier overlaps same",
            "crowd": "annotators votes counts asked disputed",
        },
    )


RELEASED_JOBS = {
    "encoded": ("data=table", "data.path=pets.csv", "data.encoder=encoder"),
    "cleaned": ("data=table", "data.path=cleaned"),
    "week2": ("data=table", "data.path=week2"),
    "visits": ("data=table", "data.path=visits.csv", "data.encoder=char-ngrams"),
    "photos": ("data=folder", "data.path=photos", "data.size=8"),
}


@pytest.fixture
def released(monkeypatch):
    monkeypatch.chdir(shutil.copytree(FIXTURES / "folders-8208876", "released"))
    forget_data()


def with_encoder(name):
    return pytest.param(name, marks=[pytest.mark.slow] * (name in ("encoded", "week2")))


def go_on(name):
    short = ("model=linear", "trainer.max_epochs=8", "trainer.accelerator=cpu")
    return train(*RELEASED_JOBS[name], *short, f"out=runs/{name}")


@pytest.mark.slow
@pytest.mark.parametrize("name", [*map(with_encoder, RELEASED_JOBS)])
def test_a_run_of_8208876_predicts_alike_resumes_and_is_found_again(name, released, capsys):
    predict(f"runs/{name}", "photos" if name == "photos" else "week2.csv", "new.csv")
    pd.testing.assert_frame_equal(pd.read_csv("new.csv"), pd.read_csv(f"expected/{name}.csv"), atol=0.02)
    assert result(go_on(name))["resumed_from_epoch"] == 5
    forget_data()
    assert [go_on(name)] == [*Path("runs", name).iterdir()] and "Finished already" in capsys.readouterr().out


@pytest.mark.slow
def test_a_run_of_8208876_notices_other_texts(released):
    pd.read_csv("pets.csv").replace({"text": {"purrs": "hoots"}}, regex=True).to_csv("pets.csv", index=False)
    with pytest.raises(InputError, match="changed since the run"):
        go_on("encoded")


@pytest.mark.slow
@pytest.mark.parametrize("folder", ["cleaned", "encoded", "week2"])
def test_a_cleaning_folder_of_8208876_opens_whole_and_trains_from_its_beliefs(folder, released):
    stored = FIXTURES / "folders-8208876" / folder
    for _ in range(2):
        table, intake = clean_labels(folder), read_cleaned(Path(folder))
        for path in stored.glob("*.csv"):
            assert read_csv(Path(folder, path.name)) == read_csv(path)
        assert_says_the_same(folder, stored)
        assert summary(folder)["corrected_sha256"] == summary(stored)["corrected_sha256"]
    quality = Beliefs.of(intake.evidence.candidates, intake.evidence.beliefs).probability(
        torch.tensor(intake.given)
    )
    assert np.abs(quality.numpy() - table.label_quality).mean() < 0.02
    after = clean_labels(folder, trusted=table[["id", "label"]][:1])
    assert (after.corrected_label == table.corrected_label).mean() > 0.97


@pytest.mark.slow
def test_a_new_batch_learns_from_a_folder_of_8208876(released):
    table = clean_labels("week2.csv", learn_from="encoded")
    assert (table.corrected_label == pd.read_csv("week2/corrected.csv").corrected_label).mean() > 0.95
