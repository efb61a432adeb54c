"""`make reproduce-table`: run a table's Hydra sweep on every data set at hand, then build the table."""

import argparse
import copy
import itertools
import json
import os
import statistics
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from hydra import compose, initialize_config_dir
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import OverrideType
from hydra.errors import HydraException
from hydra_plugins.listed_jobs import LIST, ListedJobs
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from plc_lightning.cores import usable_cores
from plc_lightning.errors import InputError
from plc_lightning.experiment.config import CONF, resolve
from plc_lightning.experiment.inputs import load_data
from plc_lightning.experiment.noisy_labels import make_labels
from plc_lightning.experiment.own_code import check_code
from plc_lightning.runs.naming import run_folder_path
from plc_lightning.runs.run_folder import RunFolder

HERE = Path(__file__).resolve().parent
SEARCH_PATH = f"hydra.searchpath=['file://{HERE}']"
CIFAR: dict[str, list[str]] = {"cifar10": [], "cifar100": []}
#: Table → its data sets, each with the overrides that it alone needs.
TABLES: dict[str, dict[str, list[str]]] = {
    "pmd": CIFAR,
    "tuned": {"cifar10": []},
    "hybrid": CIFAR,
    "ablation": {"cifar10": []},
    "real": {"animal10n": [], "food101n": [], "clothing1m": []},
    "cifar-n": {"cifar10": [], "cifar100": ["noise.key=noisy_label"]},
}
NEEDS_REAL_DATA = ("real", "cifar-n")
STAND_INS = {"smoke": "digits", "digits": "digits", "pixels": "fashion_mnist"}
#: Seconds for one run, on a CPU core and on a GPU: rough, and used only until a run has finished here.
GUESSED_SECONDS = {
    "smoke": (1, 1),
    "digits": (2, 2),
    "pixels": (30, 30),
    "features": (5, 5),
    "paper": (150_000, 600),
}


@dataclass
class Sweep:
    #: The overrides that choose the table and the tier, and then all the others.
    selection: list[str]
    overrides: list[str]
    #: Each run's folder, and the overrides that set it apart.
    runs: dict[Path, list[str]]

    def unfinished(self) -> list[Path]:
        return [folder for folder in self.runs if _result_file(folder) is None]


def _result_file(planned: Path) -> Path | None:
    """A sweep puts its keys into a folder's name, so only the hash at the end is as planned."""
    return next(planned.parent.glob(f"*-{planned.name.rpartition('-')[2]}/result.json"), None)


@cache
def composed(*overrides: str) -> DictConfig:
    return compose("config", [SEARCH_PATH, *overrides])


def job_settings(overrides: list[str]) -> dict[str, Any]:
    """Composing takes a quarter of a second, so jobs that differ only in plain values share it."""
    parsed = {text: OverridesParser.create().parse_override(text) for text in overrides}
    values = {
        text: each
        for text, each in parsed.items()
        if each.type == OverrideType.CHANGE
        and not (text.startswith("hydra") or (CONF / each.key_or_group).is_dir())
    }
    config = copy.deepcopy(composed(*(text for text in overrides if text not in values)))
    for each in values.values():
        OmegaConf.update(config, each.key_or_group, each.value())
    return resolve(config)


def expand(selection: list[str], overrides: list[str]) -> list[list[str]]:
    """The overrides of each job, as Hydra's sweeper makes them: the command line wins over the file."""
    grid = compose("config", [SEARCH_PATH, *selection], return_hydra_config=True).hydra.sweeper.params
    in_file = [f"{key}={values}" for key, values in grid.items()]
    parsed = OverridesParser.create().parse_overrides([*in_file, *overrides])
    choices = {
        each.get_key_element(): (
            list(each.sweep_string_iterator())
            if each.is_sweep_override()
            else [each.get_value_element_as_str()]
        )
        for each in parsed
    }
    jobs = itertools.product(*choices.values())
    return [[f"{key}={value}" for key, value in zip(choices, job, strict=True)] for job in jobs]


def plan(table: str, tier: str, name: str, overrides: list[str], fetches: bool) -> Sweep:
    """If it `fetches`, it raises InputError where the data set or its label files cannot be had."""
    selection = [f"+{table}=sweep", f"+tier={tier}"]
    data_set = {"paper": f"experiment=paper_{name}", "pixels": "experiment=pixels"}.get(tier, f"data={name}")
    overrides = [data_set, *TABLES[table].get(name, []), *overrides]
    first = job_settings([*selection, *expand(selection, overrides)[0]])
    if fetches:
        data = load_data({**first["data"], "features": None, "encoder": None})
        if "reference" not in first["noise"]:
            make_labels(first, data, "cpu")
    if tier == "features" and not (first["data"]["features"] or first["data"]["encoder"]):
        stored = Path(first["data"]["root"]) / f"{name}-dinov2s.npy"
        overrides.append(
            f"data.features='{stored}'" if stored.exists() else "data.encoder=facebook/dinov2-small"
        )
    runs = {}
    for job in expand(selection, overrides):
        config = job_settings([*selection, *job])
        runs[folder := run_folder_path(config)] = job
        # A finished run is not started again, so plc-train would never see that its code was edited.
        if finished := _result_file(folder):
            check_code(RunFolder(finished.parent), config)
    return Sweep(selection, overrides, runs)


