import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_up_runs import grid_text, tables_in, write_run

from plc_lightning.reporting.grids import Entry, Grid, make_grids
from plc_lightning.reporting.markup import _upright
from plc_lightning.reporting.notes import make_notes


def test_seeds_are_averaged_wherever_and_on_whatever_they_ran(tmp_path):
    write_run(tmp_path / "a/b", seed=0, acc=0.90)
    write_run(tmp_path, "", {"trainer.devices": 2, "data.root": "/elsewhere"}, seed=1, acc=0.92)
    write_run(tmp_path, "", {"logger.name": "wandb"}, seed=2, acc=0.94)
    write_run(tmp_path, "method=standard", acc=0.95)
    (table,) = tables_in(tmp_path)
    assert table.title == "Results (digits)"
    assert grid_text(table) == [
        ["Data", "Noise", "Standard", "PLC"],
        ["digits", "Type-I 35%", "95.00 (n=1)", "92.00 ± 2.00 (n=3)"],
    ]
    assert [entry.is_best for entry in make_grids(table)[0].rows[0][2:]] == [True, False]


@pytest.mark.parametrize(
    ("other", "shown"),
    [
        ({"given_labels_sha256": "b" * 64}, "Type-I 35% (given_labels_sha256=bbbbbbbb)"),
        ({"data_sha256": "e" * 64}, "digits (data_sha256=eeeeeeee)"),
        ({"changes": {"optim.lr": 0.7}}, "digits (optim.lr=0.7)"),
        ({"changes": {"trainer.limit_train_batches": 2}}, "digits (trainer.limit_train_batches=2)"),
        ({"overrides": "model=linear"}, "digits (model=linear)"),
        ({"changes": {"method.delta": 0.55}}, "PLC (method.delta=0.55)"),
        ({"overrides": "loss=gce"}, "PLC + GCE"),
        ({"changes": {"method.name": "my_own"}}, "my_own"),
        ({"overrides": "noise=hybrid noise.type=3"}, "Type-III 35% + 30% uniform"),
        ({"overrides": "noise=file noise.path=/some/where/mine.npy"}, "mine.npy"),
    ],
)
def test_runs_that_differ_are_kept_apart_and_the_difference_is_shown(tmp_path, other, shown):
    write_run(tmp_path, seed=0)
    write_run(tmp_path, seed=1, **other)
    (table,) = tables_in(tmp_path, by=["optim.lr", "method.delta"])
    assert [len(cell.runs) for cell in table.cells] == [1, 1]
    assert shown in [text for row in grid_text(table) for text in row]


CHOICES = {
    "model.name": ["mlp", "wide"],
    "optim.lr": [0.1, 0.2],
    "noise.type": [1, 2],
    "noise.seed": [0, 1],
    "method.name": ["plc", "PLC", "own"],
    "method.delta": [0.3, 0.5, None],
    "method.delta_step": [0.1, 0.2],
    "loss.q": [None, 0.7],
}


@settings(derandomize=True, deadline=None, database=None, max_examples=25)
@given(st.sets(st.tuples(*map(st.sampled_from, CHOICES.values())), min_size=1, max_size=8))
def test_every_recipe_gets_a_place_of_its_own(recipes):
    with tempfile.TemporaryDirectory() as name:
        for number, recipe in enumerate(recipes):
            write_run(Path(name), "", dict(zip(CHOICES, recipe, strict=True)), acc=0.5 + number / 100)
        shown = [
            text for table in tables_in(Path(name), by=CHOICES) for row in grid_text(table) for text in row
        ]
    assert all(shown.count(f"{50 + number}.00") == 1 for number in range(len(recipes)))


def test_a_setting_that_follows_the_noise_does_not_split_a_column(tmp_path):
    for rate in (0.05, 0.35):
        write_run(tmp_path, f"method=coteaching_plus noise.rate={rate}")
    assert grid_text(*tables_in(tmp_path)) == [
        ["Data", "Noise", "Co-teaching+"],
        ["digits", "Type-I 5%", "90.00"],
        ["digits", "Type-I 35%", "90.00"],
    ]


