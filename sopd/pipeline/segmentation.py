"""The pipeline's first step: chunks of any number of streams become windows of speech."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from sopd.audio.stream import AudioStream
from sopd.base.errors import SopdError
from sopd.base.events import EndReason, Error, EventModel, Gap, StreamEnd, StreamStart
from sopd.base.records import Chunk, Fault, Speech, Window
from sopd.pipeline.context import Context
from sopd.pipeline.steps import Step, perform, reported
from sopd.pipeline.totals import ticks

MAX_STREAMS = 1024

SkipReason = Literal["overload", "shutdown"]


@dataclass(frozen=True)
class Close:
    """An order to flush and end a stream that its sender has not ended."""

    stream: str
    reason: EndReason


@dataclass(frozen=True)
class Skip:
    """An order to put a chunk on its stream's clock without analysing it, and report a gap."""

    chunk: Chunk
    reason: SkipReason


Input = Chunk | Fault | Close | Skip
Record = EventModel | Context | Speech | Window
"""What flows from one part of the pipeline to the next."""
Steps = Iterator[Record | Step[Record]]


class Segmentation:
    """Keeps each open stream's clock. `open_stream` takes a new stream's id and rate."""

    def __init__(self, open_stream: Callable[[str, int], AudioStream]) -> None:
        self.streams: dict[str, AudioStream] = {}
        self.accepted = self.refused = 0
        """Ticks of audio that were put on a stream's clock, and that got an error instead."""
        self._open_stream = open_stream
        self._contexts: dict[str, Context] = {}
        self._idled: dict[str, tuple[int, Context | None]] = {}
        """Where each stream that ended for lack of audio had got to, in case it resumes."""
        self._skipping: dict[str, SkipReason] = {}
        """The streams whose latest chunks were skipped. Each gets one gap for them all."""

    @property
    def counts(self) -> tuple[int, int]:
        return self.accepted, self.refused

    def take(self, item: Input) -> Iterator[Record]:
        return perform(self.steps(item))

    def steps(self, item: Input) -> Steps:
        if isinstance(item, Chunk):
            yield from self._accept(item)
        elif isinstance(item, Skip):
            yield from self._accept(item.chunk, item.reason)
        elif isinstance(item, Close):
            yield from self._close(item.stream, item.reason)
        else:
            yield Error(stream=item.stream, message=str(item))

    def _accept(self, chunk: Chunk, skip: SkipReason | None = None) -> Steps:
        try:
            stream = self.streams.get(chunk.stream)
            if not stream or chunk.rate != stream.rate or chunk.offset not in (None, stream.frames):
                yield from self._seek(chunk)
                stream = self.streams[chunk.stream]
        except SopdError as error:
            self.refused += ticks(chunk)
            yield Error(stream=chunk.stream, message=str(error))
        else:
            if chunk.start_time is not None or chunk.meta is not None:
                yield from self._update_context(chunk)
            until = stream.frames + len(chunk.samples)
            if skip:
                self._skipping[stream.name], stream.frames = skip, until
            else:
                if self._skipping:
                    yield from self._stop_skipping(stream)
                if stream.hold(chunk.samples):
                    yield Step(stream.decide, partial(_failed, stream, until), stream.prefetch)
            self.accepted += ticks(chunk)
        if chunk.end:
            yield from self._close(chunk.stream, "end")

    def _seek(self, chunk: Chunk) -> Steps:
        """Open, restart or advance a stream, so that its clock stands where the chunk starts."""
        name = chunk.stream
        if name not in self.streams:
            yield from self._open(chunk)
        elif len(chunk.samples):
            yield from self._start_anew_if_needed(self.streams[name], chunk)
        stream = self.streams[name]
        offset = stream.frames if chunk.offset is None else chunk.offset
        if offset < stream.frames and len(chunk.samples):
            raise SopdError(
                f"dropped a chunk whose offset goes back from {stream.frames} to {offset}"
            )
        if offset > stream.frames:
            yield from self._flush(stream)
            start = stream.seconds
            stream.restart_at(offset)
            yield Gap(
                stream=name,
                start=start,
                end=stream.seconds,
                reason="damaged" if chunk.damaged else "offset",
            )

    def _open(self, chunk: Chunk, earlier: Context | None = None) -> Iterator[Record]:
        if len(self.streams) >= MAX_STREAMS:
            raise SopdError(f"{MAX_STREAMS} streams are open, which is the limit")
        stream = self.streams[chunk.stream] = self._open_stream(chunk.stream, chunk.rate)
        # A sender that was only quiet, and goes on counting, has lost nothing.
        idled_at, context = self._idled.pop(chunk.stream, (0, None))
        is_resumed = 0 < idled_at <= (chunk.offset or 0)
        if is_resumed:
            stream.restart_at(idled_at)
        yield from self._update_context(chunk, context if is_resumed else earlier)
        yield StreamStart(stream=chunk.stream, rate=chunk.rate)

    def _update_context(self, chunk: Chunk, earlier: Context | None = None) -> Iterator[Context]:
        current = self._contexts.get(chunk.stream) or Context(chunk.stream)
        if (context := (earlier or current).updated(chunk)) != current:
            self._contexts[chunk.stream] = context
            yield context

    def _start_anew_if_needed(self, stream: AudioStream, chunk: Chunk) -> Steps:
        is_rewound = chunk.offset == 0 and stream.frames > 0
        if chunk.rate != stream.rate:
            message = f"the rate changed from {stream.rate} to {chunk.rate} Hz; starting anew"
            yield Error(stream=chunk.stream, message=message)
        elif not is_rewound:
            return
        # After a mere change of rate it is still the same call, whose clock runs on.
        if context := None if is_rewound else self._contexts.get(chunk.stream):
            start_time = chunk.start_time_after(context.start_time, stream.frames / stream.rate)
            context = replace(context, start_time=start_time)
        yield from self._close(chunk.stream, "restart")
        yield from self._open(chunk, context)

    def _close(self, name: str, reason: EndReason) -> Steps:
        if stream := self.streams.get(name):
            yield from self._flush(stream)
            del self.streams[name]
            context = self._contexts.pop(name, None)
            if reason == "idle":
                self._idled[name] = stream.frames, context
                if len(self._idled) > MAX_STREAMS:
                    del self._idled[next(iter(self._idled))]
            yield StreamEnd(stream=name, seconds=stream.seconds, reason=reason)

    def _flush(self, stream: AudioStream) -> Steps:
        yield from self._stop_skipping(stream)
        yield Step(stream.flush, partial(_failed, stream, stream.frames))

    def _stop_skipping(self, stream: AudioStream) -> Iterator[Record]:
        if reason := self._skipping.pop(stream.name, None):
            start = stream.undecided_since
            yield from _restart(stream, stream.frames)
            if start < stream.seconds:
                yield Gap(stream=stream.name, start=start, end=stream.seconds, reason=reason)


def _failed(stream: AudioStream, until: int, error: Exception) -> Iterator[Record]:
    """After the detector has failed, skip to the frame `until` and report a gap."""
    start = stream.undecided_since
    yield from _restart(stream, until)
    yield from lost(stream.name, start, stream.seconds, error)


def _restart(stream: AudioStream, frame: int) -> Iterator[Speech]:
    if stream.is_speech:
        yield Speech(stream.name, stream.speech_until, active=False)
    stream.restart_at(frame)


def lost(stream: str, start: float, end: float, error: Exception) -> Iterator[Error | Gap]:
    """Yield the events that report a span which a failed hook has cost."""
    yield from (errors := reported(error, stream))
    if start < end:
        yield Gap(stream=stream, start=start, end=end, reason="error" if errors else "shutdown")
