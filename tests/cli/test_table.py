import csv
import subprocess
import sys

import pytest
from made_up_runs import write_run
from matplotlib.figure import Figure

from plc_lightning.cli.table import main


@pytest.fixture(autouse=True)
def figures_are_not_rendered(monkeypatch):
    monkeypatch.setattr(Figure, "savefig", lambda _, path, **__: path.touch())


def read_csv(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.mark.slow
def test_tables_and_figures_are_written_without_torch(tmp_path):
    for seed, acc in enumerate([0.8, 0.9]):
        write_run(tmp_path, "", {"table.name": "pmd", "table.title": "PMD on digits"}, seed=seed, acc=acc)
        write_run(tmp_path, "", {"method.delta": acc, "method.delta_step": acc / 10})
    code = "import sys; from plc_lightning.cli.table import main; main(); assert 'torch' not in sys.modules"
    done = subprocess.run([sys.executable, "-c", code, tmp_path], capture_output=True, text=True, check=True)
    assert done.stdout == (tmp_path / "tables.md").read_text() + "\n"
    assert "## PMD on digits\n" in done.stdout
    assert "| digits | Type-I 35% | 85.00 ± 7.07 |" in done.stdout
    assert r"digits & Type-I 35\% & 85.00 $\pm$ 7.07 \\" in (tmp_path / "tables.tex").read_text()
    cell = read_csv(tmp_path / "tables.csv")[-1]
    assert (cell["n"], cell["test_acc_last_mean"], cell["test_acc_last_std"]) == ("2", "0.85", "0.070711")
    assert {path.name for path in (tmp_path / "figures").iterdir()} == {
        f"{name}.{suffix}"
        for name in (
            "pmd-digits-type-i-35",
            "results-digits-type-i-35",
            "search-results-digits-type-i-35-plc",
        )
        for suffix in ("png", "pdf")
    }


def test_runs_csv_has_settings_result_and_hardware_but_no_machine_path(tmp_path):
    private = {key: f"/private/place/{key}" for key in ("data.root", "data.features", "data.encoder")}
    (write_run(tmp_path, "out=/private/runs", private) / "metrics.csv").unlink()
    assert main([str(tmp_path)]) == 0
    (row,) = read_csv(tmp_path / "runs.csv")
    expected = {"method.rule": "ratio", "test_acc_last": "0.9", "device": "Some CPU", "commit": "abc123"}
    assert row.items() >= expected.items()
    for name in ("runs.csv", "tables.csv", "tables.md", "tables.tex"):
        assert "private" not in (text := (tmp_path / name).read_text()) and str(tmp_path) not in text


@pytest.mark.parametrize(
    ("file", "content", "reason"),
    [
        ("result.json", None, "not finished"),
        ("result.json", '{"test_acc', "result.json is missing or damaged"),
        ("result.json", "[]", "result.json is damaged"),
        ("result.json", '{"format_version": 2}', "result.json is from a later plc-lightning"),
        (
            "result.json",
            '{"format_version": 1, "selection": "", "given_labels_sha256": ""}',
            "result.json has no accuracy",
        ),
        ("config.yaml", None, "config.yaml is missing or damaged"),
        ("config.yaml", "a: !!python/name:os.system", "config.yaml is missing or damaged"),
        ("config.yaml", "seed: 0", "config.yaml lacks data.name"),
        ("metrics.csv", "epoch,val_acc\n0,high", "metrics.csv is missing or damaged"),
    ],
)
def test_a_bad_run_folder_is_named_and_the_rest_are_shown(tmp_path, capsys, file, content, reason):
    (write_run(tmp_path, acc=0.77) / "metrics.csv").unlink()
    bad = write_run(tmp_path, "method=standard")
    (bad / file).unlink() if content is None else (bad / file).write_text(content)
    assert main([str(tmp_path)]) == 0
    printed = "".join(capsys.readouterr())
    assert f"{bad.name}: {reason}" in printed and "77.00" in printed


def test_names_stay_text_in_every_format(tmp_path, capsys):
    write_run(tmp_path, "", {"method.name": r"=a|<b>\input{x}_$\nope$", "table.title": "100%\n& *more*"})
    assert main([str(tmp_path)]) == 0
    printed, tex = capsys.readouterr().out, (tmp_path / "tables.tex").read_text()
    assert r"=a\|\<b\>\\input{x}\_\$\\nope\$" in printed and r"## 100% \& \*more\*" in printed
    assert r"\textbackslash{}input\{x\}\_\$" in tex and r"\input" not in tex and r"100\% \&" in tex
    assert read_csv(tmp_path / "tables.csv")[0]["method"].startswith("'=a")
    assert read_csv(tmp_path / "runs.csv")[0]["method.name"].startswith("'=a")


@pytest.mark.parametrize(("folder", "message"), [(".", "no finished run"), ("nowhere", "is not a folder")])
def test_a_folder_without_runs_is_explained_and_left_alone(tmp_path, capsys, folder, message):
    assert main([folder]) == 2
    assert message in capsys.readouterr().err
    assert not [*tmp_path.iterdir()]


@pytest.mark.slow
def test_a_closed_pipe_is_no_error_and_the_files_are_written(tmp_path):
    (write_run(tmp_path) / "metrics.csv").unlink()
    command = [sys.executable, "-m", "plc_lightning.cli.table", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        process.stdout.close()
    assert process.returncode == 0 and (tmp_path / "tables.csv").exists()
