"""The illustrations. Every label and region in them is computed by the package's own noise and rule code."""

from pathlib import Path

import numpy as np
import torch
import toy_problem
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from torch import Tensor

from plc_lightning.reporting.style import BLACK, BLUE, GREEN, VERMILION, saved_figure

_CLASS_STYLES = ((BLUE, "o"), (VERMILION, "^"))
_GREY = "0.88"
_NOISE_TITLES = {
    "clean": "Clean (Bayes) labels",
    "uniform": "Uniform noise",
    "bcn": "Boundary-consistent (BCN)",
    "pmd": "PMD noise",
}
#: Name → the kind of noise, its rate, and its line.
_MARGIN_CASES = {
    "35%, the paper's scaling": ("paper", 0.35, BLUE, "-"),
    "35%, the released scaling": ("released", 0.35, BLUE, "--"),
    "70%, the paper's scaling": ("paper", 0.7, VERMILION, "-"),
    "70%, the released scaling": ("released", 0.7, VERMILION, "--"),
    "35% on one class's surest rows: not PMD": ("far", 0.35, BLACK, ":"),
}


def draw_noise_kinds(folder: Path) -> None:
    # A few points are drawn; the flip rates below them are counted on all.
    points, shown = toy_problem.draw_points(2**18), slice(512)
    eta, labellings = toy_problem.posterior(points), toy_problem.four_labellings(points)
    margin = points[(eta - 0.5).abs() < toy_problem.MARGIN, 0]
    bins = ((points[:, 0] + 1) * 32).long().clamp(max=63)

    def along_x(values: Tensor) -> Tensor:
        return bins.bincount(values.float()) / bins.bincount()

    with saved_figure(folder, "noise-kinds", height=3.05) as figure:
        axes = figure.subplots(2, 4, sharex=True, sharey="row", height_ratios=[1.9, 1])
        for (kind, labels), (top, bottom) in zip(labellings.items(), axes.T, strict=True):
            _scatter(top, points[shown], labels[shown])
            top.set_title(_NOISE_TITLES[kind])
            top.axvline(0, color=BLACK, linewidth=0.7, linestyle="--")
            x, flipped = along_x(points[:, 0]), along_x(labels != labellings["clean"])
            bottom.plot(x, along_x(eta), color=BLACK)
            bottom.fill_between(x, flipped, color=GREEN, alpha=0.55, linewidth=0)
            bottom.set(ylim=(0, 1.02), yticks=[0, 0.5, 1], xlabel="x₁")
        for panel in axes[:, -1]:
            panel.axvspan(float(margin.min()), float(margin.max()), color=_GREY, linewidth=0, zorder=0)
        axes[0, 0].set_ylabel("x₂")
        handles = [
            *_class_handles(),
            Line2D([], [], color=BLACK, label="η(x) = P(class 1 | x)"),
            Patch(color=GREEN, alpha=0.55, linewidth=0, label="share flipped"),
            Patch(color=_GREY, label="margin: any noise is allowed"),
        ]
        figure.legend(handles=handles, loc="outside lower center", ncols=5, handletextpad=0.4)


