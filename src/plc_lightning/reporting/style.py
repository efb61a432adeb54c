"""One look for every figure: a paper's text width, and colours that colour-blind readers can tell apart."""

import math
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from plc_lightning.atomic import replacing
from plc_lightning.reporting.layout import WIDTHS
from plc_lightning.runs.titles import METHODS

# Okabe and Ito's palette, without its yellow, which is faint on white.
BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, BLACK = (
    *("#0072B2", "#D55E00", "#009E73", "#E69F00"),
    *("#CC79A7", "#56B4E9", "#000000"),
)
#: In the order of METHODS, so that a method looks the same in every figure. The others are Paul Tol's.
_COLOURS = (
    *(BLACK, "#CC6677", PURPLE, SKY, GREEN, ORANGE, VERMILION, BLUE, "#661100", "#882255", "#999933"),
    *("#777777", "#DDCC77", "#44AA99", "#117733", "#332288"),
)
#: One more than the colours, so that further methods get new pairs.
_MARKERS = "x+^vDPos8*<>hpXd1"
#: The room that a legend's line and gaps take.
_HANDLE_LETTERS = 7
#: A method → its colour and marker.
Looks = dict[str, dict[str, Any]]

_SETTINGS: Any = {
    "font.size": 8,
    "axes.titlesize": 8.5,
    "figure.titlesize": 9,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "lines.linewidth": 1.2,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
    "text.parse_math": False,  # Titles and method names are the user's text.
}


@contextmanager
def saved_figure(folder: Path, name: str, height: float, width: float = WIDTHS["page"]) -> Iterator[Figure]:
    """Yield an empty figure, then write it as `name`.png and `name`.pdf."""
    with matplotlib.rc_context(_SETTINGS):
        figure = Figure(figsize=(width, height), layout="constrained")
        yield figure
        for suffix, metadata in (("png", {}), ("pdf", {"CreationDate": None})):
            with replacing(folder / f"{name}.{suffix}") as scratch:
                figure.savefig(scratch, dpi=220, metadata=metadata)


def looks_of(methods: list[str]) -> Looks:
    """A colour and a marker for each method. One that is not ours takes those of an absent one."""
    known = list(METHODS.values())
    clearest_first = dict.fromkeys(
        [*map(_COLOURS.index, (BLUE, GREEN, ORANGE, PURPLE, SKY)), *range(len(known))]
    )
    absent = [place for place in clearest_first if known[place] not in methods]
    spare = chain(absent, count(len(known)))
    places = {method: known.index(method) if method in known else next(spare) for method in methods}
    return {
        method: {"color": _COLOURS[place % len(_COLOURS)], "marker": _MARKERS[place % len(_MARKERS)]}
        for method, place in places.items()
    }


@dataclass(frozen=True)
class Page:
    """Where a figure goes, and its printed width in inches, to which its panels and legend are fitted."""

    folder: Path
    name: str
    width: float

    def figure(self, height: float) -> AbstractContextManager[Figure]:
        return saved_figure(self.folder, self.name, height, self.width)

    def columns(self, least_width: float) -> int:
        return max(1, int(self.width / least_width))

    @contextmanager
    def panels(
        self, number: int, least_width: float, height: float, legend: Sequence[str] = (), stretch: bool = True
    ) -> Iterator[list[Any]]:
        """Yield so many panels in rows of that `height`, with room for a legend. Each row is filled."""
        rows = math.ceil(number / self.columns(least_width))
        sizes = [len(each) for each in np.array_split(range(number), rows)]
        legend_height = 0.17 * math.ceil(len(legend) / self._legend_columns(legend)) + 0.1
        with self.figure(rows * height + legend_height) as figure:
            sizes = sizes if stretch else [sizes[0]] * rows
            grid = figure.add_gridspec(rows, cells := math.lcm(*sizes))
            spots = [
                (row, slice(start, start + cells // size))
                for row, size in enumerate(sizes)
                for start in range(0, cells, cells // size)
            ]
            yield [figure.add_subplot(grid[spot]) for spot in spots[:number]]

    def legend(self, panel: Any, handles: Sequence[Any], names: Sequence[str]) -> None:
        wrapped = [textwrap.fill(name, self._letters - _HANDLE_LETTERS) for name in names]
        panel.figure.legend(
            handles, wrapped, loc="outside lower center", ncols=self._legend_columns(names), columnspacing=1.2
        )

    @property
    def _letters(self) -> int:
        return int(15 * self.width)

    def _legend_columns(self, names: Sequence[str]) -> int:
        return max(1, self._letters // (max(map(len, names), default=0) + _HANDLE_LETTERS))
