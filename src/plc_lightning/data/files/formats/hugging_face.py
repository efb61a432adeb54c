"""A Hugging Face data set that `save_to_disk` wrote, through the `datasets` library."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from plc_lightning.data.files.formats.arrow_columns import check_bytes, decode, relabel
from plc_lightning.data.files.formats.rows import Edits, FileRows, Request
from plc_lightning.errors import InputError, require
from plc_lightning.extras import require_extra


def is_saved_dataset(folder: Path) -> bool:
    return (folder / "dataset_dict.json").is_file() or all(
        (folder / name).is_file() for name in ("state.json", "dataset_info.json")
    )


def read(path: Path, request: Request) -> FileRows:
    with _library(path) as datasets:
        splits = _load(datasets, path)
    check_bytes(sum(split.data.nbytes for split in splits.values()), path)
    return decode(
        [(name, split.data.table, split.features.to_dict()) for name, split in splits.items()], path
    )


def write(path: Path, request: Request, edits: Sequence[Edits], target: Path, name: str) -> None:
    with _library(path) as datasets:
        written, start = {}, 0
        for split_name, split in _load(datasets, path).items():
            features = split.features.to_dict()
            table = relabel(split.data.table, features, edits, start).replace_schema_metadata()
            start += len(split)
            info = split.info.copy()
            inferred = datasets.Features.from_arrow_schema(table.schema)
            info.features = datasets.Features({**inferred, **datasets.Features.from_dict(features)})
            written[split_name] = datasets.Dataset(table, info=info, split=split.split)
        (written[None] if None in written else datasets.DatasetDict(written)).save_to_disk(str(target))


@contextmanager
def _library(path: Path) -> Iterator[Any]:
    require_extra("hf", f"{path} is a Hugging Face data set, which", "datasets")
    import datasets

    had_bars = datasets.is_progress_bar_enabled()
    datasets.disable_progress_bars()
    try:
        yield datasets
    finally:
        if had_bars:
            datasets.enable_progress_bars()


def _load(datasets: Any, path: Path) -> dict[str | None, Any]:
    try:
        loaded = datasets.load_from_disk(str(path.resolve()))
    except (OSError, ValueError, KeyError, TypeError, IndexError) as error:
        raise InputError(f"{path} is not a whole Hugging Face data set ({error}). Save it again.") from error
    splits = dict(loaded) if isinstance(loaded, dict) else {None: loaded}
    require(splits, f"{path} has no rows.")
    return splits
