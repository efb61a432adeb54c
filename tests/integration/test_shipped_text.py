"""Texts with spans and pairs, from the cleaning folder to the exported model, on a tiny encoder."""

import json
from functools import partial
from pathlib import Path
from runpy import run_path
from textwrap import dedent

import pandas as pd
import pytest
from image_trees import write_class_folders
from jobs import finish, result, start
from shipping_cases import audit, command, sentences, tagged
from tiny_encoders import allow_eight_bits, write_dinov2, write_learning_bert

from plc_lightning import clean_labels, compare_models, predict
from plc_lightning.cleaning.for_training import read_cleaned
from plc_lightning.cli.export import main as export
from plc_lightning.experiment import candidates, shipping
from plc_lightning.experiment.config import compose_config


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    folder = write_learning_bert(tmp_path_factory.mktemp("bert"))
    (folder / "README.md").write_text("---\nlicense: cc0-1.0\n---\n")
    return str(folder)


def assert_export_agrees(run, rows):
    assert export([str(run), "--out", "model"]) == 0
    ours, theirs = predict(run, rows), run_path("model/predict.py")["Model"]("model").predict(rows)
    found = pd.DataFrame([each["probabilities"] for each in theirs]).add_prefix("probability_")
    pd.testing.assert_frame_equal(found, ours.filter(like="probability_"), atol=2e-4)
    assert found.iloc[:, 0].nunique() > 3
    return ours, theirs


def awkward(rows):
    """With a long text, an empty name and one that its text lacks."""
    rows.loc[0, "text"], rows.loc[1, "name"], rows.loc[2, "text"] = "the dog " * 400 + "cat", "", "the the"
    return rows


def test_the_default_fine_tunes_chooses_scores_and_ships(bert, capsys, monkeypatch):
    frame = sentences(400)
    clean_labels(frame, encoder=bert, keep_columns=["name"], out="cleaned")
    audit("cleaned", frame, 40)
    run = command("data.path=cleaned")
    said, figures = capsys.readouterr().out, result(run)
    assert f"Then {bert}, fine-tuned" in said[: said.index("runs/")] and "model=tabular trains only" in said
    assert figures["choice"][2] == round(40 * figures["score"]["accuracy"]["value"])
    assert "Of 40 held-out rows" in said and "fine_tuner" in (run / "config.yaml").read_text()
    assert figures["score"]["rows"] == 40 and figures["score"]["accuracy"]["value"] > 0.9
    assert pd.read_csv(run / "labels.csv").held_out_label.count() == 40
    assert command("data.path=cleaned") == run and "Cleaning and training" not in capsys.readouterr().err
    assert "-tabular-" in command("data.path=cleaned", "model=tabular", "score=false").name

    new = awkward(sentences(30, seed=1))
    ours, _ = assert_export_agrees(run, new)
    card = Path("model/README.md").read_text()
    assert "cc0-1.0" in card and "on 40 rows of the audit" in card and "| 90% |" in card
    assert json.loads((run / "inputs.json").read_text())["data"]["sha256"] in card

    script = card[card.index("    import json") :]
    with monkeypatch.context() as inside:
        inside.chdir("model")
        inside.syspath_prepend(".")
        exec(dedent(script), names := {})
    for row in range(3, 30):
        answer, confidence = names["answer"](new.loc[row]), pytest.approx(ours.confidence[row], abs=1e-4)
        assert (answer["label"], answer["score"]) == (ours.predicted_label[row], confidence)
    assert compare_models("cleaned", new[3:], fine_tune=True).network == f"{bert}, fine-tuned"


@pytest.mark.parametrize("checks", [0, 40])
def test_without_time_for_scores_the_left_out_rows_choose(checks, bert, monkeypatch, capsys):
    frame = sentences(400)
    clean_labels(
        frame,
        encoder=bert,
        keep_columns=["name"],
        trusted=frame[["id", "label"]][:checks] if checks else None,
        out="cleaned",
    )
    # The fine-tuned network gets the first rows wrong.
    hits = shipping._held_out_hits
    monkeypatch.setattr(
        shipping,
        "_held_out_hits",
        lambda config: hits(config) & (config["model"]["name"] == "tabular" or hits(config).index > 30),
    )
    assert "-tabular-" in command("data.path=cleaned", "trainer.max_epochs=5").name
    assert "Of 40 held-out rows, the quick network gets 40 right" in capsys.readouterr().out


def test_long_texts_get_smaller_batches(bert):
    frame = sentences(300)
    clean_labels(
        frame.assign(text=[*frame.text[:8] * 70, *frame.text[8:]]),
        encoder=bert,
        keep_columns=["name"],
        out="cleaned",
    )
    (found,) = candidates.fine_tunings(
        partial(compose_config, "data=table", "data.path=cleaned"), read_cleaned(Path("cleaned"))
    )
    assert found.config["data"]["batch_size"] == 4


