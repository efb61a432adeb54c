"""One process at a time, on any file system, and never for ever after a kill."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from filelock import BaseFileLock, FileLock, SoftFileLease

#: Without `flock`, a holder renews its claim. One that has not been renewed for this long is a dead one's.
LEASE_SECONDS = 20.0
_NO_FLOCK = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)


@contextmanager
def holding(path: Path, wait: float = -1) -> Iterator[None]:
    """Hold a lock, or raise `filelock.Timeout` if a live holder keeps it `wait` seconds.

    A negative wait has no end.
    """
    lock: BaseFileLock = FileLock(path, fallback_to_soft=False)
    try:
        lock.acquire(timeout=wait)
    except OSError as error:
        if error.errno not in _NO_FLOCK:
            raise
        lock = SoftFileLease(
            f"{path}.lease", lease_duration=LEASE_SECONDS, on_compromise=partial(_give_way, path)
        )
        lock.acquire(timeout=wait if wait < 0 else wait + 1.5 * LEASE_SECONDS)
    try:
        yield
    finally:
        lock.release()


def _give_way(path: Path, _: object) -> None:
    """End this process if another has taken the lock over during a long pause. Two must not write."""
    print(
        f"This process has lost its claim on {path.parent}, so it stops. Run it again.",
        file=sys.stderr,
        flush=True,
    )
    os._exit(1)
