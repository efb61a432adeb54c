"""Shorten the start and the end of a command's process."""

import atexit
import gc
import logging
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO


@contextmanager
def loading_libraries() -> Iterator[None]:
    """Pause the garbage collector, which would search torch's and Lightning's million objects for seconds."""
    if "torch" in sys.modules:
        # Freezing again would keep the garbage of a sweep's earlier jobs for ever.
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
        atexit.register(gc.freeze)


@contextmanager
def collecting_rarely() -> Iterator[None]:
    """Collect garbage rarely, for work that loads large libraries on its way and makes little garbage."""
    thresholds = gc.get_threshold()
    gc.set_threshold(500_000, *thresholds[1:])
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


@contextmanager
def logging_to(stream: TextIO) -> Iterator[None]:
    log, handler = logging.getLogger("plc_lightning"), logging.StreamHandler(stream)
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)


@contextmanager
def stopping_tidily() -> Iterator[None]:
    """SIGTERM acts as Ctrl-C does, so that half-written files are removed."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
