"""The pipeline's last step: stream stages see each stream's records, and may publish events."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from sopd.base.errors import SopdError
from sopd.base.events import Error, EventModel, Gap, StreamEnd, StreamEvent, StreamStart
from sopd.base.messages import to_json
from sopd.base.records import Silence, Speech
from sopd.config.keys import Config
from sopd.host.host import Plugin
from sopd.host.loading import is_file
from sopd.pipeline.context import Context
from sopd.pipeline.engine import Engine, Recognized
from sopd.pipeline.steps import Step, reported

_Steps = Iterator[EventModel | Step[EventModel]]


class Stream:
    """One stream, as one stage sees it. Every hook of a stage gets this."""

    def __init__(self, start: StreamStart, stage: Plugin, stages: Stages) -> None:
        self.id, self.rate = start.stream, start.rate
        self.state: Any = {}
        """The stage's own, for this stream. It starts as an empty dict, and may be replaced."""
        self.summary: dict[str, Any] = {}
        """JSON values that the stage adds to the `summary` of `stream_end`."""
        self.status: dict[str, Any] = {}
        """JSON values that `status` shows for the stream. Replace them; do not change them."""
        self.shared = stages.shared
        """One dict for all stages and services, which outlasts streams and reloads."""
        self._stage, self._engine, self._in_context = stage, stages._engine, stages._in_context
        self._types = {model.type for model in getattr(stage.instance, "events", ())}
        self._published: list[EventModel] = []
        self._has_started = False

    @property
    def engine(self) -> Engine:
        """The atlases and plugins in use, for a stage that embeds or recognises audio itself."""
        return self._engine()

    @property
    def config(self) -> Config:
        """The config in use, which a reload replaces."""
        return self._engine().config

    def publish(self, event: EventModel) -> EventModel:
        """Publish an event of one of the stage's `events`. Return it with the sender's fields."""
        if not isinstance(event, EventModel) or event.type not in self._types:
            raise SopdError(f"it published a {type(event).__name__}, which is not in its `events`")
        to_json(event.as_dict())  # So that the stage, and not the daemon, fails on a bad value.
        self._published.append(event := self._in_context(event))
        return event

    def _call(self, hook: str, **arguments: object) -> list[EventModel]:
        """Run one of the stage's hooks, and return what it has published."""
        # A stage that could not start would only repeat its error for each window.
        if self._has_started or hook == "sopd_on_start":
            self._stage.notify(hook, stream=self, **arguments)
            self._has_started = True
        return self._outcome()

    def _outcome(self, error: Exception | None = None) -> list[EventModel]:
        published, self._published = self._published, []
        return [*published, *map(self._in_context, reported(error, self.id))]


class Stages:
    """Runs the stages of every open stream. After a reload, a stream changes over at a pause."""

    def __init__(self, engine: Callable[[], Engine]) -> None:
        self._engine = engine
        self._streams: dict[str, list[Stream]] = {}
        self._starts: dict[str, StreamStart] = {}
        self._contexts: dict[str, Context] = {}
        self._retired: dict[str, dict[str, Stream]] = {}
        """For each stream, the stages that a reload has ended, whose summaries still count."""
        self.shared: dict[str, Any] = {}

    def status(self, name: str) -> dict[str, Any]:
        """Return what the stages say about an open stream. Any thread may call it."""
        return {
            k: v for stream in self._streams.get(name, ()) for k, v in stream.status.copy().items()
        }

    def follow(self, record: EventModel | Context | Speech | Recognized) -> _Steps:
        """Yield a record's own event, if it has one, and the events that stages publish for it."""
        match record:
            case Context():
                self._contexts[record.stream] = record
            case Recognized(window, event):
                yield self._in_context(event)
                yield from self._tell(window.stream, "sopd_on_window", window=window)
            case Silence():
                yield from self._tell(record.stream, "sopd_on_silence", at=record.at)
            case Speech():
                if record.active:
                    yield from self._change_over(record.stream)
                yield from self._tell(record.stream, "sopd_on_speech", speech=record)
            case StreamStart():
                stages = self._engine().stages
                self._streams[record.stream] = [Stream(record, stage, self) for stage in stages]
                self._starts[record.stream], self._retired[record.stream] = record, {}
                yield self._in_context(record)
                yield from self._tell(record.stream, "sopd_on_start")
            case Gap():
                yield self._in_context(record)
                yield from self._tell(record.stream, "sopd_on_gap", gap=record)
            case StreamEnd():
                yield from self._tell(record.stream, "sopd_on_end")
                del self._starts[record.stream]
                retired = self._retired.pop(record.stream).values()
                ending = _summarised(record, [*retired, *self._streams.pop(record.stream)])
                yield from map(self._in_context, ending)
                self._contexts.pop(record.stream, None)
            case _:
                yield self._in_context(record)

    def _in_context(self, event: EventModel) -> EventModel:
        """Return an event with what its stream's sender has said, if anything."""
        if self._contexts and isinstance(event, StreamEvent | Error):
            context = self._contexts.get(event.stream or "")
            return context.added_to(event) if context else event
        return event

    def _change_over(self, name: str) -> _Steps:
        """Give a stream the engine's stages. One that is unchanged keeps its state."""
        old, stages = self._streams[name], self._engine().stages
        if [stream._stage for stream in old] == stages:
            return
        streams, added = [], []
        for stage in stages:
            if stream := next((each for each in old if _is_same(each._stage, stage)), None):
                old.remove(stream)
                stream._stage = stage
            else:
                added.append(stream := Stream(self._starts[name], stage, self))
            streams.append(stream)
        self._streams[name] = streams
        self._retired[name] |= {stream._stage.name: stream for stream in old}
        for hook, affected in (("sopd_on_end", old), ("sopd_on_start", added)):
            for stream in affected:
                yield Step(partial(stream._call, hook), stream._outcome)

    def _tell(self, name: str, hook: str, **arguments: object) -> _Steps:
        for stream in self._streams[name]:
            yield Step(partial(stream._call, hook, **arguments), stream._outcome)


def _is_same(old: Plugin, new: Plugin) -> bool:
    """A reload runs a plugin's file again, which may have been edited, so that counts as new."""
    return (old.name, old.options) == (new.name, new.options) and not is_file(new.name)


def _summarised(end: StreamEnd, streams: list[Stream]) -> Iterator[EventModel]:
    summary: dict[str, Any] = {}
    for stream in streams:
        try:
            summary |= json.loads(to_json(stream.summary))
        except (TypeError, ValueError) as error:
            message = f"the summary of {stream._stage.short_name} is not JSON: {error}"
            yield Error(stream=end.stream, message=message)
    yield end.model_copy(update={"summary": summary})
