"""Check the checks and votes that a user hands to `NoisyLabelDataModule.from_dataset`."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from plc_lightning.correction.labels import as_labels
from plc_lightning.correction.model.evidence import Evidence
from plc_lightning.errors import InputError, require

_VOTES = (
    "votes is an array of shape (rows, annotators), with -1 or NaN for no vote; or a DataFrame with the "
    "columns row, annotator and label."
)


def checked_evidence(trusted: Any, votes: Any, labels: Tensor, num_classes: int) -> Evidence:
    checks = None if trusted is None else _checks(trusted, len(labels), num_classes)
    return Evidence(
        num_classes,
        labels.numpy(),
        None if checks is None else checks.numpy(),
        votes=None if votes is None else _votes(votes, len(labels), num_classes).numpy(),
    )


def _checks(trusted: Any, rows: int, num_classes: int) -> Tensor | None:
    require(
        isinstance(trusted, Mapping | pd.Series),
        f"trusted maps a row's index to its label, as in {{17: 2}}, and is no {type(trusted).__name__}.",
    )
    if not (pairs := [(_plain(row), _plain(label)) for row, label in trusted.items()]):
        return None
    places = _places([row for row, _ in pairs], rows, "trusted")
    labels = as_labels([label for _, label in pairs], num_classes, "The labels in trusted")
    checked = torch.full((rows,), -1).index_put_((places,), labels)
    if len(twice := places[checked[places] != labels]):
        raise InputError(f"trusted gives row {int(twice[0])} two labels. Keep one.")
    return checked


def _votes(votes: Any, rows: int, num_classes: int) -> Tensor:
    if isinstance(votes, pd.DataFrame) and {"row", "annotator", "label"} <= set(votes.columns):
        cast = votes.dropna(subset="label")
        require(cast.annotator.notna().all(), "Some votes have no annotator. Fill those in.")
        places, annotators, labels = cast.row.tolist(), pd.factorize(cast.annotator)[0], cast.label.to_numpy()
    else:
        try:
            table = np.asarray(votes.cpu() if isinstance(votes, Tensor) else votes, dtype=float)
        except (TypeError, ValueError) as error:
            raise InputError(f"{_VOTES} Labels are class indices ({error}).") from error
        require(
            table.ndim == 2 and len(table) == rows,
            f"{_VOTES} There are {rows:,} rows, but its shape is {table.shape}.",
        )
        voted, annotators = np.nonzero(~np.isnan(table) & (table != -1))
        places, labels = voted.tolist(), table[voted, annotators]
    require(len(labels), f"There is no vote. {_VOTES}")
    columns = (
        _places(places, rows, "votes"),
        torch.tensor(annotators),
        as_labels(labels, num_classes, "votes"),
    )
    return torch.stack(columns, dim=1).unique(dim=0)


def _places(keys: list[Any], rows: int, source: str) -> Tensor:
    unknown = [
        key
        for key in keys
        if isinstance(key, bool) or not isinstance(key, Integral) or not 0 <= int(key) < rows
    ]
    require(
        not unknown,
        f"{source} names rows that the data set lacks: {unknown[:5]}. Give indices from 0 to {rows - 1:,}.",
    )
    return torch.tensor(keys, dtype=torch.int64)


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, Tensor | np.generic) else value
