"""`plc-export`: a run's network and preprocessing as ONNX."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from plc_lightning.cli.once import Once
from plc_lightning.cli.startup import loading_libraries
from plc_lightning.errors import InputError
from plc_lightning.extras import require_extra
from plc_lightning.runs.pipes import say


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="plc-export",
        description="Write a run's network, its preprocessing and its class names as ONNX, with a script "
        "that runs them without this package or torch.",
    )
    add = parser.add_argument
    add("run", type=Path, metavar="RUN", help="a run folder that plc-train wrote")
    add("--out", action=Once, type=Path, metavar="DIR", required=True, help="a new or empty folder")
    add("--epoch", choices=["selected", "last"], default="selected", help="default: as for plc-predict")
    add("--trust-code", action="store_true", help="run a model or reader of the user's own that RUN names")
    options = parser.parse_args(arguments)
    out = options.out.expanduser()
    try:
        require_extra("export", "plc-export", "onnx", "onnxruntime")
        with loading_libraries():
            from plc_lightning.predicting.export.folder import write_export

        trained = write_export(options.run.expanduser(), out, options.epoch, options.trust_code)
    except (InputError, OSError) as error:
        say(f"plc-export: {error}", sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    say(f"Wrote the model after {trained.epoch + 1} epochs to {out}. {out / 'example.py'} shows its use.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
