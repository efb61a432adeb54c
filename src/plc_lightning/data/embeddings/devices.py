"""The device that an encoder runs on."""

import os
import re

import torch

from plc_lightning.errors import require


def choose_device(name: str | torch.device = "auto") -> torch.device:
    """The device of a name.

    `auto` takes CUDA, else MPS, else the CPU; `gpu` is the same but refuses the CPU.
    """
    name = str(name).strip().lower()
    require(
        re.fullmatch(r"auto|cpu|gpu|mps(:0)?|cuda(:\d+)?", name),
        f"The device {name!r} is unknown. Give auto, cpu, cuda, cuda:1 or mps.",
    )
    if name == "cpu":
        return torch.device("cpu")
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    if name in ("auto", "gpu"):
        name = next((kind for kind in present if present[kind]), "cpu" if name == "auto" else name)
    kind, _, index = name.partition(":")
    require(
        kind == "cpu" or present.get(kind),
        f"PyTorch finds no {kind} device on this machine. Give the device auto or cpu.",
    )
    if kind != "cuda":
        return torch.device(kind)
    count = torch.cuda.device_count()
    require(int(index or 0) < count, f"There is no {name}: PyTorch finds {count}, numbered from 0.")
    # Each rank of a distributed run has its own GPU.
    return torch.device("cuda", int(index or os.environ.get("LOCAL_RANK", "0")) % count)
