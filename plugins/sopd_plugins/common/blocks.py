"""Lets overlapping windows share the work on the blocks of audio that they have in common."""

from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence
from threading import Lock

import numpy as np
from xxhash import xxh3_128_digest

import sopd


def blocks_of(samples: sopd.Floats, size: int) -> list[sopd.Floats]:
    """Cut a window into blocks of one size, counting from its start.

    A remainder gets a last block that overlaps the one before, unless it is under an eighth of a
    block. A window that is shorter than one block is repeated to fill it.
    """
    if len(samples) < size:
        return [np.resize(samples, size)]
    blocks = [samples[start : start + size] for start in range(0, len(samples) - size + 1, size)]
    return [*blocks, samples[-size:]] if len(samples) % size >= size // 8 else blocks


class BlockCache[R]:
    """Keeps the results for the latest blocks, by their content. Any thread may use it.

    The default capacity holds eight blocks for each of the daemon's 1,024 streams.
    """

    def __init__(self, capacity: int = 8192) -> None:
        self._capacity = capacity
        self._results: OrderedDict[bytes, R] = OrderedDict()
        self._lock = Lock()

    def results(
        self, blocks: Sequence[sopd.Floats], compute: Callable[[list[sopd.Floats]], Iterable[R]]
    ) -> list[R]:
        """Return each block's result. `compute` gets the distinct blocks that are not cached."""
        keys = [xxh3_128_digest(np.ascontiguousarray(block).data) for block in blocks]
        with self._lock:
            found = {key: self._results[key] for key in keys if key in self._results}
        if new := {key: block for key, block in zip(keys, blocks, strict=True) if key not in found}:
            found.update(zip(new, compute(list(new.values())), strict=True))
        with self._lock:
            for key, result in found.items():
                self._results[key] = result
                self._results.move_to_end(key)
            while len(self._results) > self._capacity:
                self._results.popitem(last=False)
        return [found[key] for key in keys]
