"""A run's result in a few lines for the terminal."""

from typing import Any

from plc_lightning.data.files.cells import listed

SHOWN_CLASSES = 6
CONSTANT = (
    "The network is no better than giving every row the same answer. Check that the inputs say something "
    "about the labels. If they do, train longer, or try another learning rate or model."
)


def summarise(result: dict[str, Any]) -> str:
    parts = []
    if result.get("val_acc_last") is not None:
        parts.append(f"validation accuracy {result['val_acc_last']:.2%}")
    if result["test_acc_last"] is not None:
        rows = f"{result['test_rows']:,} " if result.get("test_rows") else ""
        caveat = f" (against {rows}{result['test_labels']} test labels)"
        parts.append(
            f"test accuracy {result['test_acc_last']:.2%} at the last epoch, "
            f"{result['test_acc_selected']:.2%} at the selected one{caveat}"
        )
    if result.get("test_acc_last_ten") is not None:
        parts.append(f"{result['test_acc_last_ten']:.2%} over the last ten epochs")
    if result["label_acc_given"] is None:
        checks = f" in all, with {result['checked_rows']:,} checks" if result.get("checked_rows") else ""
        parts.append(f"{result['labels_corrected']:,} labels corrected{checks}")
    else:
        parts.append(
            f"labels right {result['label_acc_given']:.2%} -> {result['label_acc_final']:.2%} "
            f"({result['fixed']:,} fixed, {result['broken']:,} broken)"
        )
    lines = ["; ".join(parts) + _by_class(result)]
    if result.get("score"):
        from plc_lightning.runs.verdict import score_in  # Late, as it loads torch.

        lines.append(str(score_in(result)))
    return "\n  ".join([*lines, *faults_in(result)])


def _by_class(result: dict[str, Any]) -> str:
    recalls = {
        name: each for name, each in (result.get("test_recall_selected") or {}).items() if each is not None
    }
    if not recalls:
        return ""
    lowest = ", ".join(
        f"{name} {recalls[name]:.0%}" for name in sorted(recalls, key=recalls.__getitem__)[:SHOWN_CLASSES]
    )
    return (
        f"\n  The selected model, which plc-predict uses: macro-F1 {result['test_macro_f1_selected']:.2%}; "
        f"{'lowest ' * (len(recalls) > SHOWN_CLASSES)}recall {lowest}"
    )


def faults_in(result: dict[str, Any]) -> list[str]:
    """What a user of the run's network must know, as sentences."""
    if not result.get("beats_constant", True):
        return [CONSTANT]
    never = result.get("never_predicted")
    return [f"The network never predicts {listed(never)}. Add or check rows of each."] if never else []