def estimate(sweeps: list[Sweep], tier: str, jobs: int) -> str:
    results = [_result_file(folder) for sweep in sweeps for folder in sweep.runs]
    measured = [json.loads(path.read_bytes())["train_seconds"] + 1 for path in results if path]
    each = statistics.mean(measured) if measured else GUESSED_SECONDS[tier][torch.cuda.is_available()]
    left = len(results) - len(measured)
    minutes = left * each / jobs / 60
    time = f"{minutes / 60:,.0f} hours" if minutes > 120 else f"{max(minutes, 0.1):.1f} minutes"
    basis = "from the finished runs" if measured else "a rough guess"
    counts = f"{len(results)} runs, {len(measured)} finished, {left} to go"
    return f"{counts}: about {time}, {jobs} at a time ({basis})."


def run(sweep: Sweep, jobs: int) -> None:
    command = [sys.executable, "-m", "plc_lightning.cli.train", "-m", "--config-dir", str(HERE)]
    command += ["hydra/hydra_logging=none", *sweep.selection, *sweep.overrides]
    command.append(f"hydra.sweeper._target_={ListedJobs.__module__}.ListedJobs")
    if jobs > 1:
        command += [
            "hydra/launcher=joblib",
            f"hydra.launcher.n_jobs={jobs}",
        ]
    quiet = ["trainer.enable_progress_bar=false"] * (jobs > 1)
    listed = [
        [*sweep.selection, *quiet, *(each for each in sweep.runs[folder] if not each.startswith("hydra"))]
        for folder in sweep.unfinished()
    ]
    with TemporaryDirectory() as scratch:
        (path := Path(scratch, "jobs.json")).write_text(json.dumps(listed))
        plugins = os.pathsep.join(filter(None, [str(HERE), os.environ.get("PYTHONPATH")]))
        subprocess.run(command, env=os.environ | {LIST: str(path), "PYTHONPATH": plugins}, check=False)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--table", choices=[*TABLES, "all"], default="pmd")
    parser.add_argument("--tier", choices=GUESSED_SECONDS, default="digits")
    parser.add_argument("--out", type=Path, default=Path("runs"), help="runs go in OUT/<table>-<tier>")
    parser.add_argument(
        "--jobs", type=int, help="runs at a time (default: one a core; for the paper tier, 1)"
    )
    parser.add_argument("--dry-run", action="store_true", help="only count the runs, and download nothing")
    parser.add_argument("overrides", nargs="*", help="Hydra overrides, such as seed=0 method=standard,plc")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    tier, overrides = arguments.tier, arguments.overrides
    by_itself = tier == "paper" or any(each.startswith("hydra/launcher") for each in overrides)
    jobs = arguments.jobs or (1 if by_itself else min(usable_cores(), 8))
    sweeps: dict[Path, list[Sweep]] = {}
    left_out = []
    for table in TABLES if arguments.table == "all" else [arguments.table]:
        out = arguments.out / f"{table}-{tier}"
        stand_in = STAND_INS.get(tier)
        for name in [stand_in] if stand_in and table not in NEEDS_REAL_DATA else TABLES[table]:
            try:
                if stand_in and name != stand_in:
                    raise InputError("It has no stand-in at this tier. Use TIER=features or TIER=paper.")
                sweep = plan(table, tier, name, [f"out='{out}'", *overrides], not arguments.dry_run)
                sweeps.setdefault(out, []).append(sweep)
            except InputError as error:
                left_out.append(f"Left out of {table}: {name}. {error}")
    every_sweep = [sweep for group in sweeps.values() for sweep in group]
    print(*left_out, estimate(every_sweep, tier, jobs), sep="\n", flush=True)
    if any(each.startswith(("hydra/launcher=slurm", "hydra/launcher=submitit")) for each in overrides):
        waiting = [count for sweep in every_sweep if (count := len(sweep.unfinished()))]
        print(f"Jobs to submit: {sum(waiting)}, in {len(waiting)} array(s), one after another.", flush=True)
    if arguments.dry_run:
        return 0

    for out, group in sweeps.items():
        for sweep in group:
            if sweep.unfinished():
                run(sweep, jobs)
        subprocess.run([sys.executable, "-m", "plc_lightning.cli.table", str(out)], check=False)
    failed = [
        f"Failed: {' '.join(sweep.runs[folder])}" for sweep in every_sweep for folder in sweep.unfinished()
    ]
    for line in (*(each.splitlines()[0] for each in left_out), *failed):
        print(line, file=sys.stderr)
    return 1 if failed or not sweeps else 0


if __name__ == "__main__":
    try:
        with initialize_config_dir(str(CONF), version_base="1.3"):
            sys.exit(main())
    except (HydraException, OmegaConfBaseException) as error:
        sys.exit(f"reproduce-table: {error}")
