"""Train through wrong labels, and correct them. The names in `__all__` are the public API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from plc_lightning.cleaning.classifier import CleaningClassifier
    from plc_lightning.cleaning.clean import clean_labels
    from plc_lightning.comparing.compare import compare_models
    from plc_lightning.correction.rules import correct_labels
    from plc_lightning.data.loading.batches import Batch
    from plc_lightning.data.record import DataRecord, Split
    from plc_lightning.data.views import Augmentation
    from plc_lightning.methods.plus import PlusCorrection
    from plc_lightning.methods.semi_supervised import SemiSupervised
    from plc_lightning.models.averaged import Averaged
    from plc_lightning.models.losses import Loss
    from plc_lightning.noise.open_set import Replaced
    from plc_lightning.predicting.predictions import predict
    from plc_lightning.predicting.trained import load_network
    from plc_lightning.training.classifier import Classifier
    from plc_lightning.training.correction import LabelCorrection
    from plc_lightning.training.datamodule import NoisyLabelDataModule
    from plc_lightning.training.mixing import Mixer, Mixture
    from plc_lightning.training.notices import CorrectionWarning
    from plc_lightning.training.protocols import AddsExtraLoss, MixesInputs, PredictsLogits
    from plc_lightning.training.row_memory import RowMemory

__all__ = [
    "AddsExtraLoss",
    "Augmentation",
    "Averaged",
    "Batch",
    "Classifier",
    "CleaningClassifier",
    "CorrectionWarning",
    "DataRecord",
    "LabelCorrection",
    "Loss",
    "Mixer",
    "MixesInputs",
    "Mixture",
    "NoisyLabelDataModule",
    "PlusCorrection",
    "PredictsLogits",
    "Replaced",
    "RowMemory",
    "SemiSupervised",
    "Split",
    "clean_labels",
    "compare_models",
    "correct_labels",
    "load_network",
    "predict",
]

# Imported on first use: torch takes seconds to load, and `--help` should not wait for it.
_MODULES = {
    "AddsExtraLoss": "training.protocols",
    "MixesInputs": "training.protocols",
    "PredictsLogits": "training.protocols",
    "CorrectionWarning": "training.notices",
    "Batch": "data.loading.batches",
    "DataRecord": "data.record",
    "Split": "data.record",
    "PlusCorrection": "methods.plus",
    "Augmentation": "data.views",
    "Averaged": "models.averaged",
    "Replaced": "noise.open_set",
    "SemiSupervised": "methods.semi_supervised",
    "Classifier": "training.classifier",
    "Loss": "models.losses",
    "Mixer": "training.mixing",
    "Mixture": "training.mixing",
    "RowMemory": "training.row_memory",
    "LabelCorrection": "training.correction",
    "NoisyLabelDataModule": "training.datamodule",
    "clean_labels": "cleaning.clean",
    "CleaningClassifier": "cleaning.classifier",
    "compare_models": "comparing.compare",
    "correct_labels": "correction.rules",
    "load_network": "predicting.trained",
    "predict": "predicting.predictions",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
