"""Class names and probabilities for new data, from a run's network and its own preprocessing."""

import logging
import math
from itertools import compress
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import torch
from pyarrow import parquet
from torch import Tensor
from tqdm import tqdm

from plc_lightning.correction.answers import Answers, as_probabilities
from plc_lightning.data.embeddings.devices import choose_device
from plc_lightning.data.files.csv_writer import write_csv
from plc_lightning.data.files.outputs import check_replaceable, replacing_output
from plc_lightning.data.files.tag_cells import tags_as_text
from plc_lightning.data.loading.network_inputs import for_network
from plc_lightning.errors import InputError, require
from plc_lightning.models.pretrained import PADDING
from plc_lightning.predicting.new_rows import NewData, NewRows, read_new_rows
from plc_lightning.predicting.scoring import score_against
from plc_lightning.predicting.trained import Epoch, Trained, load_trained
from plc_lightning.runs.model_file import ModelFile

#: A batch holds about this many input values, and at most this many rows.
_BATCH_VALUES, _BATCH_ROWS, _BATCH_TEXTS = 4_000_000, 1024, 64
_PURPOSE = "predictions"

log = logging.getLogger(__name__)


def predict(
    run: str | Path,
    data: NewData,
    out: str | Path | None = None,
    *,
    epoch: Epoch = "selected",
    features: str | Path | None = None,
    encoding: str = "utf-8",
    sheet: str | None = None,
    device: str = "auto",
    trust_code: bool = False,
) -> pd.DataFrame:
    """Predict a class for each row of `data` with the network of a run folder.

    Args:
        run: A folder that `plc-train` wrote.
        data: The path of a table, an image, a folder of images or a `.npy` file; or a DataFrame, an array,
            or a list of texts or of image paths.
        out: A `.csv` or `.parquet` file to write the result to.
        epoch: "selected", the one with the best validation accuracy, or "last".
        features: For a run on `data.features`: a `.npy` file with a row for each of the table's.
        device: "auto", "cpu", "cuda", "cuda:1" or "mps".
        trust_code: Allow the folder's config to name a model, module or reader from outside this package.

    Returns:
        A row for each input, in order: its key, `predicted_label`, `confidence`, and `probability_<class>`
        for each class. A row that cannot be read, or has a number far outside the training rows', is
        empty, and a column `problem` says why. If the input has labels, `attrs["score"]` scores them.

    Example:
        >>> frame = predict("runs/reviews", ["A fine, moving film.", "A dull tedious film, seen twice."])
        >>> frame.predicted_label.tolist()
        ['good', 'bad']
    """
    stored = None if features is None else Path(features).expanduser()
    target = None if out is None else Path(out).expanduser()
    if target is not None:
        _check_out(target, [each for each in (data, stored) if isinstance(each, str | Path)])
    chosen = choose_device(device)
    trained = load_trained(Path(run).expanduser(), epoch, trust_code)
    rows = read_new_rows(trained.model, data, stored, encoding, sheet, str(chosen))
    problems = rows.far | rows.unreadable
    probabilities = _probabilities(trained, rows, problems, chosen)
    require(
        rows.far or len(problems) < len(probabilities),
        f"No row can be predicted. {next(iter(problems.values()), '')}",
    )
    if problems:
        log.warning("%d rows have no prediction; the column `problem` says why.", len(problems))
    table = _table(rows.keys, trained.model, probabilities, problems)
    if target is not None:
        _write(target, table)
    frame = table.to_pandas()
    frame.attrs["epochs_trained"] = trained.epoch + 1
    frame.attrs["score"] = score_against(rows, trained, probabilities)
    return frame.set_axis(data.index) if isinstance(data, pd.DataFrame) and len(data) == len(frame) else frame


def _check_out(out: Path, inputs: list[str | Path]) -> None:
    require(not out.is_dir(), f"{out} is a folder. Name a file, such as {out / 'predictions.csv'}.")
    require(out.suffix.lower() in (".csv", ".parquet"), f"{out} must end in .csv or .parquet.")
    if not out.exists():
        return
    for path in (Path(each).expanduser() for each in inputs):
        require(not (path.exists() and out.samefile(path)), f"{out} is the input. Name another file.")
    check_replaceable(out, _PURPOSE, "--out")


@torch.inference_mode()
def _probabilities(trained: Trained, rows: NewRows, problems: dict[int, str], device: torch.device) -> Tensor:
    """(rows, classes) the network's probabilities.

    Rows that turn out to be unreadable are added to `problems`.
    """
    module = trained.module.to(device)
    inputs, transform = for_network(
        getattr(module, "network", module), rows.inputs, rows.transform, rows.texts
    )
    side = getattr(getattr(module, "network", None), "size", 0)
    values = max(math.prod(trained.model.input_shape), 3 * side**2 if isinstance(side, int) else 0, 1)
    size = _BATCH_TEXTS if rows.texts else max(1, min(_BATCH_ROWS, _BATCH_VALUES // values))
    probabilities = torch.full((len(inputs), len(trained.model.classes)), torch.nan)
    # Texts of like length need little padding.
    order = (inputs != PADDING).sum(1).argsort(stable=True).tolist() if rows.texts else range(len(inputs))
    for start in tqdm(range(0, len(inputs), size), desc="Predicting", unit="batch", delay=3, leave=False):
        wanted = [row for row in order[start : start + size] if row not in problems]
        read, batch = _batch(inputs, wanted, problems)
        if read:
            batch = batch.to(device)
            logits = module(transform(batch) if transform else batch)
            probabilities[read] = as_probabilities(logits, trained.model.are_tags).cpu()
    for row in probabilities[:, 0].isnan().nonzero().flatten().tolist():
        problems.setdefault(row, "The network's output is not a number. Check this row's values.")
    return probabilities


def _batch(inputs: Any, rows: list[int], problems: dict[int, str]) -> tuple[list[int], Tensor]:
    if isinstance(inputs, Tensor):
        return rows, inputs[rows]
    items = {}
    for row in rows:
        try:
            items[row] = inputs[row]
        except InputError as error:
            problems[row] = str(error)
    return list(items), torch.stack(list(items.values())) if items else torch.empty(0)


def _table(keys: pa.Table, model: ModelFile, probabilities: Tensor, problems: dict[int, str]) -> pa.Table:
    (best, confidence), classes = Answers.of(probabilities, model.are_tags), model.classes
    if model.are_tags:
        labels = [tags_as_text([*compress(classes, row)], model.tag_separator) for row in best.tolist()]
    else:
        labels = [classes[number] for number in best.tolist()]
    columns = {
        "predicted_label": pa.array(labels, pa.string(), mask=confidence.isnan().numpy()),
        "confidence": _shares(confidence),
        **{f"probability_{name}": _shares(each) for name, each in zip(classes, probabilities.T, strict=True)},
    }
    if problems:
        columns["problem"] = pa.array([problems.get(row) for row in range(len(keys))])
    own = {
        f"input_{name}" if name in columns else name: keys[name].combine_chunks()
        for name in keys.column_names
    }
    return pa.table(own | columns)


def _shares(values: Tensor) -> pa.Array:
    return pa.array(values.double().numpy().round(7), from_pandas=True)


def _write(path: Path, table: pa.Table) -> None:
    with replacing_output(path, _PURPOSE) as scratch:
        if path.suffix.lower() == ".parquet":
            parquet.write_table(table, scratch)
        else:
            write_csv(scratch, table)
