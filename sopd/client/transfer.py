"""Audio on its way to the daemon: holds its id's claim, and checks that all of it is answered."""

import logging
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import suppress
from typing import Any
from uuid import uuid4

import numpy as np

from sopd.audio.channels import Router
from sopd.base.errors import SopdError, StreamTakenError
from sopd.base.messages import Event, topic
from sopd.base.records import Chunk, Fault
from sopd.client.link import AbsentError, Link
from sopd.client.subscription import AsyncSubscription

log = logging.getLogger(__name__)


_STATUS = {"command": "status"}
_PAUSE_SECONDS = 0.2
"""Less than any restart takes."""
_ABANDON_SECONDS = 1
"""A daemon that is further behind than this ends an abandoned stream itself, as idle."""


class Transfer:
    """Raises `SopdError` as soon as audio is lost. `stream` is the id to claim, if any.

    It picks the channels itself, so that it knows which streams to expect.
    """

    def __init__(self, link: Link, stream: str | None) -> None:
        self._link, self._stream = link, stream
        self._claim = stream and {"command": "claim", "stream": stream, "owner": uuid4().hex}
        self._route = Router()
        self._events: AsyncSubscription | None = None
        self._daemon_id, self._checked_at, self._sent_at = "", 0.0, 0.0
        self._open: dict[str, int] = {}
        """The rate of each stream that has been sent, and not yet ended."""
        self._ending: Counter[str] = Counter()
        """The ends that have been sent, and that the daemon has not yet answered."""

    async def open(self, types: Iterable[str] | None = None) -> None:
        """Claim the id, and subscribe to some types of event, or to all."""
        status = await self._link.ask(_STATUS)
        self._daemon_id, self._route = status["id"], Router(status.get("channel", "mix"))
        types = [type_ for type_ in types or status["events"] if type_ != "heartbeat"]
        prefixes = (prefix for type_ in types for prefix in self._prefixes(type_))
        self._events = await self._link.subscribe(prefixes, heartbeats=False)
        if self._claim and not (await self._link.ask(self._claim))["granted"]:
            raise StreamTakenError(
                f"the stream {self._stream!r} is open already; choose another id"
            )
        self._checked_at = self._sent_at = time.monotonic()

    async def send(self, chunk: Chunk) -> None:
        # After a pause, a new daemon may be there. It should get the claim before any audio.
        now = time.monotonic()
        if now - self._checked_at > 1 or now - self._sent_at > _PAUSE_SECONDS:
            await self._check()
        for item in self._route(chunk):
            if isinstance(item, Fault):
                raise SopdError(item.message)
            self._open[item.stream] = item.rate
            await self._link.send(item, self._check)
            if item.end:
                del self._open[item.stream]
                self._ending[item.stream] += 1
        self._sent_at = time.monotonic()

    async def events(self, to_the_end: bool = False) -> AsyncIterator[Event]:
        """Yield the events that have come, and perhaps wait until every end is answered."""
        assert self._events
        while self._ending or not to_the_end:
            if event := await self._events.get(self._link.timeout if to_the_end else 0):
                stream = event.get("stream")
                if stream not in self._open and stream not in self._ending:
                    continue
                problem = await self._note(event)  # First, as a caller may stop at this event.
                yield event
                if problem:
                    self._lose(problem)
            elif to_the_end:
                await self._check_ending()
            else:
                return

    async def abandon(self) -> None:
        """Give up the claim and end the open streams, so that the id is free. Wait only briefly."""
        assert self._events
        deadline = time.monotonic() + _ABANDON_SECONDS

        async def check() -> None:
            if time.monotonic() > deadline:
                raise TimeoutError

        with suppress(AbsentError, TimeoutError):
            if self._link.is_closed or not (await self._release()).get("granted", True):
                return
            for stream, rate in self._open.items():
                await self._link.send(Chunk(stream, np.empty(0), rate, end=True), check)
            awaited = {*self._open, *self._ending}
            while awaited and (event := await self._events.get(deadline - time.monotonic())):
                if event["type"] == "stream_end":
                    awaited.discard(event["stream"])
                await check()

    def close(self) -> None:
        if self._events:
            self._events.close()

    def _prefixes(self, type_: str) -> list[str]:
        """Return the topics of the stream, and of its channels."""
        return [topic(type_, self._stream), topic(type_, f"{self._stream}/").removesuffix("/")]

    async def _note(self, event: Event) -> str | None:
        """Take note of an event, and return what is wrong if it says that audio was left out."""
        stream, reason = event["stream"], event.get("reason")
        if event["type"] in ("stream_end", "gap") and reason == "shutdown":
            return self._interrupted()
        if event["type"] == "stream_end" and reason == "restart":
            return self._taken_over(stream)
        if event["type"] == "stream_end" and reason == "end":
            if self._ending == Counter([stream]) and not self._open:
                with suppress(AbsentError):  # It may stop now, as it has answered everything.
                    self._check_id(await self._release())
            self._ending -= Counter([stream])
        return None

    async def _check(self) -> None:
        """Renew the claim, and make sure that the daemon has not restarted."""
        reply = await self._link.ask(self._claim or _STATUS)
        self._checked_at = time.monotonic()
        if not reply.get("granted", True):
            self._open.clear()
            raise SopdError(f"another sender took over {self._stream!r}")
        self._check_id(reply)

    async def _check_ending(self) -> None:
        """The daemon has said nothing for a while. It may be busy, or have lost the streams."""
        status = await self._link.ask(_STATUS)
        is_same = self._check_id(status)
        if not is_same or not (self._ending.keys() & status["streams"] or status["backlog"]):
            self._lose(self._interrupted())
            self._ending.clear()

    def _check_id(self, reply: dict[str, Any]) -> bool:
        known, self._daemon_id = self._daemon_id, str(reply.get("id", self._daemon_id))
        if known != self._daemon_id:
            self._lose(self._interrupted())
        return known == self._daemon_id

    async def _release(self) -> dict[str, Any]:
        return await self._link.ask(self._claim | {"release": True} if self._claim else _STATUS, 1)

    def _lose(self, problem: str) -> None:
        self._open.clear()
        raise SopdError(problem)

    def _taken_over(self, stream: str) -> str | None:
        return f"another sender took over {stream!r} before the file's end"

    def _interrupted(self) -> str:
        name = repr(self._stream) if self._stream else "the audio"
        return f"the daemon stopped or restarted before the end of {name}; send it again"


