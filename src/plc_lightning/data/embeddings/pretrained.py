"""Find, check and load a model, by hub name or from a folder. Safetensors only; no model's code is run."""

import hashlib
import json
import logging
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Self

import torch

from plc_lightning.atomic import write_text
from plc_lightning.data.cache import cache_folder
from plc_lightning.data.embeddings.defaults import EIGHT_BIT_ENCODERS
from plc_lightning.data.embeddings.devices import choose_device
from plc_lightning.errors import InputError, require
from plc_lightning.extras import require_extra
from plc_lightning.models.precision import has_fast_bf16
from plc_lightning.models.pretrained import quiet_transformers

log = logging.getLogger(__name__)

_MODEL_FILES = ("*.json", "*.safetensors", "*.txt", "*.model")
#: The files that decide the features. Two downloads of one model may differ in the others.
_DECIDING_FILES = re.compile(
    r"(?!onnx/|openvino/)(.*/)?(.*\.(safetensors|model)|(vocab|merges)\.\w+|"
    r"(modules|tokenizer|config\w*|(tokenizer|\w*processor|sentence_\w+)_config)\.json)"
)


class Pretrained:
    """A model whose files are found and checked at once, but which loads only when it has work to do."""

    def __init__(
        self, name: str | Path, extra: str, packages: tuple[str, ...], device: str, fast: bool
    ) -> None:
        require_extra(extra, f"Encoding {extra}", *packages)
        self.name = str(name)
        self.device = choose_device(device)
        self.has_eight_bits = fast and self.name in EIGHT_BIT_ENCODERS
        if self.has_eight_bits:
            self.device = torch.device("cpu")
        self.folder = find_model(self.name, extra)
        self._config = self._settings("config.json")
        #: A word for each way in which the features differ from those of the plain model.
        self.variant: list[str] = []
        self._may_halve = True

    def in_float32(self) -> Self:
        """The encoder does without bfloat16 from now on, as an exported graph runs."""
        self._may_halve = False
        return self

    def _cached_file(self, ending: str) -> Path:
        return cache_folder("graphs") / f"{self.cache_name()}{ending}"

    @cached_property
    def fingerprint(self) -> str:
        return model_fingerprint(self.folder)

    def cache_name(self) -> str:
        """The name of the features in the cache.

        Features that were made in different ways never share one.
        """
        return "-".join([self.fingerprint[:32], *self.variant, *["onnx8"] * self.has_eight_bits])

    def _settings(self, file_name: str) -> Any:
        path = self.folder / file_name
        try:
            return json.loads(path.read_bytes()) if path.is_file() else {}
        except ValueError as error:
            raise InputError(f"{path} is damaged ({error}). Fetch the encoder again.") from error

    @contextmanager
    def _loading(self) -> Iterator[None]:
        """A model loads quietly, and errors name it."""
        try:
            with quiet_transformers(), torch.random.fork_rng(devices=[]):
                yield
        except Exception as error:  # Each library has its own kinds for a model that it cannot build.
            raise InputError(f"The encoder {self.name} cannot be loaded: {error}") from error

    def _load(self, load: Callable[[], torch.nn.Module]) -> Any:
        with self._loading():
            return load().eval().requires_grad_(False).to(self.device)

    @contextmanager
    def _inference(self) -> Iterator[None]:
        halved = self._may_halve and has_fast_bf16(self.device.type)
        with torch.no_grad(), torch.autocast(self.device.type, torch.bfloat16) if halved else nullcontext():
            yield


def find_model(name: str, kind: str) -> Path:
    folder = Path(name).expanduser()
    if not folder.is_dir():
        folder = _fetch(name, kind)
    pickled = {path.parent for path in folder.rglob("pytorch_model*.bin")}
    safe = {path.parent for path in folder.rglob("*.safetensors")}
    require(
        safe and pickled <= safe,
        f"The encoder {name} lacks .safetensors weights. Other formats are pickles, which can run code, "
        "and are never loaded. Choose another encoder, or convert this one.",
    )
    return folder


def model_fingerprint(folder: Path) -> str:
    """A hash of a model's weights and settings, wherever they lie."""
    names = sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    files = [(folder / name).resolve() for name in names if _DECIDING_FILES.fullmatch(name)]
    return hashlib.sha256(b"".join(_digest(path, path.stat().st_ctime_ns) for path in files)).hexdigest()


@cache
def _digest(path: Path, changed_at: int) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _fetch(name: str, kind: str) -> Path:
    """The model's folder.

    A copy fetched earlier comes first: it needs no network, and features do not drift.
    """
    from huggingface_hub import snapshot_download, utils

    files: dict[str, Any] = {
        "allow_patterns": list(_MODEL_FILES),
        "ignore_patterns": ["onnx/*", "openvino/*"],
    }
    try:
        folder = Path(snapshot_download(name, local_files_only=True, **files))
        if _is_whole(folder, kind):
            return folder
    except (OSError, ValueError):
        pass
    hide_bars = not sys.stderr.isatty() and not utils.are_progress_bars_disabled()
    try:
        utils.validate_repo_id(name)
        log.info(f"Fetching the encoder {name} from the Hugging Face hub. This happens once.")
        if hide_bars:
            utils.disable_progress_bars()
        folder = Path(snapshot_download(name, **files))
        write_text(_receipt(folder), name)
        return folder
    except Exception as error:  # The hub's errors, and those of whichever HTTP client it uses.
        raise InputError(
            f"The encoder {name} is not a folder, and could not be fetched from the Hugging Face hub "
            f"({str(error).strip().splitlines()[0]}). Check the name, or give a folder that holds the model."
        ) from error
    finally:
        if hide_bars:
            utils.enable_progress_bars()


def _is_whole(folder: Path, kind: str) -> bool:
    """Whether a download has every file. Another program, as `AutoModel` does, may have fetched only some."""
    names = {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.exists()}

    def listed_in(name: str) -> Any:
        return json.loads((folder / name).read_bytes()) if name in names else {}

    needed = set(listed_in("model.safetensors.index.json").get("weight_map", {}).values())
    if kind == "text":
        parts = [each for each in listed_in("modules.json") if each["type"].endswith(("Pooling", "Dense"))]
        needed |= {"modules.json", *(f"{each['path']}/config.json" for each in parts)}
    elif "pretrained_cfg" not in listed_in("config.json") and "processor_config.json" not in names:
        needed |= {"config.json", "preprocessor_config.json"}
    if kind == "text" or "text_config" in listed_in("config.json"):
        needed.add(
            next(
                (name for name in names if re.search(r"tokenizer\.json|vocab|\.model", name)),
                "tokenizer.json",
            )
        )
    has_weights = any(name.endswith(".safetensors") for name in names)
    return has_weights and (needed <= names or _receipt(folder).exists())


def _receipt(folder: Path) -> Path:
    """The file which says that all of a revision was fetched, though it may lack a usual file."""
    return cache_folder("encoders") / folder.name
