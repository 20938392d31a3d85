"""The queues from every source to the pipeline, one for each stream."""

from collections import deque
from concurrent.futures import Future
from dataclasses import dataclass, field
from fractions import Fraction
from threading import Condition

from sopd.pipeline import MAX_STREAMS
from sopd.records import Chunk, Fault

STREAM_SECONDS = 8
"""A sender waits while this much of its stream does."""
TOTAL_BYTES = 2**27
"""Past this in all, a sender waits while any of its stream does."""
LIVE_SECONDS = 1
"""A stream with no more than this waiting counts as live, and goes first."""

Item = Chunk | Fault


@dataclass
class _Queue:
    items: deque[Item] = field(default_factory=deque)
    seconds: float = 0
    senders: list[Future[None]] = field(default_factory=list)


class Inbox:
    def __init__(self) -> None:
        self.received = Fraction()
        """Seconds of audio, since the start."""
        self._queues: dict[str | None, _Queue] = {}
        self._bytes = 0
        self._changed = Condition()

    def backlog(self, stream: str) -> float:
        queue = self._queues.get(stream)
        return queue.seconds if queue and queue.items else 0

    def put(self, item: Item) -> Future[None] | None:
        """It is always taken. If that fills its queue, the sender must wait for the future."""
        with self._changed:
            queue = self._queues.setdefault(item.stream, _Queue())
            for piece in item.pieces(LIVE_SECONDS) if isinstance(item, Chunk) else [item]:
                queue.items.append(piece)
                self._count(queue, piece, +1)
            if isinstance(item, Chunk):
                self.received += Fraction(len(item.samples), item.rate)
            self._changed.notify()
            if self._has_room(queue):
                return None
            queue.senders.append(Future())
            return queue.senders[-1]

    def take(self, budget: float, timeout: float) -> list[Item]:
        """All that live streams have, then `budget` seconds from the others in turn."""
        taken: list[Item] = []
        with self._changed:
            self._changed.wait_for(lambda: self._queues, timeout)
            turns: deque[str | None] = deque()
            for stream, queue in self._queues.items():
                if queue.seconds > LIVE_SECONDS + 1e-6:
                    turns.append(stream)
                else:
                    taken += [self._pop(queue) for _ in range(len(queue.items))]
            while turns and budget > 0:
                stream = turns.popleft()
                queue = self._queues[stream] = self._queues.pop(stream)  # To the back of the line.
                taken.append(self._pop(queue))
                budget -= _seconds(taken[-1])
                turns += [stream] if queue.items else []
            for stream, queue in list(self._queues.items()):
                while queue.senders and (not queue.items or self._has_room(queue)):
                    queue.senders.pop().set_result(None)
                if not queue.items:
                    del self._queues[stream]
        return taken

    def _has_room(self, queue: _Queue) -> bool:
        is_crowded = self._bytes > TOTAL_BYTES or len(self._queues) > MAX_STREAMS
        return queue.seconds < STREAM_SECONDS and not is_crowded

    def _pop(self, queue: _Queue) -> Item:
        self._count(queue, item := queue.items.popleft(), -1)
        return item

    def _count(self, queue: _Queue, item: Item, sign: int) -> None:
        queue.seconds += sign * _seconds(item)
        self._bytes += sign * item.samples.nbytes if isinstance(item, Chunk) else 0


def _seconds(item: Item) -> float:
    """An empty item counts for a little, so that those cannot pile up either."""
    return max(len(item.samples) / item.rate if isinstance(item, Chunk) else 0, 0.005)
