"""The latest audio of an utterance, put together from its overlapping windows."""

import numpy as np

import sopd
from sopd_plugins.stages.turns.boundaries import Span


class RecentAudio:
    """Times are seconds on the stream's clock."""

    def __init__(self, start: float) -> None:
        self.voiced: list[Span] = []
        self._first = self._split = _position(start)
        self._earlier: sopd.Floats = np.empty(0, np.float32)
        """What is still needed of the audio before `_split`."""
        self._latest = self._earlier
        """The latest window, from `_split` on. It is no copy, as the stream holds it anyway."""

    @property
    def end(self) -> float:
        return (self._split + len(self._latest)) / sopd.SAMPLE_RATE

    def extend(self, window: sopd.Window) -> None:
        """Append what is new in a window, which must not start after `end`."""
        self._earlier = self.between(0, window.start).copy()
        self._split, self._latest = _position(window.start), window.samples
        earlier = [(a, min(b, window.start)) for a, b in self.voiced if a < window.start]
        self.voiced = [*earlier, *window.voiced]

    def between(self, start: float, end: float) -> sopd.Floats:
        first, last = max(self._first, _position(start)), _position(end)
        at = self._split - len(self._earlier)
        earlier = self._earlier[max(0, first - at) : max(0, last - at)]
        latest = self._latest[max(0, first - self._split) : max(0, last - self._split)]
        return np.concatenate([earlier, latest]) if len(earlier) else latest

    def voiced_seconds(self, start: float, end: float) -> float:
        return sum(max(0, min(b, end) - max(a, start)) for a, b in self.voiced)

    def forget_before(self, time: float) -> None:
        self._first = max(self._first, _position(min(time, self.end)))
        self.voiced = [span for span in self.voiced if span[1] > time - 1]


def _position(seconds: float) -> int:
    return round(seconds * sopd.SAMPLE_RATE)
