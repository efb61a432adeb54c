"""`plc-train`: a Hydra app that runs one job, or a sweep with `-m`."""

import logging
import os
import re
import sys
import time
import warnings
from collections import defaultdict
from functools import cache
from string import Template
from typing import Any

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from plc_lightning.cli.startup import loading_libraries
from plc_lightning.errors import DivergedError, InputError
from plc_lightning.experiment.composing import search_path_in
from plc_lightning.experiment.config import CONF, resolve_with_defaults
from plc_lightning.experiment.finished import skip_at_once
from plc_lightning.experiment.quoting import as_hydra_reads
from plc_lightning.experiment.sweep_parts import sweep_parts
from plc_lightning.experiment.sweeps import (
    as_objective,
    is_search,
    note_swept_keys,
    objective,
    own_config,
    search_seed,
    with_command,
)
from plc_lightning.runs.pipes import say


def train(config: DictConfig) -> float | None:
    """Run one job, and return what a sweeper such as Optuna optimises."""
    _log_plainly()
    typed, is_sweep = HydraConfig.get().overrides, HydraConfig.get().mode == RunMode.MULTIRUN
    arguments = [*own_config(), *search_path_in(typed.hydra), *typed.task]

    @cache
    def compose(*more: str) -> dict[str, Any]:
        composed = hydra.compose("config", [*arguments, *more]) if more else config
        return with_command(resolve_with_defaults(composed, [*arguments, *more]))

    try:
        # Neither a wrong key nor a finished run should wait for torch.
        if skip_at_once(compose(), is_sweep):
            return objective(compose())
        with loading_libraries():
            from plc_lightning.experiment.shipping import train_to_ship

        warnings.showwarning = _show_warning
        return objective(train_to_ship(compose, arguments, is_sweep))
    except Exception as error:
        # A sweep goes on after a failed job, and Hydra reports only the first, at the very end.
        if is_sweep:
            print(
                f"Job failed ({' '.join(typed.task)}): {error}",
                file=sys.stderr,
                flush=True,
            )
        if isinstance(error, DivergedError) and is_search():
            return as_objective(0.0)
        raise


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    """Print a warning on a line of its own, above any progress bar."""
    from tqdm import tqdm  # Late, so that --help does not wait for it.

    tqdm.write(f"Warning: {message}", sys.stderr)


def _log_plainly() -> None:
    """Keep other libraries' logs quiet: Hydra would print them among the results, as its own."""
    logging.getLogger("hydra").setLevel(logging.INFO)
    logging.getLogger().setLevel(logging.WARNING)
    ours = logging.getLogger("plc_lightning")
    ours.handlers, ours.propagate = [logging.StreamHandler()], False
    ours.setLevel(logging.INFO)


def _help() -> str:
    """The help that Hydra prints, but sooner: it copies its whole repository for each group that it lists."""
    with hydra.initialize_config_dir(str(CONF), version_base="1.3"):
        config = hydra.compose("config", return_hydra_config=True)
    groups: dict[str, list[str]] = defaultdict(list)
    for option in sorted(CONF.glob("*/**/*.yaml"), key=lambda path: (path.parent, path.stem)):
        groups[option.parent.relative_to(CONF).as_posix()].append(option.stem)
    listing = "".join(f"{name}: {', '.join(groups[name])}\n" for name in groups if "hydra" not in name)
    keys = OmegaConf.to_yaml(OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"]))
    return Template(config.hydra.help.template).substitute(APP_CONFIG_GROUPS=listing, CONFIG=keys)


def main() -> None:
    if sys.argv[1:] in (["--help"], ["-h"]):
        say(_help())
        return
    # Hydra then leaves errors to us, so that those a user can fix come with no traceback.
    os.environ["HYDRA_FULL_ERROR"] = "1"
    if {"-m", "--multirun"} & set(sys.argv) and {"-c", "--cfg"} & set(sys.argv):
        sys.exit("plc-train: --cfg shows one job. Leave out -m, and give each key one value.")
    arguments = note_swept_keys(_with_data_group([*map(as_hydra_reads, sys.argv[1:])]))
    for override in search_seed(arguments):
        arguments = _beside_overrides(arguments, override)
    parts = sweep_parts(arguments) if {"-m", "--multirun"} & set(arguments) else [arguments]
    if len(parts) > 1:
        # One name for all the parts, by which wandb groups their runs.
        name = time.strftime("sweep-%Y%m%d-%H%M%S")
        parts = [
            _beside_overrides(part, f"hydra.sweep.dir=${{out}}/.sweeps/part-{number}/{name}")
            for number, part in enumerate(parts)
        ]
    # Only the jobs of one command share their data: the files may have changed since an earlier one.
    if inputs := sys.modules.get("plc_lightning.experiment.inputs"):
        inputs.forget_data()
    faults = []
    for sys.argv[1:] in parts:
        try:
            hydra.main(config_path=str(CONF), config_name="config", version_base="1.3")(train)()
        except (InputError, HydraException, OmegaConfBaseException, OSError) as error:
            faults.append(f"plc-train: {_explained(error)}")
    if faults:
        sys.exit("\n".join(faults))


def _beside_overrides(arguments: list[str], override: str) -> list[str]:
    place = next(place for place, each in enumerate(arguments) if "=" in each and not each.startswith("-"))
    return [*arguments[:place], override, *arguments[place:]]


def _with_data_group(arguments: list[str]) -> list[str]:
    """The arguments with `data=table` beside a lone `data.path=`, as Hydra wants overrides side by side."""
    keys = [each.lstrip("+").partition("=")[0] for each in arguments]
    if "data.path" not in keys or {"data", "experiment", "--config-name", "-cn"} & set(keys):
        return arguments
    place = keys.index("data.path")
    return [*arguments[:place], "data=table", *arguments[place:]]


def _explained(error: Exception) -> str:
    """Hydra's error in plainer words. For an unknown key it advises a `+`, which is seldom the cure."""
    if unknown := re.match(r"Could not override '(.+?)'\.\s+To append to your config", str(error)):
        return (
            f"This config has no key {unknown[1]}. Check its spelling, and that the method, noise or data "
            "set that you chose has it. `--cfg job` lists the keys; a + adds one."
        )
    return str(error)


if __name__ == "__main__":
    main()
