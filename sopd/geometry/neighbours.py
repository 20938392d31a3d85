"""Exact nearest neighbours."""

import math
from itertools import product
from typing import Any

import numpy as np

from sopd.geometry.sketch import Sketch, slices
from sopd.parallel import on_cores
from sopd.records import Floats, Ints
from sopd.system import available_cores

_WORTH_THREADS = 2**24
"""Multiplications."""


class Neighbours:
    """An index of points (rows, dimensions). Its answers are exact, and the same in any batch."""

    def __init__(self, points: Floats | Sketch) -> None:
        self._known = points if isinstance(points, Sketch) else Sketch.of(points)
        self._cores = self._known.device.threads or available_cores()

    def nearest(self, queries: Floats | Sketch) -> tuple[Ints, Floats]:
        """Each query's nearest row, the first of any that tie, and the Euclidean distance to it."""
        asked = queries if isinstance(queries, Sketch) else self._known.beside(queries)
        count = len(self._known)
        is_small = len(asked) * count * asked.points.shape[1] < _WORTH_THREADS
        threads = 1 if is_small else self._cores
        strips = slices(len(asked), asked.device.tile[0])
        # With few strips, the cores share the known points instead.
        parts = slices(count, math.ceil(count / (threads if len(strips) < 4 * threads else 1)))
        jobs = list(product(strips, parts))
        found = on_cores(lambda job: self._search(asked[job[0]], job[1]), jobs, threads)
        best = _Best(len(asked))
        for (strip, _), part in zip(jobs, found, strict=True):
            best.offer(np.arange(strip.start, strip.stop), part.rows, part.distances)
        return best.rows, best.distances

    def _search(self, asked: Sketch, part: slice) -> "_Best":
        best = _Best(len(asked))
        for tile in slices(part.stop, math.prod(asked.device.tile) // len(asked), part.start):
            known = self._known[tile]

            def limits(floors: Any, known: Sketch = known) -> Any:
                """Nothing farther than the lowest floor's point, or than the best yet, can win."""
                lowest = asked.device.library.argmin(floors, 1)
                hopeful = floors[np.arange(len(asked)), lowest] <= asked.limits(best.distances)
                queries = np.flatnonzero(asked.device.get(hopeful))
                bounds = best.distances.copy()
                tried = asked.distances(queries, known, asked.device.get(lowest)[queries])
                bounds[queries] = np.minimum(bounds[queries], tried)
                return asked.limits(bounds)[:, None]

            queries, rows, _ = asked.shortlist(known, limits)
            best.offer(queries, rows + tile.start, asked.distances(queries, known, rows))
        return best


class _Best:
    def __init__(self, count: int) -> None:
        self.rows = np.zeros(count, np.intp)
        self.distances = np.full(count, np.inf)

    def offer(self, queries: Ints, rows: Ints, distances: Floats) -> None:
        """Rows must come in rising order, for the first of any that tie to stay."""
        order = np.lexsort((distances, queries))
        order = order[np.diff(queries[order], prepend=-1) > 0]
        order = order[distances[order] < self.distances[queries[order]]]
        self.rows[queries[order]], self.distances[queries[order]] = rows[order], distances[order]
