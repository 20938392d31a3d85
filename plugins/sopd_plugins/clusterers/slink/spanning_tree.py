"""Computes the exact minimum spanning tree in little more than one pass over all pairs.

Take any spanning tree. A pair can be an edge of the minimum one only if its distance is at most the
height at which that tree joins the pair. With a draft tree built from a random sample, the number
of such candidates is linear in the number of points, whatever the data (Karger, Klein and Tarjan,
1995).
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import minimum_spanning_tree

import sopd

_MOST_PAIRS = 2**22
"""When there are more candidates than this, they are reduced to a tree to limit memory."""
_MIN_POINTS_FOR_PARALLEL = 4096
"""Fewer points than this are scanned on one thread."""
_TINY = 1e-300


class Edges(NamedTuple):
    pairs: sopd.Ints
    """Shaped (n, 2)."""
    lengths: sopd.Floats
    """In a tree, exact and ascending. For candidates, lower bounds."""


@dataclass(frozen=True, eq=False)
class Points:
    sketch: sopd.Sketch
    cores: sopd.Floats
    """Each point's core distance, which is the least length of its edges. Plain SLINK uses 0."""

    def __len__(self) -> int:
        return len(self.cores)

    def __getitem__(self, rows: sopd.Ints) -> Points:
        return Points(self.sketch[rows], self.cores[rows])

    def reachability(self, pairs: sopd.Ints, distances: sopd.Floats) -> Edges:
        """Return the pairs as edges whose lengths are mutual reachability distances."""
        return Edges(pairs, np.maximum(distances, np.maximum(*self.cores[pairs.T])))


def spanning_tree(points: Points) -> Edges:
    """Return the edges of the minimum spanning tree, shortest first."""
    if len(points) == 1:
        return Edges(np.empty((0, 2), np.intp), np.empty(0))
    tree = _draft(points)
    scan = _Scan.along(points, sopd.Dendrogram(*tree))
    strips = range(0, len(scan.order), points.sketch.device.tile[0])
    found: Iterator[Edges]
    if len(points) < _MIN_POINTS_FOR_PARALLEL:
        found = map(scan, strips)
    else:
        found = sopd.spread(scan, strips, points.sketch.device.threads)
        # Each strip is compared with all later points, so the first ones take longest.
        found = sopd.track(found, "Linking", sum(strips), weights=reversed(strips))
    candidates: list[Edges] = []
    for edges in found:
        candidates.append(edges)
        if _count(candidates) > _MOST_PAIRS:
            tree, candidates = _merge_candidates(points, tree, candidates), []
    return _merge_candidates(points, tree, candidates)


