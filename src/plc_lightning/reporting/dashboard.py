"""Publish the wandb dashboard for runs of `plc-train logger=wandb`. This needs a wandb server and a login."""

import argparse
from collections.abc import Sequence
from typing import Any

from plc_lightning.errors import InputError
from plc_lightning.extras import require_extra
from plc_lightning.runs.naming import key_list


def build_workspace(entity: str, project: str, metrics: Sequence[str] = ()) -> Any:
    """The dashboard, with a curve for each further metric. Building it contacts no server."""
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

    def chart(key: str, preset: str, *fields: str) -> Any:
        query = {"summaryTable": {"tableKey": f"{key}_table"}}
        return panels.CustomChart(query, f"wandb/{preset}", {each: each for each in fields}, {"title": key})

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
            curves("Test accuracy, with test_each_epoch", "test_acc"),
            bars("Macro-F1, selected epoch", "test_macro_f1_selected"),
            bars("Calibration error, selected epoch", "test_ece_selected"),
        ],
        "Finding wrong labels": [
            bars("ROC AUC, selected epoch", "wrong_auc_selected"),
            bars("Precision and recall, last epoch", "wrong_precision_last", "wrong_recall_last"),
            curves("Wrong labels memorised", "memorised"),
            curves("Precision of selection", "selection_precision"),
            curves("Recall of selection", "selection_recall"),
            chart("losses", "lineseries/v0", "step", "lineKey", "lineVal"),
            chart("transition_true", "confusion_matrix/v1", "Actual", "Predicted", "nPredictions"),
            chart("transition_estimated", "confusion_matrix/v1", "Actual", "Predicted", "nPredictions"),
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
        "Your own metrics": [curves(metric, metric) for metric in metrics],
    }
    return workspaces.Workspace(
        entity=entity,
        project=project,
        name="Label correction",
        sections=[
            workspaces.Section(name, members, is_open=True) for name, members in sections.items() if members
        ],
        settings=workspaces.WorkspaceSettings(x_axis="epoch"),
    )


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog=f"python -m {__spec__.name}", description=__doc__)
    parser.add_argument("--entity", required=True, help="the wandb user or team")
    parser.add_argument("--project", default="plc-lightning", help="as logger.project (default: %(default)s)")
    parser.add_argument(
        "--metric", nargs="+", action="extend", default=[], help="draw what a method logs, too"
    )
    options = parser.parse_args(arguments)
    if not (options.entity and options.project):
        parser.error("--entity and --project must not be empty")
    try:
        workspace = build_workspace(options.entity, options.project, key_list(options.metric))
    except InputError as error:
        parser.exit(2, f"{error}\n")
    try:
        workspace.save()
    except Exception as error:  # wandb's own errors, and those of its HTTP and GraphQL clients.
        parser.exit(1, f"The dashboard was not published: {error}\nCheck the names, and `wandb login`.\n")
    print(workspace.url)


if __name__ == "__main__":
    main()
