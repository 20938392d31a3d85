"""Adds to a stream's events what its sender has said: the time of capture, and its own object."""

from dataclasses import dataclass
from typing import Any

from sopd.base.events import Error, EventModel, StreamEnd, StreamEvent, StreamStart
from sopd.base.records import Chunk


@dataclass(frozen=True)
class Context:
    """A record that applies to the stream's events after it."""

    stream: str
    start_time: float | None = None
    meta: dict[str, Any] | None = None

    def updated(self, chunk: Chunk) -> Context:
        return Context(
            self.stream,
            self.start_time if chunk.start_time is None else chunk.start_time,
            self.meta if chunk.meta is None else chunk.meta,
        )

    def added_to(self, event: StreamEvent | Error) -> EventModel:
        fields: dict[str, Any] = {"meta": self.meta}
        if self.start_time is not None:
            start = 0 if isinstance(event, StreamStart) else getattr(event, "start", None)
            end = event.seconds if isinstance(event, StreamEnd) else getattr(event, "end", None)
            for name, seconds in (("start_time", start), ("end_time", end)):
                if isinstance(seconds, int | float):
                    fields[name] = round(self.start_time + seconds, 6)
        # A plugin's event may have its own use for one of these names.
        return event.model_copy(
            update={name: value for name, value in fields.items() if getattr(event, name) is None}
        )
