"""What the tools for labelling call their columns, as `name_key` spells them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from plc_lightning.data.files.cells import name_key

#: In any other table.
ANNOTATOR_NAME = (
    r"_?(annotator|worker|rater|labell?er|coder|performer|judge|reviewer|contributor)_?(id|name|email)?|"
    r"(annotated|labell?ed|rated|completed)_?by"
)
USER_NAME = r"user_?(id|name)?"
ITEM_NAMES = ("task", "item", "example", "sample", "unit")
#: Columns that tell of a vote, not of what was voted on.
VOTE_DETAILS = (
    r"(.*_)?(time|timestamp|date|at|seconds|secs|ms|duration|confidence|status|trust|"
    r"(annotation|assignment|response|vote|judge?ment)_?id)"
)


@dataclass(frozen=True)
class Tool:
    name: str
    #: The tool is known by these columns.
    marks: tuple[str, ...]
    #: The first of each that the table has. With no item, rows that have the same content are one.
    annotator: tuple[str, ...]
    item: tuple[str, ...]
    #: Matches the tool's own columns. They are no features.
    own: str
    #: The column that says what became of a vote; its values for no vote; and for "this label is wrong".
    status: str = ""
    void: tuple[str, ...] = ()
    refuted: tuple[str, ...] = ()
    #: Matches the columns that hold answers.
    labels: str = "(?!)"
    #: Whether its own export has answers only as JSON, and what to do about such answers.
    is_raw: bool = False
    json_fix: str = "Put each line's one label in a column of its own, and name that column."


TOOLS = (
    Tool(
        "Mechanical Turk",
        marks=("hitid", "workerid"),
        annotator=("workerid",),
        item=("hitid",),
        own=r"(?!input[._]).*",
        status="assignmentstatus",
        void=("rejected",),
        labels=r"answer[._].*",
    ),
    Tool(
        "Toloka",
        marks=("assignment:worker_id",),
        annotator=("assignment:worker_id",),
        item=("assignment:task_id",),
        own=r"(?!input:).*",
        status="assignment:status",
        void=("rejected", "skipped", "expired"),
        labels=r"output:.*",
    ),
    Tool(
        "Appen",
        marks=("_unit_id", "_worker_id", "_trust"),
        annotator=("_worker_id",),
        item=("_unit_id",),
        own=r"_.*|.*_gold(_reason)?",
        status="_tainted",
        void=("true",),
    ),
    Tool(
        "Label Studio",
        marks=("annotation_id", "annotator", "id", "lead_time"),
        annotator=("annotator",),
        item=("id",),
        own=r"annotation_id|annotator|created_at|updated_at|lead_time|agreement|history",
        json_fix="Export the project as JSON.",
    ),
    Tool(
        "Prodigy",
        marks=("_input_hash", "answer"),
        annotator=("_annotator_id", "_session_id"),
        item=("_input_hash",),
        own=r"_.*|answer|accept|score|priority|meta|options|config|flagged|view_id|sessions|versions",
        status="answer",
        void=("ignore",),
        refuted=("reject",),
        labels="accept",
    ),
    Tool(
        "Zooniverse",
        marks=("classification_id", "subject_ids", "workflow_id"),
        annotator=("user_name", "user_id"),
        item=("subject_ids",),
        own=r"classification_id|(user|workflow)_.*|created_at|gold_standard|expert|metadata|annotations|subject_data",
        is_raw=True,
        json_fix="Add a column `label` with each line's answer to one task, from `annotations`.",
    ),
)

#: Argilla keeps an item's votes in lists: `topic.responses`, `topic.responses.users` and so on.
RESPONSES = ".responses"
ARGILLA_OWN = r".*\.(responses|suggestion)(\..*)?|status|_server_id|inserted_at|updated_at"


def squashed(name: str) -> str:
    """A name without its spacing: `HIT Id` is `HITId`."""
    return name_key(name).replace("_", "")


def tool_of(names: Sequence[str]) -> Tool | None:
    keys = set(map(squashed, names))
    return next((tool for tool in TOOLS if keys.issuperset(map(squashed, tool.marks))), None)


def named_like(pattern: str, names: Sequence[str]) -> list[str]:
    return [name for name in names if re.fullmatch(pattern, name_key(name))]
