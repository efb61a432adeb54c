"""Every answer that a language model has given for a folder. None is ever removed: each was paid for."""

from dataclasses import dataclass
from pathlib import Path

from plc_lightning.cleaning.folder.line_files import append_lines, read_lines

ANSWERS = "asked.jsonl"
FORMAT_VERSION = 1


@dataclass(frozen=True)
class Answer:
    model: str
    #: Names the content of the row that was asked about.
    code: str
    #: One class, or any number of tags. None is an abstention.
    labels: list[str] | None


def add_answers(folder: Path, answers: list[Answer]) -> None:
    append_lines(folder / ANSWERS, [*map(vars, answers)], FORMAT_VERSION)


def read_answers(folder: Path) -> list[Answer]:
    lines = read_lines(folder / ANSWERS, FORMAT_VERSION)
    answers = (Answer(each["model"], each["code"], each["labels"]) for each in lines)
    return [*{(each.model, each.code): each for each in answers}.values()]


def copy_answers(source: Path, target: Path) -> None:
    known = {(each.model, each.code) for each in read_answers(target)}
    if new := [each for each in read_answers(source) if (each.model, each.code) not in known]:
        add_answers(target, new)
