"""Run an encoder with 8-bit products, in ONNX Runtime on the CPU. docs/encoders.md gives the cost."""

import logging
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from torch import Tensor

from plc_lightning.atomic import replacing


def quantised(path: Path, write_exact: Callable[[Path], None]) -> Path:
    """The path of the 8-bit graph, which is made from the exact one unless it is there."""
    if path.exists():
        return path
    from onnxruntime.quantization import quantize_dynamic

    with TemporaryDirectory() as folder, replacing(path) as scratch:
        write_exact(exact := Path(folder, "exact.onnx"))
        # It gives advice through the root logger, and would install a handler there to do so.
        root, silent = logging.getLogger(), logging.NullHandler()
        handlers, root.handlers = root.handlers, [silent]
        try:
            # With a reduced range, sums cannot overflow on an x86 CPU that lacks VNNI.
            quantize_dynamic(
                exact, scratch, op_types_to_quantize=["MatMul"], per_channel=True, reduce_range=True
            )
        finally:
            root.handlers = handlers
    return path


class RowByRow:
    """An 8-bit graph that runs one row a call.

    Each call has its own scale, so no row's features depend on another's.
    """

    def __init__(self, graph: Path) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        self._input = self._session.get_inputs()[0].name

    def __call__(self, rows: Iterable[np.ndarray]) -> Tensor:
        def run(row: np.ndarray) -> np.ndarray:
            return self._session.run(None, {self._input: row[None]})[0]

        with ThreadPoolExecutor(torch.get_num_threads()) as threads:
            return torch.from_numpy(np.concatenate([*threads.map(run, rows)]))
