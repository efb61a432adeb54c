"""Frozen pretrained encoders, by hub name or from a folder. Safetensors only; no model's code is run."""

import hashlib
import json
from collections.abc import Callable
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from plc_lightning.data.embeddings.devices import choose_device
from plc_lightning.errors import InputError, require
from plc_lightning.models.precision import has_fast_bf16

_MODEL_FILES = ("*.json", "*.safetensors", "*.txt", "*.model")
_TEXT_MODULES = {"Transformer", "Pooling", "Normalize", "Dense", "StaticEmbedding"}
#: DINOv2 takes any multiple of 14 pixels. Tiny images lose much accuracy below 154, and cost more above it.
_DINOV2_SMALL, _DINOV2_FULL = 154, 224


class _Pretrained:
    """Finds and checks the model's files at once, but loads it only when there is something to encode."""

    def __init__(self, name: str | Path, extra: str, packages: tuple[str, ...], device: str) -> None:
        require(
            all(map(find_spec, packages)),
            f"Encoding {extra} needs an optional part. Install it with: pip install 'plc-lightning[{extra}]'",
        )
        self.name = str(name)
        self.folder = _find(self.name)
        self.device = choose_device(device)

    def fingerprint(self) -> str:
        """Of the weights and settings, wherever they lie."""
        digest = hashlib.sha256()
        for path in sorted(path for pattern in _MODEL_FILES for path in self.folder.rglob(pattern)):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()

    def _settings(self, file_name: str) -> Any:
        path = self.folder / file_name
        try:
            return json.loads(path.read_bytes()) if path.is_file() else {}
        except ValueError as error:
            raise InputError(f"{path} is damaged ({error}). Fetch the encoder again.") from error

    def _load(self, load: Callable[[], nn.Module]) -> Any:
        try:
            return load().eval().requires_grad_(False).to(self.device)
        except Exception as error:  # Each library has its own kinds for a model that it cannot build.
            raise InputError(f"The encoder {self.name} cannot be loaded: {error}") from error

    def _autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=has_fast_bf16(self.device.type))


class ImageEncoder(_Pretrained):
    """A timm or transformers vision model: its class token if it has one, else its averaged last layer."""

    def __init__(self, name: str | Path, device: str = "auto") -> None:
        super().__init__(name, "images", ("transformers", "timm"), device)
        self._config = self._settings("config.json")
        self._is_timm = "pretrained_cfg" in self._config
        settings = self._config.get("pretrained_cfg") or self._settings("preprocessor_config.json")
        mean, std = (settings.get(key, settings.get(f"image_{key}")) for key in ("mean", "std"))
        require(
            mean and std,
            f"{name} is not an image encoder: it does not say how to normalise pixels. "
            "Give one such as facebook/dinov2-small or timm/resnet18.a1_in1k.",
        )
        self._mean, self._std = (torch.tensor(values).view(-1, 1, 1) for values in (mean, std))

    def input_size(self, image_side: int) -> int:
        """The size to resize to, for images whose shorter side is typically `image_side`."""
        if self._is_timm:
            return self._config["pretrained_cfg"]["input_size"][-1]
        if self._config.get("model_type", "").startswith("dinov2"):
            return _DINOV2_SMALL if image_side <= _DINOV2_SMALL else _DINOV2_FULL
        return self._config.get("vision_config", self._config).get("image_size", 224)

    def __call__(self, images: Tensor) -> Tensor:
        """uint8 (batch, 3, size, size) → float32 (batch, dimensions) on the CPU."""
        network = self._network
        pixels = (images.to(self.device) / 255 - self._mean.to(self.device)) / self._std.to(self.device)
        with torch.no_grad(), self._autocast():
            if self._is_timm:
                return network(pixels).float().cpu()
            hidden = network(pixel_values=pixels).last_hidden_state.float().cpu()
        if hidden.ndim == 4:
            return hidden.mean((2, 3))
        # Not `pooler_output`: in a checkpoint saved for classification, the pooler's weights are random.
        has_token = any(key.endswith(("cls_token", "class_embedding")) for key in network.state_dict())
        return hidden[:, 0] if has_token else hidden.mean(1)

    @cached_property
    def _network(self) -> Any:
        return self._load(self._load_timm if self._is_timm else self._load_transformers)

    def _load_timm(self) -> nn.Module:
        import timm
        from safetensors.torch import load_file

        network = timm.create_model(f"local-dir:{self.folder}", pretrained=False)
        network.load_state_dict(load_file(self.folder / "model.safetensors"))
        network.reset_classifier(0)
        return network

    def _load_transformers(self) -> nn.Module:
        from transformers import AutoModel

        network = AutoModel.from_pretrained(self.folder, use_safetensors=True, trust_remote_code=False)
        return getattr(network, "vision_model", network).float()


class TextEncoder(_Pretrained):
    """A sentence-transformers model. Text past the model's own length limit is cut off."""

    def __init__(self, name: str | Path, device: str = "auto") -> None:
        super().__init__(name, "text", ("sentence_transformers",), device)
        require(
            not {"pretrained_cfg", "num_channels"} & set(self._settings("config.json")),
            f"{name} encodes images, not text. Give one such as sentence-transformers/all-MiniLM-L6-v2.",
        )
        # From a folder, sentence-transformers imports whichever classes this file names.
        for kind in (module["type"] for module in self._settings("modules.json")):
            require(
                kind.startswith("sentence_transformers.") and kind.rpartition(".")[2] in _TEXT_MODULES,
                f"{name} needs code of its own ({kind}), which is never run. Choose another encoder.",
            )

    def __call__(self, texts: list[str]) -> Tensor:
        """→ float32 (batch, dimensions) on the CPU."""
        network = self._network
        with self._autocast():
            return network.encode(texts, convert_to_tensor=True, show_progress_bar=False).float().cpu()

    @cached_property
    def _network(self) -> Any:
        from sentence_transformers import SentenceTransformer

        options = {"trust_remote_code": False, "model_kwargs": {"use_safetensors": True}}
        return self._load(lambda: SentenceTransformer(str(self.folder), device="cpu", **options))


def _find(name: str) -> Path:
    folder = Path(name).expanduser()
    if not folder.is_dir():
        folder = _fetch(name)
    pickled = {path.parent for path in folder.rglob("pytorch_model*.bin")}
    safe = {path.parent for path in folder.rglob("*.safetensors")}
    require(
        safe and pickled <= safe,
        f"The encoder {name} lacks .safetensors weights. Other formats are pickles, which can run code, "
        "and are never loaded. Choose another encoder, or convert this one.",
    )
    return folder


def _fetch(name: str) -> Path:
    """A copy fetched earlier comes first: it needs no network, and features do not drift with the hub."""
    from huggingface_hub import snapshot_download

    files: dict[str, Any] = {
        "allow_patterns": list(_MODEL_FILES),
        "ignore_patterns": ["onnx/*", "openvino/*"],
    }
    try:
        folder = Path(snapshot_download(name, local_files_only=True, **files))
        if any(folder.rglob("*.safetensors")):
            return folder
    except (OSError, ValueError):
        pass
    try:
        return Path(snapshot_download(name, **files))
    except Exception as error:  # The hub's errors, and those of whichever HTTP client it uses.
        raise InputError(
            f"The encoder {name} is not a folder, and could not be fetched from the Hugging Face hub "
            f"({str(error).strip().splitlines()[0]}). Check the name, or give a folder that holds the model."
        ) from error