class Forwarding(Transfer):
    """Waits for a daemon that is away, and goes on. Loss is an error only at the source's end."""

    def __init__(self, link: Link, stream: str | None) -> None:
        super().__init__(link, stream)
        self._is_live = True
        self._has_lost = False

    async def open(self, types: Iterable[str] | None = ("gap", "stream_end")) -> None:
        await _patiently(lambda: Transfer.open(self, types))

    async def send(self, chunk: Chunk) -> None:
        self._is_live &= bool(chunk.live or not len(chunk.samples))
        await super().send(chunk)

    async def finish(self) -> None:
        """Unless all the audio was live, wait for the last answers, and raise if any was lost."""
        if self._is_live:
            with suppress(AbsentError):
                await self._release()
            return
        async for _ in self.events(to_the_end=True):
            pass
        if self._has_lost:
            raise SopdError(self._interrupted())

    async def _check(self) -> None:
        await _patiently(super()._check)
        async for _ in self.events():
            pass

    def _prefixes(self, type_: str) -> list[str]:
        return [f"{type_}/"]  # A source may have any number of streams.

    def _lose(self, problem: str) -> None:
        if (self._open or self._ending) and not self._has_lost:
            log.warning("the daemon stopped, and the audio that it had not answered is lost")
            self._has_lost = True

    def _taken_over(self, stream: str) -> None:
        """A source restarts its own stream when its rate changes."""


async def _patiently[T](work: Callable[[], Awaitable[T]]) -> T:
    try:
        return await work()
    except AbsentError as error:
        log.warning("%s. Waiting for it", error)
    while True:
        with suppress(AbsentError):
            return await work()
