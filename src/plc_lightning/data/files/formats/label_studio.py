"""Label Studio's JSON export. A task is a row, and each of its annotations is a vote."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator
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
#: Label Studio puts this before the name of a file that is uploaded.
UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")


@dataclass(frozen=True)
class _Answer:
    row: int
    annotator: str
    #: The `from_name`, `to_name` and `type` of the control that was answered.
    control: tuple[str, str, str]
    choices: list[str]
    #: Whether each choice is a list of levels.
    is_nested: bool


def is_export(records: list[Task]) -> bool:
    sample = records[:100]
    return all(isinstance(task.get("data"), dict) for task in sample) and any(
        "annotations" in task for task in sample
    )


def read(tasks: list[Task], path: Path, request: Request) -> FileRows:
    """Read an export as a table of each task's `id`, its `data`, and the label with the most votes."""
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
        # An annotation that chose nothing is a vote against every tag.
        tags = [
            [tag for tag in count if 2 * count[tag] >= len(_annotations(task))]
            for count, task in zip(counts, tasks, strict=True)
        ]
        labels = pa.array(tags, pa.list_(pa.string()))
    else:
        labels = pa.array([count.most_common(1)[0][0] if count else "" for count in counts])
        if any(len(given) > 1 for given in by_row):
            votes = pa.Table.from_pylist(
                [{"row": each.row, "annotator": each.annotator, "label": each.choices[0]} for each in answers]
            )
    cells = pa.table([ids, *data.columns, labels], names=[*names, label_column])
    images = image_finders(cells, names, path.parent, request)
    return FileRows(cells, label_column=label_column, votes=votes, images=images)


def image_finders(
    cells: pa.Table, names: list[str], folder: Path, request: Request
) -> dict[str, Callable[[], list[str]]]:
    """For each of the columns that holds images' addresses, a call that gives their files."""
    return {
        name: partial(_find_images, as_text(cells[name]).to_pylist(), name, folder, request)
        for name in names
        if any(_is_image(cell) for cell in as_text(cells[name][:100]).to_pylist())
    }


def add_predictions(tasks: list[Task], path: Path, request: Request, edits: Edits) -> list[int]:
    """Give each task its label as a prediction, beside its annotations, and return the rows changed."""
    answers = _answers(tasks, path, request)
    (from_name, to_name, kind), is_nested = answers[0].control, any(each.is_nested for each in answers)
    for row, (task, label) in enumerate(zip(tasks, edits.new, strict=True)):
        # An export lists earlier predictions by their numbers alone, which an import refuses.
        task["predictions"] = [
            old
            for old in task.get("predictions") or []
            if isinstance(old, dict) and old.get("model_version") != MODEL_VERSION
        ]
        if label:
            choices = [label] if isinstance(label, str) else label
            value = [choice.split(LEVELS) for choice in choices] if is_nested else choices
            result = {"from_name": from_name, "to_name": to_name, "type": kind, "value": {kind: value}}
            prediction: Task = {"model_version": MODEL_VERSION, "result": [result]}
            if edits.confidence is not None and 0 <= edits.confidence[row] <= 1:
                prediction["score"] = round(float(edits.confidence[row]), 4)
            task["predictions"].append(prediction)
    return list(range(len(tasks)))


def _answers(tasks: list[Task], path: Path, request: Request) -> list[_Answer]:
    """The answers to the only question, or to the one that was named."""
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
    require(
        questions,
        f"{path} has no Choices or Taxonomy result on a whole task, so it has no labels. Choices on a "
        "region (perRegion) are not the task's.",
    )
    named = [name for wanted in request.label_names for name in matching(questions, wanted)]
    require(
        named or (len(questions) == 1 and "label" in request.label_names),
        f"{path} has answers to {listed(questions)}. Name one with {request.option('label_column')}.",
    )
    wanted = (named or questions)[0]
    return [each for each in answers if each.control[0] == wanted]


def _annotations(task: Task) -> list[Task]:
    return [each for each in task.get("annotations") or [] if not each.get("was_cancelled")]


def _task_answers(task: Task, row: int) -> Iterator[_Answer]:
    if not isinstance(task["data"], dict):
        raise TypeError("`data` is not an object")
    seen: Counter[str] = Counter()
    for number, annotation in enumerate(_annotations(task), 1):
        who = annotation.get("completed_by")
        who = who.get("email") or who.get("id") if isinstance(who, dict) else who
        annotator = f"annotation {number}" if who is None else str(who)
        # Imported annotations all bear the name of whoever imported them.
        seen[annotator] += 1
        annotator += f" ({seen[annotator]})" if seen[annotator] > 1 else ""
        for result in annotation["result"]:
            value = result.get("value", {})
            kind = "taxonomy" if "taxonomy" in value else "choices"
            # An answer about a region also holds the region's place.
            if (values := value.get(kind)) and value.keys() == {kind}:
                if not isinstance(values, list):
                    raise TypeError(f"`{kind}` is not a list")
                choices = [LEVELS.join(each) if isinstance(each, list) else str(each) for each in values]
                control = (result["from_name"], result["to_name"], kind)
                yield _Answer(row, annotator, control, choices, isinstance(values[0], list))


def _local(address: str) -> PurePosixPath:
    """The path in `/data/local-files/?d=cats/1.jpg`, `/data/upload/3/1.jpg` or `https://host/1.jpg?key`."""
    return PurePosixPath(unquote(address.partition("?d=")[2] or address.partition("?")[0]))


def _is_image(address: str) -> bool:
    return _local(address).suffix.lower() in IMAGE_SUFFIXES


def _find_images(addresses: list[str], column: str, folder: Path, request: Request) -> list[str]:
    """The files of the images' addresses. Nothing is fetched: the files must lie beside the export."""

    def find(address: str) -> str | None:
        parts = _local(address).parts
        # The longest end of the address first: cats/1.jpg before 1.jpg.
        ends = [Path(*parts[start:]) for start in range(len(parts))]
        if ends and (original := UPLOAD_PREFIX.sub("", parts[-1])):
            ends.append(Path(original))
        places = (root / end for end in ends for root in (folder, folder / "images"))
        return next((str(place) for place in places if os.path.isfile(place)), None)  # noqa: PTH113 (never raises)

    found = [find(address) for address in addresses]
    require(
        any(found),
        f"The images in {column!r} ({listed(addresses, 2)}) were not found, and are never downloaded. Copy "
        f"them into {folder.resolve() / 'images'}, or give {request.option('ignore_column', column)}.",
    )
    owners: dict[str, PurePosixPath] = {}
    for path, local in zip(found, map(_local, addresses), strict=True):
        if path and owners.setdefault(path, local) != local:
            raise InputError(
                f"Two addresses in {column!r}, {str(owners[path])!r} and {str(local)!r}, both lead to "
                f"{path}. Keep the images in {folder.resolve() / 'images'} under the folders and names that "
                "tell their addresses apart."
            )
    return [path or address for path, address in zip(found, addresses, strict=True)]
