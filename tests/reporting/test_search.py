import itertools
import shlex

import pytest
import yaml
from made_up_runs import grid_text, tables_in, write_run

from plc_lightning.cli.table import main
from plc_lightning.experiment.config import compose_config
from plc_lightning.reporting.commands import command_of
from plc_lightning.reporting.markup import markdown
from plc_lightning.reporting.notes import make_notes
from plc_lightning.reporting.sheets import cells_sheet
from plc_lightning.runs.naming import settings


def write_grid(root, **changes):
    """Validation prefers δ 0.5 with a warm-up of 6; the test split prefers the opposite."""
    for delta, warmup, seed in itertools.product((0.1, 0.5), (1, 6), (0, 1)):
        values = {"method.delta": delta, "method.warmup_epochs": warmup}
        arguments = [f"{key}={value}" for key, value in values.items()]
        score = 0.7 + delta / 10 + warmup / 100 + seed / 50
        changed = values | {"table.arguments": arguments} | changes
        write_run(root, "", changed, seed=seed, acc=1.3 - score, val_acc_last=score)


def test_a_search_is_ranked_by_validation_and_shows_only_the_chosen_test_score(tmp_path):
    write_grid(tmp_path)
    text = markdown(tables_in(tmp_path), [])
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in text.splitlines() if line[:1] == "|"]
    assert rows[0] == ["Rank", "method.delta", "method.warmup_epochs", "Validation", "n"]
    assert [row[1:4] for row in rows[2:6]] == [
        ["0.5", "6", "**82.00 ± 1.41**"],
        ["0.1", "6", "78.00 ± 1.41"],
        ["0.5", "1", "77.00 ± 1.41"],
        ["0.1", "1", "73.00 ± 1.41"],
    ]
    assert "48.00 ± 1.41" in text and "57.00" not in text
    assert "\nplc-train method.delta=0.5 method.warmup_epochs=6\n" in text


def test_the_sheet_has_a_filled_column_for_each_swept_key(tmp_path):
    write_grid(tmp_path)
    rows = cells_sheet(tables_in(tmp_path)).to_pylist()
    columns = ("validation_rank", "delta", "method.delta", "method.warmup_epochs")
    assert [[row[name] for name in columns] for row in rows[::3]] == [
        [1, 0.5, 0.5, 6],
        [4, 0.1, 0.1, 1],
    ]


@pytest.mark.parametrize(
    "tune", [["method.delta", "method.warmup_epochs"], "method.delta,method.warmup_epochs"]
)
def test_table_tune_takes_several_keys_and_shares_a_table_with_an_untuned_baseline(tmp_path, tune):
    write_grid(tmp_path, **{"table.tune": tune})
    write_run(tmp_path, "method=standard")
    (table,) = tables_in(tmp_path)
    assert grid_text(table)[1][2:] == ["90.00 (n=1)", "48.00 ± 1.41 (n=2)"]
    notes = " ".join(make_notes(table))
    assert "the best of 4 settings (method.delta=0.5, method.warmup_epochs=6)" in notes
    assert "Standard on digits, Type-I 35%: one setting, not tuned" in notes


def test_a_seed_that_only_one_setting_has_does_not_decide(tmp_path):
    for delta, seed, score in [(0.1, 0, 0.8), (0.5, 0, 0.7), (0.5, 1, 1.0)]:
        write_run(tmp_path, "", {"method.delta": delta}, seed=seed, val_acc_last=score)
    assert tables_in(tmp_path)[0].cells[0].settings["method.delta"] == 0.1


def test_a_key_that_only_follows_the_typed_one_is_no_column(tmp_path):
    for share in (0.1, 0.5):
        override = f"recipe.warmup_share={share}"
        write_run(tmp_path, override, {"table.arguments": [override]}, val_acc_last=share)
    assert tables_in(tmp_path)[0].cells[0].search.keys == ["recipe.warmup_share"]


def test_models_are_rows_unless_they_are_tuned_and_by_keeps_a_key_apart(tmp_path):
    write_run(tmp_path / "models", "model=linear", val_acc_last=0.95)
    write_run(tmp_path / "models", "model=mlp")
    assert len(tables_in(tmp_path / "models")[0].cells) == 2
    (cell,) = tables_in(tmp_path / "models", tune=["model"])[0].cells
    assert cell.settings["model.name"] == "linear"
    write_grid(tmp_path / "grid")
    header = grid_text(*tables_in(tmp_path / "grid", by=["method.delta"]))[0]
    assert header[2:] == ["PLC (method.delta=0.1)", "PLC (method.delta=0.5)"]


def test_namesakes_from_two_modules_are_two_columns(tmp_path):
    for module in ("v1", "v2"):
        write_run(tmp_path, "", {"loss._target_": f"{module}.Bootstrap"})
    assert len(tables_in(tmp_path)[0].cells) == 2


def test_a_run_that_stored_no_command_gets_one_that_repeats_it(tmp_path):
    overrides = "model=linear trainer.max_epochs=9 method.warmup_epochs=8 +trainer.gradient_clip_val=2"
    folder = write_run(tmp_path, overrides, seed=4)
    arguments = shlex.split(command_of(tables_in(tmp_path)[0].cells[0].runs[0]))[1:]
    stored = yaml.safe_load((folder / "config.yaml").read_text())
    assert settings(compose_config(*arguments)) == settings(stored)


@pytest.mark.slow
def test_two_keys_give_a_heat_map_and_two_methods_a_comparison(tmp_path):
    write_grid(tmp_path)
    write_run(tmp_path, "method=standard")
    assert main([str(tmp_path)]) == 0
    kinds = {path.name.partition("-")[0] for path in tmp_path.glob("figures/*.png")}
    assert kinds == {"search", "compare", "results"}
    assert "test" not in (tmp_path / "search.csv").read_text()
