"""`make gpu-check`: run what only a GPU can run, and gather the results in one small folder.

The steps are the device tests, the speed rows, and one cell of the paper: CIFAR-10 with 35% Type-I noise, by
Standard and by PLC. Run it again after a break: finished steps are skipped, and training resumes.
"""

import argparse
import json
import shutil
import subprocess
import sys
from pathlib import Path

from plc_lightning.atomic import write_text

HERE = Path(__file__).resolve().parent
PAPER_CELL = ["experiment=paper_cifar10", "+tier=paper", "table.name=pmd", "noise.type=1", "noise.rate=0.35"]
REHEARSED_CELL = ["noise=uniform", "trainer.max_epochs=3", "trainer.accelerator=cpu"]


def commands(out: Path, rehearse: bool, overrides: list[str]) -> dict[str, list[str | Path]]:
    """Step → the arguments of Python that run it."""
    results = out / "results"
    tests = ["-k", "simulated and user_s_module"] if rehearse else ["-m", "gpu"]
    modules = [HERE.parent / f"tests/integration/test_{name}.py" for name in ("devices", "ddp", "ranks")]
    cell = REHEARSED_CELL if rehearse else PAPER_CELL
    return {
        "tests": ["-m", "pytest", "-q", *tests, f"--junitxml={results / 'tests.xml'}", *modules],
        "speed": [
            HERE / "speed/benchmark.py",
            "rehearsal" if rehearse else "gpu",
            "--out",
            results / "speed.csv",
        ],
        "cell": [
            *("-m", "plc_lightning.cli.train", "-m", "--config-dir", HERE),
            *(*cell, "method=standard,plc", f"out='{out / 'training'}'", *overrides),
        ],
    }


def gather(out: Path) -> bool:
    """Copy the finished runs, less their checkpoints, and build their table. False if there are none."""
    finished = [path.parent for path in out.glob("training/*/result.json")]
    for run in finished:
        skipped = shutil.ignore_patterns("checkpoints", ".*")
        shutil.copytree(run, out / "results" / run.name, ignore=skipped, dirs_exist_ok=True)
    table = [sys.executable, "-m", "plc_lightning.cli.table", str(out / "results")]
    return bool(finished) and subprocess.run(table, check=False).returncode == 0


def has_gpu() -> bool:
    import torch

    return torch.cuda.is_available() or torch.backends.mps.is_available()


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("runs"), help="everything goes in OUT/gpu-check")
    parser.add_argument("--rehearse", action="store_true", help="try the steps on a CPU, at a tiny size")
    parser.add_argument("overrides", nargs="*", help="Hydra overrides for the cell, such as seed=0,1,2")
    arguments = parser.parse_args(argv)
    if not (arguments.rehearse or has_gpu()):
        parser.exit(1, "PyTorch finds no CUDA or MPS device. ARGS=--rehearse tries the steps on a CPU.\n")
    out = arguments.out.resolve() / ("gpu-check-rehearsal" if arguments.rehearse else "gpu-check")
    (out / "results").mkdir(parents=True, exist_ok=True)
    record = out / "results/steps.json"
    steps = json.loads(record.read_text()) if record.exists() else {}
    for name, command in commands(out, arguments.rehearse, arguments.overrides).items():
        # plc-train skips finished runs by itself, and knows when the overrides ask for new ones.
        if steps.get(name) == "passed" and name != "cell":
            print(f"== {name}: passed already", flush=True)
            continue
        print(f"== {name}", flush=True)
        status = subprocess.run([sys.executable, *map(str, command)], check=False).returncode
        steps[name] = "failed" if status else "passed"
        write_text(record, json.dumps(steps, indent=2))
    failed = [name for name, outcome in steps.items() if outcome == "failed"] + ["table"] * (not gather(out))
    print(f"The results are in {out / 'results'}.")
    if failed:
        print(f"Failed: {', '.join(failed)}. The same command tries those again.", file=sys.stderr)
    return int(bool(failed))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit("Stopped. The same command goes on from here.")
