"""Votes in each tool's layout give what a clean file of them gives."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from plc_lightning import clean_labels
from plc_lightning.data.datasets.table import read_table_data
from plc_lightning.data.files.formats.tables import read_table
from plc_lightning.errors import InputError

TOPICS = {"billing": "refund the fee for", "delivery": "the parcel lost", "login": "password reset for"}
NAMES = [*TOPICS]
ITEMS = pd.DataFrame(
    {
        "id": [f"i{row}" for row in range(45)],
        "text": [f"{TOPICS[NAMES[row % 3]]} order {row * 37}" for row in range(45)],
    }
)
TRUE = [NAMES[row % 3] for row in range(45)]
LINES = pd.DataFrame(
    {
        "id": item.id,
        "text": item.text,
        "annotator": f"w{who}",
        "label": NAMES[(row + ((row + who) % 4 == 0) * (1 + who % 2)) % 3],
    }
    for row, item in ITEMS.iterrows()
    for who in range(3)
)
SERIAL = np.arange(len(LINES))


def clean(data, **options):
    return clean_labels(data, encoder="char-ngrams", **options)


def mturk():
    columns = {
        "HITId": LINES.id,
        "AssignmentId": SERIAL,
        "WorkerId": LINES.annotator,
        "AssignmentStatus": "Approved",
    }
    frame = pd.DataFrame(
        columns | {"WorkTimeInSeconds": SERIAL % 7, "Input.text": LINES.text, "Answer.topic": LINES.label}
    )
    spam = frame[:9].assign(WorkerId="bot", AssignmentStatus="Rejected", **{"Answer.topic": "spam"})
    header, _, rows = pd.concat([frame, spam]).to_csv(index=False).partition("\n")
    Path("in.csv").write_text(f"{header},Approve,Reject\n{rows}")
    return "in.csv", {"label_column": "Answer.topic"}


def mturk_with_its_workers_named():
    return mturk()[0], {"label_column": "Answer.topic", "annotator_columns": ["WorkerId"]}


def toloka():
    columns = {"INPUT:text": LINES.text, "OUTPUT:result": LINES.label, "GOLDEN:result": np.repeat(TRUE, 3)}
    pd.DataFrame(columns | {"ASSIGNMENT:worker_id": LINES.annotator}).to_csv("in.tsv", sep="\t", index=False)
    return "in.tsv", {"label_column": "OUTPUT:result"}


def label_studio_csv():
    LINES.assign(annotation_id=SERIAL, lead_time=SERIAL % 11).to_csv("in.csv", index=False)
    return "in.csv", {"annotator_columns": ["annotator"]}


def no_known_tool():
    frame = LINES.rename(columns={"annotator": "Worker", "id": "task"})
    frame.assign(submitted_at=SERIAL, mood=SERIAL % 5).to_excel("in.xlsx", index=False)
    return "in.xlsx", {}


def appen():
    own = {
        "_unit_id": LINES.id,
        "_worker_id": LINES.annotator,
        "_trust": 0.9,
        "_city": SERIAL % 13,
        "_tainted": False,
    }
    LINES[["text", "label"]].assign(**own, label_gold=np.repeat(TRUE, 3)).to_csv("in.csv", index=False)
    return "in.csv", {}


def content_on_one_line():
    texts = LINES.text.where(SERIAL % 3 > 0, "") + np.where(SERIAL % 3 == 2, " ", "")
    LINES.assign(text=texts).rename(columns={"annotator": "user_id"}).to_csv("in.csv", index=False)
    return "in.csv", {}


def named_people():
    LINES.drop(columns="id").rename(columns={"annotator": "by"}).to_json("in.json", orient="records")
    return "in.json", {"annotator_columns": ["by"]}


def argilla():
    lists = LINES.groupby("id", sort=False).agg(list)
    responses = {
        "label.responses": [[*each, "spam"] for each in lists.label],
        "label.responses.users": [[*each, "w9"] for each in lists.annotator],
        "label.responses.status": [["submitted"] * 3 + ["discarded"]] * 45,
    }
    ITEMS.assign(**responses, **{"label.suggestion": TRUE}).to_parquet("in.parquet")
    return "in.parquet", {}


def argilla_as_text_with_gaps():
    lists = LINES.groupby("id", sort=False).agg(list)
    responses = {
        "label.responses": [[None, *each] for each in lists.label],
        "label.responses.users": [["w9", *each] for each in lists.annotator],
        "label.responses.status": [[None] * 4] * 45,
    }
    ITEMS.assign(**responses).to_csv("in.csv", index=False)
    return "in.csv", {}


def argilla_nested(
    respond=lambda votes: {"label": [{"value": label, "user_id": who} for who, label in votes]},
):
    records = [
        {
            "id": key,
            "fields": {"text": each.text.iloc[0]},
            "responses": respond(zip(each.annotator, each.label, strict=True)),
        }
        for key, each in LINES.groupby("id", sort=False)
    ]
    Path("in.json").write_text(json.dumps(records))
    return "in.json", {}


def argilla_1():
    return argilla_nested(
        lambda votes: [{"user_id": who, "values": {"label": {"value": label}}} for who, label in votes]
    )


def zooniverse(with_labels=True):
    own = {
        "classification_id": SERIAL,
        "user_name": LINES.annotator,
        "workflow_id": 7,
        "subject_ids": LINES.id,
    }
    answers = [json.dumps([{"task": "T0", "value": label}]) for label in LINES.label]
    frame = LINES[["text", "label"] * with_labels].assign(**own, annotations=answers)
    frame.to_csv("in.csv", index=False)
    return "in.csv", {}


@pytest.fixture(scope="module")
def plain():
    return clean(ITEMS, votes=LINES.drop(columns="text"))


@pytest.mark.parametrize(
    "layout",
    [
        mturk,
        mturk_with_its_workers_named,
        toloka,
        label_studio_csv,
        no_known_tool,
        appen,
        content_on_one_line,
        named_people,
        argilla,
        argilla_as_text_with_gaps,
        argilla_nested,
        argilla_1,
        zooniverse,
    ],
)
def test_each_layout_gives_what_a_file_of_votes_gives(layout, plain):
    path, options = layout()
    table = clean(path, out="out", **options)
    assert table.corrected_label.tolist() == TRUE
    np.testing.assert_allclose(table.confidence, plain.confidence, atol=1e-3)
    clean_labels("out", export=(export := Path(path).with_stem("export")))
    names = [options.get("label_column", "label"), "label.responses"]
    before, after = (read_table(each, names).cells for each in (Path(path), export))
    assert after.select(before.column_names).equals(before)
    corrected = after["corrected_label"].to_pylist()
    assert corrected == TRUE or corrected[:135] == np.repeat(TRUE, 3).tolist()


def test_training_reads_the_same_votes():
    record = read_table_data(
        mturk()[0], label_column="Answer.topic", val_fraction=0, test_fraction=0, _encoder="char-ngrams"
    )
    assert (
        record.key_column == "HITId" and len(record.train_names) == 45 and len(record.evidence.votes) == 135
    )


def test_a_retyped_cell_loses_neither_its_item_nor_its_column():
    lines = LINES.copy()
    lines.loc[1, ["id", "text"]] += " "
    table = read_table(lines, annotator_columns=[])
    assert table.cells.to_pandas()[["id", "text"]].equals(ITEMS)
    assert not len(read_table(LINES[:0], annotator_columns=[]).cells)


def test_visits_of_a_patient_are_no_votes_and_any_guess_can_be_refused():
    visits = LINES.drop(columns="text").assign(age=SERIAL // 3, pulse=SERIAL * 7 % 50)
    assert read_table(visits, annotator_columns=[]).items is None
    assert len(clean(LINES, annotator_columns=False)) == len(LINES)


def test_rows_may_all_lack_the_same_last_cells():
    Path("t.csv").write_text("text,label,note\na,x\nb,y\n")
    assert read_table(Path("t.csv")).labels.to_pylist() == ["x", "y"]
    for text in ("text,label,note\na,x\nb,y,z\n", "text,note,label\na,x\nb,y\n"):
        Path("t.csv").write_text(text)
        with pytest.raises(InputError, match="line 2"):
            read_table(Path("t.csv"))


@pytest.mark.parametrize("classes", [2, 3])
def test_a_rule_that_abstains_casts_no_vote(classes):
    true = np.arange(60) % classes
    rules = np.column_stack(
        [np.where((true == rule % classes) & (np.arange(60) % 5 != rule % 5), true, -1) for rule in range(6)]
    )
    features = np.random.default_rng(0).normal(size=(60, classes)) + 6 * np.eye(classes)[true]
    in_lists = pd.DataFrame({"weak_labels": rules.tolist()})
    for table in (
        clean_labels(features, votes=rules),
        clean_labels(in_lists, features=features, annotator_columns=["weak_labels"]),
    ):
        assert table.corrected_label.astype(int).tolist() == true.tolist()


def test_votes_in_words_or_in_an_array_must_name_the_classes():
    votes = np.where(np.eye(3)[np.arange(45) % 3] > 0, np.arange(3), -1)
    np.save("L.npy", votes)
    with pytest.raises(InputError, match="None of the votes"):
        clean(ITEMS.assign(label=TRUE), votes="L.npy")
    assert clean(ITEMS, votes=np.array([*NAMES, "ABSTAIN"])[votes]).corrected_label.tolist() == TRUE


def test_people_who_vote_minus_one_zero_and_one_need_the_flag():
    votes = np.repeat(np.arange(30)[:, None] % 3 - 1, 3, axis=1)
    with pytest.raises(InputError, match="--abstain false or --abstain -1"):
        clean_labels(votes=votes)
    assert set(clean_labels(votes=votes, abstain=False).corrected_label) == {"-1", "0", "1"}
    assert set(clean_labels(votes=votes, abstain=-1).corrected_label) == {"0", "1"}


def test_lists_of_one_are_single_labels_and_come_back_as_lists():
    labels = [["login"], [], *([each] for each in TRUE[2:])]
    ITEMS.assign(label=labels).to_json("all.jsonl", orient="records", lines=True)
    assert clean("all.jsonl", export="clean.jsonl").status[1] == "unlabelled"
    assert [json.loads(line)["label"] for line in Path("clean.jsonl").read_text().splitlines()] == [
        [each] for each in TRUE
    ]
    joined = ITEMS.assign(label=["billing#login", "login#delivery", *TRUE[2:]])
    assert "--tag-separator '#'" in read_table(joined).notes[0]


def test_a_rejected_label_is_wrong_and_teaches_nothing():
    answers = np.array(["accept", "reject", "accept", "ignore", "accept"] * 9)
    labels = np.where(answers == "accept", TRUE, np.roll(TRUE, 1))
    labels[1] = TRUE[1]
    frame = ITEMS[["text"]].assign(
        _input_hash=np.arange(45) * 7919, label=labels, answer=answers, score=np.arange(45) % 4
    )
    frame.to_json("in.jsonl", orient="records", lines=True)
    table = clean("in.jsonl")
    assert table.attrs["summary"]["judged_by"] == "the text in 'text'"
    assert (table.label_quality[answers == "reject"] == 0).all() and (
        table.status[answers == "ignore"] == "unlabelled"
    ).all()
    assert np.flatnonzero(table.corrected_label != TRUE).tolist() == [1]
    assert (
        len(read_table_data("in.jsonl", val_fraction=0, test_fraction=0, _encoder="char-ngrams").train_names)
        == 27
    )


def test_a_label_that_most_people_reject_is_wrong():
    answers = {
        "_input_hash": [1, 1, 1, 2, 2, 2],
        "answer": ["accept", "reject", "reject", "accept", "accept", "reject"],
    }
    table = read_table(
        pd.DataFrame(answers).assign(label="cat", _annotator_id=[*"abcabc"]), annotator_columns=[]
    )
    assert table.refuted.tolist() == [True, False] and table.votes["row"].to_pylist() == [1, 1]


@pytest.mark.parametrize("name", ["label", "annotations"])
def test_a_raw_export_of_zooniverse_is_named(name):
    with pytest.raises(InputError, match=r"Zooniverse.*not read\. Add a column `label`"):
        read_table(Path(zooniverse(with_labels=False)[0]), [name], annotator_columns=[])


def test_a_refusal_names_a_tools_column_of_answers():
    with pytest.raises(InputError, match=r"--label-column Answer\.topic\.$"):
        read_table(Path(mturk()[0]))


def task(*annotations, **data):
    def result(value):
        value = value if isinstance(value, dict) else {"choices": value}
        return (
            [{"from_name": "kind", "to_name": "text", "type": "choices", "value": value}]
            if value["choices"]
            else []
        )

    return {
        "data": data or {"text": "a b"},
        "annotations": [{"completed_by": 1, "result": result(each)} for each in annotations],
    }


def studio(*tasks):
    Path("tasks.json").write_text(json.dumps(tasks))
    return read_table(Path("tasks.json"), annotator_columns=[])


def test_label_studio_counts_every_annotation_of_a_whole_task():
    table = studio(task(["cat"], ["cat"], ["dog"]), task(["dog"], {"choices": ["cat"], "x": 1, "y": 2}))
    assert table.labels.to_pylist() == ["cat", "dog"] and len(table.votes) == 4
    assert studio(task(["a", "b"], ["a"], [])).tags == [["a"]]
    with pytest.raises(InputError, match="perRegion"):
        studio(task({"choices": ["cat"], "start": 0, "end": 3}))


def test_label_studio_finds_uploads_and_never_takes_one_image_for_two():
    Path("images").mkdir()
    Path("images/1.png").touch()
    assert studio(task(["cat"], image="/data/upload/3/0a1b2c3d-1.png")).images["image"]() == ["images/1.png"]
    with pytest.raises(InputError, match="both lead to"):
        studio(*(task([each], image=f"s3://bucket/{each}/1.png") for each in ("cat", "dog"))).images[
            "image"
        ]()


def test_nested_choices_are_exported_as_lists():
    studio(*(task([["Topic", label]], text=text) for text, label in zip(ITEMS.text, TRUE, strict=True)))
    clean("tasks.json", export="import.json")
    first = json.loads(Path("import.json").read_text())[0]
    assert first["predictions"][0]["result"][0]["value"] == {"choices": [["Topic", "billing"]]}
