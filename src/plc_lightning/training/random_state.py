"""The state of the global random generators, which Lightning leaves out of its checkpoints."""

import random
from typing import Any

import numpy as np
import torch

RandomState = dict[str, Any]


def random_state(device: torch.device) -> RandomState:
    """The generators' state, as tensors and plain values only, so that it loads with `weights_only`."""
    name, keys, *rest = np.random.get_state()
    state = {"python": random.getstate(), "numpy": (name, np.asarray(keys).tolist(), *rest)}
    if device.type in ("cuda", "mps"):
        state[device.type] = torch.get_device_module(device).get_rng_state(device)
    return state | {"cpu": torch.get_rng_state()}


def restore_random_state(state: RandomState, device: torch.device) -> None:
    random.setstate(state["python"])
    np.random.set_state(state["numpy"])
    torch.set_rng_state(state["cpu"].cpu())
    if device.type != "cpu" and device.type in state:
        torch.get_device_module(device).set_rng_state(state[device.type].cpu(), device)
