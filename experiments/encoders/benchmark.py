"""Measure the encoders. It reads its data through experiments/faults, which must be on PYTHONPATH."""

import argparse
from pathlib import Path

import pandas as pd
from accuracy import english_choice, image_shortcuts, text_choice, text_shortcuts
from speed import image_speed, text_speed

PARTS = {
    "choice": text_choice,
    "english": english_choice,
    "speed": lambda: [*text_speed(400, 1), *image_speed(32, 64, 1), *image_speed(1024, 32, 1)],
    "shortcuts": lambda: [text_shortcuts(), *image_shortcuts()],
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"Some of {', '.join(PARTS)}. All, if none is given.")
    for name in parser.parse_args().parts or PARTS:
        table = pd.DataFrame(PARTS[name]()).round(3)
        table.to_csv(Path(__file__).with_name(f"{name}.csv"), index=False)
        print(f"\n{name}\n{table.to_string(index=False)}", flush=True)
