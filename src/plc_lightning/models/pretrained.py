"""Pretrained networks to fine-tune, each with a new head and its own preprocessing."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from plc_lightning.errors import InputError, require
from plc_lightning.extras import require_extra
from plc_lightning.models.pieces import Text, in_pieces

#: Stands for "no token" in a tensor of token ids. A model's own padding token may also be a real one.
PADDING = -1
_TEXTS_AT_ONCE = 10_000
#: Of one text. A batch holds all the pieces of its texts at once.
MAX_PIECES = 64


class TimmClassifier(nn.Module):
    """Any timm model: images (batch, 1 or 3, height, width) with values from 0 to 1 → logits.

    It resizes and normalises them as the model's own configuration says.

    Args:
        name: Such as "resnet18.a1_in1k", "hf-hub:timm/resnet18.a1_in1k", or a folder that holds a saved one.
        size: Pixels a side. By default those that the model was trained on.

    Example:
        >>> TimmClassifier("resnet18", num_classes=5, pretrained=False)(torch.rand(2, 3, 32, 32)).shape
        torch.Size([2, 5])
    """

    mean: Tensor
    std: Tensor

    def __init__(self, name: str, num_classes: int, pretrained: bool = True, size: int | None = None) -> None:
        super().__init__()
        require(size is None or size >= 8, f"size must be 8 or more, not {size}.")
        timm = _optional("timm", "images")
        if (folder := Path(name).expanduser()).is_dir():
            name = f"local-dir:{folder}"
        elif "/" in name and ":" not in name:
            name = f"hf-hub:{name}"
        try:
            self.model = timm.create_model(name, pretrained=pretrained, num_classes=num_classes)
        except (RuntimeError, OSError, ValueError) as error:
            raise InputError(
                f"timm cannot load {name} ({error}). timm.list_pretrained() lists the names; without a "
                "network, give a folder that holds the model, or set model.pretrained=false."
            ) from error
        if pretrained and self.model.pretrained_cfg.get("num_classes") == num_classes:
            _renew_head(self.model, num_classes)
        config = timm.data.resolve_model_data_config(self.model)
        channels, own_size = config["input_size"][0], config["input_size"][-1]
        self.size: int = size or own_size
        if self.size != own_size and self.model.pretrained_cfg.get("fixed_input_size"):
            require(
                hasattr(self.model, "set_input_size"),
                f"{name} takes only images of {own_size} pixels a side. Leave model.size out.",
            )
            self.model.set_input_size(img_size=(self.size, self.size))
        #: The share of an image's side that the model's own centre crop keeps.
        self.crop_share: float = min(1.0, config["crop_pct"])
        self._interpolation = "bicubic" if config["interpolation"] == "bicubic" else "bilinear"
        for key in ("mean", "std"):
            self.register_buffer(
                key, torch.tensor(config[key]).float().view(channels, 1, 1), persistent=False
            )

    def forward(self, images: Tensor) -> Tensor:
        if images.shape[2:] != (self.size, self.size):
            shrinks = max(images.shape[2:]) > self.size
            images = F.interpolate(images, self.size, mode=self._interpolation, antialias=shrinks).clamp(0, 1)
        if len(self.mean) == 1:
            images = images.mean(1, keepdim=True)
        return self.model((images - self.mean) / self.std)


class TextClassifier(nn.Module):
    """Any Hugging Face model that can classify a text: token ids (batch, tokens) from `tokenise` → logits.

    Args:
        name: Such as "distilbert/distilbert-base-uncased", or a folder that holds a model and its tokenizer.
        max_length: A longer text is read in pieces of this many tokens, whose logits are averaged.

    Example:
        >>> network = TextClassifier("distilbert/distilbert-base-uncased", num_classes=2)
        >>> network(network.tokenise(["A fine film.", "Dull."])).shape
        torch.Size([2, 2])
    """

    def __init__(self, name: str, num_classes: int, pretrained: bool = True, max_length: int = 128) -> None:
        super().__init__()
        require(max_length >= 3, f"max_length must be 3 or more, not {max_length}.")
        transformers = _optional("transformers", "text")
        name = str(folder) if (folder := Path(name).expanduser()).is_dir() else name
        models, safe = transformers.AutoModelForSequenceClassification, {"trust_remote_code": False}
        try:
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(name, **safe)
            stored = transformers.AutoConfig.from_pretrained(name, **safe)
            config = transformers.AutoConfig.from_pretrained(name, num_labels=num_classes, **safe)
            if getattr(config, "pad_token_id", None) is None:
                own = self.tokenizer.pad_token_id
                config.pad_token_id = self.tokenizer.eos_token_id if own is None else own
            if pretrained:
                # It would warn that the head is new, which is the point.
                with quiet_transformers():
                    model = models.from_pretrained(name, config=config, ignore_mismatched_sizes=True, **safe)
            else:
                model = models.from_config(config, **safe)
        except (OSError, ValueError) as error:
            raise _unloadable(name, error) from error
        has_head = any("Classification" in each for each in stored.architectures or ())
        if pretrained and has_head and stored.num_labels == num_classes:
            _renew_head(model, num_classes)
        pooler = getattr(getattr(model.base_model, "pooler", None), "dense", None)
        if pretrained and isinstance(pooler, nn.Linear):
            # It was trained for another task or not at all, and would blur what the encoder knows.
            nn.init.eye_(pooler.weight)
            nn.init.zeros_(pooler.bias)
        # It comes in evaluation mode, which Lightning would leave as it is, and perhaps in half precision.
        self.model = model.float().train()
        self._has_segments = any(self.tokenizer("a", "b").get("token_type_ids", ())) and (
            getattr(config, "type_vocab_size", 0) > 1
        )
        positions = getattr(config, "max_position_embeddings", None) or max_length
        self.max_length = min(max_length, self.tokenizer.model_max_length, max(positions, 0) or max_length)

    def tokenise(self, texts: Sequence[Text]) -> Tensor:
        """Token ids, int32 (texts, longest), filled with `PADDING`. A piece starts every `max_length`."""
        rows: list[np.ndarray] = []
        tokenise = partial(uncut_tokens, self.tokenizer)
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            for pieces in in_pieces(tokenise, texts[start : start + _TEXTS_AT_ONCE], self.max_length):
                require(
                    len(pieces) <= MAX_PIECES,
                    f"Text {len(rows)} has over {MAX_PIECES} pieces of {self.max_length} tokens, the "
                    "limit. Shorten it, or raise model.max_length.",
                )
                # Some tokenizers make nothing of an empty text, and attention needs one token.
                rows.append(np.array([*chain(*pieces)] or [self.model.config.pad_token_id or 0], np.int32))
        tokens = np.full((len(texts), max(map(len, rows), default=1)), PADDING, np.int32)
        for padded, row in zip(tokens, rows, strict=True):
            padded[: len(row)] = row
        return torch.from_numpy(tokens)

    def save(self, folder: Path, classes: Sequence[str], are_tags: bool) -> None:
        """Write the model and its tokenizer as `transformers` does, with the classes' names."""
        config = self.model.config
        config.id2label = dict(enumerate(classes))
        config.label2id = {name: number for number, name in enumerate(classes)}
        config.problem_type = f"{'multi' if are_tags else 'single'}_label_classification"
        with quiet_transformers():
            self.model.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)

    def forward(self, tokens: Tensor) -> Tensor:
        longest = int((tokens != PADDING).sum(1).max())
        if longest <= self.max_length:
            return self._logits(tokens[:, :longest])
        pieces = F.pad(tokens, (0, -tokens.shape[1] % self.max_length), value=PADDING)
        pieces = pieces.unflatten(1, (-1, self.max_length))
        sizes = (pieces != PADDING).sum(2)
        logits = self._logits(pieces[sizes > 0]).float()
        weighted = logits * (sizes / sizes.sum(1, keepdim=True))[sizes > 0, None]
        return logits.new_zeros(len(tokens), logits.shape[1]).index_add(0, sizes.nonzero()[:, 0], weighted)

    def _logits(self, tokens: Tensor) -> Tensor:
        present = tokens != PADDING
        ids = tokens.long().where(present, self.model.config.pad_token_id or 0)
        inputs = {"input_ids": ids, "attention_mask": present.long()}
        if self._has_segments:
            # A pair's second text begins after the first separator.
            is_separator = (ids == self.tokenizer.sep_token_id).long()
            inputs["token_type_ids"] = (is_separator.cumsum(1) > is_separator).long()
        return self.model(**inputs).logits


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """Load and save without the library's bars, and without its report on unused and new weights."""
    from transformers.utils import logging as library

    verbosity, had_bars = library.get_verbosity(), library.is_progress_bar_enabled()
    library.set_verbosity_error()
    library.disable_progress_bar()
    try:
        yield
    finally:
        library.set_verbosity(verbosity)
        if had_bars:
            library.enable_progress_bar()


