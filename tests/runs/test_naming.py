"""The fixture holds the name and the config that c6ac6de gave each command. Never write it again."""

import json
from collections import defaultdict
from pathlib import Path

import pytest
import yaml

from plc_lightning import migrations
from plc_lightning.experiment.config import CONF, compose_config
from plc_lightning.runs.naming import locate, run_folder_path, settings

RELEASED = json.loads((Path(__file__).parents[1] / "fixtures/names-c6ac6de.json").read_text())

#: These recipes did not follow the authors' code then. They now name other runs, and these the released ones.
CORRECTED = {
    "experiment=paper_clothing1m": "experiment=clothing1m_ratio",
    "experiment=paper_food101n": "experiment=paper_food101n recipe.head_width=null",
    "experiment=paper_cifar10 method=lrt": (
        "experiment=paper_cifar10 method=lrt recipe.lrt_target=predictions recipe.lrt_refresh=null"
    ),
}


def config_of(command):
    return compose_config("data.root=data", *command.split())


def released_folder(command):
    folder = Path("runs", RELEASED[command]["name"])
    folder.mkdir(parents=True)
    (folder / "config.yaml").write_text(yaml.safe_dump(RELEASED[command]["config"]))
    return folder


@pytest.mark.parametrize("command", RELEASED)
def test_a_released_command_finds_its_released_folder(command):
    """If this fails after you added a config key, list the key in migrations.py."""
    folder = released_folder(command)
    if command in CORRECTED:
        assert locate(config_of(command))[0] != folder
    found, config = locate(config_of(CORRECTED.get(command, command)))
    assert found == folder, set(map(str, settings(config).items())) ^ set(
        map(str, settings(RELEASED[command]["config"]).items())
    )


@pytest.mark.parametrize(("version", "is_found"), [(1, True), (2, False)])
def test_a_run_that_mirrored_by_default_is_found_but_not_one_that_was_asked_to(version, is_found):
    mirrored, plain = (config_of(f"data=folder data.path=photos {flip}") for flip in ("data.flip=true", ""))
    (folder := run_folder_path(mirrored)).mkdir(parents=True)
    (folder / "inputs.json").write_text(json.dumps({"format_version": version}))
    found, config = locate(plain)
    assert (found == folder, bool(config["data"]["flip"])) == (is_found, is_found)


def test_namesakes_in_other_modules_are_other_runs():
    first, second = (config_of(f"loss._target_={module}.Bootstrap") for module in ("v1", "v2"))
    assert run_folder_path(first) != run_folder_path(second)
    folder = released_folder("loss._target_=v1.Bootstrap")
    assert run_folder_path(first) == folder != run_folder_path(second)
    assert run_folder_path(config_of("optim._target_=mine.SGD")) != run_folder_path(config_of(""))


def test_our_own_targets_have_unique_last_parts():
    whole = defaultdict(set)
    for path in CONF.rglob("*.yaml"):
        for line in path.read_text().splitlines():
            if "_target_: plc_lightning." in line:
                target = line.split("_target_:")[1].split()[0]
                whole[target.rpartition(".")[2]].add(target)
    assert len(whole) > 20 and all(len(targets) == 1 for targets in whole.values())


def test_a_key_with_a_new_default_finds_the_released_run_but_not_a_later_one(monkeypatch):
    monkeypatch.setitem(migrations.ADDED_KEYS, "loss.care", 0)
    monkeypatch.setitem(migrations.NEW_DEFAULTS, "loss.care", 1)
    old, default, other = (config_of(f"method=standard +loss.care={care}") for care in (0, 1, 2))
    folder = released_folder("method=standard")
    assert locate(default)[0] == locate(old)[0] == folder != locate(other)[0]
    assert locate(default)[1]["loss"]["care"] == 0
    (folder / "config.yaml").write_text(yaml.safe_dump(old))
    assert locate(default)[0] != folder


def test_a_name_shows_the_data_file_and_the_swept_keys_and_is_found_without_them():
    config = config_of("data=table data.path=in/my_reviews.csv.xz method.delta=0.5")
    swept = {**config, "table": {"swept": ["method.delta", "noise.seed", "loss", "method", "seed"]}}
    folder = run_folder_path(swept)
    assert (
        folder.name[:-11] == "table-my_reviews-none-mlp-plc-delta=0.5-noise_seed=0-loss=cross_entropy-seed0"
    )
    folder.mkdir(parents=True)
    assert run_folder_path(config) == folder


def test_the_recipe_on_pixels_takes_any_noise():
    assert compose_config("experiment=pixels")["noise"]["reference"]["network"] == "mlp_bn"
    assert "reference" not in compose_config("experiment=pixels", "noise=instance")["noise"]
