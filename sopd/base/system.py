"""The little that sopd needs from the operating system."""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

from sopd.base.cgroups import cpu_quotas
from sopd.base.errors import SopdError

PRIVATE = 0o600
"""The mode of a file that holds voiceprints or names."""


def require_posix(what: str, instead: str) -> None:
    """Refuse on Windows, which lacks Unix sockets, `flock` and signals."""
    if sys.platform == "win32":
        raise SopdError(f"{what} does not work on Windows; {instead}")


def write_atomically(path: Path, data: bytes, mode: int = 0o666) -> None:
    """Replace a file so that a crash or a full disk leaves the previous one whole."""
    with replacing(path, mode) as file:
        file.write(data)


@contextmanager
def replacing(path: Path, mode: int = 0o666) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` once it is whole. It gets at most `mode`."""
    target = path.resolve()  # A symbolic link stays one.
    partial = target.with_name(f".{uuid4().hex}.partial")
    try:
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            with suppress(FileNotFoundError):  # A private file stays private.
                partial.chmod(target.stat().st_mode & mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        if error.filename not in (None, str(partial)):  # The caller failed to read another file.
            raise
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        partial.unlink(missing_ok=True)


def keep_freed_memory() -> None:
    """Make glibc reuse the memory of a batch's temporary arrays, which saves a tenth of the time.

    It returns a block to the system only if that is larger than any that it has freed before.
    """
    mmap_sized = bytes(24 * 2**20)
    del mmap_sized


def available_cores() -> int:
    """Return how many cores this process may use. Runtimes count the host's, and ignore quotas."""
    return min([os.process_cpu_count() or 1, *(math.ceil(quota) for quota in cpu_quotas())])
