"""Run folders with real configs and made-up results, for testing tables without training."""

import copy
import json
import uuid
from functools import cache

import yaml

from plc_lightning.experiment.config import compose_config
from plc_lightning.reporting.cells import make_tables
from plc_lightning.reporting.grids import make_grids
from plc_lightning.reporting.runs import find_runs


@cache
def _config(overrides):
    return compose_config(*overrides.split())


def write_run(root, overrides="", changes=None, *, seed=0, acc=0.9, data_sha256="d" * 64, **result):
    """`overrides` go to Hydra. `changes`, from dotted key to value, are far quicker but move no other key."""
    config = copy.deepcopy(_config(overrides)) | {"seed": seed}
    for key, value in (changes or {}).items():
        group, name = key.split(".")
        config[group][name] = value
    folder = root / uuid.uuid4().hex
    folder.mkdir(parents=True)
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    (folder / "metrics.csv").write_text(f"epoch,val_acc,delta\n0,0.5,\n1,{acc},0.3\n")
    accuracies = ("test_acc_last", "test_acc_selected", "val_acc_last", "label_acc_final")
    usual = {"label_acc_given": 0.65, "selection": "last epoch", "given_labels_sha256": "a" * 64}
    files = {
        "inputs.json": {"data": {"sha256": data_sha256}},
        "environment.json": {"device": "Some CPU", "commit": "abc123"},
        "result.json": dict.fromkeys(accuracies, acc) | usual | result,
    }
    for name, content in files.items():
        (folder / name).write_text(json.dumps({"format_version": 1, **content}))
    return folder


def tables_in(root, **options):
    return make_tables(find_runs(root)[0], **options)


def grid_text(table, measure="test_acc_last"):
    (grid,) = (grid for grid in make_grids(table) if grid.measure == measure)
    return [grid.header, *([entry.text for entry in row] for row in grid.rows)]
