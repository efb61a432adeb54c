"""One look for every figure: a paper's text width, and colours that colour-blind readers can tell apart."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from plc_lightning.atomic import replacing

# Okabe and Ito's palette, without its yellow, which is faint on white.
BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, BLACK = (
    *("#0072B2", "#D55E00", "#009E73", "#E69F00"),
    *("#CC79A7", "#56B4E9", "#000000"),
)
# Four of Paul Tol's muted colours and a grey, for tables with more methods than that.
WINE, OLIVE, INDIGO, TEAL, GREY = "#882255", "#999933", "#332288", "#44AA99", "#777777"
#: Inches.
TEXT_WIDTH = 7.0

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
def saved_figure(folder: Path, name: str, height: float, width: float = TEXT_WIDTH) -> Iterator[Figure]:
    """Yield an empty figure, then write it as `name`.png and `name`.pdf."""
    with matplotlib.rc_context(_SETTINGS):
        figure = Figure(figsize=(width, height), layout="constrained")
        yield figure
        for suffix, metadata in (("png", {}), ("pdf", {"CreationDate": None})):
            with replacing(folder / f"{name}.{suffix}") as scratch:
                figure.savefig(scratch, dpi=220, metadata=metadata)
