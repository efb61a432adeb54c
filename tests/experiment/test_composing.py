from pathlib import Path

import pytest
from made_up_runs import grid_text, tables_in, write_run

from plc_lightning.errors import InputError
from plc_lightning.experiment.assembly import make_classifier
from plc_lightning.experiment.build import bind
from plc_lightning.experiment.config import CONF, compose_config
from plc_lightning.reporting.footnotes import footnote
from plc_lightning.runs.model_file import ModelFile

MINE = """# @package _global_
defaults:
  - override /optim: adamw
  - override /augment: weak_strong
method: {name: mine}
loss: {name: other, _target_: plc_lightning.models.losses.GeneralizedCrossEntropy}
optim: {lr: 0.003}
recipe: {epochs: 7}
"""


@pytest.fixture
def mine(tmp_path):
    Path("conf/method").mkdir(parents=True)
    Path("conf/method/mine.yaml").write_text(MINE)
    return f"hydra.searchpath=['file://{tmp_path}/conf'] method=mine"


def test_a_method_s_own_settings_win_over_an_experiment_s_and_the_command_over_both(mine):
    own = compose_config(*mine.split(), "experiment=pixels")
    assert (own["optim"]["name"], own["optim"]["lr"], own["trainer"]["max_epochs"]) == ("adamw", 0.003, 7)
    assert "momentum" not in own["optim"]
    typed = compose_config(
        *mine.split(), "experiment=pixels", "optim.lr=0.5", "recipe.epochs=9", "augment=none"
    )
    assert (typed["optim"]["lr"], typed["trainer"]["max_epochs"], typed["augment"]["name"]) == (
        0.5,
        9,
        "none",
    )


def test_it_stays_in_each_row_of_the_baseline_with_its_difference_and_a_footnote(mine, tmp_path):
    for model, acc in (("mlp", 0.9), ("linear", 0.85)):
        write_run(tmp_path, f"method=standard model={model}", acc=0.8)
        write_run(tmp_path, f"{mine} model={model}", acc=acc, networks=["network", "teacher"])
    (table,) = tables_in(tmp_path)
    assert grid_text(table, "difference") == [
        ["Data", "Noise", "mine†"],
        ["digits (model=linear)", "Type-I 35%", "+5.00"],
        ["digits (model=mlp)", "Type-I 35%", "+10.00"],
    ]
    for words in (
        "optim=adamw",
        "optim.lr=0.003",
        "augment=weak_strong",
        "max_epochs=7",
        "network (teacher)",
    ):
        assert words in footnote(table)


def test_what_the_command_sets_is_not_the_method_s(mine, tmp_path):
    write_run(tmp_path, "method=standard")
    write_run(tmp_path, f"{mine} augment=randaugment")
    assert [row[0] for row in grid_text(*tables_in(tmp_path))[1:]] == [
        "digits (augment=null)",
        "digits (augment=randaugment)",
    ]


@pytest.mark.slow
@pytest.mark.parametrize("experiment", sorted(path.stem for path in (CONF / "experiment").glob("*.yaml")))
def test_an_experiment_leaves_no_key_behind_in_another_model_or_optimiser(experiment):
    config = compose_config(f"experiment={experiment}", "model=linear", "optim=adamw")
    bind(config["model"], "model")
    bind(config["optim"], "optim", skip=["schedule"])
    with pytest.raises(InputError, match="not a setting"):
        bind(config["model"] | {"hidden": 1}, "model")


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(path.stem for path in (CONF / "method/paper").glob("*.yaml")))
def test_each_paper_s_recipe_builds_and_joins_the_usual_protocol_s_row(name, tmp_path):
    config = compose_config("experiment=usual", f"method=paper/{name}", "model=mlp")
    make_classifier(config, ModelFile(["a", "b"], (3, 32, 32), 100, None))
    for method in ("standard", f"paper/{name}"):
        write_run(tmp_path, f"experiment=usual method={method}")
    (table,) = tables_in(tmp_path)
    assert config["method"]["name"] == name and len(grid_text(table, "difference")) == 2
