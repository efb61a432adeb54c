"""What a job knows of the sweep that it is part of, and what it hands back to the sweeper."""

import logging
import os
import re
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode

from plc_lightning.errors import require
from plc_lightning.experiment.composing import parsed_override, search_path_in
from plc_lightning.experiment.config import CONF
from plc_lightning.runs.naming import key_list, run_folder_path, settings, value_at
from plc_lightning.runs.run_folder import RunFolder

#: Hydra tells a job only its own values. Every launcher passes the environment on.
_SWEPT = "PLC_SWEPT_KEYS"
#: Groups whose keys only some of a sweep's methods have.
_METHOD_GROUPS = ("method.", "loss.", "module.", "augment.")

log = logging.getLogger(__name__)


def note_swept_keys(arguments: list[str]) -> list[str]:
    """The arguments, with `table.tune=a,b` as the list that it means: Hydra would sweep it."""
    arguments = [re.sub(r"^table\.tune=([\w.]+(,[\w.]+)+)$", r"table.tune=[\1]", each) for each in arguments]
    os.environ[_SWEPT] = ",".join(_swept(arguments))
    return arguments


def with_command(config: dict[str, Any]) -> dict[str, Any]:
    """The config with `table.arguments`, which repeat this job, and `table.swept`, which its name shows."""
    hydra = HydraConfig.get()
    folders = [source.path for source in hydra.runtime.config_sources if source.provider == "command-line"]
    arguments = [
        *(f"--config-dir={folder.removeprefix('file://')}" for folder in folders),
        *search_path_in(hydra.overrides.hydra),
        *hydra.overrides.task,
    ]
    swept = []
    if hydra.mode == RunMode.MULTIRUN:
        in_file = [f"{key}={values}" for key, values in (hydra.sweeper.get("params") or {}).items()]
        swept = list(dict.fromkeys([*_swept(in_file), *key_list(os.environ.get(_SWEPT))]))
    _check_tuned_keys(config)
    return {**config, "table": {**config["table"], "arguments": arguments, "swept": swept}}


def own_config() -> list[str]:
    """The flags that name the command's whole config, if that is a file of the user's."""
    hydra = HydraConfig.get()
    folder = next(source.path for source in hydra.runtime.config_sources if source.provider == "main")
    is_ours = (hydra.job.config_name, Path(folder)) == ("config", CONF)
    return [] if is_ours else [f"--config-path={folder}", f"--config-name={hydra.job.config_name}"]


def objective(config: dict[str, Any]) -> float | None:
    """The last epoch's validation accuracy; for a sweeper that minimises (Optuna's default), its error."""
    result = RunFolder(run_folder_path(config)).result()
    accuracy = result["val_acc_last"] if result else None
    if not is_search():
        return accuracy
    require(accuracy is not None, "A search needs a validation split. Set data.val_fraction above 0.")
    assert accuracy is not None
    return as_objective(accuracy)


def is_search() -> bool:
    return (
        HydraConfig.get().mode == RunMode.MULTIRUN and HydraConfig.get().sweeper.get("direction") is not None
    )


def as_objective(accuracy: float) -> float:
    return accuracy if "maximize" in str(HydraConfig.get().sweeper.direction) else round(1 - accuracy, 7)


def search_seed(arguments: list[str]) -> list[str]:
    """A search's seed, by which one that was killed asks for the same trials again, and finds their run
    folders.
    """
    own_choices = ("hydra.sweeper.study_name=", "hydra.sweeper.sampler.seed=", "hydra/sweeper/sampler=grid")
    is_open = not any(each.lstrip("+").startswith(own_choices) for each in arguments)
    return ["hydra.sweeper.sampler.seed=0"] if "hydra/sweeper=optuna" in arguments and is_open else []


def _swept(arguments: list[str]) -> list[str]:
    return [
        each.key_or_group for each in map(parsed_override, arguments) if each and each.is_sweep_override()
    ]


def _check_tuned_keys(config: dict[str, Any]) -> None:
    for key in key_list(config["table"].get("tune")):
        if value_at(config, key, ...) is ...:
            hint = "".join(
                f" Did you mean {near}?" for near in get_close_matches(key, settings(config), 1, 0.85)
            )
            message = f"table.tune names {key}, which is not a setting of this run.{hint}"
            require(key.startswith(_METHOD_GROUPS), message)
            if hint:
                log.warning(message)
