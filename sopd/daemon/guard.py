"""Runs the pipeline's hooks in a thread that can be left behind, should one of them hang."""

import math
import time
from bisect import bisect_left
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
MOST_ABANDONED = 64
_WARY_SECONDS = 10


@dataclass
class Record:
    """How one hook has behaved."""

    seconds: float = 0
    counts: list[int] = field(default_factory=lambda: [0] * (len(BUCKETS) + 1))
    slowest_return: float = 0
    hung_at: float = -math.inf
    abandoned: list[Thread] = field(default_factory=list)

    @property
    def is_hopeless(self) -> bool:
        return sum(thread.is_alive() for thread in self.abandoned) >= MOST_ABANDONED

    def patience(self, timeout: float) -> float:
        """Audio that hangs a hook is in several windows. The others need not wait out each."""
        is_wary = time.monotonic() - self.hung_at < _WARY_SECONDS
        return min(timeout, 1 + 3 * self.slowest_return) if is_wary else timeout


class Guard:
    def __init__(self, timeout: float) -> None:
        self.timeout = timeout
        self.closes_at = math.inf
        """From this moment on the monotonic clock no hook is run, or waited for."""
        self.records = {hook: Record() for hook in GUARDED}
        self._lane = _Lane()

    @property
    def has_given_up(self) -> bool:
        return any(record.is_hopeless for record in self.records.values())

    def start_afresh(self, timeout: float) -> None:
        """For a new set of plugins."""
        self.timeout = timeout
        for record in self.records.values():
            record.abandoned, record.hung_at = [], -math.inf

    def __call__(self, hook: str, call: Callable[[], Any]) -> Any:
        if hook not in GUARDED:
            return call()
        began, record = time.monotonic(), self.records[hook]
        if began >= self.closes_at:
            raise OutOfTimeError
        if record.is_hopeless:
            raise TimeoutError(f"{MOST_ABANDONED} earlier calls have not returned; reload sopd")
        self._lane.calls.put(call)
        outcome = self._wait(began + (patience := record.patience(self.timeout)))
        seconds = time.monotonic() - began
        record.seconds += seconds
        record.counts[bisect_left(BUCKETS, seconds)] += 1
        if outcome is None:
            self._abandon(record)
            if time.monotonic() >= self.closes_at:
                raise OutOfTimeError
            raise TimeoutError(f"it did not return within {patience:.3g} s; see hook_timeout")
        record.slowest_return = max(record.slowest_return, seconds)
        if isinstance(outcome, BaseException):
            raise outcome
        return outcome[0]

    def _wait(self, deadline: float) -> tuple[Any] | BaseException | None:
        while time.monotonic() < min(deadline, self.closes_at):
            with suppress(Empty):
                return self._lane.outcomes.get(timeout=0.1)
        return None

    def _abandon(self, record: Record) -> None:
        self._lane.calls.put(None)
        record.abandoned = [t for t in (*record.abandoned, self._lane.thread) if t.is_alive()]
        record.hung_at, self._lane = time.monotonic(), _Lane()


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
