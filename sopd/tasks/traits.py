"""Finds what sets each pattern apart from the rest of its parent. See docs/methods.md."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sopd.atlas.atlas import Atlas
from sopd.atlas.traits import Trait
from sopd.base.records import Floats, Ints, Measure
from sopd.tasks.significance import discoveries, fisher_exact, mann_whitney

COLUMN = Measure()
"""What is known of a numeric column: no unit, and no wording of its own."""
FALSE_DISCOVERY_RATE = 0.025
MIN_SPEAKERS = 3
"""With fewer on either side, nothing is tested."""
MIN_EFFECT = 0.5
"""Cohen's medium effect. Among thousands of speakers, trifles are significant too."""


class _Side(NamedTuple):
    """The rows of a pattern or of the rest of its parent, with their speakers numbered from 0."""

    rows: Ints
    speakers: Ints


class _Result(NamedTuple):
    p_value: float
    trait: Trait | None
    """None if the difference is too small to mention."""


def find_traits(atlas: Atlas, groups: Ints) -> dict[int, list[Trait]]:
    """Return each pattern's traits, strongest first. `groups` numbers each row's speaker."""
    comparisons: list[_Quantity | _Classes] = [
        _Quantity(name, measure, atlas.measurements[name])
        for name, measure in atlas.measures.items()
    ]
    comparisons += [
        _Classes(column, cells)
        for column, cells in atlas.labels.items()
        if column != "speaker" and atlas.measures.get(column) != COLUMN
    ]
    families: list[list[tuple[int, _Result]]] = [[] for _ in comparisons]
    for pattern in atlas.hierarchy.patterns if comparisons else ():
        inside, outside = (
            _Side(rows, np.unique(groups[rows], return_inverse=True)[1])
            for rows in (atlas.hierarchy.members(pattern.id), atlas.hierarchy.rest(pattern.id))
        )
        labels = atlas.describe(pattern.id)["labels"]
        for family, compare in zip(families, comparisons, strict=True):
            if compare.column not in labels:
                family += [(pattern.id, result) for result in compare(inside, outside)]
    tested = [family for family in families if family]
    p_values = [np.array([result.p_value for _, result in family]) for family in tested]
    traits = defaultdict(list)
    for family, found in zip(tested, discoveries(p_values, FALSE_DISCOVERY_RATE), strict=True):
        for (id_, result), is_found in zip(family, found, strict=True):
            if is_found and result.trait:
                traits[id_].append(result.trait)
    return {id_: sorted(traits[id_], key=lambda trait: -trait.effect) for id_ in sorted(traits)}


class _Quantity:
    """Compares a measure, with one value for each speaker on each side: their mean."""

    def __init__(self, name: str, measure: Measure, values: Floats) -> None:
        self._name, self._is_logarithmic = name, measure.logarithmic
        self.column = name if measure == COLUMN else None
        self._values = (
            np.log(np.where(values > 0, values, np.nan)) if measure.logarithmic else values
        )
        known = self._values[np.isfinite(self._values)]
        self._resolution = float(measure.resolution or (known.std() / 10 if len(known) else 0) or 1)

    def __call__(self, inside: _Side, outside: _Side) -> Iterator[_Result]:
        a, b = self._by_speaker(inside), self._by_speaker(outside)
        if min(len(a), len(b)) < MIN_SPEAKERS:
            return
        area, p_value = mann_whitney(a, b)
        effect = standardised_difference(a, b, self._resolution) * (1 if area > 0.5 else -1)
        medians = np.array([np.median(a), np.median(b)])
        here, there = (np.exp(medians) if self._is_logarithmic else medians).tolist()
        trait = Trait(
            self._name, "higher" if area > 0.5 else "lower", round(effect, 3), here, there
        )
        yield _Result(p_value, trait if effect >= MIN_EFFECT else None)

    def _by_speaker(self, side: _Side) -> Floats:
        values = self._values[side.rows]
        speakers, values = side.speakers[np.isfinite(values)], values[np.isfinite(values)]
        counts = np.bincount(speakers)
        return np.asarray(np.bincount(speakers, values)[counts > 0] / counts[counts > 0])


class _Classes:
    """Compares how many speakers each class of a column has on the two sides."""

    def __init__(self, column: str, cells: Sequence[str]) -> None:
        self.column, codes = column, {"": 0}
        self._codes = np.array([codes.setdefault(cell, len(codes)) for cell in cells])
        self._names = [f"{column}={value}" for value in codes]

    def __call__(self, inside: _Side, outside: _Side) -> Iterator[_Result]:
        (a, size), (b, other_size) = self._count(inside), self._count(outside)
        if min(size, other_size) < MIN_SPEAKERS:
            return
        for code in np.flatnonzero(a + b >= MIN_SPEAKERS).tolist():
            here, there = int(a[code]) / size, int(b[code]) / other_size
            effect = 2 * (math.asin(math.sqrt(here)) - math.asin(math.sqrt(there)))  # Cohen's h.
            trait = Trait(self._names[code], "higher", round(effect, 3), here, there)
            p_value = fisher_exact(int(a[code]), size, int(b[code]), other_size)
            yield _Result(p_value, trait if effect >= MIN_EFFECT else None)

    def _count(self, side: _Side) -> tuple[Ints, int]:
        """Return each class's speakers, and the total. One in several classes is shared out."""
        codes = self._codes[side.rows]
        speakers, codes = side.speakers[codes > 0], codes[codes > 0]
        windows = np.bincount(speakers)
        shares = np.bincount(codes, 1 / windows[speakers], len(self._names))
        return shares.round().astype(int), int(np.count_nonzero(windows))


def standardised_difference(a: Floats, b: Floats, resolution: float) -> float:
    """Return Cohen's d, with each side's outer tenths winsorised and `resolution` added as noise.

    Without that noise, a difference that no one could hear would be huge if it never varied.
    """
    a, b = (side.clip(*np.sort(side)[[len(side) // 10, -1 - len(side) // 10]]) for side in (a, b))
    return float((a.mean() - b.mean()) / math.sqrt((a.var() + b.var()) / 2 + resolution**2))
