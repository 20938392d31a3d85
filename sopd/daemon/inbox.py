"""The queues from every sender and source to the pipeline, one for each."""

import math
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from threading import Condition, Lock
from typing import NamedTuple

from sopd.audio.channels import Router
from sopd.base.fields import Channel
from sopd.base.records import Chunk, Fault
from sopd.daemon.pace import Pace
from sopd.pipeline.totals import TICKS, ticks

QUEUE_SECONDS = 8
"""A sender is paused when this much of its audio waits, unless that audio is live."""
TOTAL_BYTES = 2**27
"""Past this in all, a sender is paused while any of its audio waits."""
PIECE_SECONDS = 1
"""Longer chunks are cut, so that senders can take turns."""
_LEAST_WEIGHT = TICKS // 200
"""An empty item counts for a little, so that those cannot pile up either."""

Item = Chunk | Fault


@dataclass(eq=False, slots=True)
class Queue:
    """One sender's queue."""

    entries: deque[Entry] = field(default_factory=deque)
    weight: int = 0
    """The ticks of waiting audio that count towards `QUEUE_SECONDS`."""
    paused_at: float | None = None
    paused_for: float = 0


@dataclass(eq=False, slots=True)
class _Stream:
    queue: Queue
    pace: Pace = field(default_factory=Pace)
    entries: int = 0
    ticks: int = 0


class Entry(NamedTuple):
    item: Item
    arrived: float
    """On the monotonic clock."""
    pace: Pace
    weight: int


class Inbox:
    def __init__(self, channel: Channel = "mix") -> None:
        self._route = Router(channel)
        self.received = 0
        """Ticks of audio, since the start."""
        self._queues: dict[Queue, None] = {}
        """Those that are not empty, in the order of their turns."""
        self._streams: dict[str, _Stream] = {}
        self._bytes = 0
        self._lock = Lock()
        self._filled, self._emptied = Condition(self._lock), Condition(self._lock)

    def backlog(self, name: str) -> float:
        """Return the seconds of a stream's audio that wait."""
        return stream.ticks / TICKS if (stream := self._streams.get(name)) else 0

    def oldest_live(self) -> float:
        """Return when the oldest waiting live audio arrived, or infinity."""
        with self._lock:
            heads = (queue.entries[0] for queue in self._queues)
            return min((e.arrived for e in heads if e.pace.is_live), default=math.inf)

    def put(self, item: Item, queue: Queue) -> None:
        """Add an item. The sender then calls `announce`, and goes on only if it `has_room`."""
        now = time.monotonic()
        with self._lock:
            for routed in self._route(item) if isinstance(item, Chunk) else [item]:
                if isinstance(routed, Chunk):
                    for piece in routed.pieces(PIECE_SECONDS):
                        self._put_chunk(piece, queue, now)
                else:
                    self._append(queue, Entry(routed, now, Pace(), _LEAST_WEIGHT))

    def announce(self) -> None:
        """Wake the worker for all that has been put."""
        with self._lock:
            if self._queues:
                self._filled.notify()

    def has_room(self, queue: Queue) -> bool:
        """Return whether a sender may go on. If not, it counts as paused until it may."""
        limit = QUEUE_SECONDS * TICKS
        has_room = queue.weight < limit and (self._bytes < TOTAL_BYTES or not queue.entries)
        if not has_room:
            queue.paused_at = queue.paused_at or time.monotonic()
        elif queue.paused_at is not None:
            queue.paused_for += time.monotonic() - queue.paused_at
            queue.paused_at = None
        return has_room

    def wait_for_room(self, queue: Queue) -> None:
        with self._lock:
            self._emptied.wait_for(lambda: self.has_room(queue))

    def wait(self, timeout: float) -> bool:
        """Between the worker's rounds: wait for an item, and return whether there is one."""
        with self._lock:
            self._emptied.notify_all()
            return bool(self._filled.wait_for(lambda: self._queues, timeout))

    def take_live(self) -> Iterator[Entry]:
        """Yield the waiting live audio. If the caller stops early, the rest go first next time."""
        for queue in self._in_turn():
            for _ in range(len(queue.entries)):
                if not queue.entries[0].pace.is_live:
                    break
                yield self._pop(queue)

    def take_others(self, seconds: float) -> Iterator[Entry]:
        """Yield the short queues whole, and then about so many seconds from the others in turn."""
        queues = [queue for queue in self._in_turn() if not queue.entries[0].pace.is_live]
        turns = deque[Queue]()
        for queue in queues:
            if queue.weight > 1.01 * PIECE_SECONDS * TICKS:
                turns.append(queue)
            else:
                yield from (self._pop(queue) for _ in range(len(queue.entries)))
        budget = seconds * TICKS
        while turns and budget > 0:
            queue = turns.popleft()
            until = max(0, budget - PIECE_SECONDS * TICKS)
            while queue.entries and budget > until:
                yield (entry := self._pop(queue))
                budget -= entry.weight or _LEAST_WEIGHT
            if queue.entries:
                turns.append(queue)

    def forget(self, name: str) -> bool:
        """Forget a quiet stream's pace, and return True, unless some of its audio waits."""
        with self._lock:
            if name in self._streams and self._streams[name].entries:
                return False
            self._streams.pop(name, None)
            self._route.note_idle(name)
            return True

    def _in_turn(self) -> list[Queue]:
        with self._lock:
            return list(self._queues)

    def _put_chunk(self, chunk: Chunk, queue: Queue, now: float) -> None:
        if (stream := self._streams.get(chunk.stream)) is None:
            stream = self._streams[chunk.stream] = _Stream(queue)
        if chunk.offset == 0:
            stream.pace = Pace()
        # A stream that moves to another connection stays behind its own earlier audio.
        if not stream.entries:
            stream.queue = queue
        duration = ticks(chunk)
        if chunk.live is not None:
            stream.pace.is_live = chunk.live
        elif duration:
            stream.pace.note((queue.paused_at or now) - queue.paused_for, duration / TICKS)
        weight = 0 if stream.pace.is_live and duration else max(duration, _LEAST_WEIGHT)
        self._append(stream.queue, Entry(chunk, now, stream.pace, weight))
        if chunk.end:
            stream.pace = Pace()
        stream.entries += 1
        stream.ticks += duration
        self.received += duration
        self._bytes += chunk.samples.nbytes

    def _append(self, queue: Queue, entry: Entry) -> None:
        queue.entries.append(entry)
        queue.weight += entry.weight
        self._queues[queue] = None

    def _pop(self, queue: Queue) -> Entry:
        with self._lock:
            entry = queue.entries.popleft()
            queue.weight -= entry.weight
            del self._queues[queue]
            if queue.entries:
                self._queues[queue] = None
            if isinstance(chunk := entry.item, Chunk):
                stream = self._streams[chunk.stream]
                stream.entries -= 1
                stream.ticks -= ticks(chunk)
                self._bytes -= chunk.samples.nbytes
                if chunk.end and not stream.entries:
                    del self._streams[chunk.stream]
        return entry
