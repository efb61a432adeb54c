"""The command that repeats a run, ready to paste into a shell."""

import json
import shlex
from typing import Any

from plc_lightning.errors import InputError
from plc_lightning.experiment.config import CONF, compose_config
from plc_lightning.reporting.runs import Run, flatten
from plc_lightning.runs.naming import PLACEMENT_KEYS
from plc_lightning.runs.run_folder import RunFolder

_GROUPS = ("data", "noise", "model", "method", "loss", "module", "optim")


def command_of(run: Run) -> str:
    arguments = run.arguments if run.arguments is not None else _from_config(run)
    kept = [each for each in arguments if not each.lstrip("+").startswith("table.")]
    return shlex.join(["plc-train", *kept])


def _from_config(run: Run) -> list[str]:
    """The arguments of a run that stored no command: the groups, then each value that is not theirs."""
    stored = dict(flatten(RunFolder(run.folder).config(), PLACEMENT_KEYS))
    names = {group: stored.get(f"{group}.name") for group in _GROUPS}
    arguments = [
        f"{group}={name}" for group, name in names.items() if (CONF / f"{group}/{name}.yaml").exists()
    ]
    arguments += [f"{key}={_typed(stored[key])}" for key in ("data.path", "noise.path") if key in stored]
    # A value can move the defaults of others, as the epochs move the warm-up. A second pass sets those back.
    for _ in range(2):
        try:
            usual = dict(flatten(compose_config(*arguments), PLACEMENT_KEYS))
        except InputError:
            usual = {}
        arguments += [
            f"{'' if key in usual else '++'}{key}={_typed(value)}"
            for key, value in stored.items()
            if usual.get(key) != value
        ]
    return list(dict.fromkeys(arguments))


def _typed(value: Any) -> str:
    """A value as Hydra reads it: JSON's numbers, lists and quoted strings are its own."""
    return json.dumps(value, ensure_ascii=False)
