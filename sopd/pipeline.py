"""chunks -> resample -> speech? -> windows -> embed -> recognize -> events

The one path that audio takes, from a file as from the bus. It has no threads and no sockets.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import groupby
from typing import Any

import numpy as np

from sopd.audio.stream import Stream
from sopd.audio.windows import Window
from sopd.engine import Engine
from sopd.errors import OutOfTimeError, SopdError
from sopd.events import Event, event
from sopd.host.stages import BATCH
from sopd.records import Chunk, Fault
from sopd.tracking import Totals, Tracker

MAX_STREAMS = 1024


@dataclass(frozen=True)
class Close:
    """An order to flush and end a stream whose sender has not."""

    stream: str
    reason: str


@dataclass(frozen=True)
class _Pending:
    """A window that holds its place among the events until its batch is recognised."""

    stream: str
    window: Window


Input = Chunk | Fault | Close
_Steps = Iterator[Event | _Pending]
_Outcome = dict[str, Any] | Exception
_FAILURES = SopdError, OutOfTimeError


class Pipeline:
    def __init__(self, engine: Engine) -> None:
        engine.warm_up()
        self.engine = engine
        self.streams: dict[str, Stream] = {}
        self.totals = Totals()
        self._in_hand = Fraction()
        self._tracker = Tracker(self.totals)
        self._idled_at: dict[str, int] = {}

    def push(self, inputs: Iterable[Input]) -> Iterator[Event]:
        """All the events that these inputs give rise to, in order."""
        for each in self._batched(inputs):
            yield from self._tracker.follow(each, self.engine.config.settle)

    def _batched(self, inputs: Iterable[Input]) -> Iterator[Event]:
        batch: list[Event | _Pending] = []
        for step in (step for item in inputs for step in self._take(item)):
            batch.append(step)
            if len(batch) == BATCH:
                yield from self._resolve(batch)
                batch = []
        yield from self._resolve(batch)

    def _take(self, item: Input) -> _Steps:
        if isinstance(item, Fault):
            yield event("error", item.stream, message=item.message)
        elif isinstance(item, Close):
            yield from self._close(item.stream, item.reason)
        else:
            seconds = Fraction(len(item.samples), item.rate)
            try:
                yield from self._feed(item)
                self._in_hand += seconds
            except SopdError as error:
                self.totals.refused += seconds
                yield event("error", item.stream, message=str(error))
            if item.end:
                yield from self._close(item.stream, "end")

    def _feed(self, chunk: Chunk) -> _Steps:
        name = chunk.stream
        if name in self.streams and len(chunk.samples):
            yield from self._close_if_restarted(self.streams[name], chunk)
        if name not in self.streams:
            if len(self.streams) >= MAX_STREAMS:
                raise SopdError(f"{MAX_STREAMS} streams are open, which is the limit")
            self.streams[name] = Stream(chunk.rate, self.engine.config, self.engine.detect)
            # A sender that was only quiet, and goes on counting, has lost nothing.
            if 0 < (idled_at := self._idled_at.pop(name, 0)) <= (chunk.offset or 0):
                self.streams[name].restart_at(idled_at)
            yield event("stream_start", name, rate=chunk.rate)
        stream = self.streams[name]
        offset = stream.frames if chunk.offset is None else chunk.offset
        if offset < stream.frames and len(chunk.samples):
            raise SopdError(
                f"dropped a chunk whose offset goes back from {stream.frames} to {offset}"
            )
        if offset > stream.frames:
            yield from self._listen(name, stream.flush(), stream.frames)
            start = stream.seconds
            stream.restart_at(offset)
            yield event("gap", name, start=start, end=stream.seconds, reason="offset")
        yield from self._listen(name, stream.feed(chunk.samples), offset + len(chunk.samples))

    def _close_if_restarted(self, stream: Stream, chunk: Chunk) -> _Steps:
        if chunk.rate != stream.rate:
            message = f"the rate changed from {stream.rate} to {chunk.rate} Hz; starting anew"
            yield event("error", chunk.stream, message=message)
            yield from self._close(chunk.stream, "restart")
        elif chunk.offset == 0 and stream.frames:
            yield from self._close(chunk.stream, "restart")

    def _close(self, name: str, reason: str) -> _Steps:
        if stream := self.streams.get(name):
            yield from self._listen(name, stream.flush(), stream.frames)
            del self.streams[name]
            if reason == "idle":
                self._idled_at[name] = stream.frames
                if len(self._idled_at) > MAX_STREAMS:
                    del self._idled_at[next(iter(self._idled_at))]
            yield event("stream_end", name, seconds=stream.seconds, reason=reason)

    def _listen(self, name: str, windows: Iterator[Window], until: int) -> _Steps:
        """Should the detector fail, the stream loses what it held, up to the frame `until`."""
        try:
            yield from (_Pending(name, window) for window in windows)
        except _FAILURES as error:
            stream = self.streams[name]
            start = stream.undecided_since
            stream.restart_at(until)
            yield from _lost(name, start, stream.seconds, error)

    def _resolve(self, batch: list[Event | _Pending]) -> Iterator[Event]:
        pending = [step for step in batch if isinstance(step, _Pending)]
        outcomes, unexplained = self._outcomes(pending)
        self.totals.taken, self._in_hand = self.totals.taken + self._in_hand, Fraction()
        if unexplained:
            yield event("error", message=f"{unexplained}; a second try worked")
        for step in batch:
            if not isinstance(step, _Pending):
                yield step
            elif isinstance(outcome := outcomes.pop(0), Exception):
                yield from _lost(step.stream, step.window.start, step.window.end, outcome)
            else:
                span = {"start": step.window.start, "end": step.window.end}
                yield event("recognition", step.stream, **span, **outcome)

    def _outcomes(self, pending: list[_Pending]) -> tuple[list[_Outcome], Exception | None]:
        """Each window's fields or failure, and the batch's failure if no one window repeats it."""
        try:
            return [*self._recognize(pending)], None
        except _FAILURES as error:
            if len(pending) == 1:
                return [error], None
            # One at a time, so that only the window at fault is lost.
            outcomes = [self._outcomes([step])[0][0] for step in pending]
            return outcomes, None if any(isinstance(o, Exception) for o in outcomes) else error

    def _recognize(self, pending: list[_Pending]) -> list[dict[str, Any]]:
        engine = self.engine  # A reload may swap it meanwhile.
        # After a reload, streams that were already open keep their old window length.
        return [
            fields
            for _, group in groupby((step.window.samples for step in pending), key=len)
            for fields in engine.recognize(engine.embedder(np.stack(list(group))))
        ]


def _lost(stream: str, start: float, end: float, error: Exception) -> Iterator[Event]:
    if isinstance(error, SopdError):
        yield event("error", stream, message=str(error))
    if start < end:
        reason = "error" if isinstance(error, SopdError) else "shutdown"
        yield event("gap", stream, start=start, end=end, reason=reason)
