"""The atlas itself."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from sopd.atlas import storage
from sopd.atlas.data import AtlasData
from sopd.atlas.hierarchy import Pattern
from sopd.atlas.scaling import scaled
from sopd.atlas.traits import Trait
from sopd.base.errors import SopdError
from sopd.base.records import Floats, Ints
from sopd.geometry.neighbours import Neighbours

_TRAITS_IN_A_PHRASE = 3
_ENOUGH_SPEAKERS = 6
"""With fewer on either side, even a large difference is seldom significant."""


class Atlas(AtlasData):
    """Known embeddings, the patterns that they form, and what those mean."""

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Atlas:
        return cls(**vars(storage.read(Path(path))))

    def save(self, path: str | PathLike[str]) -> None:
        storage.write(self, Path(path))

    def __len__(self) -> int:
        return len(self.embeddings)

    def __repr__(self) -> str:
        return f"<Atlas of {len(self)} embeddings in {len(self.hierarchy.patterns)} patterns>"

    def scaled(self, embeddings: Floats) -> Floats:
        """Return an embedder's output, stretched and scaled as the atlas's own embeddings were."""
        given, known = embeddings.shape[1], self.embeddings.shape[1]
        if given != known:
            raise SopdError(f"the embeddings have {given} dimensions, and the atlas has {known}")
        return scaled(embeddings, self.stretch, self.normalize)

    def nearest(self, embeddings: Floats) -> tuple[Ints, Floats]:
        """Return the row of each embedding's nearest known one, and the distance to it."""
        return self._neighbours.nearest(embeddings)

    def typical(self, pattern_id: int) -> Ints:
        """Return a pattern's rows, in order of their distance from its centroid."""
        rows = self.hierarchy.members(pattern_id)
        offsets = self.embeddings[rows]
        offsets -= offsets.mean(axis=0)
        return rows.take(np.argsort(np.vecdot(offsets, offsets), kind="stable"))

    def speaker_count(self, pattern_id: int) -> int | None:
        return self.speakers.count(self.hierarchy.members(pattern_id)) if self.speakers else None

    def traits_of(self, pattern_id: int) -> Sequence[Trait]:
        """Return what sets a pattern apart from the rest of its parent, strongest first."""
        return (self.traits or {}).get(pattern_id, ())

    def trait_text(self, trait: Trait) -> str:
        """Return, for example, `lower pitch (median 105 Hz against 131)`."""
        measure = self.measures.get(trait.name)
        return f"{trait.wording(measure)} ({trait.figures(measure)})"

    def phrase(self, pattern_id: int) -> str:
        """Put a pattern's strongest traits in words, or say that nothing explains it."""
        if traits := self.traits_of(pattern_id)[:_TRAITS_IN_A_PHRASE]:
            others = (trait.wording(self.measures.get(trait.name)) for trait in traits[1:])
            return ", ".join([self.trait_text(traits[0]), *others])
        if self.traits is None or pattern_id in self.meanings:
            return ""
        sides = self.hierarchy.members(pattern_id), self.hierarchy.rest(pattern_id)
        if self.speakers and min(map(self.speakers.count, sides)) < _ENOUGH_SPEAKERS:
            return "unexplained: too few speakers to tell"
        return "unexplained: nothing measured sets it apart"

    def describe(self, pattern_id: int) -> dict[str, Any]:
        """A pattern's `id`, `size`, `labels` and `score`, as JSON."""
        meaning = self.meanings.get(pattern_id)
        return {
            "id": pattern_id,
            "size": self.hierarchy[pattern_id].size,
            "labels": dict(meaning.labels) if meaning else {},
            "score": meaning.score if meaning else None,
        }

    def summary(self) -> dict[str, Any]:
        """What `sopd inspect --json` prints."""
        return {
            "count": len(self),
            "dimensions": self.embeddings.shape[1],
            "normalize": self.normalize,
            "stretch": self.stretch.amount if self.stretch else 0,
            "min_size": self.min_size,
            **self.cutting,
            "columns": list(self.labels),
            "speakers": len(self.speakers.hashes) if self.speakers else None,
            "members": self.members is not None,
            "measures": {name: measure.unit for name, measure in self.measures.items()},
            "embedder": None,
            **{role: asdict(plugin) for role, plugin in self.provenance.items()},
            "patterns": [self._summary_of(pattern) for pattern in self.hierarchy.patterns],
        }

    def _summary_of(self, pattern: Pattern) -> dict[str, Any]:
        meaning = self.meanings.get(pattern.id)
        return self.describe(pattern.id) | {
            "parent": pattern.parent,
            "birth": pattern.birth,
            "limited_by": meaning.limited_by if meaning else None,
            "speakers": self.speaker_count(pattern.id),
            "stability": self.stability.get(pattern.id),
            "traits": [
                {"name": trait.name, "direction": trait.direction, "effect": trait.effect}
                for trait in self.traits_of(pattern.id)
            ],
            "phrase": self.phrase(pattern.id),
        }

    @cached_property
    def _neighbours(self) -> Neighbours:
        return Neighbours(self.embeddings)
