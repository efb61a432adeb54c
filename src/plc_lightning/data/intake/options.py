"""The one set of reading options behind `plc-clean`'s flags, `clean_labels`' keywords and the `data.*` keys.

`--help` loads this module, so it imports nothing slow.
"""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

from plc_lightning.data.files.options import FLAGS, OptionNames
from plc_lightning.errors import InputError, require

#: Config keys that differ from the keyword.
_KEYWORDS = {"annotator_column": "annotator_columns", "probs": "pred_probs"}


class Meaning(NamedTuple):
    """How an option is typed, and what it says."""

    #: The flag without its dashes, as `OptionNames` takes it.
    flag: str
    #: One name, several, or a file (in Python, also the data itself).
    takes: Literal["NAME", "NAMES", "FILE"]
    help: str
    #: Whether `false` says that there is none, where by default one is looked for.
    may_be_false: bool = False


def _option(default: Any, *meaning: Any) -> Any:
    return field(default=default, metadata={"meaning": Meaning(*meaning)})


@dataclass(frozen=True)
class ReadingOptions:
    """What a user may say about their data. None, or no names, leaves a matter to the reader."""

    trusted: Any = _option(
        None, "trusted", "FILE", "checked labels, such as the review page's download; once for each reviewer"
    )
    votes: Any = _option(
        None, "votes", "FILE", "annotators' labels: id,annotator,label, or a column an annotator"
    )
    classes: Any = _option(None, "classes", "FILE", "words for the classes: label,description")
    pred_probs: Any = _option(
        None,
        "probs",
        "FILE",
        "your model's out-of-fold probabilities: an .npy array, or a table with a column a class",
    )
    features: Any = _option(
        None, "features", "FILE", "an .npy array with features for each row; no column is then a feature"
    )
    label_column: str = _option("label", "label_column", "NAME", "default: label, in any letter case")
    image_column: Sequence[str] = _option(
        (), "image_column", "NAMES", "a column of images (default: guessed)"
    )
    text_column: Sequence[str] = _option((), "text_column", "NAMES", "a column of text (default: guessed)")
    ignore_columns: Sequence[str] = _option((), "ignore_column", "NAMES", "a column that is not a feature")
    keep_columns: Sequence[str] = _option(
        (), "keep_column", "NAMES", "a feature, though it seems to give the label away, or a split or a group"
    )
    annotator_columns: Sequence[str] | Literal[False] = _option(
        (),
        "annotator_column",
        "NAMES",
        "a column of one annotator's labels, or the one that says who voted",
        True,
    )
    split_column: str | Literal[False] | None = _option(
        None, "split_column", "NAME", "the column that says train, val or test (default: guessed)", True
    )
    group_column: str | Literal[False] | None = _option(
        None,
        "group_column",
        "NAME",
        "the column that says which rows belong together (default: guessed)",
        True,
    )
    abstain: str | Literal[False] | None = _option(
        None,
        "abstain",
        "NAME",
        "the vote or label that stands for none (default: -1 among rules' votes)",
        True,
    )
    tag_separator: str | None = _option(
        None, "tag_separator", "NAME", "the mark between several tags in a label cell, such as '|'"
    )
    sheet: str | None = _option(None, "sheet", "NAME", "the sheet of a workbook")
    encoding: str = _option("utf-8", "encoding", "NAME", "of text files, such as cp1252 (default: utf-8)")
    encoder: str | None = _option(
        None, "encoder", "NAME", "the model for images or text: a hub name or a folder"
    )
    #: Where the encoder runs.
    device: str = "auto"
    #: Spells an option in a message as the user's own command does.
    option: OptionNames = FLAGS
    #: Whether a doubtful column stops the command. A run that has begun has settled its doubts.
    asks: bool = True
    #: Whether frozen encoders read the images and text. If not, the network will.
    encodes: bool = True

    @classmethod
    def of(cls, given: Mapping[str, Any], **context: Any) -> Self:
        """The options from keywords or config keys, in any of the forms that users give them."""
        return cls(**stated(given, context.get("option", FLAGS)), **context)

    def named(self, kind: str) -> Sequence[str]:
        """The columns that are said to hold a kind of input."""
        return getattr(self, f"{kind}_column")

    def for_other_rows(self) -> "ReadingOptions":
        """The options for a file of rows that will score. Its columns are looked up, not guessed."""
        shared = ("label_column", "abstain", "tag_separator", "encoding", "device", "option", "encodes")
        return ReadingOptions(
            annotator_columns=self.annotator_columns and (),
            split_column=False,
            group_column=False,
            **{name: getattr(self, name) for name in shared},
        )

    def but_files(self) -> dict[str, Any]:
        """The options that differ from the default and name no file, as plain values."""
        return {
            name: getattr(self, name)
            for name, meaning in MEANINGS.items()
            if meaning.takes != "FILE" and getattr(self, name) != getattr(ReadingOptions, name)
        }


MEANINGS: dict[str, Meaning] = {
    each.name: each.metadata["meaning"] for each in fields(ReadingOptions) if each.metadata
}


def stated(given: Mapping[str, Any], option: OptionNames = FLAGS) -> dict[str, Any]:
    """By keyword, the options that say something, each in its one form. An unknown one is refused."""
    found = {}
    for key, value in given.items():
        if (name := _KEYWORDS.get(key, key)) not in MEANINGS:
            known = [*MEANINGS, *_KEYWORDS]
            hint = "".join(f" Did you mean {near}?" for near in get_close_matches(key, known, n=1))
            raise InputError(f"{'data.' * option.in_config}{key} is not a setting.{hint}")
        if value is not None and (value := _in_one_form(value, MEANINGS[name], option)) is not None:
            found[name] = value
    return found


def _in_one_form(value: Any, meaning: Meaning, option: OptionNames) -> Any:
    if meaning.flag == "trusted" and isinstance(value, list | tuple) and not option.in_config:
        several = [_in_one_form(each, meaning, option) for each in value]
        return several[0] if len(several) == 1 else several or None
    if meaning.takes == "FILE":
        require(not isinstance(value, str) or value, "A path is empty. Name a file or folder.")
        return Path(value).expanduser() if isinstance(value, str | os.PathLike) else value
    if value is False and meaning.may_be_false:
        return False
    is_one = isinstance(value, str | int | float | os.PathLike)
    require(
        value is not True and (is_one or meaning.takes == "NAMES"),
        f"{option(meaning.flag)} takes a name, not {value!r}.",
    )
    return str(value) if meaning.takes == "NAME" else [*map(str, [value] if is_one else value)] or None
