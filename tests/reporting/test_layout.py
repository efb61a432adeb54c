import json
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from made_up_runs import grid_text, tables_in, write_run
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from plc_lightning.cli.table import main
from plc_lightning.errors import InputError
from plc_lightning.reporting.cells import arranged
from plc_lightning.reporting.layout import Layout
from plc_lightning.reporting.markup import latex
from plc_lightning.runs.titles import METHODS


def write_grid(root):
    for kind in (1, 2, 3):
        for method, acc in {"standard": 0.8, "plc": 0.85, "plc_plus": 0.9}.items():
            write_run(root, "", {"method.name": method, "noise.type": kind}, acc=acc + kind / 1000)
    return tables_in(root)


def test_the_reference_the_order_and_the_decimals_are_chosen(tmp_path):
    layout = Layout("plc", methods=["PLC+", "standard"], rows=["type-III", "Type-I"], decimals=1)
    (table,) = arranged(write_grid(tmp_path), layout)
    assert grid_text(table) == [
        ["Data", "Noise", "PLC+", "Standard"],
        ["digits", "Type-III 35%", "90.3", "80.3"],
        ["digits", "Type-I 35%", "90.1", "80.1"],
    ]
    assert grid_text(table, "difference")[1][2:] == ["+5.0", "-5.0"]
    assert r"Type-III 35\% & +5.0 & $-$5.0 \\" in latex([table]) and "Difference from PLC in" in latex(
        [table]
    )


@pytest.mark.parametrize("choice", [{"reference": "elr"}, {"methods": ["plc", "mine"]}, {"rows": ["5%"]}])
def test_a_name_that_matches_nothing_is_refused_with_those_that_do(tmp_path, choice):
    with pytest.raises(
        InputError, match=r"is called .* There are: (Standard; PLC; PLC\+|digits Type-I 35%;)"
    ):
        arranged(write_grid(tmp_path), Layout(**choice))


def write_every_method(root):
    diagnostics = {
        "format_version": 1,
        "loss_edges": [0, 1, 2],
        "losses_right": [40_000, 5],
        "losses_wrong": [3, 70],
    }
    diagnostics |= dict.fromkeys(("transition_true", "transition_estimated"), ((0.7, 0.3), (0, 1)))
    columns = (
        "val_acc",
        "label_acc",
        "memorised",
        "selection_precision",
        "selection_recall",
        "my_own_metric",
    )
    for place, method in enumerate([*METHODS, "a method with 100% of a long_name"]):
        for seed in range(2):
            acc = 0.8 + (place - 3) * (seed + 1) / 200
            folder = write_run(
                root,
                "",
                {"method.name": method},
                seed=seed,
                acc=acc,
                networks=["network", "peer"][: place % 3],
            )
            curves = pd.DataFrame({"epoch": range(3)} | {each: [0.5, 0.6, acc] for each in columns})
            curves.assign(fixed=0, broken=0).to_csv(folder / "metrics.csv", index=False)
            (folder / "diagnostics.json").write_text(json.dumps(diagnostics))


@pytest.mark.slow
@pytest.mark.parametrize(("width", "inches", "panels"), [("page", 7, 5), ("column", 3.3, 3)])
def test_figures_have_their_printed_width_with_no_title_no_empty_panel_and_nothing_cut_off(
    tmp_path, monkeypatch, width, inches, panels
):
    figures = []

    def inspect(figure, path, **_):
        path.touch()
        if path.suffix == ".png":
            FigureCanvasAgg(figure).draw()
            figures.append((figure, figure.get_tightbbox()))

    monkeypatch.setattr(Figure, "savefig", inspect)
    write_every_method(tmp_path / "runs")
    assert main(["runs", "--width", width]) == 0 and len(figures) == 4
    for figure, drawn in figures:
        assert figure.get_figwidth() == inches and not figure.get_suptitle()
        assert min(drawn.min) >= 0 and (drawn.max <= figure.get_size_inches()).all()
        assert all(panel.has_data() for panel in figure.axes)
    curves = figures[0][0]
    assert len(curves.axes) == panels and min(each.bbox.width for each in curves.axes) > 1.5 * curves.dpi
    looks = [(line.get_color(), line.get_marker()) for line in curves.legends[0].legend_handles]
    assert len(set(looks)) == len(METHODS) + 1


@pytest.mark.slow
def test_the_latex_compiles_in_two_columns_with_real_minus_signs(tmp_path, capsys):
    write_every_method(tmp_path / "runs")
    chosen = [
        "--methods",
        "standard,plc",
        "dividemix",
        "a method with 100% of a long_name",
        "--reference",
        "plc",
    ]
    assert main(["runs", "--out", "paper", "--width", "column", "--panels", "my_own_metric", *chosen]) == 0
    assert not Path("runs/tables.md").exists()
    Path("paper/paper.tex").write_text(
        r"\documentclass[twocolumn]{article}\usepackage{booktabs}\usepackage[export]{adjustbox}"
        r"\begin{document}Text.\input{tables}\input{figures}\end{document}"
    )
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd="paper", capture_output=True, text=True, errors="replace", check=False)
    assert done.returncode == 0 and "Overfull" not in done.stdout, done.stdout[-2000:]
    text = subprocess.run(
        ["pdftotext", "paper/paper.pdf", "-"], capture_output=True, text=True, check=True
    ).stdout
    assert "−4.50" in text and "-4.50" not in text and "my_own_metric" in text and "(peer)" in text
    assert main(["runs", "--panels", "test_acc"]) == 2 and "There are: broken, " in capsys.readouterr().err
