"""Label Studio's JSON export. A task is a row, and each of its annotations is a vote."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from plc_lightning.data.files.cells import as_text, distinct_names, from_records, listed, matching
from plc_lightning.data.files.formats.rows import Edits, FileRows, Request
from plc_lightning.data.files.image_folders import IMAGE_SUFFIXES
from plc_lightning.errors import InputError, require

Task = dict[str, Any]
MODEL_VERSION = "plc-clean"
#: Between the levels of a taxonomy's path.
LEVELS = " > "


@dataclass(frozen=True)
class _Answer:
    row: int
    annotator: str
    #: The `from_name`, `to_name` and `type` of the control that was answered.
    control: tuple[str, str, str]
    choices: list[str]


def is_export(records: list[Task]) -> bool:
    sample = records[:100]
    return all(isinstance(task.get("data"), dict) for task in sample) and any(
        "annotations" in task for task in sample
    )


def read(tasks: list[Task], path: Path, request: Request) -> FileRows:
    """The columns are the task's `id`, its `data`, and the label with the most votes."""
    answers = _answers(tasks, path, request)
    data = from_records([task["data"] for task in tasks], path)
    ids = from_records([{"id": task.get("id", row)} for row, task in enumerate(tasks)], path)["id"]
    label_column, *names = distinct_names([answers[0].control[0], "id", *data.column_names])
    by_row: list[list[_Answer]] = [[] for _ in tasks]
    for answer in answers:
        by_row[answer.row].append(answer)
    counts = [Counter(choice for answer in given for choice in answer.choices) for given in by_row]
    votes = None
    if any(len(answer.choices) > 1 for answer in answers):
        tags = [
            [tag for tag in count if 2 * count[tag] >= len(given)]
            for count, given in zip(counts, by_row, strict=True)
        ]
        labels = pa.array(tags, pa.list_(pa.string()))
    else:
        labels = pa.array([count.most_common(1)[0][0] if count else "" for count in counts])
        if any(len(given) > 1 for given in by_row):
            votes = pa.Table.from_pylist(
                [{"row": each.row, "annotator": each.annotator, "label": each.choices[0]} for each in answers]
            )
    cells = pa.table([ids, *data.columns, labels], names=[*names, label_column])
    images = {
        name: partial(_find_images, as_text(cells[name]).to_pylist(), name, path.parent, request)
        for name in names
        if any(_is_image(cell) for cell in as_text(cells[name][:100]).to_pylist())
    }
    return FileRows(cells, label_column=label_column, votes=votes, images=dict(images))


def add_predictions(tasks: list[Task], path: Path, request: Request, edits: Edits) -> list[int]:
    """Each task keeps its annotations, and gains its label as a prediction. Returns the rows changed."""
    from_name, to_name, kind = _answers(tasks, path, request)[0].control
    for row, (task, label) in enumerate(zip(tasks, edits.new, strict=True)):
        # An export lists earlier predictions by their numbers alone, which an import refuses.
        task["predictions"] = [
            old
            for old in task.get("predictions") or []
            if isinstance(old, dict) and old.get("model_version") != MODEL_VERSION
        ]
        if label:
            choices = [label] if isinstance(label, str) else label
            value = [choice.split(LEVELS) for choice in choices] if kind == "taxonomy" else choices
            result = {"from_name": from_name, "to_name": to_name, "type": kind, "value": {kind: value}}
            prediction: Task = {"model_version": MODEL_VERSION, "result": [result]}
            if edits.confidence is not None and 0 <= edits.confidence[row] <= 1:
                prediction["score"] = round(float(edits.confidence[row]), 4)
            task["predictions"].append(prediction)
    return list(range(len(tasks)))


def _answers(tasks: list[Task], path: Path, request: Request) -> list[_Answer]:
    """Those to the only question, or to the one that was named. An annotator's last answer counts."""
    answers: list[_Answer] = []
    for row, task in enumerate(tasks):
        try:
            answers += _task_answers(task, row)
        except (AttributeError, KeyError, TypeError) as error:
            raise InputError(
                f"{path}, task {task.get('id', row)}, is not as Label Studio writes one ({error!r}). "
                "Export the project again, as JSON."
            ) from error
    questions = list(dict.fromkeys(answer.control[0] for answer in answers))
    require(questions, f"{path} has no annotation with a Choices or Taxonomy result, so it has no labels.")
    named = [name for wanted in request.label_names for name in matching(questions, wanted)]
    require(
        named or (len(questions) == 1 and "label" in request.label_names),
        f"{path} has answers to {listed(questions)}. Name one with {request.option('label_column')}.",
    )
    wanted = (named or questions)[0]
    return list({(each.row, each.annotator): each for each in answers if each.control[0] == wanted}.values())


def _task_answers(task: Task, row: int) -> Iterator[_Answer]:
    if not isinstance(task["data"], dict):
        raise TypeError("`data` is not an object")
    for number, annotation in enumerate(task.get("annotations") or [], 1):
        if annotation.get("was_cancelled"):
            continue
        who = annotation.get("completed_by")
        who = who.get("email") or who.get("id") if isinstance(who, dict) else who
        annotator = f"annotation {number}" if who is None else str(who)
        for result in annotation["result"]:
            kind = "taxonomy" if "taxonomy" in result.get("value", ()) else "choices"
            if values := result.get("value", {}).get(kind):
                if not isinstance(values, list):
                    raise TypeError(f"`{kind}` is not a list")
                choices = [LEVELS.join(value) if isinstance(value, list) else str(value) for value in values]
                yield _Answer(row, annotator, (result["from_name"], result["to_name"], kind), choices)


def _local(address: str) -> PurePosixPath:
    """The path in `/data/local-files/?d=cats/1.jpg`, `/data/upload/3/1.jpg` or `https://host/1.jpg?key`."""
    return PurePosixPath(unquote(address.partition("?d=")[2] or address.partition("?")[0]))


def _is_image(address: str) -> bool:
    return _local(address).suffix.lower() in IMAGE_SUFFIXES


def _find_images(addresses: list[str], column: str, folder: Path, request: Request) -> list[str]:
    """An export holds addresses, not images. Nothing is fetched: the files must lie beside the export."""

    def find(address: str) -> str | None:
        parts = _local(address).parts
        # The longest end of the address first: cats/1.jpg before 1.jpg.
        ends = [Path(*parts[start:]) for start in range(len(parts))]
        places = (root / end for end in ends for root in (folder, folder / "images"))
        return next((str(place) for place in places if os.path.isfile(place)), None)  # noqa: PTH113 (never raises)

    found = [find(address) for address in addresses]
    require(
        any(found),
        f"The images in {column!r} ({listed(addresses, 2)}) were not found, and are never downloaded. Copy "
        f"them into {folder.resolve() / 'images'}, or give {request.option('ignore_column', repr(column))}.",
    )
    return [path or address for path, address in zip(found, addresses, strict=True)]
