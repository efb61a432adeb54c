import subprocess
from pathlib import Path

import pytest
from jobs import SCRIPTS, SHORT, TIMEOUT, folder_of, outcome, train


@pytest.mark.parametrize(
    ("launcher", "job"),
    [
        (["hydra/launcher=joblib", "hydra.launcher.n_jobs=2"], ["trainer=ddp"]),
        (["hydra/launcher=submitit_local"], []),
    ],
    ids=["joblib", "submitit"],
)
def test_a_launcher_gives_the_results_of_plain_runs(launcher, job):
    command = [SCRIPTS / "plc-train", "-m", *launcher, *SHORT, *job, "seed=0,1"]
    subprocess.run(command, check=True, timeout=TIMEOUT)
    assert len(list(Path("runs").glob("*/result.json"))) == 2
    assert outcome(folder_of(*SHORT, "seed=1")) == outcome(train(*SHORT, *job, "seed=1", "out=plain"))
