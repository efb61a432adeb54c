"""Whether a device gains from bfloat16."""

import torch


def has_fast_bf16(device_type: str) -> bool:
    """Whether the device has instructions for bf16.

    Without them it is emulated, and no faster than float32.
    """
    if device_type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device_type == "cpu" and any(map(torch.cpu.get_capabilities().get, ("avx512_bf16", "amx_bf16")))
