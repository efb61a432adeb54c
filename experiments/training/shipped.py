"""The README's route: `plc-clean`, perhaps 100 checks, and `plc-train`. Accuracies are in per cent."""

from functools import partial
from time import process_time

import numpy as np
import pandas as pd
from sets import Draw

from plc_lightning.cleaning.for_training import open_for_training, read_cleaned
from plc_lightning.cleaning.holding_out import cleaned_without
from plc_lightning.experiment.shipping import train_to_ship
from plc_lightning.experiment.trials import cross_fit
from plc_lightning.runs.naming import run_folder_path
from plc_lightning.runs.run_folder import RunFolder

TEXTS = ("trec", "chemprot", "entities", "aspects", "agnews", "polarity", "hausa")
#: These also get the usual way of using checks with weak labels.
WITH_BASELINE = TEXTS[:3]
CHOICE = ("held-out rows", "right, quick", "right, fine-tuned")


def quick(draw: Draw) -> dict[str, float]:
    """The quick network, and the score that it is given from the checks alone."""
    scores = {}
    for name, with_checks in (("no checks", False), ("100 checks", True)):
        draw.clean(with_checks)
        result = draw.train("model=tabular", labels="cleaned")
        scores[name] = 100 * result["test_acc_selected"]
        scores[f"{name}, macro-F1"] = 100 * result["test_macro_f1_selected"]
    # The checks are a random sample, as an audit is, and the baselines get the same ones.
    (outcome, stored), config = (
        open_for_training(draw.cleaned),
        draw.config("model=tabular", labels="cleaned"),
    )
    checked = np.flatnonzero(outcome.findings.labels.is_checked)
    folds = cleaned_without(outcome, stored, draw.cleaned, checked)
    told = cross_fit(config, read_cleaned(draw.cleaned), folds)[1].accuracy
    holds = told.low <= result["test_acc_selected"] <= told.high
    return scores | {f"score, {name}": 100 * each for name, each in (vars(told) | {"holds": holds}).items()}


def fine_tuned(draw: Draw) -> dict[str, float | str]:
    """The command with no key but the folder, which tries a fine-tuned network beside the quick one."""
    draw.clean(with_checks=True)
    began = process_time()
    kept = RunFolder(
        run_folder_path(train_to_ship(partial(draw.config, "score=false", labels="cleaned"), []))
    )
    seconds = process_time() - began
    runs = [RunFolder(path.parent) for path in sorted(draw.folder.glob("runs/*/result.json"))]
    accuracies = pd.Series(
        {run.config()["module"]["name"]: run.result()["test_acc_selected"] for run in runs}
    )
    tuned = next(run for run in runs if run.config()["module"]["name"] == "fine_tuner")
    name = tuned.config()["model"]["name"]
    scores = {
        "quick": accuracies["committee"],
        "fine-tuned, before the checks": tuned.result()["test_acc_last"],
        "fine-tuned": accuracies["fine_tuner"],
        "kept": kept.result()["test_acc_selected"],
    }
    if draw.name in WITH_BASELINE:
        plain = ("method=standard", "model=hf_text", f"model.name={name}", f"data.trusted={draw.checks}")
        scores["given labels, then the checks"] = draw.train(*plain)["test_acc_selected"]
    choice = dict(zip(CHOICE, tuned.result().get("choice", []), strict=False))
    return {"model": name, **choice, "seconds": seconds, **{key: 100 * each for key, each in scores.items()}}
