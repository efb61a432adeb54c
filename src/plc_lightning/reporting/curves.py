"""The curves over epochs of one row of a table."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from plc_lightning.reporting import style
from plc_lightning.reporting.layout import Layout

#: A metric → its value by epoch.
Curves = dict[str, dict[int, float]]

#: The usual panels, the most wanted first. A share is drawn in per cent.
PANELS = {
    "test_acc": "Test accuracy (%)",
    "val_acc": "Validation accuracy (%)",
    "label_acc": "Labels right (%)",
    "memorised": "Wrong labels memorised (%)",
    "selection_precision": "Precision of selection (%)",
    "selection_recall": "Recall of selection (%)",
    "delta": "Threshold δ",
    "fixed": "Fixed (solid), broken (dashed)",
}
_LEAST_WIDTH, _MOST_ROWS = 2.2, 3


def draw_curves(
    page: style.Page, curves: dict[str, list[Curves]], looks: style.Looks, layout: Layout
) -> str | None:
    asked = layout.panels
    # A method that corrects nothing has no line for fixed and broken.
    lines = {
        (metric, method): series
        for method, seeds in curves.items()
        for metric in (*(asked or PANELS), "broken")
        if (series := [seed[metric] for seed in seeds if metric in seed])
        and (metric not in ("fixed", "broken") or any(any(seed.values()) for seed in series))
    }
    shown = [each for each in asked or PANELS if any((each, method) in lines for method in curves)]
    shown = shown if asked else shown[: _MOST_ROWS * page.columns(_LEAST_WIDTH)]
    if not shown:
        return None
    methods = [method for method in curves if any((each, method) in lines for each in shown)]
    with page.panels(len(shown), _LEAST_WIDTH, height=1.85, legend=methods) as axes:
        for panel, key in zip(axes, shown, strict=True):
            heading = PANELS.get(key, key)
            for metric, dashes in {key: "-", **({"broken": "--"} if key == "fixed" else {})}.items():
                for place, method in enumerate(methods):
                    if series := lines.get((metric, method), []):
                        # Staggered markers keep lines that coincide visible.
                        gap = max(1, len(series[0]) // 4)
                        look = {"linestyle": dashes, "markevery": (gap * place // len(methods), gap)}
                        _plot(panel, series, 100 if heading.endswith("(%)") else 1, **look, **looks[method])
            panel.set(ylabel=textwrap.fill(layout.names.get(key, heading), 23), xlabel="Epoch")
            panel.xaxis.set_major_locator(MaxNLocator(5, integer=True))
            panel.grid(color="0.92", linewidth=0.5)
        page.legend(axes[0], [Line2D([], [], markersize=3.5, **looks[each]) for each in methods], methods)
    return (
        "Each line is a mean over the runs, and its band one standard deviation"
        if any(len(each) > 1 for each in lines.values())
        else "Each line is one run"
    )


def _plot(panel: Axes, series: list[dict[int, float]], factor: float, **look: Any) -> None:
    epochs = sorted(set.intersection(*map(set, series)))
    values = factor * np.array([[seed[epoch] for epoch in epochs] for seed in series])
    finished, mean = np.array(epochs) + 1, values.mean(0)
    panel.plot(finished, mean, markersize=3, linewidth=0.9, **look)
    if len(series) > 1:
        std = values.std(0, ddof=1)
        panel.fill_between(finished, mean - std, mean + std, color=look["color"], alpha=0.15, linewidth=0)
