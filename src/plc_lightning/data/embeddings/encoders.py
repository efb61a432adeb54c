"""Frozen pretrained encoders. The library that owns a model pools its outputs and applies its prompt."""

import re
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from plc_lightning.atomic import write_text
from plc_lightning.data.embeddings.eight_bits import RowByRow, quantised
from plc_lightning.data.embeddings.pretrained import Pretrained
from plc_lightning.errors import require
from plc_lightning.models.pieces import in_pieces
from plc_lightning.models.pretrained import uncut_tokens
from plc_lightning.models.tracing import plain_tokenizer, write_graph

_TEXT_MODULES = {"Transformer", "Pooling", "Normalize", "Dense", "StaticEmbedding"}
_PROMPTS_FILE = "config_sentence_transformers.json"
#: A CPU is fastest on a batch that stays in its caches.
_CPU_TEXTS = 16
#: DINOv2 takes any multiple of 14 pixels. Tiny images lose much accuracy below 154, and cost more above it.
_DINOV2_SMALL, _DINOV2_FULL = 154, 224
#: E5's authors ask for this prefix on every text that serves as features, but its files do not say so.
_E5_NAME, _E5_PROMPT = re.compile(r"(?i)(^|[/_-])e5[_-](small|base|large)(?!.*instruct)"), "query: "


class ImageEncoder(Pretrained):
    """A timm or transformers vision model, or an image-text model such as SigLIP."""

    def __init__(self, name: str | Path, device: str = "auto", fast: bool = False) -> None:
        super().__init__(name, "images", ("transformers", "timm", "onnxruntime"), device, fast)
        self._is_timm = "pretrained_cfg" in self._config
        self._is_dinov2 = self._config.get("model_type", "").startswith("dinov2")
        self.reads_text = {"text_config", "vision_config"} <= set(self._config)
        settings = (
            self._config.get("pretrained_cfg")
            or self._settings("preprocessor_config.json")
            or self._settings("processor_config.json").get("image_processor", {})
        )
        mean, std = (settings.get(key, settings.get(f"image_{key}")) for key in ("mean", "std"))
        require(
            mean and std,
            f"{name} is not an image encoder: it does not say how to normalise pixels. "
            "Give one such as facebook/dinov2-small or timm/resnet18.a1_in1k.",
        )
        self._mean, self._std = (torch.tensor(values).view(-1, 1, 1) for values in (mean, std))
        if not (self._is_timm or self._is_dinov2):
            self.variant.append("pooled")  # A cache may hold these models' other outputs.
        self._sessions: dict[int, RowByRow] = {}

    def input_size(self, image_side: int) -> int:
        """The size to resize to, for images whose shorter side is typically `image_side`."""
        if self._is_timm:
            return self._config["pretrained_cfg"]["input_size"][-1]
        if self._is_dinov2:
            return _DINOV2_SMALL if image_side <= _DINOV2_SMALL else _DINOV2_FULL
        return self._config.get("vision_config", self._config).get("image_size", 224)

    def __call__(self, images: Tensor) -> Tensor:
        """uint8 (batch, 3, size, size) → float32 (batch, dimensions) on the CPU."""
        if self.has_eight_bits:
            if (size := images.shape[-1]) not in self._sessions:
                self._sessions[size] = RowByRow(self.eight_bit_graph(size))
            return self._sessions[size](images.numpy())
        network = self.network
        with self._inference():
            return self._features(network, images.to(self.device))

    def write_graph(self, path: Path, size: int) -> None:
        """The ONNX graph leads from one image's `pixels`, uint8 (1, 3, size, size), to its `features`."""
        example = {"pixels": torch.zeros(1, 3, size, size, dtype=torch.uint8)}
        write_graph(path, self.network, partial(self._features, self.network), example, "features", {})

    def eight_bit_graph(self, size: int) -> Path:
        return quantised(self._cached_file(f"-{size}px.onnx"), partial(self.write_graph, size=size))

    def _features(self, network: Any, images: Tensor) -> Tensor:
        pixels = (images / 255 - self._mean.to(self.device)) / self._std.to(self.device)
        if self._is_timm:
            return _pooled(network(pixels))
        if self.reads_text:
            return _pooled(network.get_image_features(pixel_values=pixels))
        # A masked autoencoder shuffles its patches even when it hides none.
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)
            return _pooled(network(pixel_values=pixels))

    def encode_captions(self, texts: list[str]) -> Tensor:
        """Texts → float32 (batch, dimensions) on the CPU, in the space of the images. Needs `reads_text`."""
        # SigLIP pools the last position, and was trained with full padding.
        tokens = self._tokenizer(texts, padding="max_length", truncation=True, return_tensors="pt")
        network = self.network
        with self._inference():
            return _pooled(network.get_text_features(**tokens.to(self.device)))

    @cached_property
    def _tokenizer(self) -> Any:
        from transformers import AutoTokenizer

        with self._loading():
            length = self.network.config.text_config.max_position_embeddings
            return AutoTokenizer.from_pretrained(
                self.folder, trust_remote_code=False, model_max_length=length
            )

    @cached_property
    def network(self) -> Any:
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

        options = {"mask_ratio": 0.0} if self._config.get("model_type") == "vit_mae" else {}
        network, report = AutoModel.from_pretrained(
            self.folder, use_safetensors=True, trust_remote_code=False, output_loading_info=True, **options
        )
        # A checkpoint that was saved for classification has no pooler, and would get a random one.
        if any(key.startswith("pooler.") for key in report["missing_keys"]):
            network.pooler = None
        return network.float()


def _pooled(output: Any) -> Tensor:
    """A transformer with no pooler gives its class token, as its library's classification head takes it."""
    pooled = output if isinstance(output, Tensor) else getattr(output, "pooler_output", None)
    if pooled is None:
        hidden = output.last_hidden_state
        pooled = hidden[:, 0] if hidden.ndim == 3 else hidden.mean((2, 3))
    return pooled.flatten(1).float().cpu()


