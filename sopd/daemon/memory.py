"""Keeps the daemon's memory level without delaying live audio. The settings are glibc's."""

import asyncio
import ctypes
import gc
import time
import weakref
from collections.abc import Callable
from contextlib import suppress

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_TIDY_SECONDS, _BUSY_ROUNDS = 5, 12
_CALM = 0.25
"""The share of a core under which the daemon has time to tidy."""


def pool_memory() -> None:
    """Have all threads share two heaps, and reuse what is freed there until `tidy` returns it."""
    with suppress(AttributeError):
        configure = ctypes.CDLL(None).mallopt
        configure(_M_ARENA_MAX, 2)
        configure(_M_MMAP_THRESHOLD, 24 * 2**20)
        configure(_M_TRIM_THRESHOLD, 2**30)


async def tidy(engine: Callable[[], object]) -> None:
    """Collect garbage and return freed memory, when the daemon is calm, or else each minute.

    It also does so after a reload. A replaced engine is a few large objects in a cycle, and Python
    collects by the count of objects, so it would let those pile up.
    """
    gc.freeze()  # What is loaded by now stays, and need not be searched each time.
    while True:
        earlier = weakref.ref(engine())
        for _ in range(_BUSY_ROUNDS):
            used = time.process_time()
            await asyncio.sleep(_TIDY_SECONDS)
            if engine() is not earlier() or time.process_time() - used < _CALM * _TIDY_SECONDS:
                break
        gc.collect()
        with suppress(AttributeError):
            ctypes.CDLL(None).malloc_trim(0)
