"""Cuts unbroken audio at 16 kHz into windows of speech. Positions are in samples."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from sopd.base.records import SAMPLE_RATE, Floats, Silence, Speech, Window
from sopd.config.keys import Config

FRAME = 512
STEP = 8 * FRAME
"""The audio that the detector gets at a time, between utterances."""
_SLACK = 11 * FRAME
"""An utterance's end may be found this much later, if the detector then runs once for a window."""
RELEASE = 0.7
"""Speech that has begun goes on until its probability falls under this share of the threshold."""
_SPARE = SAMPLE_RATE + STEP
"""The room left in a stream's buffer. Copying it costs less than fresh memory does."""
_LONGEST_WAIT = 30 * SAMPLE_RATE
"""New settings wait at most so long for a pause."""
_SMOOTHING = 0.3

Segments = Iterator[Speech | Window]


class Detect(Protocol):
    def __call__(self, frames: Floats, state: dict[str, Any]) -> Floats: ...

    def prefetch(self, frames: Floats, state: dict[str, Any]) -> None: ...


def to_samples(seconds: float) -> int:
    return round(seconds * SAMPLE_RATE)


@dataclass
class _Utterance:
    start: int
    due: int
    """Where its next window starts and ends."""
    voiced: list[list[int]]
    """The start and end of each run of voiced frames, back to `start`. There is always one."""
    covered: int = 0
    """Where its latest window ends."""
    has_full_window: bool = False
    certainty: float = 0
    """The highest that the detector's probability has been, smoothed over a few frames."""
    smoothed: float = 0

    @property
    def voiced_until(self) -> int:
        return self.voiced[-1][1]


