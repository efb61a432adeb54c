import pytest
from made_up_runs import grid_text, tables_in, write_run

from plc_lightning.reporting.notes import make_notes


def paper_table(root, overrides, tier="paper"):
    write_run(root, f"experiment=paper_{overrides}", {"table.tier": tier}, acc=0.5)
    (table,) = tables_in(root)
    return table


@pytest.mark.parametrize(
    ("overrides", "figure"),
    [
        ("cifar10", "82.80 ± 0.27"),
        ("cifar10 method=standard", "78.11 ± 0.74"),
        ("cifar10 method=coteaching_plus", "79.97 ± 0.15"),
        ("cifar10 method=lrt noise.type=2 noise.rate=0.7", "44.67"),
        ("cifar10 method=gce noise=hybrid_published noise.extra.kind=asymmetric", "76.91 ± 0.56"),
        ("cifar100", "60.01 ± 0.43"),
        ("cifar100 noise=hybrid_published", "60.09 ± 0.15"),
        ("animal10n", "83.4 ± 0.43"),
        ("food101n", "85.28"),
        ("clothing1m", "74.02"),
    ],
)
def test_each_paper_overlay_gets_the_published_figure_in_a_column_of_its_own(tmp_path, overrides, figure):
    table = paper_table(tmp_path, overrides)
    header, row = grid_text(table, "test_acc_selected")
    assert header[3:] == [f"Published {header[2]}"], make_notes(table)
    assert row[2:] == ["50.00", figure]
    assert any("Quoted from" in note for note in make_notes(table))


@pytest.mark.parametrize(
    "departure",
    ["trainer.max_epochs=3", "trainer.limit_train_batches=2", "method.delta=0.5", "+trainer.max_steps=9"],
)
def test_a_departure_from_the_recipe_withholds_the_figure_and_is_named(tmp_path, departure):
    table = paper_table(tmp_path, f"cifar10 {departure}")
    assert len(grid_text(table, "test_acc_selected")[0]) == 3
    assert any(f"{departure.lstrip('+')} (paper:" in note for note in make_notes(table))


@pytest.mark.parametrize(
    ("overrides", "tier"),
    [
        ("cifar10", "features"),
        ("cifar10", None),
        ("cifar10 data.features=stored.npy", "paper"),
        ("cifar10 noise=pmd", "paper"),
        ("cifar10 loss=gce", "paper"),
        ("cifar10 method=sl", "paper"),
    ],
)
def test_other_runs_get_no_published_figure(tmp_path, overrides, tier):
    assert len(grid_text(paper_table(tmp_path, overrides, tier), "test_acc_selected")[0]) == 3


def test_the_independent_rerun_is_quoted_beside_the_paper(tmp_path):
    notes = " ".join(make_notes(paper_table(tmp_path, "cifar10 noise.rate=0.7")))
    assert "arXiv 2412.00244): CIFAR-10 at 70%, Standard 46.59, PLC 42.66." in notes


@pytest.mark.parametrize(
    ("overrides", "figure"),
    [
        ("method=standard", "77.69 ± 1.55"),
        ("method=paper/promix", "96.34 ± 0.23"),
        ("method=dividemix data=cifar100 noise.key=noisy_label", "71.13 ± 0.48"),
        ("method=standard noise.key=aggre_label", None),
        ("method=standard data.val_rows=null", None),
        ("method=standard data.rows=1000", None),
        ("method=standard data.features=stored.npy", None),
    ],
)
def test_cifar_n_s_figures_stand_beside_runs_of_the_usual_protocol(tmp_path, overrides, figure):
    write_run(tmp_path, f"experiment=usual noise=cifar_n {overrides}", acc=0.5)
    (table,) = tables_in(tmp_path)
    assert grid_text(table)[1][2:] == ["50.00", *filter(None, [figure])]
    assert any("own recipe and network" in note for note in make_notes(table)) == bool(figure)
