"""Draw the two pictures that explain the method: the kinds of noise, and PLC at work."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from toy_figures import draw_noise_kinds, draw_progressive_correction


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="DIR", help="where to write them, as PNG and PDF")
    folder = parser.parse_args(argv).folder

    try:
        draw_noise_kinds(folder)
        draw_progressive_correction(folder)
    except OSError as error:
        parser.exit(1, f"Cannot write in {folder} ({error.strerror}). Give another folder.\n")
    print(f"Wrote noise-kinds and progressive-correction (.png, .pdf) in {folder}")


if __name__ == "__main__":
    main()
