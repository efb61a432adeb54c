import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import torch
from cleaning_cases import write_blobs
from jobs import SHORT, folder_of, result

CHECKOUT = Path(__file__).parents[2]


def test_the_wheel_runs_outside_the_checkout(tmp_path):
    def run(*command, **environment):
        done = subprocess.run(command, env=os.environ | environment, check=True, stdout=subprocess.PIPE)
        return done.stdout.decode()

    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", "dist", CHECKOUT)
    site = tmp_path / "site"
    run(
        sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "-t", site, *Path("dist").iterdir()
    )
    assert {path.name.partition("-")[0] for path in site.iterdir()} == {"bin", "plc_lightning"}
    assert str(site / "plc_lightning/conf") in run(
        site / "bin/plc-train", "--info", "searchpath", PYTHONPATH=site
    )
    run(site / "bin/plc-train", *SHORT, PYTHONPATH=site)
    assert result(folder_of(*SHORT))["fixed"] > 0
    assert "| digits |" in run(site / "bin/plc-table", "runs", PYTHONPATH=site)

    # A user's own method, with its own config folder.
    shutil.copytree(CHECKOUT / "examples/own_method", "mine")
    own = ("--config-dir", "mine/conf", "method=self_adaptive", "noise=uniform", "out=own")
    run(site / "bin/plc-train", *own, PYTHONPATH=f"{site}{os.pathsep}mine")
    (folder,) = Path("own").glob("*self_adaptive*")
    assert result(folder)["test_acc_last"] > 0.9
    state = torch.load(folder / "checkpoints/last.ckpt")["state_dict"]
    assert state["loss.targets._extra_state"].sum(1).allclose(torch.ones(1250), atol=1e-4)

    write_blobs("blobs.csv")
    run(site / "bin/plc-clean", "blobs.csv", "--out", "cleaned", PYTHONPATH=site)
    assert "Most suspect" in Path("cleaned/review.html").read_text()
    np.save("new.npy", np.zeros((2, 1, 8, 8), np.uint8))
    run(site / "bin/plc-predict", "runs", "new.npy", "--out", "new.csv", PYTHONPATH=site)
    assert len(Path("new.csv").read_text().splitlines()) == 3
