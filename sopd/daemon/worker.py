"""Drives the pipeline from the inbox, in short rounds, and ends streams that have gone quiet.

inbox -> segmentation -> backlog -> recognition and stages -> publisher
"""

import math
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from threading import Event as Flag

from sopd.base.events import Error, EventModel
from sopd.base.records import Chunk, Window
from sopd.daemon.backlog import Backlog
from sopd.daemon.guard import Guard
from sopd.daemon.inbox import Entry, Inbox
from sopd.daemon.overload import LATE_SECONDS, SKIP_SECONDS, Overload
from sopd.pipeline.batching import BATCH
from sopd.pipeline.pipeline import Pipeline
from sopd.pipeline.segmentation import Close, Input, Record, Skip
from sopd.pipeline.steps import Step, reported, without_results

_POLL_SECONDS = 0.1
_SLICE_SECONDS = 0.04
"""About how long segmentation and recognition each run before the other has its turn."""

_Steps = Iterator[float | Record | Step[Record]]
"""A number says when the audio of what follows arrived, or is infinite if that is not live."""


class Worker:
    def __init__(
        self,
        pipeline: Pipeline,
        inbox: Inbox,
        guard: Guard,
        publish: Callable[[Sequence[EventModel]], None],
        is_private: Callable[[str], bool] = lambda _: False,
    ) -> None:
        self.taps: list[Callable[[Chunk], None]] = []
        self._is_private = is_private
        self.overload = Overload()
        self.backlog = Backlog()
        self._pipeline, self._inbox, self._guard, self._publish = pipeline, inbox, guard, publish
        self._batch = 1
        """How many windows can be recognised in one slice."""
        self._oldest_taken = math.inf
        """When the oldest live audio arrived that has left the inbox and is not answered yet."""
        self._uncounted: deque[tuple[int, tuple[int, int]]] = deque()
        """Segmentation's counts after each round, with the backlog's `others_added` by then."""
        self._begun: dict[str | None, _Steps] = {}
        """The remaining steps of each stream whose detector is at work in the background."""
        self._skips_until: dict[str, float] = {}
        self._clock = self._checked_idle_at = 0.0
        self._last_heard: dict[str, float] = {}
        self._alive_at = time.monotonic()

    @property
    def stuck_for(self) -> float:
        return time.monotonic() - self._alive_at

    @property
    def lag(self) -> float:
        """How many seconds ago the oldest live audio arrived that is not answered yet."""
        return max(0, time.monotonic() - min(self._inbox.oldest_live(), self._oldest_taken))

    def run(self, sources_done: Flag) -> None:
        while not sources_done.is_set():
            began = time.monotonic()
            self._round(_POLL_SECONDS)
            # Time lost to a slow hook does not count: no sender could have been heard in it.
            self._clock += min(time.monotonic() - began, 2 * _POLL_SECONDS)
            if self._clock > self._checked_idle_at + _POLL_SECONDS:
                self._close_idle()
        while self._round(0):
            pass
        self._close([Close(name, "shutdown") for name in self._pipeline.streams])
        while self._round(0):
            pass

    def _round(self, timeout: float) -> bool:
        """Do a slice of each kind of work, and return whether there was any."""
        has_records = bool(self.backlog or self._uncounted)
        has_input = self._inbox.wait(0 if has_records else timeout)
        self._alive_at = time.monotonic()
        self.overload.note_lag(self.lag, self._guard.hung_at)
        # In turns, because two threads would lose more to the interpreter's lock than they gain.
        found = self._segmented(self._steps()) if has_input else []
        if not (must_hurry := self._must_hurry):
            self._recognize()  # The earlier windows, while other cores work on the new audio.
        if has_input:
            self._queue(found)
        if must_hurry:
            self._recognize()
        self._oldest_taken = self.backlog.oldest_live()
        return has_input or has_records

    @property
    def _must_hurry(self) -> bool:
        """Whether live audio is being judged that would otherwise wait behind more of a file."""
        return bool(self._begun and self.backlog.others_waiting)

    def _steps(self) -> _Steps:
        yield from self._steps_of(self._inbox.take_live())
        # Audio that is not live cannot be thinned, so it stays in the inbox and slows its sender.
        if self.backlog.others_waiting <= self._batch and not self._must_hurry:
            yield from self._steps_of(self._inbox.take_others(self._batch))

    def _steps_of(self, entries: Iterable[Entry]) -> _Steps:
        """Yield the steps of a slice of items, but only begin a live one's detection."""
        for item, arrived, pace, _ in _for_a_slice(entries):
            yield from self._begun.pop(item.stream, ())
            yield (live_since := arrived if pace.is_live else math.inf)
            self._oldest_taken = min(self._oldest_taken, live_since)
            steps = self._pipeline.steps(
                self._admit(item, live_since) if isinstance(item, Chunk) else item
            )
            for step in steps:
                if pace.is_live and isinstance(step, Step) and step.start:
                    yield without_results(step.start, reported)
                    self._begun[item.stream] = chain([live_since, step], steps)
                    break
                yield step

    def _segmented(self, steps: _Steps) -> list[float | Record]:
        """Perform steps, and let the embedder begin on the windows that they find."""
        found: list[float | Record] = self._guard.perform(steps)
        return found if self.overload.may_shed else [*found, *self._pipeline.prefetch(found)]

    def _queue(self, results: list[float | Record]) -> None:
        """Finish the steps that were begun, and add all that was found to the backlog."""
        if begun := self._begun:
            self._begun = {}
            results += self._segmented(chain(*begun.values()))
        live_since = math.inf
        for result in results:
            if isinstance(result, float):
                live_since = result
            else:
                self.backlog.add(result, live_since)
        self._uncounted.append((self.backlog.others_added, self._pipeline.segmentation.counts))

    def _admit(self, chunk: Chunk, live_since: float) -> Input:
        """Return a chunk, or an order to skip it if there is no time for it."""
        self._last_heard[chunk.stream] = self._clock
        if self.taps and not self._is_private(chunk.stream):
            self._tap(chunk)
        if (now := time.monotonic()) >= self._guard.closes_at:
            return Skip(chunk, "shutdown")
        if self.overload.may_shed:
            # Skip in one long stretch, so that what follows is long enough for a window.
            if now - live_since > SKIP_SECONDS:
                self._skips_until[chunk.stream] = now - LATE_SECONDS / 5
            if live_since < self._skips_until.get(chunk.stream, 0):
                self.overload.note_shedding()
                return Skip(chunk, "overload")
        return chunk

    def _tap(self, chunk: Chunk) -> None:
        for tap in self.taps.copy():
            try:
                tap(chunk)
            except Exception as error:
                self.taps.remove(tap)
                self._publish([Error(message=f"removed the tap {tap}: {error!r}")])

    def _recognize(self) -> None:
        """Work on the backlog for a slice."""
        until = time.monotonic() + _SLICE_SECONDS
        self._count_audio()
        while self.backlog and time.monotonic() < until:
            events = self._recognize_batch()
            self._count_audio()  # First, for a client that asks for the status after `stream_end`.
            self._publish(events)

    def _count_audio(self) -> None:
        """Count segmented audio as processed. A file's counts only once its windows are done."""
        totals = self._pipeline.totals
        while self._uncounted and self._uncounted[0][0] <= self.backlog.others_taken:
            totals.taken, totals.refused = self._uncounted.popleft()[1]

    def _recognize_batch(self) -> list[EventModel]:
        began, thinned = time.monotonic(), self.backlog.thinned
        records = self.backlog.take(self._batch, began if self.overload.may_shed else None)
        if self.backlog.thinned > thinned:
            self.overload.note_shedding()
        events = list(self._pipeline.finish(records))
        self._alive_at = time.monotonic()
        if windows := sum(isinstance(record, Window) for record in records):
            affordable = int(windows * _SLICE_SECONDS / max(self._alive_at - began, 1e-6))
            self._batch = max(1, min(affordable, 2 * self._batch, BATCH))
        return events

    def _close_idle(self) -> None:
        self._checked_idle_at = self._clock
        since = self._clock - self._pipeline.engine.config.idle_timeout
        quiet = [name for name, heard in self._last_heard.items() if heard < since]
        idle = [name for name in quiet if self._inbox.forget(name)]
        for name in idle:
            del self._last_heard[name]
            self._skips_until.pop(name, None)
        if idle:
            self._close([Close(name, "idle") for name in idle])

    def _close(self, orders: list[Close]) -> None:
        for record in self._pipeline.segment(orders):
            self.backlog.add(record)


def _for_a_slice(entries: Iterable[Entry]) -> Iterator[Entry]:
    until = time.monotonic() + _SLICE_SECONDS
    for entry in entries:
        yield entry
        if time.monotonic() > until:
            return
