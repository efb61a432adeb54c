"""`make reproduce-table`: run a table's Hydra sweep on every data set at hand, then build the table."""

import argparse
import itertools
import json
import os
import shutil
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hydra import compose, initialize_config_dir
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException
from hydra_plugins.listed_jobs import LIST, ListedJobs
from omegaconf.errors import OmegaConfBaseException

from plc_lightning.cores import usable_cores
from plc_lightning.errors import InputError, require
from plc_lightning.experiment.composing import compose_leniently, search_path_in, searching
from plc_lightning.experiment.config import CONF, resolve
from plc_lightning.experiment.own_code import check_code
from plc_lightning.runs.naming import run_folder_path
from plc_lightning.runs.run_folder import RunFolder

HERE = Path(__file__).resolve().parent
CIFAR: dict[str, list[str]] = {"cifar10": [], "cifar100": []}
#: Table → its data sets, each with the overrides that it alone needs.
TABLES: dict[str, dict[str, list[str]]] = {
    "pmd": CIFAR,
    "tuned": {"cifar10": []},
    "hybrid": CIFAR,
    "symmetric": CIFAR,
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
    "usual": (150_000, 900),
}


@dataclass
class Sweep:
    #: The overrides that choose the search path, the table and the tier, and then all the others.
    selection: list[str]
    overrides: list[str]
    #: Each run's folder, and the overrides that set it apart.
    runs: dict[Path, list[str]]

    def unfinished(self) -> list[Path]:
        return [folder for folder in self.runs if _result_file(folder) is None]


def _result_file(planned: Path) -> Path | None:
    """A sweep puts its keys into a folder's name, so only the hash at the end is as planned."""
    return next(planned.parent.glob(f"*-{planned.name.rpartition('-')[2]}/result.json"), None)


def job_settings(selection: list[str], job: list[str]) -> tuple[dict[str, Any], list[str]]:
    """A job's config, and its overrides without those of keys that only other jobs have."""
    plain = [each for each in job if not each.startswith("hydra")]
    config, lacking = compose_leniently([*selection, *plain])
    return resolve(config), [each for each in plain if each not in lacking]


def expand(selection: list[str], overrides: list[str]) -> list[list[str]]:
    """The overrides of each job, as Hydra's sweeper makes them: the command line wins over the file."""
    grid = compose("config", selection, return_hydra_config=True).hydra.sweeper.params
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


def plan(table: str, tier: str, name: str, typed: list[str], folders: list[Path], fetches: bool) -> Sweep:
    """If it `fetches`, it raises InputError where the data set or its label files cannot be had."""
    selection = [*searching(typed, [HERE, *folders]), f"+{table}=sweep", f"+tier={tier}"]
    recipes = {"paper": [f"experiment=paper_{name}"], "pixels": ["experiment=pixels"]}
    data_set = recipes.get(tier, ["experiment=usual"] * (tier == "usual") + [f"data={name}"])
    overrides = [
        *data_set,
        *TABLES[table].get(name, []),
        *(each for each in typed if not search_path_in([each])),
    ]
    first, _ = job_settings(selection, expand(selection, overrides)[0])
    if fetches:
        fetch(first)
    if tier == "features" and not (first["data"]["features"] or first["data"]["encoder"]):
        stored = Path(first["data"]["root"]) / f"{name}-dinov2s.npy"
        overrides.append(
            f"data.features='{stored}'" if stored.exists() else "data.encoder=facebook/dinov2-small"
        )
    runs, unused = {}, {each.partition("=")[0] for each in overrides if not each.startswith("hydra")}
    for job in expand(selection, overrides):
        config, used = job_settings(selection, job)
        runs[folder := run_folder_path(config)] = used
        unused &= {each.partition("=")[0] for each in job if each not in used}
        # A finished run is not started again, so plc-train would never see that its code was edited.
        if finished := _result_file(folder):
            check_code(RunFolder(finished.parent), config)
    require(not unused, f"No run has the key {', '.join(sorted(unused))}. Check its spelling; a + adds one.")
    return Sweep(selection, overrides, runs)


