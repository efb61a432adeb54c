import pytest
from made_up_runs import grid_text, tables_in, write_run

from plc_lightning.reporting.grids import make_grids
from plc_lightning.reporting.markup import brief_markdown


def write_pair(root, seed, draw, standard, plc):
    for method, acc in (("standard", standard), ("plc", plc)):
        labels = {"given_labels_sha256": str(draw) * 64, "test_labels": "clean"}
        write_run(root, f"method={method}", {"noise.seed": draw}, seed=seed, acc=acc, **labels)


def test_the_interval_over_seeds_is_students(tmp_path):
    # Differences of 1, 2 and 3 points: mean 2, standard error 1/√3, and t = 4.303 at two degrees of freedom.
    for seed, standard in enumerate([0.5, 0.7, 0.9]):
        write_pair(tmp_path, seed, 0, standard, standard + (seed + 1) / 100)
    (table,) = tables_in(tmp_path)
    assert grid_text(table, "difference")[1][2:] == ["+2.00 (-0.48 to +4.48)"]
    caption = make_grids(table)[0].caption
    assert caption.endswith(
        "clean test labels, mean ± std over n = 3 training seeds on one set of training labels"
    )


def test_draws_of_noise_are_averaged_and_each_counts_once_in_the_interval(tmp_path):
    for draw in range(3):
        for seed in range(2):
            write_pair(tmp_path, seed, draw, 0.8 + draw / 50, 0.8 + draw / 50 + (draw + 1) / 100)
    (table,) = tables_in(tmp_path)
    assert grid_text(table)[1:] == [["digits", "Type-I 35%", "82.00 ± 1.79", "84.00 ± 2.68"]]
    assert make_grids(table)[0].caption.endswith("n = 6 runs: 2 training seeds × 3 draws of noise")
    assert grid_text(table, "difference")[1][2:] == ["+2.00 (-0.48 to +4.48)"]
    assert len(grid_text(*tables_in(tmp_path, by=["noise.seed"]))) == 4
    assert brief_markdown([table], []).count("\n|") == 4


@pytest.mark.parametrize(("seed", "expected"), [(0, [["digits", "Type-I 35%", "+10.00"]]), (1, [])])
def test_only_runs_with_the_same_seed_are_a_pair(tmp_path, seed, expected):
    write_run(tmp_path, "method=standard", acc=0.8)
    write_run(tmp_path, seed=seed)
    grids = [grid for grid in make_grids(*tables_in(tmp_path)) if grid.measure == "difference"]
    assert [[entry.text for entry in row] for grid in grids for row in grid.rows] == expected


def test_a_noise_seed_that_changes_no_label_is_no_second_run(tmp_path):
    for draw in range(2):
        write_run(tmp_path, "", {"noise.seed": draw})
    assert len(tables_in(tmp_path)[0].cells[0].runs) == 1
