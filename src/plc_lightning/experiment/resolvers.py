"""The few calculations that the configs need. Importing this module registers them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from plc_lightning.errors import require

#: The shares of wrong labels that CIFAR-N's authors report.
_CIFAR_N_RATES = {"aggre_label": 0.09, "worse_label": 0.4, "noisy_label": 0.4, "clean_label": 0.0}
_CIFAR_N_RANDOM_RATE = 0.18
_UNKNOWN_RATE = 0.2


def share_of_epochs(share: float, *, _root_: DictConfig) -> int:
    epochs = _root_.trainer.max_epochs
    if epochs == "auto":  # A fine-tuning may have only two.
        return 0
    require(isinstance(epochs, int) and epochs >= 1, f"trainer.max_epochs must be 1 or more, not {epochs!r}.")
    return max(1, round(share * epochs))


def pixels_else(on_pixels: float, on_features: float, *, _root_: DictConfig) -> float:
    data = _root_.data
    return on_features if data.features or data.encoder or data.name == "table" else on_pixels


def on_frozen_features(*, _root_: DictConfig) -> bool | None:
    return None if _root_.data.get("_raw_texts") or _root_.data.get("_raw_images") else True


def has_evidence(data: Mapping[Any, Any]) -> bool:
    return any(map(data.get, ("trusted", "votes", "annotator_column", "probs"))) or is_cleaned(data)


def unless_labels_are_doubted(
    split: str, fraction: float, always: bool = False, *, _root_: DictConfig
) -> float:
    data = _root_.data
    if not (always or has_evidence(data)):
        return fraction
    from plc_lightning.data.datasets.holdout import named_splits  # Late, for --help.

    declared: list[Any] = [
        OmegaConf.to_container(each) if OmegaConf.is_list(each) else each
        for each in (data.get("score_on_true_labels"), data.clean)
    ]
    is_right = any(split in named_splits(each, "A list of splits") for each in declared)
    return fraction if is_right and not is_cleaned(data) else 0


def is_cleaned(data: Mapping[Any, Any]) -> bool:
    if not (data.get("path") and (folder := Path(str(data["path"])).expanduser()).is_dir()):
        return False
    from plc_lightning.cleaning.folder.files import is_cleaning_folder  # Late, for --help.

    return is_cleaning_folder(folder)


def hybrid_else(hybrid: float, otherwise: float, *, _root_: DictConfig) -> float:
    return hybrid if "extra" in _root_.noise else otherwise


def sweep_name() -> str | None:
    """The name that the jobs of one sweep share. None outside a sweep."""
    if HydraConfig.initialized() and HydraConfig.get().mode == RunMode.MULTIRUN:
        return Path(HydraConfig.get().runtime.output_dir).parent.name
    return None


def nominal_noise_rate(*, _root_: DictConfig) -> float:
    """What the config says of the noise. It never looks at a true label."""
    noise = _root_.noise
    if noise.name == "cifar_n":
        return _CIFAR_N_RATES.get(noise.key, _CIFAR_N_RANDOM_RATE)
    extra = noise.extra.rate if "extra" in noise else 0
    return round(1 - (1 - noise.get("rate", _UNKNOWN_RATE)) * (1 - extra), 4)


def nominal_right_share(*, _root_: DictConfig) -> float:
    return max(0.05, round(1 - nominal_noise_rate(_root_=_root_), 4))


for _resolver in (
    share_of_epochs,
    pixels_else,
    on_frozen_features,
    unless_labels_are_doubted,
    hybrid_else,
    sweep_name,
    nominal_noise_rate,
    nominal_right_share,
):
    OmegaConf.register_new_resolver(_resolver.__name__, _resolver, replace=True)
