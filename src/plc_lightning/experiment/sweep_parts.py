"""Split a sweep in which some options lack a key that it sets, as Standard lacks `method.delta`."""

import argparse
from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_dir
from hydra.core.override_parser.types import Override, OverrideType
from hydra.errors import HydraException
from omegaconf import OmegaConf

from plc_lightning.experiment.composing import parsed_override, searching
from plc_lightning.experiment.config import CONF
from plc_lightning.runs.naming import value_at

#: A swept group → the groups whose keys depend on its option.
_DECIDES = {
    "method": ("method.", "loss.", "module.", "augment."),
    **{name: (f"{name}.",) for name in ("noise", "model", "loss", "module", "optim", "augment")},
}


def sweep_parts(arguments: list[str]) -> list[list[str]]:
    """The arguments of each part. A key that no option has stays, for Hydra to refuse."""
    overrides = {text: each for text in arguments if (each := parsed_override(text))}
    for text, swept in overrides.items():
        if swept.key_or_group not in _DECIDES or not swept.is_choice_sweep():
            continue
        keys = [
            each
            for each, override in overrides.items()
            if override.type == OverrideType.CHANGE
            and override.key_or_group.startswith(_DECIDES[swept.key_or_group])
        ]
        lacking: dict[frozenset[str], list[str]] = {}
        for option in swept.sweep_string_iterator() if keys else ():
            config = _composed(arguments, overrides, f"{swept.key_or_group}={option}")
            if config is None:
                return [arguments]
            absent = frozenset(
                each for each in keys if value_at(config, overrides[each].key_or_group, ...) is ...
            )
            lacking.setdefault(absent, []).append(option)
        if len(lacking) > 1 and not frozenset.intersection(*lacking):
            parts = (
                [
                    f"{swept.key_or_group}={','.join(options)}" if each == text else each
                    for each in arguments
                    if each not in absent
                ]
                for absent, options in lacking.items()
            )
            return [smaller for part in parts for smaller in sweep_parts(part)]
    return [arguments]


def _composed(arguments: list[str], overrides: dict[str, Override], option: str) -> Any:
    """The config with `option`, and the first option of each other group.

    None if Hydra has a fault to report.
    """
    flags = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    flags.add_argument("--config-dir", "-cd")
    folder = flags.parse_known_args(arguments)[0].config_dir
    groups = [
        f"{each.get_key_element()}={next(each.sweep_string_iterator())}" if each.is_choice_sweep() else text
        for text, each in overrides.items()
        if "." not in each.key_or_group
        and not each.is_hydra_override()
        and each.key_or_group != option.partition("=")[0]
    ]
    search = searching(arguments, [Path(folder)] if folder else [])
    try:
        with initialize_config_dir(str(CONF), version_base="1.3"):
            return OmegaConf.to_container(compose("config", [*search, *groups, option]))
    except HydraException:
        return None
