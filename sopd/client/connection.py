"""What a client can do, for both the blocking client and asyncio's."""

# So that `inspect.signature` works, although some of the types are not imported.
from __future__ import annotations

import logging
import time
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from sopd.base.errors import SopdError, no_such_event
from sopd.base.messages import Event, topic
from sopd.client.clips import CLIP_PATIENCE, frames_of
from sopd.client.link import PATIENCE, AbsentError, Link
from sopd.client.subscription import AsyncSubscription

if TYPE_CHECKING:
    from sopd.base.fields import Channel
    from sopd.base.records import Chunk, Fault, Floats, StreamOptions
    from sopd.client.clips import Clip

log = logging.getLogger(__name__)


class Connection:
    def __init__(self, link: Link) -> None:
        self._link = link

    async def status(self) -> dict[str, Any]:
        return await self.ask({"command": "status"})

    async def reload(self) -> dict[str, Any]:
        """Have the daemon read its config and atlas again."""
        await self.status()
        return await self.ask({"command": "reload"}, PATIENCE)

    async def ask(self, request: dict[str, Any], timeout: float | None = None) -> dict[str, Any]:
        """Send any control command, such as one that a service plugin adds."""
        return await self._link.ask(request, timeout)

    async def send(
        self,
        stream: str,
        samples: Floats,
        rate: int,
        offset: int | None = None,
        end: bool = False,
        *,
        live: bool | None = None,
        **options: Unpack[StreamOptions],
    ) -> None:
        """Send floats shaped (frames,) or (frames, channels). Waits while the daemon is behind."""
        from sopd.base.records import Chunk

        # A busy daemon is worth the wait, and `status` raises for an absent one.
        chunk = Chunk(stream, samples, rate, offset, end, live=live, **options)
        await self._link.send(chunk, self.status)

    async def subscribe(
        self, stream: str | None = None, types: Sequence[str] | None = None
    ) -> AsyncSubscription:
        """Start to listen, to all types unless some are given. No later event is missed."""
        if not isinstance(stream, str | None):
            raise SopdError("subscribe to one stream by its id, or to all of them with None")
        if types is None and not stream:
            return await self._link.subscribe([""], heartbeats=True)
        known = (await self.status())["events"]  # Plugins add types, so only the daemon knows all.
        for type_ in types or ():
            if type_ not in known:
                raise SopdError(no_such_event(type_, known))
        wanted = [*(known if types is None else types)]
        prefixes = (topic(t, stream) if stream else f"{t}/" for t in wanted if t != "heartbeat")
        return await self._link.subscribe(prefixes, heartbeats="heartbeat" in wanted)

    async def analyze(
        self,
        stream: str,
        path: str | PathLike[str],
        realtime: bool = False,
        **options: Unpack[StreamOptions],
    ) -> AsyncGenerator[Event]:
        """Send a file, at once or at the pace that it plays, and yield its events as they come.

        Raise `SopdError` if the id is in use, or if the daemon stops before the file's end.
        """
        from sopd.audio.files import check_readable, read_chunks
        from sopd.client.transfer import Transfer

        await self._link.call(partial(check_readable, Path(path)))  # A bad file claims no id.
        chunks = read_chunks(Path(path), stream, seconds=0.1 if realtime else 0.5)
        with closing(Transfer(self._link, stream)) as transfer:
            await transfer.open()
            began = time.monotonic()
            try:
                async for chunk in self._each(chunks):
                    if realtime:
                        played = ((chunk.offset or 0) + len(chunk.samples)) / chunk.rate
                        await self._link.sleep(began + played - time.monotonic())
                    async for event in transfer.events():
                        yield event
                    await transfer.send(replace(chunk, live=None if realtime else False, **options))
                async for event in transfer.events(to_the_end=True):
                    yield event
            except AbsentError:
                async for event in transfer.events():  # The daemon's last words say more.
                    yield event
                raise
            except BaseException:  # Also when the caller stops early, or is cancelled.
                await transfer.abandon()
                raise

    async def analyze_clip(
        self,
        audio: Clip,
        rate: int | None = None,
        *,
        channel: Channel | None = None,
    ) -> list[Event]:
        """Return the events of a path, a file's bytes, or samples. They are not published."""
        frames = await self._link.call(partial(frames_of, audio, rate))
        await self.status()
        request = {"command": "analyze", "channel": channel}
        return list((await self._link.ask(request, CLIP_PATIENCE, frames))["events"])

    async def forward(
        self,
        source: Iterable[Chunk | Fault] | AsyncIterable[Chunk | Fault],
        claim: str | None = None,
        **options: Unpack[StreamOptions],
    ) -> None:
        """Send a source's audio. While the daemon is away it waits, and then goes on.

        Unless its chunks are `live`, raise at the source's end if a restart has lost any of them.
        `claim` is a stream id to reserve first.
        """
        from sopd.base.records import Fault
        from sopd.client.transfer import Forwarding

        with closing(Forwarding(self._link, claim)) as transfer:
            await transfer.open()
            try:
                async for item in (
                    source if isinstance(source, AsyncIterable) else self._each(source)
                ):
                    if isinstance(item, Fault):
                        log.warning("%s", item)
                    else:
                        await transfer.send(_completed(item, options))
            except BaseException:
                await transfer.abandon()
                raise
            await transfer.finish()

    async def _each[T](self, items: Iterable[T]) -> AsyncIterator[T]:
        """Yield the items of an iterable that may block."""
        take = partial(next, iter(items), None)
        while (item := await self._link.call(take)) is not None:
            yield item


def _completed(chunk: Chunk, options: StreamOptions) -> Chunk:
    """Give a chunk the options that it lacks. Its source may have picked a channel already."""
    lacking: Any = {name: value for name, value in options.items() if getattr(chunk, name) is None}
    return replace(chunk, **lacking) if lacking else chunk
