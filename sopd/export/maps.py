"""Maps: the embeddings of an atlas, or of one of its patterns, on a plane."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sopd.atlas.atlas import Atlas
from sopd.base.records import Floats, Ints
from sopd.geometry.projection import principal_plane

MOST_POINTS, MOST_MAPS = 3000, 40


@dataclass(frozen=True, eq=False)
class Map:
    id: int
    """The pattern that it shows, or 0 for the whole atlas."""
    rows: Ints
    """A random sample of its rows, if it has more than `MOST_POINTS`."""
    homes: Ints
    """The narrowest pattern of each row."""
    points: Floats
    """(rows, 2), centred in a square from 0 to 1, at one scale on both axes."""
    variance: float
    """The share of the rows' variance that the plane keeps."""

    @classmethod
    def of(cls, atlas: Atlas, id_: int) -> Map:
        rows = atlas.hierarchy.members(id_) if id_ else np.arange(len(atlas))
        rows = np.random.default_rng(0).permutation(rows)[:MOST_POINTS]
        plane, variance = principal_plane(atlas.embeddings[rows])
        low, high = plane.min(axis=0), plane.max(axis=0)
        points = 0.5 + (plane - (low + high) / 2) / ((high - low).max() or 1)
        return cls(id_, rows, atlas.hierarchy.homes[rows], points, variance)

    def paths(self) -> Iterator[tuple[int, str]]:
        """Yield each home with SVG path data that has a dot for each of its rows, from 0 to 999."""
        dots: dict[int, list[str]] = {}
        for home, (x, y) in zip(self.homes.tolist(), (self.points * 999).tolist(), strict=True):
            dots.setdefault(home, []).append(f"M{x:.0f} {999 - y:.0f}h0")
        return ((home, "".join(dots[home])) for home in sorted(dots))


def maps(atlas: Atlas) -> list[Map]:
    """Return a map of the whole atlas, then one of each of the largest patterns that split."""
    parents = {pattern.parent for pattern in atlas.hierarchy.patterns if pattern.parent}
    largest = sorted(parents, key=lambda id_: -atlas.hierarchy[id_].size)[: MOST_MAPS - 1]
    return [Map.of(atlas, id_) for id_ in (0, *largest)]
