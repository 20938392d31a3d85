"""What live sources have in common: a clock, a bounded backlog, and retries."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterator
from threading import Condition, Event, Thread

import numpy as np

import sopd

BACKLOG_SECONDS = 25
"""Longer than a hook may hang. Older audio is dropped, which the daemon reports as a gap."""
LONGEST_RETRY_SECONDS = 10
_CLOCK_SECONDS, _CLOCK_TOLERANCE = 10, 0.01
"""How often a stream's start time is estimated anew, and the least change that is passed on."""


class CaptureClock:
    """Estimates when a stream's first sample was captured, as the device's clock drifts."""

    def __init__(self) -> None:
        self.start_time: float | None = None
        self._earliest, self._since = math.inf, 0.0

    def note(self, seconds: float, at: float) -> None:
        """Note that so many seconds of the stream had been captured by the Unix time `at`."""
        # A block can be late but never early, so the earliest start that any implies is the best.
        self._earliest = min(self._earliest, at - seconds)
        is_due = seconds - self._since >= _CLOCK_SECONDS
        change = -math.inf if self.start_time is None else self._earliest - self.start_time
        if change < -_CLOCK_TOLERANCE or (is_due and change > _CLOCK_TOLERANCE):
            self.start_time = max(0, self._earliest)
        if is_due:
            self._earliest, self._since = math.inf, seconds


class LiveFeed:
    """Runs `capture` in a thread, and again after a delay whenever it raises `SopdError`.

    `capture` gives its audio to `hear` or `resume`, and the stream ends when it returns. With
    `can_wait`, a full backlog blocks `capture`. Without, it drops the oldest audio, and the audio
    is taken to be captured as it comes, so that its chunks have a `start_time`.
    """

    def __init__(
        self, stream: str, capture: Callable[[LiveFeed, Event], None], can_wait: bool = False
    ) -> None:
        self._stream, self._capture, self._can_wait = stream, capture, can_wait
        self.is_live = None if can_wait else True
        """What the chunks say of themselves. `capture` may set it, once it knows."""
        self._items: deque[sopd.Chunk | sopd.Fault | BaseException | None] = deque()
        self._seconds = 0.0
        self._changed = Condition()
        self._offset = self._rate = 0
        self._heard_at = 0.0
        self._interrupted = self._in_bursts = False
        self._delay = 0.5
        self._clock = CaptureClock()

    def listen(self, stopping: Event) -> Iterator[sopd.Chunk | sopd.Fault]:
        Thread(target=self._keep_capturing, args=[stopping], daemon=True).start()
        while item := self._take(stopping):
            if isinstance(item, BaseException):
                raise item
            yield item

    def hear(self, samples: sopd.Floats, rate: int, at: float, lost_some: bool = False) -> None:
        """Add a block that ended at `at` on the monotonic clock, which measures any loss."""
        skipped = 0
        if rate != self._rate:
            self._offset, self._rate, self._clock = 0, rate, CaptureClock()
        elif lost_some or self._interrupted:
            skipped = max(1, round((at - self._heard_at) * rate) - len(samples))
        if not self._can_wait:
            seconds = (self._offset + skipped + len(samples)) / rate
            self._clock.note(seconds, at + time.time() - time.monotonic())
        self.resume(samples, skipped)
        self._heard_at = at

    def resume(
        self, samples: sopd.Floats, skipped: int, damaged: bool = False, in_bursts: bool = False
    ) -> None:
        """Add a block at the same rate as the last, and a known number of frames after it.

        With `in_bursts`, a wait for the next block is normal, and the stream is kept open.
        """
        self._offset += skipped
        self._interrupted, self._in_bursts, self._delay = False, in_bursts, 0.5
        if len(samples) or skipped:
            self._put(
                sopd.Chunk(
                    self._stream,
                    samples,
                    self._rate,
                    self._offset,
                    damaged=damaged,
                    live=self.is_live,
                    start_time=self._clock.start_time,
                )
            )
        self._offset, self._heard_at = self._offset + len(samples), time.monotonic()

    def _keep_capturing(self, stopping: Event) -> None:
        try:
            while not stopping.is_set():
                try:
                    self._capture(self, stopping)
                    break
                except sopd.SopdError as error:
                    self._interrupted = True
                    self._delay = min(2 * self._delay, LONGEST_RETRY_SECONDS)
                    self._put(sopd.Fault(str(error), self._stream, retry=self._delay))
                    stopping.wait(self._delay)
            if self._rate and not stopping.is_set():
                self._put(sopd.Chunk(self._stream, np.empty(0), self._rate, end=True))
        except Exception as error:
            self._put(error)
        self._put(None)

    def _put(self, item: sopd.Chunk | sopd.Fault | BaseException | None) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._can_wait or self._seconds < 1)
            self._items.append(item)
            self._seconds += _seconds(item)
            while self._seconds > BACKLOG_SECONDS:
                self._seconds -= _seconds(self._items.popleft())
            self._changed.notify_all()

    def _take(self, stopping: Event) -> sopd.Chunk | sopd.Fault | BaseException | None:
        with self._changed:
            while not self._changed.wait_for(lambda: self._items, timeout=0.3):
                if stopping.is_set():
                    return None
                if self._in_bursts and not self._interrupted:
                    return sopd.Chunk(self._stream, np.empty(0), self._rate)
            self._seconds -= _seconds(self._items[0])
            self._changed.notify_all()
            return self._items.popleft()


def _seconds(item: object) -> float:
    return len(item.samples) / item.rate if isinstance(item, sopd.Chunk) else 0.01
