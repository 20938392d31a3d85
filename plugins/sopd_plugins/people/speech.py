"""Turns a person's recordings into embeddings to enrol, and says what may be wrong with them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

import sopd
from sopd.audio import Coverage
from sopd.host import Embedder
from sopd_plugins.common.cosines import unit
from sopd_plugins.common.degrading import across_a_room, on_a_telephone
from sopd_plugins.recognizers.calibrated.names import DEFAULT_NAMING, Names

LEAST_SECONDS, ENOUGH_SECONDS = 1.5, 15
"""Of speech. Less than the first is refused, and less than the second gets a warning."""
MOST_WINDOWS = 100
"""Of one recording, drawn evenly from all of it."""
WINDOW_SECONDS = 4
_TWO_VOICES = 0.5
"""Two parts of a recording are two voices under this similarity. Strangers have 0, oneself 1."""


@dataclass(frozen=True)
class Take:
    """The speech of one recording."""

    origin: str
    seconds: float
    windows: list[sopd.Floats]

    @classmethod
    def of(cls, origin: str, windows: Iterable[sopd.Window]) -> Take:
        speech, kept, step = Coverage(sopd.SAMPLE_RATE), [], 1
        for index, window in enumerate(windows):
            for start, end in window.voiced:
                speech.add(start, end)
            if index % step == 0:
                kept.append(window.samples.copy())
            if len(kept) > MOST_WINDOWS:
                kept, step = kept[::2], 2 * step
        return cls(origin, speech.seconds, kept)


def embedded(take: Take, embedder: Embedder) -> sopd.Floats:
    """Return embeddings (4, windows, dimensions): as recorded, by telephone, and in two rooms."""
    random = np.random.default_rng(0)
    degraded = (on_a_telephone, across_a_room, across_a_room)
    copies = [take.windows, *([f(samples, random) for samples in take.windows] for f in degraded)]
    return unit(np.stack([embedder.each(windows, WINDOW_SECONDS) for windows in copies]))


def to_enrol(copies: sopd.Floats, embedder: Embedder) -> sopd.Floats:
    """Return which of `embedded`'s copies to store, as rows."""
    recorded, telephone, *rooms = copies
    # All telephone voices are somewhat alike. Only a cohort cancels that, so without one use few.
    if embedder.identity.cohort is None:
        return np.concatenate([recorded, *rooms, telephone[4::8]])
    # Half of the rows are as recorded, like a cohort's.
    return np.concatenate([recorded, *(rows[i::3] for i, rows in enumerate([*rooms, telephone]))])


def holds_two_voices(embeddings: sopd.Floats, cosines: sopd.Cosines) -> bool:
    """Split a recording's windows along their main axis, and compare the two sides."""
    if len(embeddings) < 4:
        return False
    centred = embeddings - embeddings.mean(axis=0)
    along = np.linalg.svd(centred, full_matrices=False)[0][:, 0]
    # The middle is left out, as windows there would hold both voices.
    sides = [embeddings[along < along.min() / 3], embeddings[along > along.max() / 3]]
    if min(map(len, sides)) < max(2, len(embeddings) // 8):
        return False
    between = float((sides[0] @ unit(sides[1].mean(axis=0))).mean())
    return between - cosines.stranger < _TWO_VOICES * (cosines.own - cosines.stranger)


def lookalikes(name: str, embeddings: sopd.Floats, atlas: sopd.Atlas) -> list[str]:
    """Return the other people who would be named for a third or more of someone's windows."""
    names = Names(atlas, DEFAULT_NAMING)
    scores = names(embeddings, np.full(len(embeddings), WINDOW_SECONDS))
    named = Counter(other for each in scores for other, score in each.items() if score >= 0.5)
    return [other for other, count in named.items() if other != name and 3 * count >= len(scores)]