class Segmenter:
    """Finds the utterances in one stream, and cuts them into windows.

    The detector runs at positions that depend on the audio alone. So the windows are the same, to
    the last bit, however the audio was split into chunks.
    """

    def __init__(self, stream: str, config: Config, detect: Detect, start: int = 0) -> None:
        self._stream = stream
        self._use(config, detect)
        self._pending: tuple[Config, Detect, float] | None = None
        self._silent_at = math.inf
        self._state: dict[str, Any] = {}
        self._audio: Floats = np.empty(0, np.float32)
        self._origin = self._judged = self._received = self._onset = start
        self._utterance: _Utterance | None = None

    def restarted(self, config: Config, detect: Detect, start: int) -> Segmenter:
        """Return the segmenter for after a gap. A silence that was due is still reported."""
        segmenter = Segmenter(self._stream, config, detect, start)
        segmenter._silent_at = max(self._silent_at, start)
        return segmenter

    @property
    def undecided_since(self) -> int:
        """Where the audio begins that may still become part of a window."""
        return min(self._judged, self._utterance.start) if self._utterance else self._judged

    @property
    def is_speech(self) -> bool:
        return self._utterance is not None

    @property
    def speech_since(self) -> int | None:
        """Where the open utterance began, if there is one."""
        return self._onset if self._utterance else None

    @property
    def speech_until(self) -> int:
        """Where the open utterance's latest voiced frame ends, or 0 if there is none."""
        return self._utterance.voiced_until if self._utterance else 0

    def configure(self, config: Config, detect: Detect) -> None:
        """Use other settings and another detector from the next pause on."""
        deadline = self._received + _LONGEST_WAIT if config != self._config else math.inf
        self._pending = config, detect, deadline

    def feed(self, samples: Floats) -> Segments:
        self.append(samples)
        return self.decide()

    def prefetch(self) -> None:
        """Let the detector start on the frames that `decide` will give it first."""
        due = self.next_decision()
        if not self._pending and due <= self._received and len(frames := self._frames(due)):
            self._detect.prefetch(frames, self._state)

    def decide(self) -> Segments:
        """Run the detector wherever it is due."""
        while (due := self.next_decision()) <= self._received:
            yield from self._switch_if_due()
            yield from self._judge(due)

    def flush(self) -> Segments:
        whole = self._received + (self._judged - self._received) % FRAME
        self._slice(self._received, whole)[:] = 0
        yield from self._judge(whole)
        yield from self._close()

    def _use(self, config: Config, detect: Detect) -> None:
        self._config = config
        self._length = to_samples(config.window.seconds)
        self._hop = to_samples(config.window.hop)
        self._first = min(to_samples(config.window.first or config.window.seconds), self._length)
        self._pause = to_samples(config.speech.pause)
        self._shortest = min(to_samples(config.speech.shortest), self._length // 2)
        self._silence = to_samples(config.speech.silence)
        self._threshold = config.speech.threshold
        self._detect = detect

    def _switch_if_due(self) -> Segments:
        if self._pending and (not self._utterance or self._judged >= self._pending[2]):
            yield from self._close()
            (config, detect, _), self._pending = self._pending, None
            if config.detector != self._config.detector:
                self._state = {}
            self._use(config, detect)

    def append(self, samples: Floats) -> None:
        """Add samples to the buffer, which always has room for a frame after them."""
        if self._received + len(samples) + FRAME > self._origin + len(self._audio):
            kept = self._slice(self.undecided_since, self._received)
            self._audio = np.empty(len(kept) + len(samples) + _SPARE, np.float32)
            self._audio[: len(kept)], self._origin = kept, self.undecided_since
        self._slice(self._received, self._received + len(samples))[:] = samples
        self._received += len(samples)

    def next_decision(self) -> int:
        """Return where the detector runs next. Long runs cost less, so it waits while it can.

        Within an utterance, nothing can happen until a window ends or a pause may be long enough.
        """
        if not (utterance := self._utterance):
            return self._judged + STEP
        may_end = utterance.voiced_until + math.ceil(self._pause / FRAME) * FRAME
        if utterance.due <= may_end + _SLACK:
            return utterance.due
        return max(may_end, self._judged + STEP)

    def _judge(self, until: int) -> Segments:
        frames = self._frames(until)
        for probability in self._detect(frames, self._state).tolist() if len(frames) else ():
            if self._utterance is None and probability >= self._threshold:
                self._onset = self._judged
                self._utterance = _Utterance(
                    self._judged, self._judged + self._first, [[self._judged] * 2]
                )
                yield Speech(self._stream, self._judged / SAMPLE_RATE, active=True)
            if self._ends_utterance(probability):
                yield from self._close()
            elif self._utterance and self._utterance.due <= self._judged:
                yield from self._due_windows(self._judged)
            elif self._utterance is None and self._judged >= self._silent_at:
                yield Silence(self._stream, self._judged / SAMPLE_RATE)
                self._silent_at = math.inf
        yield from self._due_windows(until)

    def _ends_utterance(self, probability: float) -> bool:
        """Take the next frame's probability, and return whether a pause is now long enough."""
        frame, self._judged = self._judged, self._judged + FRAME
        if self._utterance is None:
            return False
        self._utterance.smoothed += (probability - self._utterance.smoothed) * _SMOOTHING
        self._utterance.certainty = max(self._utterance.certainty, self._utterance.smoothed)
        if probability >= self._threshold * RELEASE:
            if self._utterance.voiced_until < frame:
                self._utterance.voiced.append([frame, frame])
            self._utterance.voiced[-1][1] = self._judged
        return self._judged - self._utterance.voiced_until >= self._pause

    def _due_windows(self, until: int) -> Segments:
        """Yield the windows that end by a position. They grow to full length, and then slide."""
        until = min(until, self._received)
        while (utterance := self._utterance) and utterance.due <= until:
            yield from self._cut(utterance, utterance.due)
            if utterance.due - utterance.start == self._length:
                utterance.start += self._hop
            utterance.due = min(utterance.due + self._hop, utterance.start + self._length)

    def _close(self) -> Segments:
        utterance, self._utterance = self._utterance, None
        if utterance:
            end = min(utterance.voiced_until, self._received)
            if not utterance.has_full_window and end > utterance.covered:
                yield from self._cut(utterance, end)
            self._silent_at = end + self._silence
            yield Speech(self._stream, end / SAMPLE_RATE, active=False)

    def _cut(self, utterance: _Utterance, end: int) -> Segments:
        start, runs = utterance.start, utterance.voiced
        while len(runs) > 1 and runs[0][1] <= start:
            del runs[0]
        voiced = [(max(a, start), min(b, end)) for a, b in runs if a < end and b > start]
        if start < end and sum(b - a for a, b in voiced) >= self._shortest:
            utterance.covered = end
            utterance.has_full_window |= end - start == self._length
            spans = [(a / SAMPLE_RATE, b / SAMPLE_RATE) for a, b in voiced]
            samples = self._slice(start, end)
            span = start / SAMPLE_RATE, end / SAMPLE_RATE
            yield Window(self._stream, *span, samples, spans, utterance.certainty)

    def _frames(self, until: int) -> Floats:
        count = (until - self._judged) // FRAME
        return self._slice(self._judged, self._judged + count * FRAME).reshape(count, FRAME)

    def _slice(self, start: int, end: int) -> Floats:
        return self._audio[start - self._origin : end - self._origin]
