import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
import yaml
from jobs import SHORT, result, train
from own_rows import make_rows, write_rows
from PIL import Image
from tiny_encoders import write_text_encoder

from plc_lightning import load_network, predict
from plc_lightning.cli.predict import main
from plc_lightning.data.datasets.digits import read_digits
from plc_lightning.errors import InputError

FIXTURES = Path(__file__).parents[1] / "fixtures"
RELEASED = FIXTURES / "runs-c6ac6de/digits-uniform-linear-lrt-seed1-8b88aa93e4"


@pytest.fixture(scope="module")
def table_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("table")
    run = train(*write_rows(path=folder / "rows.csv"), f"out={folder}")
    (folder / "rows.csv").unlink()
    return run


def digits_accuracy(run, **options):
    test = read_digits().test
    return (predict(run, test.inputs, **options).predicted_label.astype(int) == test.labels.numpy()).mean()


def test_new_rows_get_the_run_s_own_preprocessing_without_its_data(table_run, capsys):
    new = make_rows(200, seed=1)
    # Rows of one class, in other columns: statistics of their own would centre them on no class at all.
    new = new[new.true_label == "dog"][["wing", "colour", "id", "weight"]]
    new.to_csv("new.csv", index=False, sep=";")
    assert main([str(table_run), "new.csv", "--out", "out/new.csv"]) == 0
    assert f"Wrote {len(new)} predictions" in capsys.readouterr().out
    found = pd.read_csv("out/new.csv")
    shares = ["probability_cat", "probability_dog", "probability_owl"]
    assert list(found) == ["id", "predicted_label", "confidence", *shares]
    assert found.id.tolist() == new.id.tolist() and (found.predicted_label == "dog").mean() > 0.85
    assert found[shares].sum(axis=1).tolist() == pytest.approx([1] * len(new), abs=1e-5)
    one = predict(table_run, new[5:6])
    assert one.index.tolist() == new.index[5:6].tolist()
    assert one.confidence.item() == pytest.approx(found.confidence[5], abs=1e-6)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("lacking.csv --out out.csv", "weight"),
        ("nowhere.csv --out out.csv", "does not exist"),
        ("new.csv --out new.csv", "is the input"),
        ("new.csv --out lacking.csv", "is not an earlier result"),
        ("new.csv --out out.xlsx", "must end in .csv or .parquet"),
    ],
)
def test_a_wrong_command_is_explained_and_writes_nothing(table_run, capsys, arguments, message):
    make_rows(5).to_csv("new.csv", index=False)
    make_rows(5).drop(columns="weight").to_csv("lacking.csv", index=False)
    before = {path: path.read_bytes() for path in Path().glob("*.*")}
    assert main([str(table_run), *arguments.split()]) == 2
    assert message in capsys.readouterr().err
    assert {path: path.read_bytes() for path in Path().glob("*.*")} == before


def test_a_released_run_gives_its_stored_accuracies_and_stays_as_it_is():
    run = Path(shutil.copytree(RELEASED, "run"))
    for epoch in ("selected", "last"):
        assert digits_accuracy(run, epoch=epoch) == pytest.approx(result(run)[f"test_acc_{epoch}"])
    assert len(list(run.iterdir())) == len(list(RELEASED.iterdir()))
    network = load_network(run)
    assert network.classes == tuple("0123456789") and not network.training


def edited_release(change):
    run = Path(shutil.copytree(RELEASED, "run"))
    config = yaml.safe_load((run / "config.yaml").read_text())
    change(config)
    (run / "config.yaml").write_text(yaml.safe_dump(config))
    return run


def test_a_released_run_says_what_it_lacks():
    (run,) = FIXTURES.glob("tables-c6ac6de/first/*-seed0-*")
    with pytest.raises(InputError, match=r"lacks model\.json .* pets\.csv"):
        load_network(run)