def draw_progressive_correction(folder: Path) -> None:
    bend = 0.35
    points = toy_problem.draw_points(1024)
    eta = toy_problem.posterior(points, bend)
    given = toy_problem.type_one_noise(eta, 0.25, torch.Generator().manual_seed(0))
    rounds = toy_problem.correct_progressively(points, given)
    picks = np.linspace(0, len(rounds) - 1, 5).astype(int)[1:]
    side = torch.linspace(-1.04, 1.04, 120)
    grid = torch.cartesian_prod(side, side)

    def show(panel: Axes, labels: Tensor, title: str) -> None:
        _scatter(panel, points, labels, size=2.2)
        boundary = toy_problem.posterior(grid, bend).view(120, 120).T
        panel.contour(side, side, boundary, [0.5], colors=BLACK, linewidths=0.7, linestyles="--")
        right = (labels == (eta > 0.5)).float().mean()
        panel.set(title=title, xlabel=f"{right:.1%} of labels right", aspect="equal")

    with saved_figure(folder, "progressive-correction", height=2.05) as figure:
        first, *others = figure.subplots(1, 5)
        show(first, given, "Given labels")
        for panel, number in zip(others, picks, strict=True):
            step = rounds[number]
            show(panel, step.labels, f"Round {number + 1}, T = {step.delta:.2f}")
            probs = step.classifier.predict_proba(grid.numpy())[:, 1].reshape(120, 120).T
            levels, colours = [0, step.delta, 1 - step.delta, 1], [BLUE, "white", VERMILION]
            panel.contourf(side, side, probs, levels, colors=colours, alpha=0.2, zorder=0)
        handles = [
            *_class_handles(),
            Line2D([], [], color=BLACK, linewidth=0.7, linestyle="--", label="true boundary"),
            Patch(color=BLUE, alpha=0.2, linewidth=0, label="relabelled 0: f(x) ≤ T"),
            Patch(color=VERMILION, alpha=0.2, linewidth=0, label="relabelled 1: f(x) ≥ 1 − T"),
        ]
        figure.legend(handles=handles, loc="outside lower center", ncols=5, handletextpad=0.4)


def draw_margins(folder: Path) -> dict[str, tuple[float, ...]]:
    """Returns each noise's margin and share of right labels, after the first round and the last."""
    points = toy_problem.draw_points(4096)
    eta = toy_problem.posterior(points, bend=0.35)
    bands = ((eta - 0.5).abs() * 20).long()
    found = {}
    with saved_figure(folder, "margins", height=2.45) as figure:
        noise, margin, right = figure.subplots(1, 3)
        for name, (kind, rate, colour, dashes) in _MARGIN_CASES.items():
            given = toy_problem.noise_of_kind(kind, eta, rate, torch.Generator().manual_seed(0))
            rounds = toy_problem.correct_progressively(points, given)
            predictions = (torch.from_numpy(each.classifier.predict(points.numpy())) for each in rounds)
            margins = [
                toy_problem.unsettled_margin(eta, each.labels, predicted)
                for each, predicted in zip(rounds, predictions, strict=True)
            ]
            shares = [100 * float((each.labels == (eta > 0.5)).float().mean()) for each in rounds]
            look, numbers = {"color": colour, "linestyle": dashes}, range(1, len(rounds) + 1)
            flipped = bands.bincount((given != (eta > 0.5)).float()) / bands.bincount()
            noise.plot((np.arange(len(flipped)) + 0.5) / 20, 100 * flipped, label=name, **look)
            margin.plot(numbers, margins, **look)
            right.plot(numbers, shares, **look)
            found[name] = (margins[0], margins[-1], shares[0], shares[-1])
        noise.axhline(50, color="0.6", linewidth=0.6, zorder=0)
        noise.set(
            xlabel="Distance from the boundary, |η − ½|", ylabel="Given labels wrong (%)", ylim=(0, 102)
        )
        margin.set(xlabel="Round", ylabel="Margin of the pure region", ylim=(0, 0.52))
        right.set(xlabel="Round", ylabel="Labels right (%)", ylim=(0, 102))
        figure.legend(loc="outside lower center", ncols=3)
    return found


def _scatter(panel: Axes, points: Tensor, labels: Tensor, size: float = 7) -> None:
    for label, (colour, marker) in enumerate(_CLASS_STYLES):
        x, y = points[labels == label].T
        panel.scatter(x, y, s=size, color=colour, marker=marker, linewidths=0)
    panel.set(xlim=(-1.04, 1.04), ylim=(-1.04, 1.04), xticks=[], yticks=[])
    panel.spines[:].set_visible(True)


def _class_handles() -> list[Line2D]:
    return [
        Line2D([], [], color=colour, marker=marker, markersize=4, linestyle="", label=f"label {label}")
        for label, (colour, marker) in enumerate(_CLASS_STYLES)
    ]
