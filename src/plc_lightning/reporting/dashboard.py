"""Publish the wandb dashboard for runs of `plc-train logger=wandb`. This needs a wandb server and a login."""

import argparse
from collections.abc import Sequence
from typing import Any

from plc_lightning.errors import InputError
from plc_lightning.extras import require_extra


def build_workspace(entity: str, project: str) -> Any:
    """The dashboard as a wandb-workspaces Workspace. Building it contacts no server."""
    require_extra("dashboard", "The dashboard", "wandb_workspaces")
    import wandb_workspaces.reports.v2 as panels
    import wandb_workspaces.workspaces as workspaces

    by_method = {
        "groupby": panels.Config("titles.cell"),
        "groupby_aggfunc": "mean",
        "groupby_rangefunc": "stddev",
    }

    def curves(title: str, *metrics: str) -> Any:
        return panels.LinePlot(title=title, x="epoch", y=list(metrics), aggregate=True, **by_method)

    def bars(title: str, *metrics: str) -> Any:
        return panels.BarPlot(title=title, metrics=list(metrics), aggregate=True, **by_method)

    settings = (
        "titles.method",
        "titles.noise",
        "noise.rate",
        "method.delta",
        "method.delta_step",
        "optim.weight_decay",
    )
    axes = [*map(panels.Config, settings), *map(panels.SummaryMetric, ("label_acc_final", "test_acc_last"))]
    sections = {
        "Methods, by noise": [
            bars("Test accuracy, last epoch", "test_acc_last"),
            bars("Test accuracy, selected epoch", "test_acc_selected"),
            curves("Validation accuracy", "val_acc"),
            bars("Macro-F1, selected epoch", "test_macro_f1_selected"),
            bars("Calibration error, selected epoch", "test_ece_selected"),
        ],
        "Finding wrong labels": [
            bars("ROC AUC, selected epoch", "wrong_auc_selected"),
            bars("Precision and recall, last epoch", "wrong_precision_last", "wrong_recall_last"),
            curves("Wrong labels memorised", "memorised"),
        ],
        "Label accuracy": [
            curves("Training labels right", "label_acc"),
            bars("As given, and at the end", "label_acc_given", "label_acc_final"),
        ],
        "Fixed against broken": [
            curves("Labels fixed and broken", "fixed", "broken"),
            panels.ScatterPlot(
                title="At the end of each run",
                x=panels.SummaryMetric("broken"),
                y=panels.SummaryMetric("fixed"),
            ),
        ],
        "Threshold": [curves("Threshold", "delta"), curves("Labels changed in the round", "labels_changed")],
        "Sweep": [
            panels.ParallelCoordinatesPlot(
                title="Settings and results", columns=[*map(panels.ParallelCoordinatesPlotColumn, axes)]
            )
        ],
        "Changed samples": [panels.WeavePanelSummaryTable(table_name="changed_samples")],
    }
    return workspaces.Workspace(
        entity=entity,
        project=project,
        name="Label correction",
        sections=[workspaces.Section(name, members, is_open=True) for name, members in sections.items()],
        settings=workspaces.WorkspaceSettings(x_axis="epoch"),
    )


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog=f"python -m {__spec__.name}", description=__doc__)
    parser.add_argument("--entity", required=True, help="the wandb user or team")
    parser.add_argument("--project", default="plc-lightning", help="as logger.project (default: %(default)s)")
    options = parser.parse_args(arguments)
    if not (options.entity and options.project):
        parser.error("--entity and --project must not be empty")
    try:
        workspace = build_workspace(options.entity, options.project)
    except InputError as error:
        parser.exit(2, f"{error}\n")
    try:
        workspace.save()
    except Exception as error:  # wandb's own errors, and those of its HTTP and GraphQL clients.
        parser.exit(1, f"The dashboard was not published: {error}\nCheck the names, and `wandb login`.\n")
    print(workspace.url)


if __name__ == "__main__":
    main()
