"""Modules that have moved since a release. Their old names work on, in imports and in `_target_` paths."""

import sys
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

PREFIX = "plc_lightning."
#: Released name → today's name.
MOVED = {
    "cleaning.folder": "cleaning.output.folder",
    "cleaning.judge": "cleaning.estimator.released",
    "cleaning.saved": "cleaning.output.saved",
    "cli.assembly": "experiment.assembly",
    "cli.build": "experiment.build",
    "cli.inputs": "experiment.inputs",
    "cli.job": "experiment.job",
    "cli.naming": "runs.naming",
    "cli.ranks": "experiment.ranks",
    "cli.resolvers": "experiment.resolvers",
    "data.animal10n": "data.datasets.animal10n",
    "data.cells": "data.tabular.cells",
    "data.classes": "data.tabular.classes",
    "data.clothing1m": "data.datasets.clothing1m",
    "data.columns": "data.tabular.columns",
    "data.delimited": "data.tabular.delimited",
    "data.digits": "data.datasets.digits",
    "data.encoding": "data.embeddings.encoding",
    "data.feature_cache": "data.embeddings.feature_cache",
    "data.folder": "data.datasets.folder",
    "data.food101n": "data.datasets.food101n",
    "data.formulas": "data.tabular.formulas",
    "data.layout": "data.datasets.layout",
    "data.numerals": "data.tabular.numerals",
    "data.published_labels": "data.datasets.published_labels",
    "data.table": "data.datasets.table",
    "data.table_files": "data.tabular.table_files",
    "data.table_inputs": "data.tabular.table_inputs",
    "data.torchvision_sets": "data.datasets.torchvision_sets",
    "models.encoders": "data.embeddings.encoders",
    "models.muon": "optim.muon",
    "models.schedules": "optim.schedules",
    "training.checkpoints": "runs.checkpoints",
    "training.coteaching": "methods.coteaching",
    "training.history": "runs.history",
    "training.lrt": "methods.lrt",
    "training.plus": "methods.plus",
    "training.results": "runs.results",
    "training.run_folder": "runs.run_folder",
    "training.wandb_report": "runs.wandb_report",
}


class MovedModules(MetaPathFinder, Loader):
    """Answers an import of an old name with the module itself, so that each class exists only once."""

    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
        is_moved = name.startswith(PREFIX) and name.removeprefix(PREFIX) in MOVED
        return ModuleSpec(name, self) if is_moved else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(PREFIX + MOVED[module.__name__.removeprefix(PREFIX)])
