"""Runs the pipeline's steps in a thread that can be abandoned, should one of their hooks hang."""

import math
import time
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from queue import Empty, SimpleQueue
from threading import Lock, Thread, current_thread
from typing import Any, NamedTuple

from sopd.base.errors import OutOfTimeError
from sopd.host.host import Plugin
from sopd.host.roles import STAGE_HOOKS
from sopd.pipeline.steps import Step, perform

GUARDED = (
    *("sopd_prefetch_frames", "sopd_detect_speech"),
    *("sopd_prefetch", "sopd_embed", "sopd_recognize"),
    *STAGE_HOOKS,
)
BUCKETS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10)
"""The upper bounds of the latency histogram, in seconds."""
MAX_ABANDONED = 64
_SHORT_TIMEOUT_SECONDS = 10
"""For so long after a hang, the hook gets a shorter timeout."""
_STAGE_GRACE_SECONDS = 1
"""At shutdown, stages get this much longer than other hooks, to finish each stream."""


@dataclass
class HookStatistics:
    seconds: float = 0
    counts: list[int] = field(default_factory=lambda: [0] * (len(BUCKETS) + 1))
    slowest_return: float = 0
    hung_at: float = -math.inf
    abandoned: list[Thread] = field(default_factory=list)

    @property
    def has_too_many_hung_calls(self) -> bool:
        return len(self.abandoned) >= MAX_ABANDONED and all(t.is_alive() for t in self.abandoned)

    def count(self, seconds: float) -> None:
        self.seconds += seconds
        self.counts[bisect_left(BUCKETS, seconds)] += 1

    def timeout(self, usual: float, began: float) -> float:
        """Return a shorter timeout just after a hang, as overlapping windows may well hang too."""
        has_just_hung = began - self.hung_at < _SHORT_TIMEOUT_SECONDS
        return min(usual, 1 + 3 * self.slowest_return) if has_just_hung else usual


class _Call(NamedTuple):
    plugin: Plugin
    hook: str
    began: float


class _Abandoned(BaseException):
    """Unwinds a thread whose hook has returned too late, so that it changes nothing more."""


class Guard:
    """A whole list of steps goes to the hook thread at once, and the caller watches the clock."""

    def __init__(self, timeout: float) -> None:
        self.timeout = timeout
        self.closes_at = math.inf
        """From this moment on the monotonic clock, no more audio is analysed."""
        self.statistics = {hook: HookStatistics() for hook in GUARDED}
        self._thread = _HookThread()
        self._lock = Lock()
        """Decides between a hook's return and its abandonment."""

    @property
    def has_given_up(self) -> bool:
        return any(each.has_too_many_hung_calls for each in self.statistics.values())

    @property
    def hung_at(self) -> float:
        """When a hook was last abandoned."""
        return max(each.hung_at for each in self.statistics.values())

    def reset(self, timeout: float) -> None:
        """Forget earlier hangs, because a reload has replaced the plugins."""
        self.timeout = timeout
        for each in self.statistics.values():
            each.abandoned, each.hung_at = [], -math.inf

    def perform[T](self, items: Iterable[T | Step[T]], /) -> list[T]:
        """Return each step's results. A step whose hook hangs is recovered, and the rest go on."""
        remaining, results = iter(items), list[T]()
        self._thread.submit(remaining, results)
        while failure := self._wait(thread := self._thread):
            assert thread.step
            results.extend(thread.step.recover(failure))
            self._thread.submit(remaining, results)
        return results

    def supervise(self, plugin: Plugin, hook: str, call: Callable[[], Any]) -> Any:
        """Call a hook in place. Within a step, also time it and let `perform` see the call."""
        thread = current_thread()
        # A hook may call another hook, which then shares its timeout.
        is_in_step = isinstance(thread, _HookThread) and thread.step and not thread.call
        if not is_in_step or hook not in GUARDED:
            return call()
        assert isinstance(thread, _HookThread)
        began, statistics = time.monotonic(), self.statistics[hook]
        if self._is_closed(hook, began):
            raise OutOfTimeError
        if statistics.has_too_many_hung_calls:
            raise TimeoutError(f"{MAX_ABANDONED} earlier calls have not returned; reload sopd")
        thread.call = _Call(plugin, hook, began)
        try:
            return call()
        finally:
            with self._lock:
                if thread is not self._thread:
                    raise _Abandoned
                thread.call = None
            statistics.count(seconds := time.monotonic() - began)
            statistics.slowest_return = max(statistics.slowest_return, seconds)

    def _is_closed(self, hook: str, now: float) -> bool:
        return now >= self.closes_at + _STAGE_GRACE_SECONDS * (hook in STAGE_HOOKS)

    def _wait(self, thread: _HookThread) -> Exception | None:
        """Wait for the thread's job to end, or else abandon the thread and return why."""
        while True:
            with suppress(Empty):
                if (error := thread.outcomes.get(timeout=0.1)) is None:
                    return None
                break
            with self._lock:
                if thread.call and (failure := self._overrun(thread.call)):
                    self._abandon(thread, thread.call)
                    return failure
        raise error

    def _overrun(self, call: _Call) -> Exception | None:
        """Return the error for a call that has had all its time."""
        if self._is_closed(call.hook, now := time.monotonic()):
            return OutOfTimeError()
        if now - call.began < (
            allowed := self.statistics[call.hook].timeout(self.timeout, call.began)
        ):
            return None
        error = TimeoutError(f"it did not return within {allowed:.3g} s; see hook_timeout")
        return call.plugin.failure(call.hook, error)

    def _abandon(self, thread: _HookThread, call: _Call) -> None:
        statistics = self.statistics[call.hook]
        statistics.abandoned = [each for each in (*statistics.abandoned, thread) if each.is_alive()]
        statistics.hung_at = time.monotonic()
        self._thread = _HookThread()
        statistics.count(statistics.hung_at - call.began)


class _HookThread(Thread):
    def __init__(self) -> None:
        super().__init__(name="hooks", daemon=True)
        self._jobs: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self.outcomes: SimpleQueue[BaseException | None] = SimpleQueue()
        self.step: Step[Any] | None = None
        self.call: _Call | None = None
        self.start()

    def run(self) -> None:
        while True:
            try:
                self._jobs.get()()
                self.outcomes.put(None)
            except _Abandoned:
                return
            except BaseException as error:
                self.outcomes.put(error)

    def submit[T](self, items: Iterator[T | Step[T]], results: list[T]) -> None:
        self._jobs.put(partial(self._perform, items, results))

    def _perform[T](self, items: Iterator[T | Step[T]], results: list[T]) -> None:
        for result in perform(self._noting_steps(items)):
            results.append(result)  # One by one, as any step may be the last.

    def _noting_steps[T](self, items: Iterator[T | Step[T]]) -> Iterator[T | Step[T]]:
        self.step = None
        for item in items:
            self.step = item if isinstance(item, Step) else None
            yield item
            self.step = None
