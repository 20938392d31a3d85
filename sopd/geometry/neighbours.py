"""Exact nearest neighbours from blocked matrix products."""

import numpy as np
from threadpoolctl import ThreadpoolController

from sopd.records import Floats, Ints

_BLOCK = 2**22
"""About how many numbers a temporary array holds."""
_WORTH_THREADS = 2**28
"""Multiplications."""
_EPSILON = float(np.finfo(np.float32).eps)
_NEGLIGIBLE = 1e-5
"""The share of the points' variance that ranking may ignore."""


class Neighbours:
    """An index of points (rows, dimensions), in memory linear in their number.

    A float32 product in the points' own subspace ranks them. Those that it cannot tell apart, given
    a bound on its error, are measured in float64. So the answer is exact in any batch.
    """

    def __init__(self, points: Floats) -> None:
        self._points = points
        self._thread_pools = ThreadpoolController()
        # Rounding grows with length, and float32 overflows: centre the points and scale them to 1.
        self._centre = points.mean(axis=0, dtype=np.float64)
        self._scale = float(np.ptp(points, axis=0).max()) or 1.0
        self._axes = _principal_axes(points[:: len(points) // 2048 + 1] - self._centre)
        self._rough = np.empty((len(points), self._axes.shape[1] + 1), np.float32)
        self._longest = self._longest_rest = 0.0
        for rows in _blocks(len(points), points.shape[1]):
            inside, lengths, rests = self._project(points[rows])
            self._rough[rows] = np.column_stack([inside, lengths**2 / 2])
            self._longest = max(self._longest, lengths.max())
            self._longest_rest = max(self._longest_rest, rests.max())

    def nearest(
        self, queries: Floats, excluded: tuple[Ints, Ints] | None = None
    ) -> tuple[Ints, Floats]:
        """Each query's nearest row, the first of any that tie, and the Euclidean distance to it.

        `excluded` gives a group for each query and for each point. No query meets its own group.
        """
        rows, distances = np.empty(len(queries), np.intp), np.empty(len(queries))
        # After a product BLAS's threads spin for a while, on cores that the embedder needs.
        is_small = len(queries) * self._rough.size < _WORTH_THREADS
        with self._thread_pools.limit(limits=1 if is_small else None, user_api="blas"):
            for block in _blocks(len(queries), max(self._points.shape)):
                banned = excluded[0][block, None] == excluded[1] if excluded else None
                query, row = self._shortlist(queries[block], banned)
                rows[block], distances[block] = self._closest(queries[block], query, row)
        return rows, distances

    def _shortlist(self, queries: Floats, banned: np.ndarray | None) -> tuple[Ints, Ints]:
        """Pairs of a query and a row that may be its nearest, sorted by query."""
        inside, lengths, rests = self._project(queries)
        # |p|^2 / 2 - q.p orders the points p as their distance from q does.
        scores = np.column_stack([-inside, np.ones(len(inside))]).astype(np.float32) @ self._rough.T
        if banned is not None:
            np.putmask(scores, banned, np.inf)
        largest = self._longest * (lengths + self._longest / 2)
        error = (self._rough.shape[1] + 4) * _EPSILON / 2 * largest + rests * self._longest_rest
        limits = (scores.min(axis=1) + 2 * error).astype(np.float32)
        return np.divmod(np.flatnonzero(scores <= limits[:, None]), len(self._points))

    def _closest(self, queries: Floats, query: Ints, row: Ints) -> tuple[Ints, Floats]:
        distances = np.empty(len(query))
        for pairs in _blocks(len(query), queries.shape[1]):
            differences = queries[query[pairs]].astype(float) - self._points[row[pairs]]
            distances[pairs] = np.linalg.norm(differences, axis=1)
        best = np.lexsort((distances, query))[np.searchsorted(query, np.arange(len(queries)))]
        return row[best], distances[best]

    def _project(self, points: Floats) -> tuple[Floats, Floats, Floats]:
        """Coordinates on the axes, each point's length, and the length of what the axes miss."""
        scaled = (points - self._centre) / self._scale
        inside, squares = scaled @ self._axes, np.square(scaled).sum(axis=1)
        missed = squares * (1 + 1e-12) - np.square(inside).sum(axis=1)
        return inside, np.sqrt(squares), np.sqrt(missed.clip(min=0))


def _principal_axes(centred: Floats) -> Floats:
    """Orthonormal columns that span nearly all of the points.

    A network that ends in a wide linear layer fills few of its dimensions: ResNetSE34L 129 of 512.
    """
    variances, axes = np.linalg.eigh(centred.T @ centred)
    return axes[:, np.cumsum(variances) >= _NEGLIGIBLE * variances.sum()]


def _blocks(rows: int, width: int) -> list[slice]:
    step = max(32, _BLOCK // width)  # With fewer rows a product waits on memory.
    return [slice(start, start + step) for start in range(0, rows, step)]
