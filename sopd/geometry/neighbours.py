"""Exact nearest neighbours."""

import math
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from sopd.base.parallel import on_cores, spread
from sopd.base.records import Floats, Ints
from sopd.base.system import available_cores
from sopd.geometry.sketch import Sketch, slices

_MIN_PRODUCTS_FOR_THREADS = 2**24
"""A search with fewer multiplications than this runs on one thread."""
_MIN_QUERIES_FOR_CLUSTER = 1024
"""Fewer queries than this are answered here sooner than the index can be sent to workers."""


class Neighbours:
    """An index of points (rows, dimensions). Results are exact and independent of batching."""

    def __init__(self, points: Floats | Sketch) -> None:
        self._known = points if isinstance(points, Sketch) else Sketch.of(points)
        self._cores = self._known.device.threads or available_cores()

    def nearest(
        self, queries: Floats | Sketch, apart: tuple[Ints, Ints] | None = None
    ) -> tuple[Ints, Floats]:
        """Return each query's nearest row and the Euclidean distance to it.

        A tie goes to the first row. `apart` gives a group for each query and for each row, and a
        query is never matched with a row of its own group.
        """
        rows, distances = self.several(queries, 1, apart)
        return rows[:, 0], distances[:, 0]

    def several(
        self, queries: Floats | Sketch, count: int, apart: tuple[Ints, Ints] | None = None
    ) -> tuple[Ints, Floats]:
        """Return each query's `count` nearest rows and their distances, nearest first.

        If there are fewer rows than that, the remaining distances are infinite.
        """
        sketch = queries if isinstance(queries, Sketch) else self._known.beside(queries)
        known = len(self._known)
        products = len(sketch) * known * sketch.points.shape[1]
        threads = 1 if products < _MIN_PRODUCTS_FOR_THREADS else self._cores
        blocks = slices(len(sketch), sketch.device.tile[0])
        # With too few blocks of queries to occupy every core, split the known points too.
        parts = slices(known, math.ceil(known / (threads if len(blocks) < 4 * threads else 1)))

        run = spread if len(sketch) >= _MIN_QUERIES_FOR_CLUSTER else on_cores
        search = partial(_search, self._known, sketch, count, apart)
        found = run(search, product(blocks, parts), threads)
        rows, distances = (np.zeros((len(sketch), count), np.intp), np.zeros((len(sketch), count)))
        for block in blocks:
            best, *others = (next(found) for _ in parts)
            for other in others:
                best.merge(np.arange(len(best.rows)).repeat(count), other.rows, other.distances)
            rows[block], distances[block] = best.rows, best.distances
        found.close()
        return rows, distances


def _search(
    known: Sketch,
    queries: Sketch,
    count: int,
    apart: tuple[Ints, Ints] | None,
    job: tuple[slice, slice],
) -> _Nearest:
    """Search one part of the known points for one block of the queries."""
    block, part = job
    search = _Search(queries[block], count)
    step = math.prod(queries.device.tile) // (block.stop - block.start)
    for tile in slices(part.stop, step, part.start):
        excluded = apart[0][block, None] == apart[1][tile] if apart else None
        search.search_tile(known[tile], tile.start, excluded)
    return search.found


class _Nearest:
    """The nearest rows found so far for a block of queries.

    Rows must be merged in ascending order, so that a tie goes to the first.
    """

    def __init__(self, queries: int, count: int) -> None:
        self.rows = np.zeros((queries, count), np.intp)
        self.distances = np.full((queries, count), np.inf)

    def merge(self, queries: Ints, rows: Ints, distances: Floats) -> None:
        """Merge candidate (query, row, distance) triples into the results."""
        changed, count = np.unique(queries), self.rows.shape[1]
        queries = np.concatenate([changed.repeat(count), queries])
        rows = np.concatenate([self.rows[changed].ravel(), rows.ravel()])
        distances = np.concatenate([self.distances[changed].ravel(), distances.ravel()])
        order = np.lexsort((distances, queries))
        kept = order[np.searchsorted(queries[order], changed)[:, None] + np.arange(count)]
        self.rows[changed], self.distances[changed] = rows[kept], distances[kept]


class _Search:
    """Compares a block of queries with tiles of known points, skipping the pairs that it can."""

    def __init__(self, sketch: Sketch, count: int) -> None:
        self._queries, self._count = sketch, count
        self.found = _Nearest(len(sketch), count)

    def search_tile(self, known: Sketch, first: int, excluded: np.ndarray | None) -> None:
        queries, rows, _ = self._queries.shortlist(
            known, partial(self._thresholds, known, excluded)
        )
        self.found.merge(queries, rows + first, self._queries.distances(queries, known, rows))

    def _thresholds(self, known: Sketch, excluded: np.ndarray | None, lower_bounds: Any) -> Any:
        """Return each query's threshold: a row whose lower bound exceeds it cannot be a result.

        It comes from the smaller of two upper bounds on the distance of the last result: the
        results so far, and the exact distances to the rows with the smallest lower bounds.
        """
        sketch, device = self._queries, self._queries.device
        if excluded is not None:
            lower_bounds[device.put(excluded)] = np.inf
        upper_bounds = self.found.distances[:, -1].copy()
        improvable = np.flatnonzero(
            device.get(device.library.amin(lower_bounds, 1) <= sketch.limits(upper_bounds))
        )
        if len(known) >= self._count:
            lowest = self._lowest(lower_bounds[improvable])
            exact = sketch.distances(improvable.repeat(self._count), known, lowest.ravel())
            if excluded is not None:
                exact[excluded[improvable[:, None], lowest].ravel()] = np.inf
            upper_bounds[improvable] = np.minimum(
                upper_bounds[improvable], exact.reshape(lowest.shape).max(axis=1)
            )
        return sketch.limits(upper_bounds)[:, None]

    def _lowest(self, lower_bounds: Any) -> Ints:
        """Return, for each query, the `count` rows with the smallest lower bounds."""
        device = self._queries.device
        if self._count == 1:
            return device.get(device.library.argmin(lower_bounds, 1))[:, None]
        return np.argpartition(device.get(lower_bounds), self._count - 1)[:, : self._count]