def _draft(points: Points) -> Edges:
    """Return a sample's minimum tree, with each other point linked to its nearest in the sample."""
    thinning = min(max(math.isqrt(len(points)) // 12, 4), 32)
    shuffled = np.random.default_rng(0).permutation(len(points))
    sample, others = np.split(shuffled, [math.ceil(len(points) / thinning)])
    sample_tree = spanning_tree(points[sample])
    pairs, lengths = [sample[sample_tree.pairs]], [sample_tree.lengths]
    index = sopd.Neighbours(points.sketch[sample])
    for rows in np.array_split(others, len(others) // 2**16 + 1):
        nearest, distances = index.nearest(points.sketch[rows])
        pairs.append(np.column_stack([rows, sample[nearest]]))
        lengths.append(points.reachability(pairs[-1], distances).lengths)
    return _sorted_by_length(Edges(np.concatenate(pairs), np.concatenate(lengths)))


@dataclass(frozen=True, eq=False)
class _Scan:
    """Finds candidate edges, visiting the points in the leaf order of the draft's dendrogram.

    In that order, the height at which two points join is a running maximum of `gaps`.
    """

    points: Points
    order: sopd.Ints
    gaps: sopd.Floats
    """For each position, the height at which it joins the one before it."""

    @classmethod
    def along(cls, points: Points, draft: sopd.Dendrogram) -> _Scan:
        places, gaps = draft.line
        gaps = np.concatenate([[np.inf], gaps])
        # Skip duplicates of the previous point. They already have a zero-length edge, and their
        # other edges would only be ties.
        return cls(points, np.argsort(places)[gaps > 0], gaps[gaps > 0])

    def __call__(self, start: int) -> Edges:
        """Return the candidates within the strip at `start`, and from it to all later points."""
        height, width = self.points.sketch.device.tile
        stop, limits = min(start + height, len(self.order)), self.points.sketch.limits
        strip = self.points.sketch[self.order[start:stop]]
        inner = self.gaps[start:stop]
        within = np.maximum.accumulate(np.triu(np.tile(inner, (len(inner), 1)), 1), axis=1)
        to_strip_end = limits(within[:, -1:])
        from_strip_end = limits(np.maximum.accumulate(self.gaps[stop:]))

        def candidates(columns: sopd.Ints, thresholds: object) -> Edges:
            here, there, lower_bounds = strip.shortlist(
                self.points.sketch[columns], lambda _: thresholds
            )
            pairs = np.column_stack([self.order[start + here], columns[there]])
            return self.points.reachability(pairs, lower_bounds)

        thresholds = limits(within)
        thresholds[np.tri(len(inner), dtype=bool)] = -np.inf
        found = [candidates(self.order[start:stop], thresholds)]
        for first in range(0, len(self.order) - stop, width):
            thresholds = self.points.sketch.device.library.maximum(
                to_strip_end, from_strip_end[first : first + width]
            )
            found.append(candidates(self.order[stop + first :][:width], thresholds))
            if _count(found) > _MOST_PAIRS:
                found = [_exact_forest(self.points, _concatenated(found).pairs)]
        return _concatenated(found)


def _merge_candidates(points: Points, tree: Edges, candidates: list[Edges]) -> Edges:
    """Return the exact minimum spanning tree of the edges in `tree` and `candidates`.

    A tree chosen by lower bounds is built first. It rules out most candidates without computing
    their exact distances.
    """
    # A sparse matrix sums duplicate entries. Store the tree's edges as (high, low) and the
    # candidates as (low, high), so that an edge that is in both is not doubled.
    edges = _concatenated(
        [Edges(np.sort(each.pairs), each.lengths) for each in [tree, *candidates]]
    )
    edges.pairs[: len(tree.pairs)] = edges.pairs[: len(tree.pairs), ::-1]
    approximate = _sorted_by_length(_exact_edges(points, _minimum_forest(len(points), edges).pairs))
    possible = edges.lengths <= sopd.Dendrogram(*approximate).joins(edges.pairs)
    return _exact_forest(points, edges.pairs[possible])


def _exact_forest(points: Points, pairs: sopd.Ints) -> Edges:
    """Return the exact minimum spanning forest of some pairs.

    Ties go to the lower rows, so the result does not depend on the order of the pairs.
    """
    keys = np.unique(np.sort(pairs) @ [len(points), 1])
    edges = _exact_edges(points, np.column_stack(np.divmod(keys, len(points))))
    return _sorted_by_length(_minimum_forest(len(points), edges))


def _minimum_forest(count: int, edges: Edges) -> Edges:
    # scipy treats a length of 0 as no edge.
    graph = csr_array((edges.lengths.clip(min=_TINY), edges.pairs.T.astype("i4")), (count, count))
    tree = minimum_spanning_tree(graph, overwrite=True).tocoo()
    pairs = np.column_stack([tree.row, tree.col]).astype(np.intp)
    return Edges(pairs, np.where(tree.data > _TINY, tree.data, 0))


def _exact_edges(points: Points, pairs: sopd.Ints) -> Edges:
    distances = points.sketch.distances(pairs[:, 0], points.sketch, pairs[:, 1])
    return points.reachability(pairs, distances)


def _sorted_by_length(edges: Edges) -> Edges:
    order = np.argsort(edges.lengths, kind="stable")
    return Edges(edges.pairs[order], edges.lengths[order])


def _concatenated(parts: list[Edges]) -> Edges:
    return Edges(*map(np.concatenate, zip(*parts, strict=True)))


def _count(parts: list[Edges]) -> int:
    return sum(len(part.lengths) for part in parts)
