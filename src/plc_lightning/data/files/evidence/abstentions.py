"""The value with which a rule or an annotator says "no label", such as Snorkel's -1."""

from collections.abc import Callable
from typing import Literal

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from plc_lightning.data.files.cells import as_text
from plc_lightning.data.files.classes import loose_spelling
from plc_lightning.data.files.labelled_table import LabelledTable
from plc_lightning.data.files.options import OptionNames
from plc_lightning.errors import require

#: The value; None to find out whether it is -1 or ABSTAIN; or False for none.
Abstain = str | int | Literal[False] | None


def without_abstentions(
    table: LabelledTable,
    votes: pa.Table | None,
    abstain: Abstain,
    tell: Callable[[str], None],
    option: OptionNames,
) -> tuple[LabelledTable, pa.Table | None]:
    """The table and its votes without the answers that decline: such a vote goes, and such a label is
    emptied.
    """
    if abstain is None:
        voted = [] if votes is None else as_text(votes["label"]).unique().to_pylist()
        word = next((each for each in voted if loose_spelling(each) in ("abstain", "abstained")), None)
        abstain = word or (votes is not None and _minus_one_abstains(table, votes, option) and "-1")
        if abstain:
            tell(
                f"A vote of {abstain} counts as no vote. If it is a class, give {option('abstain', 'false')}."
            )
    if abstain is False:
        return table, votes

    def abstains(labels: pa.Array) -> pa.Array:
        spelt = [
            each
            for each in labels.unique().to_pylist()
            if loose_spelling(each) == loose_spelling(str(abstain))
        ]
        return pc.is_in(labels, pa.array(spelt, labels.type))

    if votes is not None:
        votes = votes.filter(pc.invert(abstains(as_text(votes["label"]))))
    if table.has_labels and table.tags is None and pc.any(gone := abstains(table.labels)).as_py():
        table = table.without_labels(gone)
    return table, votes


def _minus_one_abstains(table: LabelledTable, votes: pa.Table, option: OptionNames) -> bool:
    cast = pd.DataFrame({name: as_text(votes[name]).to_pandas() for name in ("annotator", "label")})
    cast["label"] = cast["label"].map({each: loose_spelling(each) for each in cast["label"].unique()})
    others = cast[cast["label"] != "-1"]
    values = set(others["label"].unique())
    if len(others) == len(cast) or len(values) < 2 or "-2" in values:
        return False
    # A rule names one class or none, and is mostly silent. People use the whole scale.
    if values != {"0", "1"} or (others.groupby("annotator")["label"].nunique() == 1).mean() > 0.5:
        return True
    own = (
        set() if table.votes is not None else {*map(loose_spelling, table.labels.unique().to_pylist())} - {""}
    )
    require(
        own,
        "The votes are -1, 0 and 1, so -1 may be a class, or mean no vote. Say which, with "
        f"{option('abstain', 'false')} or {option('abstain', '-1')}.",
    )
    return "-1" not in own
