"""Picks one channel of a stream, or makes each channel a stream of its own."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, cast

import numpy as np

from sopd.base.errors import SopdError
from sopd.base.fields import Channel
from sopd.base.records import MAX_ID_LENGTH, SAMPLE_RATE, Chunk, Fault

_MOST_ROUTES = 4096


@dataclass
class _Route:
    """Where one stream's audio goes."""

    channel: Channel
    channels: int = 0
    """The most that its audio has had."""
    is_idle: bool = False
    parts: list[str] = field(default_factory=list)
    """The streams that `each` has made of it. The fields below are for one that starts late."""
    rate: int = SAMPLE_RATE
    frames: int = 0
    start_time: float | None = None
    meta: dict[str, Any] | None = None

    def has_lapsed(self, chunk: Chunk) -> bool:
        """Return whether a chunk starts a new stream under the same id."""
        return not chunk.offset if self.is_idle else chunk.offset == 0 and self.channels > 0

    def split(self, chunk: Chunk, parts: list[str]) -> list[Chunk]:
        """Return each channel as a stream. A new one joins the others' clock."""
        if len(chunk.samples) and chunk.rate != self.rate:
            self.start_time = chunk.start_time_after(self.start_time, self.frames / self.rate)
            self.rate, self.frames = chunk.rate, 0
        self.start_time = self.start_time if chunk.start_time is None else chunk.start_time
        self.meta = self.meta if chunk.meta is None else chunk.meta
        offset = self.frames if chunk.offset is None else chunk.offset
        self.frames = max(self.frames, offset + len(chunk.samples))
        pieces = [_column(chunk, number, part) for number, part in enumerate(parts, 1)]
        known, self.parts = len(self.parts), parts
        return pieces[:known] + [
            replace(
                piece, offset=offset or chunk.offset, start_time=self.start_time, meta=self.meta
            )
            for piece in pieces[known:]
        ]


class Router:
    """Applies each chunk's `channel`. A chunk without one has its stream's last, or the default."""

    def __init__(self, default: Channel = "mix", longest_id: float = MAX_ID_LENGTH) -> None:
        self._default, self._longest_id = default, longest_id
        self._routes: dict[str, _Route] = {}

    def __call__(self, chunk: Chunk) -> list[Chunk | Fault]:
        """Return the audio to analyse. A chunk that gives a fault may still end its stream."""
        route = self._routes.pop(chunk.stream, None)
        if not route or (chunk.channel in (None, route.channel) and not route.has_lapsed(chunk)):
            return self._follow(chunk, route)
        # The choice has changed, or the stream starts anew. No more will come for some channels.
        items = self._follow(chunk, None)
        going_on = {item.stream for item in items}
        over = [part for part in route.parts if not route.is_idle and part not in going_on]
        return [*(Chunk(part, np.empty(0), route.rate, end=True) for part in over), *items]

    def note_idle(self, name: str) -> None:
        """Note that a stream has ended for lack of audio. Its route lasts only if it resumes."""
        for sent_as in {name, name.removesuffix("/1")} & self._routes.keys():
            route = self._routes[sent_as]
            route.is_idle |= (route.channel == "each") == (sent_as != name)

    def _follow(self, chunk: Chunk, route: _Route | None) -> list[Chunk | Fault]:
        if route is None and self._default == "mix" and chunk.channel in (None, "mix"):
            return [chunk]
        route = route or _Route(chunk.channel or self._default)
        route.is_idle = False
        if len(chunk.samples):
            route.channels = max(route.channels, chunk.channels)
        if not chunk.end:
            self._routes[chunk.stream] = route
            if len(self._routes) > _MOST_ROUTES:
                del self._routes[next(iter(self._routes))]
        if route.channel != "each":
            return _one(chunk, route.channel)
        parts = [f"{chunk.stream}/{number + 1}" for number in range(max(1, route.channels))]
        if len(parts[-1]) > self._longest_id:
            message = f"with its channel's number, an id has at most {self._longest_id} characters"
            return [Fault(message, chunk.stream)]
        return [*route.split(chunk, parts)]


def select_channels[Item: Chunk | Fault](
    items: Iterable[Item], channel: Channel | None
) -> Iterator[Item]:
    """Apply a choice of channel to the chunks that have none, and raise if it cannot be met."""
    router = Router(longest_id=math.inf)  # The limit is the bus's, and a path may be longer.
    for item in items:
        if isinstance(item, Fault) or not (channel or item.channel):
            yield item
            continue
        assert isinstance(item, Chunk)
        for result in router(item if item.channel else replace(item, channel=channel)):
            if isinstance(result, Fault):
                raise SopdError(result.message)
            yield cast(Item, result)


def _one(chunk: Chunk, channel: Channel) -> list[Chunk | Fault]:
    if not isinstance(channel, int) or not len(chunk.samples):
        return [replace(chunk, channel="mix")]
    if channel <= chunk.channels:
        return [_column(chunk, channel, chunk.stream)]
    fault = Fault(f"{chunk.stream} has no channel {channel}, only {chunk.channels}", chunk.stream)
    ending = replace(chunk, samples=chunk.samples[:0], channel="mix")
    return [fault, ending] if chunk.end else [fault]


def _column(chunk: Chunk, number: int, stream: str) -> Chunk:
    """Return one channel as a stream. One that the chunk lacks is silent."""
    columns = chunk.samples.reshape(len(chunk.samples), chunk.channels)
    samples = columns[:, min(number, chunk.channels) - 1].copy()
    if number > chunk.channels:
        samples.fill(0)
    return replace(chunk, stream=stream, samples=samples, channel="mix")
