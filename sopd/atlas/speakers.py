"""Records which of an atlas's embeddings come from the same speaker."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from sopd.base.records import Ints


@dataclass(frozen=True, eq=False)
class Speakers:
    """Each row's speaker, stored as a hash of the name.

    An atlas may be shared, and should not reveal names that are not among its labels.
    """

    of_rows: Ints
    """For each row, an index into `hashes`, or -1 where the speaker is unknown."""
    hashes: Sequence[str]

    @classmethod
    def named(cls, names: Iterable[str]) -> Speakers | None:
        """Build from each row's speaker name. Return None if every name is empty."""
        indices: dict[str, int] = {}
        of_rows = [indices.setdefault(name, len(indices)) if name else -1 for name in names]
        return cls(np.array(of_rows), list(map(_hash, indices))) if indices else None

    def count(self, rows: Ints) -> int:
        """Return how many known speakers some rows have."""
        return int((np.unique(self.of_rows[rows]) >= 0).sum())

    def among(self, names: Iterable[str]) -> list[str]:
        """Return those of `names` that are speakers in the atlas."""
        known = set(self.hashes)
        return [name for name in dict.fromkeys(names) if _hash(name) in known]


def _hash(name: str) -> str:
    return hashlib.sha256(name.casefold().encode(errors="surrogateescape")).hexdigest()[:16]