def text_model_size(name: str) -> tuple[int, int]:
    """A transformer's width and its number of layers."""
    name = str(folder) if (folder := Path(name).expanduser()).is_dir() else name
    try:
        config = _optional("transformers", "text").AutoConfig.from_pretrained(name, trust_remote_code=False)
        return config.get_text_config().hidden_size, config.get_text_config().num_hidden_layers
    except (OSError, ValueError, AttributeError) as error:
        raise _unloadable(name, error) from error


def _unloadable(name: str, error: Exception) -> InputError:
    return InputError(
        f"transformers cannot load {name} as a text classifier ({str(error).splitlines()[0]}). Check "
        "model.name; without a network, give a folder that holds the model and its tokenizer."
    )


def uncut_tokens(tokenizer: Any, texts: list[Any]) -> list[list[int]]:
    """All of each text's tokens, from a transformers tokenizer of any backend, without a warning."""
    return tokenizer(texts, truncation=False, padding=False, verbose=False)["input_ids"]


def _renew_head(model: nn.Module, num_classes: int) -> None:
    """Start the head anew.

    The libraries keep a stored one of the right size, though it stands for other classes.
    """
    heads = [
        layer
        for layer in model.modules()
        if isinstance(layer, nn.Linear | nn.Conv2d) and len(layer.weight) == num_classes
    ]
    named = model.get_classifier() if hasattr(model, "get_classifier") else heads[-1]  # type: ignore[operator]
    for part in named if isinstance(named, tuple | list) else [named]:
        for layer in set(part.modules()) & set(heads):
            cast(nn.Linear, layer).reset_parameters()


def _optional(package: str, extra: str) -> Any:
    require_extra(extra, "This model", package)
    return import_module(package)
