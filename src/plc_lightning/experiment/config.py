"""Where the config files lie, and how a composed config becomes plain values."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

from hydra import compose, initialize_config_dir
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from plc_lightning.errors import InputError
from plc_lightning.experiment import resolvers

_PACKAGE = Path(__file__).parents[1]
#: The wheel carries the configs inside the package; a checkout has them at its top.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parents[1] / "conf"


def resolve(config: DictConfig) -> dict[str, Any]:
    try:
        return cast(dict[str, Any], OmegaConf.to_container(config, resolve=True, throw_on_missing=True))
    except MissingMandatoryValue as error:
        raise InputError(
            f"{error.full_key} has no default. Add {error.full_key}=... to the command."
        ) from None
    except OmegaConfBaseException as error:
        raise InputError(str(error).splitlines()[0]) from None


def resolve_with_method(config: DictConfig, overrides: Sequence[str]) -> dict[str, Any]:
    """The resolved config.

    With checks or votes, and no method named, its method is the one that learns from them.

    Hydra chooses its groups before it knows any value, so the config is composed a second time.
    """
    resolved = resolve(config)
    is_named = any(each.lstrip("+~").startswith(("method=", "experiment=")) for each in overrides)
    if is_named or resolved["method"].get("name") != "plc" or not resolvers.has_evidence(resolved["data"]):
        return resolved
    return resolve(compose("config", [*overrides, "method=plc_plus"]))


def compose_config(*overrides: str) -> dict[str, Any]:
    """The config that `plc-train` would run with these overrides."""
    try:
        with initialize_config_dir(str(CONF), version_base="1.3"):
            return resolve_with_method(compose("config", list(overrides)), overrides)
    except HydraException as error:
        raise InputError(str(error)) from None
