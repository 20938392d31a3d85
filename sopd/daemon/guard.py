"""Runs the pipeline's hooks in a thread that can be left behind, should one of them hang."""

import time
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any

from sopd.errors import OutOfTimeError

GUARDED = ("sopd_detect_speech", "sopd_embed", "sopd_recognize")
BUCKETS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10)
"""Seconds."""
_MOST_ABANDONED = 8


@dataclass
class Timing:
    seconds: float = 0
    counts: list[int] = field(default_factory=lambda: [0] * (len(BUCKETS) + 1))


class Guard:
    def __init__(self, timeout: float) -> None:
        self.timeout = timeout
        self.closes_at = float("inf")
        """From this moment on the monotonic clock no hook is run, or waited for."""
        self.timings: dict[str, Timing] = defaultdict(Timing)
        self._lane = _Lane()
        self._abandoned: list[Thread] = []

    @property
    def has_given_up(self) -> bool:
        return sum(thread.is_alive() for thread in self._abandoned) >= _MOST_ABANDONED

    def __call__(self, hook: str, call: Callable[[], Any]) -> Any:
        if hook not in GUARDED:
            return call()
        began = time.monotonic()
        if began >= self.closes_at:
            raise OutOfTimeError
        if self.has_given_up:
            raise TimeoutError(f"{_MOST_ABANDONED} earlier calls have not returned; restart sopd")
        self._lane.calls.put(call)
        outcome = self._wait(began + self.timeout)
        timing, seconds = self.timings[hook], time.monotonic() - began
        timing.seconds += seconds
        timing.counts[bisect_left(BUCKETS, seconds)] += 1
        if isinstance(outcome, BaseException):
            raise outcome
        return outcome[0]

    def _wait(self, deadline: float) -> tuple[Any] | BaseException:
        while time.monotonic() < min(deadline, self.closes_at):
            with suppress(Empty):
                return self._lane.outcomes.get(timeout=0.1)
        self._lane.calls.put(None)
        self._abandoned = [t for t in (*self._abandoned, self._lane.thread) if t.is_alive()]
        self._lane = _Lane()
        if deadline > self.closes_at:
            return OutOfTimeError()
        return TimeoutError(f"it did not return within hook_timeout, {self.timeout:g} s")


class _Lane:
    def __init__(self) -> None:
        self.calls: SimpleQueue[Callable[[], Any] | None] = SimpleQueue()
        self.outcomes: SimpleQueue[tuple[Any] | BaseException] = SimpleQueue()
        self.thread = Thread(target=self._run, daemon=True)
        self.thread.start()

    def _run(self) -> None:
        while call := self.calls.get():
            try:
                self.outcomes.put((call(),))
            except BaseException as error:
                self.outcomes.put(error)