def test_a_copied_run_is_not_a_second_seed(tmp_path):
    write_run(tmp_path / "a")
    write_run(tmp_path / "backup")
    (table,) = tables_in(tmp_path)
    assert len(table.cells[0].runs) == 1
    assert make_notes(table)[0].startswith("Left out backup/")


def write_candidate(root, method, decay, **result):
    write_run(
        root, f"method={method}", {"table.tune": "optim.weight_decay", "optim.weight_decay": decay}, **result
    )


def test_tuning_goes_by_mean_validation_accuracy_never_by_test(tmp_path):
    for seed, (lucky, steady) in enumerate([(0.95, 0.85), (0.55, 0.85)]):
        write_candidate(tmp_path, "plc", 0.01, seed=seed, acc=0.99, val_acc_last=lucky)
        write_candidate(tmp_path, "plc", 0.3, seed=seed, acc=0.7, val_acc_last=steady)
        write_candidate(tmp_path, "standard", 0.01, seed=seed, acc=0.6)
    (table,) = tables_in(tmp_path)
    assert grid_text(table)[1][2:] == ["60.00 ± 0.00 (weight_decay=0.01)", "70.00 ± 0.00 (weight_decay=0.3)"]
    assert "Not tuned alike: Standard on digits, Type-I 35% had 0.01 (n=2)." in make_notes(table)


def test_without_a_validation_split_nothing_is_chosen(tmp_path):
    for decay in (0.01, 0.3):
        write_candidate(tmp_path, "plc", decay, val_acc_last=None)
    (table,) = tables_in(tmp_path)
    assert len(table.cells) == 2
    assert "needs a validation split" in make_notes(table)[0]


@pytest.mark.parametrize("effect", [0, 0.1])
def test_a_step_without_effect_is_explained(tmp_path, effect):
    for delta, step in [(0.2, 0.1), (0.2, 0.2), (0.3, 0.1), (0.3, 0.2)]:
        write_run(tmp_path, "", {"method.delta": delta, "method.delta_step": step}, acc=delta + effect * step)
    (table,) = tables_in(tmp_path, by=["method.delta", "method.delta_step"])
    assert any("no difference" in note for note in make_notes(table)) == (effect == 0)


def test_an_ablation_is_a_grid_with_its_baseline_apart(tmp_path):
    for delta, step in [(0.2, 0.05), (0.2, 0.1), (0.5, 0.1)]:
        values = {"method.delta": delta, "method.delta_step": step, "table.name": "ablation"}
        write_run(tmp_path, "", values, acc=delta + step)
    write_run(tmp_path, "method=standard", {"table.name": "ablation"})
    baseline, ablation = tables_in(tmp_path)
    assert grid_text(baseline)[0][2:] == ["Standard"]
    assert [row[3:] for row in grid_text(ablation)] == [
        ["First δ", "step 0.05", "step 0.1"],
        ["0.2", "25.00", "30.00"],
        ["0.5", "–", "60.00"],
    ]


def test_unknown_measures_are_left_out_and_noisy_tests_are_flagged(tmp_path):
    write_run(tmp_path, label_acc_final=None, label_acc_given=None, test_labels="noisy")
    (table,) = tables_in(tmp_path)
    assert [grid.measure for grid in make_grids(table)] == ["test_acc_last", "test_acc_selected"]
    assert "Test accuracy is measured against noisy labels for digits." in make_notes(table)


def test_the_notes_name_the_optimiser_and_its_own_settings(tmp_path):
    write_run(tmp_path, "model=small_cnn optim=muon")
    (table,) = tables_in(tmp_path)
    assert "optim=muon" in make_notes(table)[0] and "optim.filter_lr=0.02" in make_notes(table)[0]


def test_latex_has_many_methods_as_rows():
    methods = [f"m{number}" for number in range(6)]
    rows = [[Entry("digits"), Entry(noise), *(Entry(f"{noise}{each}") for each in methods)] for noise in "ab"]
    grid = _upright(Grid("test_acc_last", "", ["Data", "Noise", *methods], rows, 2))
    assert grid.header == ["Method", "a", "b"] and [each.text for each in grid.rows[5]] == [
        "m5",
        "am5",
        "bm5",
    ]
