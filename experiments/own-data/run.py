"""Run the searches of docs/own-data.md on text with real label noise, and test how well noisy labels choose.

    python experiments/own-data/run.py DATA --out runs/own-data

DATA holds NAME.csv.xz with the columns id, text, label and true_label. Training never sees a validation
label, so the same runs can be ranked by noisy and by reference labels.
"""

import argparse
import lzma
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from plc_lightning import load_network
from plc_lightning.experiment.inputs import load_data
from plc_lightning.reporting.cells import Table, make_tables
from plc_lightning.reporting.runs import Run, find_runs
from plc_lightning.runs.run_folder import RunFolder

SETS = ("agnews", "polarity", "trec")
#: Its chosen settings are repeated with two more seeds.
COMPARED = "agnews"
SEARCHES = {
    "baselines": "method=standard,sl optim.lr=0.002,0.02,0.1 optim.weight_decay=0.01,0.1,1",
    "plc": "method=plc method.delta=0.1,0.5,0.9 method.warmup_epochs=1,3,10",
}
FEW_ROWS, DRAWS = 100, 500


def train(name: str, search: str, out: Path, features: Path | None) -> None:
    data = f"data=table data.path={name}.csv data.test_fraction=0.2 data.true_label_column=true_label"
    rest = f"data.score_on_true_labels=[val,test] model=linear out={name} {search}"
    quiet = "trainer.enable_progress_bar=false checkpoint.every_n_epochs=30 hydra/hydra_logging=none"
    stored = [f"data.features='{features.resolve() / name}.npy'"] if features else []
    command = [sys.executable, "-m", "plc_lightning.cli.train", "-m", *f"{data} {rest} {quiet}".split()]
    subprocess.run([*command, *stored], cwd=out, check=True)


def table_in(folder: Path) -> Table:
    (table,) = make_tables(find_runs(folder)[0])
    return table


def choices(name: str, out: Path) -> list[dict[str, object]]:
    """For each method, and for all together: the test accuracy of the setting that each rule chooses."""
    table = table_in(out / name)
    node = RunFolder(table.cells[0].runs[0].folder).config()["data"]
    record = load_data(node | {"path": str(out / node["path"])}).record
    labels = pd.read_csv(out / node["path"], dtype=str, keep_default_na=False).label
    noisy = labels.map(record.classes.index).to_numpy()[record.val.rows]
    true = record.val.labels.numpy()

    def predicted(run: Run) -> np.ndarray:
        with torch.no_grad():
            return load_network(run.folder, "last")(record.val.inputs).argmax(1).numpy()

    settings = {
        cell.method: [
            (predicted(each.ranked_runs[0]), each.ranked_runs[0].result["test_acc_last"])
            for each in sorted(cell.search.candidates, key=lambda each: each.label)
        ]
        for cell in table.cells
    }
    settings["all"] = [each for found in settings.values() for each in found]
    generator = np.random.default_rng(0)
    few = [generator.choice(len(true), FEW_ROWS, replace=False) for _ in range(DRAWS)]
    rows = []
    for method, found in settings.items():
        test = 100 * np.array([accuracy for _, accuracy in found])
        # (settings, validation rows): whether the prediction agrees with the label.
        on_noisy, on_true = (np.stack([each == y for each, _ in found]) for y in (noisy, true))
        figures = {
            "wrong_val_labels": 100 * (noisy != true).mean(),
            "mean_setting": test.mean(),
            "by_noisy_labels": chosen(on_noisy, test),
            f"by_{FEW_ROWS}_reference_labels": np.mean([chosen(on_true[:, each], test) for each in few]),
            "by_reference_labels": chosen(on_true, test),
            "best_on_test": test.max(),
        }
        rows.append(
            {"data": name, "method": method, "settings": len(found), "val_rows": len(true), **figures}
        )
    return rows


def chosen(hits: np.ndarray, test: np.ndarray) -> float:
    """Settings that tie count equally."""
    scores = hits.mean(1)
    return test[np.isclose(scores, scores.max())].mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, default=Path("runs/own-data"))
    parser.add_argument("--features", type=Path, help="holds NAME.npy, in place of encoding the text")
    parser.add_argument("--no-training", action="store_true", help="only score the runs in OUT")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    rows = []
    for name in SETS:
        text = lzma.decompress((options.data / f"{name}.csv.xz").read_bytes())
        (options.out / f"{name}.csv").write_bytes(text)
        if not options.no_training:
            for search in SEARCHES.values():
                train(name, search, options.out, options.features)
            for cell in table_in(options.out / name).cells if name == COMPARED else ():
                best = {"method": cell.settings["method.name"], **cell.search.candidates[0].values}
                repeats = " ".join(f"{key}={value}" for key, value in best.items())
                train(name, f"{repeats} seed=1,2", options.out, options.features)
        rows += choices(name, options.out)
    frame = pd.DataFrame(rows).round(2)
    frame.to_csv(options.out / "choices.csv", index=False)
    print(frame.to_string(index=False))


if __name__ == "__main__":
    main()
