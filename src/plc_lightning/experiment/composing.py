"""Compose the configs of many jobs quickly, and give a method what its own file sets."""

import copy
import json
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from hydra import compose
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, OverrideType
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf, open_dict

#: The groups that are a method's in any case. All others are shared with the methods beside it in a table.
METHOD_GROUPS = ("method", "loss", "module", "callbacks")
SEARCH_PATH = "hydra.searchpath="


@cache
def parsed_override(argument: str) -> Override | None:
    """An argument as Hydra parses it. None for a flag, or a mistake that Hydra will report."""
    try:
        return OverridesParser.create().parse_override(argument)
    except HydraException:
        return None


def search_path_in(overrides: Iterable[str]) -> list[str]:
    return [each for each in overrides if each.lstrip("+").startswith(SEARCH_PATH)]


def searching(overrides: Iterable[str], folders: Iterable[Path]) -> list[str]:
    """An override that adds these folders to any search path that the `overrides` give."""
    typed: list[Any] = [each.value() for each in map(parsed_override, search_path_in(overrides)) if each]
    places = [*(f"file://{each.expanduser().resolve()}" for each in folders), *(typed[-1] if typed else ())]
    return [f"{SEARCH_PATH}{json.dumps(places, ensure_ascii=False)}"] if places else []


def compose_leniently(overrides: Sequence[str]) -> tuple[DictConfig, list[str]]:
    """The config of a job, and the overrides that were left out because it lacks their keys.

    Composing takes a quarter of a second, so jobs that differ only in plain values share it.
    """
    values = {text: each for text in overrides if (each := _plain_value(text))}
    choices = [text for text in overrides if text not in values]
    config = _composed("config", choices)
    del config["hydra"]
    config = with_own_settings(config, choices)
    lacking = [text for text, each in values.items() if not _has(config, each.key_or_group)]
    for text, each in values.items():
        if text not in lacking:
            OmegaConf.update(config, each.key_or_group, each.value())
    return config, lacking


def own_settings(overrides: Sequence[str]) -> tuple[dict[str, Any], list[str]]:
    """What the file of the command's method sets, and the groups that it picks. The command's groups win."""
    named = [each for each in overrides if each.startswith("method=")]
    if not named:
        return {}, []
    alone = _composed("method_alone", [*search_path_in(overrides), named[-1]])
    typed = {each.lstrip("+~").partition("=")[0].partition("@")[0] for each in overrides}
    picked = [key.partition("@")[0] for key, option in alone.pop("hydra").runtime.choices.items() if option]
    own: Any = OmegaConf.to_container(alone)
    return {key: value for key, value in own.items() if key not in typed}, picked


def with_own_settings(config: DictConfig, overrides: Sequence[str]) -> DictConfig:
    """The config with its method's own settings over those of any experiment, which Hydra composes later."""
    own, picked = own_settings(overrides)
    own = {key: value for key, value in own.items() if key not in METHOD_GROUPS}
    if not own:
        return config
    config = copy.deepcopy(config)
    with open_dict(config):
        for key, value in own.items():
            OmegaConf.update(config, key, value, merge=key not in picked, force_add=True)
        for each in filter(None, map(parsed_override, overrides)):
            if each.key_or_group.partition(".")[0] in own and not each.is_delete():
                OmegaConf.update(config, each.key_or_group, each.value(), force_add=True)
    return config


def _plain_value(text: str) -> Override | None:
    each = parsed_override(text)
    if each is None or each.type != OverrideType.CHANGE or each.is_hydra_override() or each.package:
        return None
    is_group = any(source.is_group(each.key_or_group) for source in _sources())
    return None if is_group else each


def _has(config: DictConfig, key: str) -> bool:
    parent, _, name = key.rpartition(".")
    node = OmegaConf.select(config, parent) if parent else config
    return name in node.keys() if isinstance(node, DictConfig) else OmegaConf.is_list(node)  # noqa: SIM118


def _sources() -> list[Any]:
    return GlobalHydra.instance().config_loader().get_sources()


def _composed(name: str, overrides: Sequence[str]) -> DictConfig:
    config = copy.deepcopy(_cached(name, tuple(overrides), tuple(each.path for each in _sources())))
    OmegaConf.set_struct(config, None)
    return config


@cache
def _cached(name: str, overrides: tuple[str, ...], folders: tuple[str, ...]) -> DictConfig:
    config = compose(name, list(overrides), return_hydra_config=True)
    # The rest of Hydra's own config would be most of each copy.
    OmegaConf.update(config, "hydra", {"runtime": {"choices": config.hydra.runtime.choices}}, merge=False)
    return config