@pytest.mark.parametrize("spoil", ["no learning", "no time"])
def test_the_quick_network_is_kept_where_fine_tuning_fails_or_would_take_too_long(
    spoil, bert, monkeypatch, capsys
):
    clean_labels(sentences(400), encoder=bert, keep_columns=["name"], out="cleaned")
    if spoil == "no time":
        monkeypatch.setattr(shipping, "BUDGET_SECONDS", 0)
    else:
        monkeypatch.setattr(
            "plc_lightning.training.fine_tuner.FineTuner.row_losses",
            lambda _, logits, batch: 0 * logits[:, 0],
        )
    assert "-tabular-" in command("data.path=cleaned", "trainer.max_epochs=3").name
    assert ("fine-tuned" in capsys.readouterr().out) == (spoil == "no learning")


def test_a_last_stage_on_the_checks_mends_a_habit_on_two_ranks(bert):
    true = sentences(400)
    true.assign(
        label=true.label.map({"cats": "dogs", "dogs": "cats"}).mask(true.index % 3 == 0, true.label)
    ).to_csv("t.csv", index=False)
    true[["id", "label"]][:90].to_csv("checks.csv", index=False)
    job = (
        "data.path=t.csv",
        "data.trusted=checks.csv",
        "data.keep_columns=[name]",
        "method=standard",
        "model=hf_text",
    )
    job += (f"model.name={bert}", "optim.lr=1e-2", "trainer=ddp", "trainer.devices=2")
    assert finish(start(*job)) == 0, Path("errors.txt").read_text()
    (run,), new = Path("runs").glob("table-*"), sentences(100, seed=1)
    before, after = (
        predict(run, new, epoch=each).attrs["score"].accuracy.value for each in ("last", "selected")
    )
    assert result(run)["selection"].endswith("then trained on the checks") and before < 0.3 < 0.9 < after


@pytest.mark.parametrize("eight_bits", [False, True])
def test_spans_are_read_in_their_text_and_exported(eight_bits, bert, monkeypatch):
    monkeypatch.setattr("plc_lightning.data.embeddings.pretrained.has_fast_bf16", lambda _: False)
    allow_eight_bits(monkeypatch, *[bert] * eight_bits)
    frame = sentences(120).assign(other="the")
    frame["other"] = [text.split()[row % 8] for row, text in enumerate(frame.text)]
    frame = pd.concat(
        [frame, frame[:5].assign(id=[*"abcde"], name=frame.name[:5].map({"cat": "dog", "dog": "cat"}))]
    )
    frame["label"] = frame.name + "s"
    cleaned = clean_labels(frame, encoder=bert, keep_columns=["name", "other"], out="cleaned")
    intake = read_cleaned(Path("cleaned"))
    assert [each.context for each in intake.form.media] == [(), ("text",), ("text", "name")]
    # One sentence about another name is another case, though a split keeps the two together.
    assert cleaned.duplicate_group.isna().all() and (intake.evidence.copies >= 0).sum() == 10
    assert not cleaned.changed.any()
    assert_export_agrees(command("data.path=cleaned", "trainer.max_epochs=3"), awkward(frame[:30].copy()))


@pytest.mark.parametrize("model", ["tabular", "hf_text"])
def test_tags_are_exported(model, bert):
    frame = (
        tagged(200) if model == "tabular" else sentences(200).assign(label=lambda rows: rows.label + "|pet")
    )
    frame.to_csv("t.csv", index=False)
    own = [f"model.name={bert}", "data.keep_columns=[name]"] * (model == "hf_text")
    run = command("data.path=t.csv", "data.tag_separator='|'", f"model={model}", *own)
    ours, theirs = assert_export_agrees(run, awkward(frame[:30].copy()) if own else frame)
    assert ["|".join(each["predicted_label"]) for each in theirs] == ours.predicted_label.tolist()
    assert [each["confidence"] for each in theirs] == pytest.approx(ours.confidence.tolist(), abs=2e-4)


@pytest.mark.parametrize("accelerator", ["cpu", "cuda"])
def test_images_are_fine_tuned_only_on_a_gpu(accelerator, monkeypatch):
    monkeypatch.setattr(candidates, "MIN_ROWS", 1)
    monkeypatch.setattr(candidates, "choose_accelerator", lambda trainer: accelerator)
    clean_labels(write_class_folders(Path("photos")), encoder=write_dinov2(Path("encoder")), out="cleaned")
    found = [
        *candidates.fine_tunings(
            lambda *more: compose_config("data=table", "data.path=cleaned", *more),
            read_cleaned(Path("cleaned")),
        )
    ]
    assert [each.config["module"]["name"] for each in found] == ["fine_tuner"] * (accelerator == "cuda")
    for each in found:
        each.config["model"] |= {"pretrained": False, "size": 32}
        each.config["trainer"]["max_epochs"] = 2
        shipping.run_job(each.config)
        assert len(shipping._held_out_hits(each.config))
