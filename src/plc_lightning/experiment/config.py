"""Where the config files lie, and how a composed config becomes plain values."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

from hydra import compose, initialize_config_dir
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from plc_lightning.errors import InputError
from plc_lightning.experiment import resolvers
from plc_lightning.experiment.composing import (
    METHOD_GROUPS,
    compose_leniently,
    own_settings,
    with_own_settings,
)
from plc_lightning.migrations import former_overrides
from plc_lightning.runs.naming import run_folder_path, settings
from plc_lightning.runs.run_folder import INPUTS, RunFolder

_PACKAGE = Path(__file__).parents[1]
#: The wheel carries the configs inside the package; a checkout has them at its top.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parents[1] / "conf"
#: A command that sets any of these has chosen its own method, or its own network.
METHOD_KEYS = ("method", "experiment", "--config-name")
NETWORK_KEYS = ("model", "optim", "module", "loss", "augment", "recipe", "callbacks", "noise")


def resolve(config: DictConfig) -> dict[str, Any]:
    try:
        return cast(dict[str, Any], OmegaConf.to_container(config, resolve=True, throw_on_missing=True))
    except MissingMandatoryValue as error:
        raise InputError(
            f"{error.full_key} has no default. Add {error.full_key}=... to the command."
        ) from None
    except OmegaConfBaseException as error:
        raise InputError(str(error).splitlines()[0]) from None


def names_any(overrides: Sequence[str], keys: Sequence[str]) -> bool:
    """Whether a command sets one of these groups, or a key in one."""
    return any(re.split(r"[.=@]", each.lstrip("+~"))[0] in keys for each in overrides)


def resolve_with_defaults(config: DictConfig, overrides: Sequence[str]) -> dict[str, Any]:
    """The resolved config. A user's own data gets our best method and network, unless they name others.

    Hydra chooses its groups before it knows any value, so the config is composed a second time.
    """
    if names_any(overrides, ["--config-name"]):
        return resolve(config)
    resolved, chosen = resolve(with_own_settings(config, overrides)), []
    if own := _keys_of_method(resolved, overrides):
        resolved["table"]["of_method"] = own
    data, is_plc = resolved["data"], resolved["method"].get("name") == "plc"
    is_named = any(each.lstrip("+~").startswith(("method=", "experiment=")) for each in overrides)
    if is_plc and not is_named and resolvers.has_evidence(data):
        chosen.append("method=plc_plus")
        resolved = resolve(compose("config", [*chosen, *overrides]))
    if former := _released_run(resolved, [*chosen, *overrides]):
        return former
    if is_plc and data["name"] in ("table", "folder") and not names_any(overrides, METHOD_KEYS):
        is_open = resolved["model"]["name"] == "mlp" and not names_any(overrides, NETWORK_KEYS)
        return resolve(compose("config", ["method=plc_plus", *["model=tabular"] * is_open, *overrides]))
    return resolved


def _keys_of_method(resolved: dict[str, Any], overrides: Sequence[str]) -> dict[str, Any]:
    """The settings that a method's own file decides, each with the value that Standard has in its place.

    By those values, a table puts the run into Standard's row.
    """
    own, _ = own_settings(overrides)
    keys: dict[str, Any] = {
        f"{part}.name": None for part in ("loss", "module") if "name" in own.get(part, {})
    }
    if own.keys() - set(METHOD_GROUPS):
        plain = ["method=standard" if each.startswith("method=") else each for each in overrides]
        ours, usual = settings(resolved), settings(resolve(compose_leniently(plain)[0]))
        differing = (key for key in ours | usual if ours.get(key) != usual.get(key))
        keys |= {
            key: usual.get(key)
            for key in differing
            if key.partition(".")[0] not in (*METHOD_GROUPS, "noise", "seed")
        }
    return keys


def _released_run(resolved: dict[str, Any], overrides: Sequence[str]) -> dict[str, Any] | None:
    """The config with the defaults of release 0.2, if `out` holds a run that the same command began then."""
    former = former_overrides(resolved)
    if "path" not in resolved["data"] and not former:
        return None
    if former:
        try:
            resolved = resolve(compose("config", [*former, *overrides]))
        except HydraException:  # The command has a key that did not exist then.
            return None
    folder = RunFolder(run_folder_path(resolved))
    if not (folder.path / "config.yaml").exists() or (folder.read(INPUTS) or {}).get("format_version", 1) > 1:
        return None
    # A cleaning folder's run is followed by newer ones in any case.
    return None if resolvers.is_cleaned(resolved["data"]) and folder.result() else resolved


def compose_config(*overrides: str) -> dict[str, Any]:
    """The config that `plc-train` would run with these overrides."""
    try:
        with initialize_config_dir(str(CONF), version_base="1.3"):
            return resolve_with_defaults(compose("config", list(overrides)), overrides)
    except HydraException as error:
        raise InputError(str(error)) from None
