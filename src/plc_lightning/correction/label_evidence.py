"""What is known of the training labels besides the labels themselves."""

import hashlib
import json
from dataclasses import dataclass

from torch import Tensor


@dataclass(frozen=True)
class LabelEvidence:
    """For N rows and C classes. Any part may be absent."""

    #: (N,) int64: the labels that a person has checked, and -1 for the other rows.
    checked: Tensor | None = None
    #: (V, 3) int64, one vote a line: row, annotator (from 0), class.
    votes: Tensor | None = None
    #: (N,) int64: labels that `plc-clean` has corrected, and -1 for the other rows. Training starts on them.
    cleaned: Tensor | None = None
    #: (N, C): how well each row matches each class's name, or its description if there are such.
    name_scores: Tensor | None = None
    descriptions: tuple[str, ...] = ()
    #: The widths of the encoders' features with which each input begins. The rest are a table's columns.
    embedding_widths: tuple[int, ...] | None = None

    @property
    def has_checks_or_votes(self) -> bool:
        return self.votes is not None or (self.checked is not None and bool((self.checked >= 0).any()))

    def sha256(self) -> str | None:
        """Of what the user gave. None if that is nothing."""
        parts = [None if each is None else each.numpy() for each in (self.checked, self.votes, self.cleaned)]
        if all(each is None for each in parts) and not self.descriptions:
            return None
        digest = hashlib.sha256(json.dumps(self.descriptions).encode())
        for part in parts:
            digest.update(hashlib.sha256(b"" if part is None else part.astype("<i8").tobytes()).digest())
        return digest.hexdigest()
