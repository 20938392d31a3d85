"""Cuts unbroken audio at 16 kHz into windows of speech. Positions are in samples."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sopd.config.keys import Config
from sopd.records import SAMPLE_RATE, Floats

FRAME = 512
STEP = 8 * FRAME
"""The most audio that waits for the detector. Longer steps cost less and answer later."""
RELEASE = 0.7
"""Speech that has begun goes on until its probability falls under this share of the threshold."""

Detect = Callable[[Floats, dict[str, Any]], Floats]


def to_samples(seconds: float) -> int:
    return round(seconds * SAMPLE_RATE)


def crops_of(samples: Floats, count: int, seconds: float) -> list[Floats]:
    """Evenly spaced windows, as the authors of ResNetSE34L cut a clip. A single one is central."""
    length = to_samples(seconds)
    spare = max(0, len(samples) - length)
    starts = np.linspace(0, spare, count, dtype=int) if count > 1 else np.array([spare // 2])
    return [np.resize(samples[start:][:length], length) for start in starts if len(samples)]


@dataclass(frozen=True, eq=False)
class Window:
    start: float
    end: float
    """Seconds on the stream's clock."""
    samples: Floats
    """Always a full window: shorter speech is repeated."""


@dataclass
class _Utterance:
    start: int
    """Where its next window starts."""
    voiced_until: int
    voiced: deque[int] = field(default_factory=deque)
    """Where each voiced frame since `start` begins."""
    has_window: bool = False


class Segmenter:
    """The detector runs at positions that depend on the audio alone, never on how it arrived.

    So the windows are the same to the last bit for any way of cutting the audio into chunks.
    """

    def __init__(self, config: Config, detect: Detect, start: int = 0) -> None:
        self._length = to_samples(config.window.seconds)
        self._hop = to_samples(config.window.hop)
        self._pause = to_samples(config.speech.pause)
        self._shortest = min(to_samples(config.speech.shortest), self._length // 2)
        self._threshold = config.speech.threshold
        self._detect = detect
        self._state: dict[str, Any] = {}
        self._audio: Floats = np.empty(0, np.float32)
        self._origin = self._judged = self._received = start
        self._utterance: _Utterance | None = None

    @property
    def undecided_since(self) -> int:
        """Where the audio begins that may still become part of a window."""
        return min(self._judged, self._utterance.start) if self._utterance else self._judged

    @property
    def is_speech(self) -> bool:
        return self._utterance is not None

    def feed(self, samples: Floats) -> Iterator[Window]:
        self._audio = np.concatenate([self._audio, samples])
        self._received += len(samples)
        while (due := self._next_decision()) <= self._received:
            yield from self._judge(due)
        needed = self.undecided_since
        self._audio, self._origin = self._audio[needed - self._origin :], needed

    def flush(self) -> Iterator[Window]:
        padding = (self._judged - self._received) % FRAME
        if padding:
            self._audio = np.concatenate([self._audio, np.zeros(padding, np.float32)])
        yield from self._judge(self._received + padding)
        yield from self._close()

    def _next_decision(self) -> int:
        """One step on, or sooner if a window ends there, so that it never waits."""
        if self._utterance:
            return min(self._judged + STEP, self._utterance.start + self._length)
        return self._judged + STEP

    def _judge(self, until: int) -> Iterator[Window]:
        count = (until - self._judged) // FRAME
        frames = self._slice(self._judged, self._judged + count * FRAME).reshape(count, FRAME)
        for probability in self._detect(frames, self._state).tolist() if count else ():
            if self._ends_utterance(probability):
                yield from self._close()
            elif self._utterance and self._utterance.start + self._length <= self._judged:
                yield from self._full_windows(self._judged)
        yield from self._full_windows(until)

    def _ends_utterance(self, probability: float) -> bool:
        """Take in the next frame."""
        frame, self._judged = self._judged, self._judged + FRAME
        if self._utterance is None:
            if probability < self._threshold:
                return False
            self._utterance = _Utterance(start=frame, voiced_until=frame)
        if probability >= self._threshold * RELEASE:
            self._utterance.voiced.append(frame)
            self._utterance.voiced_until = self._judged
        return self._judged - self._utterance.voiced_until >= self._pause

    def _full_windows(self, until: int) -> Iterator[Window]:
        until = min(until, self._received)
        while (utterance := self._utterance) and utterance.start + self._length <= until:
            yield from self._cut(utterance, utterance.start + self._length)
            utterance.start += self._hop

    def _close(self) -> Iterator[Window]:
        utterance, self._utterance = self._utterance, None
        if utterance and not utterance.has_window:
            yield from self._cut(utterance, min(utterance.voiced_until, self._received))

    def _cut(self, utterance: _Utterance, end: int) -> Iterator[Window]:
        start, voiced = utterance.start, utterance.voiced
        while voiced and voiced[0] + FRAME <= start:
            voiced.popleft()
        if start < end and len(voiced) * FRAME >= self._shortest:
            utterance.has_window = True
            samples = self._slice(start, end)
            if len(samples) < self._length:
                samples = np.resize(samples, self._length)
            yield Window(start / SAMPLE_RATE, end / SAMPLE_RATE, samples)

    def _slice(self, start: int, end: int) -> Floats:
        return self._audio[start - self._origin : end - self._origin]
