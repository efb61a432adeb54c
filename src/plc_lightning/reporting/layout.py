"""What the author of a paper chooses about its tables and figures."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from plc_lightning.runs.titles import METHODS

#: In inches: one column of a two-column paper, and the width of its text.
WIDTHS = {"column": 3.3, "page": 7.0}


@dataclass(frozen=True)
class Layout:
    #: The method from which the paired differences are taken.
    reference: str = "Standard"
    #: The methods and the rows to show, in order. Empty shows all.
    methods: Sequence[str] = ()
    rows: Sequence[str] = ()
    decimals: int = 2
    #: In inches. None is a page's for figures, and for LaTeX tables the line that they stand in.
    width: float | None = None
    #: Columns of `metrics.csv` to draw. Empty draws the usual ones.
    panels: Sequence[str] = ()
    #: What to print in place of a method's name or a panel's.
    names: Mapping[str, str] = field(default_factory=dict)

    def printed(self, method: str) -> str:
        """A column's name in print. A variant keeps the settings in its brackets."""
        name, bracket, settings = method.partition(" (")
        new = next((new for old, new in self.names.items() if is_method(old, name)), name)
        return self.names.get(method, new + bracket + settings)

    @property
    def figure_width(self) -> float:
        return self.width or WIDTHS["page"]


def is_method(typed: str, label: str) -> bool:
    """Whether a typed name, such as `plc_plus` or `PLC+`, is that of a column or of one of its variants."""
    names = {typed.casefold(), METHODS.get(typed.casefold().removeprefix("paper/"), typed).casefold()}
    return bool(names & {label.casefold(), label.partition(" (")[0].casefold()})


def is_row(typed: str, label: str) -> bool:
    """Whether a row's name has the typed words, such as `35%` or `Type-II`."""
    return bool(re.search(rf"(?<![\w.]){re.escape(typed)}(?!\w)", label, re.IGNORECASE))
