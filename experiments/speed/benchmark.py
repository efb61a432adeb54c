"""`make bench`: time each fast path beside its baseline, and keep the figures in results.csv."""

import argparse
from pathlib import Path

import command_rows
import pandas as pd
import pixel_rows
import torch
import training_rows
import window_rows
from timing import Row

from plc_lightning.atomic import write_text
from plc_lightning.data.embeddings.devices import choose_device
from plc_lightning.training.hardware import device_name

GROUPS = {
    "correction": training_rows.correction,
    "loading": training_rows.loading,
    "overhead": training_rows.overhead,
    "epoch": training_rows.epoch,
    "pixels": pixel_rows.pixels,
    "gpu": training_rows.gpu,
    "help": command_rows.help_texts,
    "sweep": command_rows.sweep,
    "cleaning": command_rows.cleaning,
    "cleaning-at-scale": command_rows.cleaning_at_scale,
    "window": window_rows.window,
    "round": window_rows.round_time,
}
ON_REQUEST = {"rehearsal": training_rows.rehearsal}


def describe(row: Row) -> str:
    text = f"{row.work}: {row.ours:.3g} {row.unit}"
    if row.theirs is not None:
        text += f"; {row.baseline}: {row.theirs:.3g} {row.unit}; ratio {row.figure:.3f}"
    return text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"of {', '.join(GROUPS)} (default: all)")
    parser.add_argument("--out", type=Path, default=Path(__file__).with_name("results.csv"))
    arguments = parser.parse_args()
    if unknown := set(arguments.groups) - GROUPS.keys() - ON_REQUEST.keys():
        parser.error(f"There is no group {', '.join(unknown)}. Choose from {', '.join(GROUPS)}.")
    for group in arguments.groups or GROUPS:
        device = choose_device("auto" if group == "gpu" else "cpu")
        hardware = f"{device_name(device)}, {torch.get_num_threads()} threads, torch {torch.__version__}"
        rows = []
        for row in (GROUPS | ON_REQUEST)[group]():
            print(f"{describe(row)} [{hardware}]", flush=True)
            rows.append({"group": group, **row._asdict(), "figure": row.figure, "hardware": hardware})
        if rows:
            others = [pd.read_csv(arguments.out).query("group != @group")] if arguments.out.exists() else []
            table = pd.concat([*others, pd.DataFrame(rows)]).sort_values("group", kind="stable")
            write_text(arguments.out, table.to_csv(index=False, float_format="%.4g"))


if __name__ == "__main__":
    main()