@pytest.mark.parametrize("group", ["model", "module", "data"])
def test_code_that_a_folder_names_is_not_imported_unless_it_is_trusted(group, monkeypatch):
    Path(f"own_{group}.py").write_text("open('imported', 'w').close()")
    monkeypatch.syspath_prepend(".")
    run = edited_release(lambda config: config[group].update(_target_=f"own_{group}.make"))
    with pytest.raises(InputError, match=rf"own_{group}\.make.*--trust-code"):
        load_network(run)
    assert not Path("imported").exists()
    with pytest.raises(InputError, match="cannot be imported"):
        load_network(run, trust_code=True)
    assert Path("imported").exists()


def test_a_checkpoint_with_a_pickled_object_is_refused():
    run = Path(shutil.copytree(RELEASED, "run"))
    torch.save({"state_dict": Path("x"), "epoch": 0, "format_version": 1}, run / "checkpoints/best.ckpt")
    with pytest.raises(InputError, match="more than tensors"):
        load_network(run)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["coteaching_plus loss=elr", "elr", "dividemix"])
def test_any_method_predicts_what_it_scored(method):
    run = train(*SHORT, *f"method={method}".split(), "trainer.max_epochs=3")
    assert digits_accuracy(run) == pytest.approx(result(run)["test_acc_selected"])


@pytest.mark.slow
@pytest.mark.parametrize(
    "model", ["model=linear", "model=timm model.name=test_resnet model.pretrained=false model.size=16"]
)
def test_images_of_any_size_are_predicted_and_a_broken_one_is_named(model):
    generator = np.random.default_rng(0)
    for folder, count, side in (("photos/{}", 30, 12), ("new", 2, 40)):
        for channel, name in enumerate(("red", "green")):
            Path(folder.format(name)).mkdir(parents=True, exist_ok=True)
            for number in range(count):
                pixels = generator.integers(60, size=(side, side + 3, 3), dtype=np.uint8)
                pixels[..., channel] += 180
                Image.fromarray(pixels).save(f"{folder.format(name)}/{name}{number}.png")
    Path("new/cut.png").write_bytes(Path("new/red0.png").read_bytes()[:200])
    data = ("data=folder", "data.path=photos", "data.size=8", "data.workers=0", "data.batch_size=8")
    run = train(*data, *model.split(), "method=standard", "optim.lr=0.01", "trainer.max_epochs=6")
    found = predict(run, "new", epoch="last").set_index("path")
    assert "cut.png" in found.problem["cut.png"]
    assert found.predicted_label.dropna().tolist() == ["green", "green", "red", "red"]
    assert predict(run, ["new/red1.png"], epoch="last").confidence[0] == pytest.approx(
        found.confidence["red1.png"]
    )


@pytest.mark.slow
@pytest.mark.parametrize("way", ["model=linear data.encoder={}", "model=hf_text model.name={} optim.lr=0.01"])
def test_new_texts_are_read_as_the_training_texts_were(way, tmp_path):
    texts = [f"{'the ' * (row % 5)}{name} {name}" for row in range(30) for name in ("cat", "dog")]
    pd.DataFrame({"text": texts, "label": ["=purr", "bark"] * 30}).to_csv("pets.csv", index=False)
    model = way.format(write_text_encoder(tmp_path / "bert")).split()
    run = train(
        "data=table",
        "data.path=pets.csv",
        "data.text_column=text",
        # The texts are a few groups of copies, too few to hold some out.
        "data.val_fraction=0",
        "data.test_fraction=0",
        "method=standard",
        *model,
        "trainer.max_epochs=12",
    )
    found = predict(run, ["the dog dog", "the the cat cat"], "out.csv", epoch="last")
    assert found.predicted_label.tolist() == ["bark", "=purr"]
    assert pd.read_csv("out.csv").predicted_label.tolist() == ["bark", "'=purr"]


@pytest.mark.parametrize("far", [[2], [0, 1, 2]])
def test_a_row_in_other_units_gets_a_problem_and_no_class(table_run, far):
    new = make_rows(3, seed=1)
    new.loc[far, "weight"] = 1e5
    found = predict(table_run, new)
    assert np.flatnonzero(found.predicted_label.isna()).tolist() == far
    assert "100000 in 'weight', far outside" in found.problem[2]
