"""A GPU for machines without one: tensors keep their real values on the CPU, but obey a device's rules.

A tensor counts as being on the device when its storage carries a tag, so views and parameters follow it.
Fake and meta tensors will not do: training reads values. This shows where tensors lie, not what kernels do.
"""

import platform
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace
from unittest.mock import patch

import torch
from lightning.pytorch.accelerators import CUDAAccelerator, MPSAccelerator
from torch import Tensor
from torch.overrides import TorchFunctionMode

MOVES = ("to", "cpu", "cuda", "type_as")
#: These take tensors from both sides.
CROSSING = ("copy_", "__set__", "_has_compatible_shallow_copy_type", "view_as", "expand_as", "reshape_as")
INDEXING = ("__getitem__", "__setitem__", "index_put_", "index_put")


class DeviceFault(AssertionError):
    """What would fail, or go wrong in silence, on the real device."""


def tensors_in(value):
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, list | tuple | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from tensors_in(each)


def is_tagged(tensor):
    return tensor.layout == torch.strided and hasattr(tensor.untyped_storage(), "on_simulated_device")


class SimulatedDevice(TorchFunctionMode):
    def __init__(self, kind):
        super().__init__()
        self.device = torch.device(kind, 0)
        #: The names of the functions that have run on the device.
        self.used = set()

    def __torch_function__(self, func, types, args=(), kwargs=None):
        name, kwargs = getattr(func, "__name__", ""), dict(kwargs or {})
        inputs = list(tensors_in([args, kwargs]))
        on_device = any(map(is_tagged, inputs))
        if name == "__get__" and on_device:
            said = {"device": self.device, "is_cpu": False, f"is_{self.device.type}": True}
            if (attribute := getattr(func.__self__, "__name__", None)) in said:
                return said[attribute]
        if name in MOVES:
            return self._move(name, args, kwargs)
        if name == "_parse_to":
            return func(*args, **kwargs)
        if name == "pin_memory":
            return args[0]
        if (device := kwargs.get("device")) is not None:
            on_device = torch.device(device).type == self.device.type
            kwargs["device"] = "cpu" if on_device else device
            if name in ("as_tensor", "asarray") and inputs and is_tagged(inputs[0]) != on_device:
                args = (args[0].clone(), *args[1:])
        elif on_device:
            self._check(name, args, kwargs, inputs)
            on_device = is_tagged(args[0]) if name in CROSSING else name != "tensor"
        if on_device and kwargs.get("generator") is not None:
            raise DeviceFault(f"{name} got a CPU generator for a tensor on the device.")
        result = func(*args, **kwargs)
        if on_device:
            self.used.add(name)
            self._tag(result, name)
        return result

    def _move(self, name, args, kwargs):
        source, *rest = args
        if name in ("cpu", "cuda"):
            target, options = name, {}
        else:
            other = next(tensors_in(rest), None)
            copy, layout = kwargs.pop("copy", False), kwargs.pop("memory_format", torch.preserve_format)
            target, dtype, non_blocking, _ = torch._C._nn._parse_to(*rest, **kwargs)
            target = self.device if other is not None and is_tagged(other) else target
            options = {"dtype": dtype, "copy": copy, "memory_format": layout}
        arrives = is_tagged(source) if target is None else torch.device(target).type == self.device.type
        if arrives != is_tagged(source):
            options["copy"] = True
            # To MPS, the source may be freed too early (pytorch #189690). From any GPU, it is read too early.
            if name == "to" and non_blocking and (self.device.type == "mps" or not arrives):
                raise DeviceFault("non_blocking=True in a copy that nothing waits for.")
        result = source.to(**options)
        return self._tag(result, name) if arrives else result

    def _check(self, name, args, kwargs, inputs):
        if name in ("numpy", "__array__"):
            raise DeviceFault("NumPy cannot read a tensor on the device.")
        if name in INDEXING:
            if not is_tagged(args[0]) and any(is_tagged(each) and each.ndim for each in tensors_in(args[1])):
                raise DeviceFault("Indices on the device for a tensor on the CPU.")
            # Indices may lie on the CPU. Assigning to a plain slice is a copy, which may cross.
            inputs = [args[0], *tensors_in(args[2:])] if any(True for _ in tensors_in(args[1])) else []
        sides = {is_tagged(each) for each in inputs if each.ndim or is_tagged(each)}
        if len(sides) > 1 and name not in CROSSING:
            raise DeviceFault(f"{name} got tensors on two devices.")
        if self.device.type != "mps":
            return
        if name == "copy_" and len(sides) > 1 and kwargs.get("non_blocking"):
            raise DeviceFault("non_blocking=True in a copy that nothing waits for.")
        if name == "batch_norm" and args[0].requires_grad and not args[0].is_contiguous():
            raise DeviceFault("BatchNorm's gradients are wrong on MPS unless its input is contiguous.")
        if name == "adaptive_avg_pool2d":
            sizes = args[1] if isinstance(args[1], list | tuple) else [args[1]] * 2
            if any(have % (want or have) for have, want in zip(args[0].shape[-2:], sizes, strict=True)):
                raise DeviceFault("MPS pools only to a size that divides the input's.")

    def _tag(self, result, name):
        for tensor in tensors_in(result):
            if self.device.type == "mps" and tensor.dtype == torch.float64:
                raise DeviceFault(f"{name} made float64, which MPS lacks.")
            if tensor.layout == torch.strided:
                tensor.untyped_storage().on_simulated_device = True
        return result


#: What torch and Lightning ask of each kind of device, and the answers.
ANSWERS = {
    "mps": [
        (torch.backends.mps, "is_available", True),
        (torch.cuda, "is_available", False),
        (torch.mps, "get_rng_state", torch.zeros(1, dtype=torch.uint8)),
        (torch.mps, "set_rng_state", None),
        (MPSAccelerator, "is_available", True),
        (MPSAccelerator, "parse_devices", [0]),
        (MPSAccelerator, "get_parallel_devices", [torch.device("mps", 0)]),
        (platform, "processor", "arm"),
    ],
    "cuda": [
        (CUDAAccelerator, "is_available", True),
        (CUDAAccelerator, "parse_devices", [0]),
        (CUDAAccelerator, "setup_device", None),
        (CUDAAccelerator, "setup", None),
        (CUDAAccelerator, "teardown", None),
        (torch.cuda, "is_available", True),
        (torch.cuda, "device_count", 1),
        (torch.cuda, "current_device", 0),
        (torch.cuda, "get_device_name", "simulated GPU"),
        (torch.cuda, "get_device_capability", (8, 0)),
        (torch.cuda, "is_bf16_supported", True),
        (torch.cuda, "is_current_stream_capturing", False),
        (torch.accelerator, "current_stream", SimpleNamespace(is_capturing=lambda: False)),
        (torch.cuda, "mem_get_info", (2**34, 2**34)),
        (torch.cuda, "get_rng_state_all", []),
        (torch.cuda, "get_rng_state", torch.zeros(1, dtype=torch.uint8)),
        (torch.cuda, "set_rng_state", None),
    ],
}


@contextmanager
def simulated(kind):
    """Inside, torch and Lightning find one device of this kind: "cuda" or "mps"."""
    with ExitStack() as stack:
        for owner, name, answer in ANSWERS[kind]:
            stack.enter_context(patch.object(owner, name, return_value=answer))
        yield stack.enter_context(SimulatedDevice(kind))
