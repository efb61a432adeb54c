"""Score the finders of copies, outliers, overlapping classes and wrong tags, beside cleanlab."""

import argparse
import warnings
from pathlib import Path

import pandas as pd
from class_rows import outlier_rows, overlap_rows, quiet_rows
from copy_rows import copy_rows
from tag_rows import tag_rows

PARTS = {
    "copies": copy_rows,
    "outliers": outlier_rows,
    "overlap": overlap_rows,
    "tags": tag_rows,
    "quiet": quiet_rows,
}


def run(part: str) -> None:
    with warnings.catch_warnings(action="ignore"):
        table = pd.DataFrame(PARTS[part]()).round(3)
    table.to_csv(Path(__file__).with_name(f"{part}.csv"), index=False)
    print(f"\n{part}\n{table.to_string(index=False)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"Some of {', '.join(PARTS)}. All, if none is given.")
    for name in parser.parse_args().parts or PARTS:
        run(name)