class TextEncoder(Pretrained):
    """A sentence-transformers model."""

    def __init__(self, name: str | Path, device: str = "auto", fast: bool = False) -> None:
        super().__init__(name, "text", ("sentence_transformers", "onnxruntime"), device, fast)
        require(
            not {"pretrained_cfg", "num_channels", "vision_config"} & set(self._config),
            f"{name} encodes images, not text. Give one such as sentence-transformers/all-MiniLM-L6-v2.",
        )
        # From a folder, sentence-transformers imports whichever classes this file names.
        for kind in (module["type"] for module in self._settings("modules.json")):
            require(
                kind.startswith("sentence_transformers.") and kind.rpartition(".")[2] in _TEXT_MODULES,
                f"{name} needs code of its own ({kind}), which is never run. Choose another encoder.",
            )
        #: What goes before every text.
        self.prompt = self._choose_prompt()
        if self.prompt and not self._settings(_PROMPTS_FILE).get("default_prompt_name"):
            self.variant.append("prompted")

    @property
    def is_static(self) -> bool:
        """Whether the model is a table of word vectors, which has no limit on a text's length."""
        kinds = [module["type"] for module in self._settings("modules.json")]
        return not self._config or any(kind.endswith("StaticEmbedding") for kind in kinds)

    def __call__(self, texts: list[str], batch_size: int | None = None) -> Tensor:
        """Texts → float32 (batch, dimensions) on the CPU. Text past the model's length limit is cut off."""
        if self.has_eight_bits:
            return self._session(first for first, *_ in self._pieces(texts))
        network = self.network
        with self._inference():
            features = network.encode(
                texts,
                prompt=self.prompt or None,
                batch_size=batch_size or (_CPU_TEXTS if self.device.type == "cpu" else len(texts)),
                convert_to_tensor=True,
                show_progress_bar=False,
            )
        return features.float().cpu()

    def encode_whole(self, texts: list[str]) -> Tensor:
        """A text past the limit gets the mean of its pieces' features, each weighed by its tokens."""
        features = self(texts).clone()
        for row, pieces in enumerate([] if self.is_static else self._pieces(texts)):
            if len(pieces) > 1:
                weights = torch.tensor([float(len(each)) for each in pieces])
                features[row] = weights @ self.of_pieces(pieces) / weights.sum()
        return features

    def of_pieces(self, pieces: list[np.ndarray]) -> Tensor:
        if self.has_eight_bits:
            return self._session(pieces)
        with self._inference():
            tokens = (torch.from_numpy(each)[None].to(self.device) for each in pieces)
            return torch.cat([*map(self.of_tokens, tokens)]).float().cpu()

    def of_tokens(self, tokens: Tensor) -> Tensor:
        first, *others = self.network
        inputs, mask = {"input_ids": tokens}, {"attention_mask": torch.ones_like(tokens)}
        # Traced without a mask, a model loses its sliding window. The 8-bit ones have none to lose.
        outputs = first(inputs if self.has_eight_bits else inputs | mask) | mask
        for module in others:
            outputs = module(outputs)
        return outputs["sentence_embedding"]

    def write_graph(self, path: Path) -> None:
        """The ONNX graph leads from the `tokens` of one text, int64 (1, length), to its `features`."""
        example = {"tokens": torch.ones(1, 5, dtype=torch.int64)}
        write_graph(path, self.network, self.of_tokens, example, "features", {1: "length"})

    def eight_bit_graph(self) -> Path:
        return quantised(self._cached_file(".onnx"), self.write_graph)

    def tokenizer_file(self) -> Path:
        """The tokenizer as a file for the `tokenizers` library alone, which loads in a moment."""
        if not (path := self._cached_file("-tokenizer.json")).exists():
            write_text(path, plain_tokenizer(self.network.tokenizer, self.network.max_seq_length))
        return path

    def _pieces(self, texts: list[str]) -> list[list[np.ndarray]]:
        tokenise, limit = self._tokenizer
        cut = in_pieces(tokenise, [(self.prompt + text).strip() for text in texts], limit)
        return [[np.array(piece, np.int64) for piece in pieces] for pieces in cut]

    @cached_property
    def _tokenizer(self) -> tuple[Callable[[list[str]], list[list[int]]], int]:
        """What gives all of each text's tokens, and how many the model takes. 8 bits need no network."""
        if not self.has_eight_bits:
            return partial(uncut_tokens, self.network.tokenizer), self.network.max_seq_length
        from tokenizers import Tokenizer

        plain = Tokenizer.from_file(str(self.tokenizer_file()))
        limit = (plain.truncation or {})["max_length"]
        plain.no_truncation()
        return lambda texts: [each.ids for each in plain.encode_batch(texts)], limit

    @cached_property
    def _session(self) -> RowByRow:
        return RowByRow(self.eight_bit_graph())

    def _choose_prompt(self) -> str:
        settings = self._settings(_PROMPTS_FILE)
        if default := settings.get("default_prompt_name"):
            return settings["prompts"][default]
        prompts = {name.lower(): text for name, text in (settings.get("prompts") or {}).items()}
        is_e5 = any(map(_E5_NAME.search, (self.name, self._config.get("_name_or_path", ""))))
        return prompts.get("classification") or (_E5_PROMPT if is_e5 else prompts.get("document")) or ""

    @cached_property
    def network(self) -> Any:
        from sentence_transformers import SentenceTransformer

        options = {"trust_remote_code": False, "model_kwargs": {"use_safetensors": True}}
        return self._load(lambda: SentenceTransformer(str(self.folder), device="cpu", **options).float())