def fetch(config: dict[str, Any]) -> None:
    # Late, so that --help and a dry run need no torch.
    from plc_lightning.experiment.inputs import load_data
    from plc_lightning.experiment.noisy_labels import make_labels

    data = load_data({**config["data"], "features": None, "encoder": None})
    if "reference" not in config["noise"]:
        make_labels(config, data, "cpu")


def estimate(sweeps: list[Sweep], tier: str, jobs: int) -> str:
    results = [_result_file(folder) for sweep in sweeps for folder in sweep.runs]
    measured = [json.loads(path.read_bytes())["train_seconds"] + 1 for path in results if path]
    each = statistics.mean(measured) if measured else GUESSED_SECONDS[tier][bool(shutil.which("nvidia-smi"))]
    left = len(results) - len(measured)
    minutes = left * each / jobs / 60
    time = f"{minutes / 60:,.0f} hours" if minutes > 120 else f"{max(minutes, 0.1):.1f} minutes"
    basis = "from the finished runs" if measured else "a rough guess"
    counts = f"{len(results)} runs, {len(measured)} finished, {left} to go"
    return f"{counts}: about {time}, {jobs} at a time ({basis})."


def run(sweep: Sweep, jobs: int) -> None:
    command = [sys.executable, "-m", "plc_lightning.cli.train", "-m", "hydra/hydra_logging=none"]
    command += [*sweep.selection, *(each for each in sweep.overrides if each.startswith(("hydra", "out=")))]
    command.append(f"hydra.sweeper._target_={ListedJobs.__module__}.ListedJobs")
    if jobs > 1:
        command += [
            "hydra/launcher=joblib",
            f"hydra.launcher.n_jobs={jobs}",
        ]
    quiet = ["trainer.enable_progress_bar=false"] * (jobs > 1)
    listed = [[*sweep.selection[1:], *quiet, *sweep.runs[folder]] for folder in sweep.unfinished()]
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
        "--jobs", type=int, help="runs at a time (default: one a core; for the tiers paper and usual, 1)"
    )
    parser.add_argument(
        "--config-dir",
        "-cd",
        type=Path,
        action="append",
        default=[],
        metavar="DIR",
        help="your own YAML files",
    )
    parser.add_argument("--dry-run", action="store_true", help="only count the runs, and download nothing")
    parser.add_argument("overrides", nargs="*", help="Hydra overrides, such as seed=0 method=standard,plc")
    arguments = parser.parse_intermixed_args()
    for folder in arguments.config_dir:
        if not folder.expanduser().is_dir():
            parser.error(f"--config-dir {folder} is not a folder")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    tier, overrides = arguments.tier, arguments.overrides
    by_itself = tier in ("paper", "usual") or any(each.startswith("hydra/launcher") for each in overrides)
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
                require((table, tier) != ("real", "usual"), "The usual protocol is CIFAR's. Use TIER=paper.")
                typed = [f"out='{out}'", *overrides]
                sweep = plan(table, tier, name, typed, arguments.config_dir, not arguments.dry_run)
                sweeps.setdefault(out, []).append(sweep)
            except InputError as error:
                left_out.append(f"Left out of {table}: {name}. {error}")
    every_sweep = [sweep for group in sweeps.values() for sweep in group]
    print(*left_out, estimate(every_sweep, tier, jobs), sep="\n", flush=True)
    if any(each.startswith(("hydra/launcher=slurm", "hydra/launcher=submitit")) for each in overrides):
        waiting = [count for sweep in every_sweep if (count := len(sweep.unfinished()))]
        print(f"Jobs to submit: {sum(waiting)}, in {len(waiting)} array(s), one after another.", flush=True)
    if arguments.dry_run:
        return 0 if sweeps else 1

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
