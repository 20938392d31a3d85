"""Held-out trials: known embeddings, recognised as if their speaker were not in the atlas."""

from dataclasses import dataclass

import numpy as np

import sopd


class Members:
    """An index of the known rows that are in a pattern. The others could give no label."""

    def __init__(self, atlas: sopd.Atlas) -> None:
        homes = atlas.hierarchy.homes
        self.known = atlas.embeddings
        self._rows = np.flatnonzero(homes) if homes.any() else np.arange(len(homes))
        self._index = sopd.Neighbours(self.known[self._rows])

    def nearest(
        self, embeddings: sopd.Floats, apart: tuple[sopd.Ints, sopd.Ints] | None = None
    ) -> tuple[sopd.Ints, sopd.Floats]:
        rows, distances = self._index.nearest(
            embeddings, apart and (apart[0], apart[1][self._rows])
        )
        return self._rows[rows], distances


@dataclass(frozen=True)
class Trials:
    rows: sopd.Ints
    nearest: sopd.Ints
    distances: sopd.Floats
    weights: sopd.Floats

    @classmethod
    def leaving_out(cls, groups: sopd.Ints, rows: sopd.Ints, members: Members) -> Trials:
        """Find each row's nearest neighbour outside its own group."""
        nearest, distances = members.nearest(members.known[rows], apart=(groups[rows], groups))
        # Every group has the same weight, however many rows it has.
        weights = 1 / np.bincount(groups[rows])[groups[rows]]
        return cls(rows, nearest, distances, weights)[np.isfinite(distances)]

    def __getitem__(self, chosen: np.ndarray) -> Trials:
        return Trials(*(column[chosen] for column in vars(self).values()))
