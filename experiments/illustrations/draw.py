"""Draw the pictures that explain the method: the kinds of noise, PLC at work, and its margin by round."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from toy_figures import draw_margins, draw_noise_kinds, draw_progressive_correction


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="DIR", help="where to write them, as PNG and PDF")
    folder = parser.parse_args(argv).folder

    try:
        draw_noise_kinds(folder)
        draw_progressive_correction(folder)
        margins = draw_margins(folder)
    except OSError as error:
        parser.exit(1, f"Cannot write in {folder} ({error.strerror}). Give another folder.\n")
    for name, figures in margins.items():
        print("{}: margin {:.2f} to {:.2f}, labels right {:.1f}% to {:.1f}%".format(name, *figures))
    print(f"Wrote noise-kinds, progressive-correction and margins (.png, .pdf) in {folder}")


if __name__ == "__main__":
    main()
