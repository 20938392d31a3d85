"""Records that wait to be recognised. Under overload, this thins the windows of live streams."""

import math
from collections import deque
from dataclasses import dataclass, field
from heapq import heapify, heappop, heappush
from itertools import count, islice
from typing import NamedTuple

from sopd.base.events import Error, Gap, StreamEnd, StreamStart
from sopd.base.records import Window
from sopd.daemon.overload import LATE_SECONDS, STALE_SECONDS
from sopd.pipeline.context import Context
from sopd.pipeline.segmentation import Record


class _Waiting(NamedTuple):
    number: int
    record: Record
    live_since: float
    """When its audio arrived, or infinity if that audio is not live."""


@dataclass
class _Lane:
    """One stream's records, in order."""

    waiting: deque[_Waiting] = field(default_factory=deque)
    is_open: bool = False
    served: int = 0
    """The number of the turn in which it last had a window recognised."""
    covered: float = 0
    """Where its latest recognised window or overload gap ends."""
    dropped: Gap | None = None
    """The span of the windows dropped since then."""

    def thin(self, now: float) -> int:
        """Drop the first windows while they are stale, or late and overlapped by the next.

        Return how many were dropped.
        """
        before = len(self.waiting)
        while self.waiting and isinstance(window := self.waiting[0].record, Window):
            later = (each.record for each in islice(self.waiting, 1, None))
            following = next((each for each in later if not isinstance(each, Context)), None)
            is_replaced = isinstance(following, Window) and following.start < window.end
            if now - self.waiting[0].live_since < (LATE_SECONDS if is_replaced else STALE_SECONDS):
                break
            self.waiting.popleft()
            start = self.dropped.start if self.dropped else window.start
            self.dropped = Gap(stream=window.stream, start=start, end=window.end, reason="overload")
        return before - len(self.waiting)

    def release(self) -> list[Record]:
        """Return the first record, after a gap for any dropped speech that no window covers."""
        record = self.waiting.popleft().record
        if isinstance(record, Error | Context):
            return [record]
        until = record.start if isinstance(record, Window) else math.inf
        gaps, self.dropped = self._uncovered(self.dropped, until) if self.dropped else [], None
        if isinstance(record, Window):
            self.covered = record.end
        elif isinstance(record, Gap) and record.reason == "overload":
            return gaps + self._uncovered(record, until)
        elif isinstance(record, StreamStart | StreamEnd):
            self.is_open, self.covered = isinstance(record, StreamStart), 0
        return [*gaps, record]

    def _uncovered(self, gap: Gap, until: float) -> list[Record]:
        start, end = max(gap.start, self.covered), min(gap.end, until)
        self.covered = max(start, end)
        return [gap.model_copy(update={"start": start, "end": end})] if start < end else []


class Backlog:
    def __init__(self) -> None:
        self.thinned = 0
        """Windows that have been dropped, since the start."""
        self.others_added = self.others_taken = 0
        """Counts of the records whose audio is not live."""
        self._lanes: dict[str | None, _Lane] = {}
        self._busy: dict[str | None, _Lane] = {}
        self._numbers = count(1)

    def __bool__(self) -> bool:
        return bool(self._busy)

    @property
    def others_waiting(self) -> int:
        return self.others_added - self.others_taken

    def oldest_live(self) -> float:
        """Return when the audio of the oldest waiting live record arrived, or infinity."""
        return min((lane.waiting[0].live_since for lane in self._busy.values()), default=math.inf)

    def add(self, record: Record, live_since: float = math.inf) -> None:
        name: str | None = getattr(record, "stream", None)
        if name not in self._lanes:
            self._lanes[name] = _Lane()
        lane = self._busy[name] = self._lanes[name]
        lane.waiting.append(_Waiting(next(self._numbers), record, live_since))
        self.others_added += live_since == math.inf

    def take(self, windows: int, thin_at: float | None = None) -> list[Record]:
        """Return the next records in the order of their arrival, with at most so many windows.

        Given the time as `thin_at`, drop late live windows, and let the streams take turns.
        """
        taken: list[Record] = []
        heap = [place for name in list(self._busy) if (place := self._place(name, thin_at))]
        heapify(heap)
        while heap:
            lane = self._busy[name := heappop(heap)[-1]]
            if isinstance(lane.waiting[0].record, Window):
                if not windows:
                    break
                windows, lane.served = windows - 1, next(self._numbers)
            self.others_taken += lane.waiting[0].live_since == math.inf
            taken += lane.release()
            if place := self._place(name, thin_at):
                heappush(heap, place)
        return taken

    def _place(self, name: str | None, thin_at: float | None) -> tuple[int, int, str | None] | None:
        """Return a lane's key for sorting, or None if nothing is left in it."""
        lane = self._busy[name]
        if thin_at is not None:
            self.thinned += lane.thin(thin_at)
        if not lane.waiting:
            del self._busy[name]
            if not lane.is_open:
                del self._lanes[name]
            return None
        number, record, _ = lane.waiting[0]
        takes_turns = thin_at is not None and isinstance(record, Window)
        return lane.served if takes_turns else -1, number, name
