"""For one row of a table: each method's losses of right and wrong labels, and its matrix of noise."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from plc_lightning.reporting import style
from plc_lightning.reporting.cells import Cell

Found = dict[str, list[dict[str, Any]]]


def read_diagnostics(cells: list[Cell]) -> Found:
    """For each method whose runs all have a `diagnostics.json`, their contents."""
    found = {cell.method: [run.diagnostics() for run in cell.runs] for cell in cells}
    return {method: runs for method, runs in found.items() if all(runs)}


def draw_losses(page: style.Page, found: Found) -> str | None:
    if not found:
        return None
    with page.panels(
        len(found), least_width=1.4, height=1.25, legend=["Right labels", "Wrong labels"]
    ) as axes:
        most, last = 1.0, 0.0
        for panel, (method, runs) in zip(axes, found.items(), strict=True):
            for kind, look in (
                ("right", {"fill": True, "color": style.SKY}),
                ("wrong", {"color": style.VERMILION}),
            ):
                counts = np.sum([run[f"losses_{kind}"] for run in runs], 0)
                panel.stairs(counts, runs[0]["loss_edges"], linewidth=1, **look)
                most = max(most, counts.max())
                last = max(last, runs[0]["loss_edges"][len(np.trim_zeros(counts, "b"))])
            panel.set(title=textwrap.fill(method, 22), xlabel="Loss", yscale="log")
            panel.yaxis.set_major_formatter("{x:g}")
            panel.minorticks_off()
        for panel in axes:
            panel.set(xlim=(0, last or None), ylim=(0.7, 1.5 * most))
            panel.set_ylabel("Rows" * panel.get_subplotspec().is_first_col())
        page.legend(axes[0], axes[0].patches, ["Right labels", "Wrong labels"])
    return "The given labels' cross-entropy at the last epoch, over all runs. The last bin holds any higher"


def draw_transitions(page: style.Page, found: Found) -> str | None:
    found = {method: runs for method, runs in found.items() if "transition_true" in runs[0]}
    if not found:
        return None
    matrices = [("True", [run["transition_true"] for run in next(iter(found.values()))])]
    matrices += [(method, [run["transition_estimated"] for run in runs]) for method, runs in found.items()]
    with page.panels(len(matrices), least_width=1.4, height=1.6, stretch=False) as axes:
        for panel, (title, runs) in zip(axes, matrices, strict=True):
            image = panel.imshow(np.mean(runs, 0), cmap="magma_r", vmin=0, vmax=1)
            panel.set(title=textwrap.fill(title, 22), xlabel="Given label", ylabel="Class")
            panel.spines[:].set_visible(True)
            for axis in (panel.xaxis, panel.yaxis):
                axis.set_major_locator(MaxNLocator(4, integer=True))
        axes[0].figure.colorbar(image, ax=axes, location="bottom", aspect=40, shrink=0.7, pad=0.02)
    return (
        "The share of each class that has each label: the true one, and each method's estimate at the last "
        "epoch, as means over the runs. An estimate counts a row under its predicted class, unless the "
        "method has its own"
    )
