"""Known voices, recognised as if the atlas had never heard them."""

from dataclasses import dataclass

import numpy as np

import sopd


@dataclass(frozen=True)
class Trials:
    rows: sopd.Ints
    nearest: sopd.Ints
    distances: sopd.Floats
    weights: sopd.Floats

    @classmethod
    def leaving_out(cls, groups: sopd.Ints, rows: sopd.Ints, atlas: sopd.Atlas) -> "Trials":
        """Each of the rows against the atlas less that row's own group."""
        nearest, distances = atlas.nearest(atlas.embeddings[rows], apart=(groups[rows], groups))
        # Every group has the same say, however much it spoke.
        return cls(rows, nearest, distances, 1 / np.bincount(groups[rows])[groups[rows]])

    def __getitem__(self, chosen: np.ndarray) -> "Trials":
        return Trials(*(column[chosen] for column in vars(self).values()))

    def __add__(self, other: "Trials") -> "Trials":
        columns = zip(vars(self).values(), vars(other).values(), strict=True)
        return Trials(*map(np.concatenate, columns))


def thirds(speakers: sopd.Ints) -> sopd.Ints:
    """A group for each third of a speaker's rows, which keeps overlapping windows together."""
    order = np.argsort(speakers, kind="stable")
    _, first, inverse, counts = np.unique(speakers[order], True, True, True)
    groups = np.empty(len(speakers), int)
    groups[order] = 3 * inverse + 3 * (np.arange(len(order)) - first[inverse]) // counts[inverse]
    return groups
