"""What a command does once its run is finished. Nothing here loads torch, so a skip takes no time."""

import os

from plc_lightning.errors import require
from plc_lightning.experiment.build import Node
from plc_lightning.experiment.own_code import own_code
from plc_lightning.runs.naming import PATH_KEYS, run_folder_path, value_at
from plc_lightning.runs.pipes import say
from plc_lightning.runs.run_folder import NEWEST, RunFolder

_FIXED_DATA = ("digits", "cifar10", "cifar100", "fashion_mnist")


def skip_at_once(config: Node, is_sweep: bool) -> bool:
    """Say the result of a finished run whose config names all its inputs, and return whether it is one.

    Any other run must read its data first, to see that nothing has changed.
    """
    is_fixed = config["data"]["name"] in _FIXED_DATA and not any(
        value_at(config, key) for key in (*PATH_KEYS, "data.encoder", "logger._target_")
    )
    is_alone = not {"RANK", "SLURM_STEP_NUM_TASKS"} & os.environ.keys()
    folder = RunFolder(run_folder_path(config))
    if not (is_fixed and is_alone and (result := folder.result()) and not own_code(config)):
        return False
    from plc_lightning.runs.summary import summarise  # Late, for --help.

    say(f"{folder.path}\n  Finished already: {summarise(result)}")
    conclude(config, is_sweep)
    return True


def conclude(config: Node, is_sweep: bool) -> None:
    """Mark a single command's run as the one to use, unless it has learnt nothing."""
    folder = RunFolder(run_folder_path(config))
    if is_sweep:
        (folder.path.parent / NEWEST).unlink(missing_ok=True)
        return
    is_cut_short = config["trainer"].get("limit_train_batches") is not None
    require(has_learnt(config) or is_cut_short, "The run has failed: it is no better than a constant.")
    RunFolder(folder.path.parent).write(NEWEST, {"run": folder.path.name})


def has_learnt(config: Node) -> bool:
    return (RunFolder(run_folder_path(config)).result() or {}).get("beats_constant", True)
