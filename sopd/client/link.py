"""A client's three sockets. They block, unless a subclass gives asyncio's in their place."""

import atexit
import json
import time
from collections.abc import Awaitable, Callable, Iterable
from contextlib import AbstractAsyncContextManager
from functools import cached_property
from os import PathLike
from pathlib import Path
from threading import RLock
from typing import TYPE_CHECKING, Any, cast
from weakref import WeakSet

import zmq

from sopd.base.errors import SopdError
from sopd.base.messages import topic
from sopd.bus.address import TcpBus, is_loopback, new_socket, parse_bus
from sopd.bus.keys import as_client
from sopd.client.coroutines import result_of
from sopd.client.subscription import AsyncSubscription

if TYPE_CHECKING:
    from sopd.base.records import Chunk

KeyFile = str | PathLike[str] | None

PATIENCE = 120
"""Seconds allowed for a reload, and for queued audio to leave when a client closes."""


class AbsentError(SopdError):
    """No daemon answers."""


class _ThreadLock(AbstractAsyncContextManager[None]):
    """A lock between threads, for `async with`."""

    def __init__(self) -> None:
        self._lock = RLock()

    async def __aenter__(self) -> None:
        self._lock.acquire()

    async def __aexit__(self, *_: object) -> None:
        self._lock.release()


class Link:
    context_class: type[zmq.Context[Any]] = zmq.Context
    lock_class: Callable[[], AbstractAsyncContextManager[None]] = _ThreadLock

    def __init__(self, bus: str | None, timeout: float, secret: KeyFile, server: KeyFile) -> None:
        self._bus = parse_bus(bus)
        self._keys = as_client(Path(secret) if secret else None, Path(server) if server else None)
        if isinstance(self._bus, TcpBus) and not is_loopback(self._bus.host) and not self._keys:
            raise SopdError(f"{self._bus} is beyond loopback; set curve.secret and curve.server")
        self.timeout = timeout
        self._context = self.context_class()
        self._sockets: WeakSet[zmq.Socket[Any]] = WeakSet()
        self._idle_controls: list[zmq.Socket[Any]] = []
        self._sending = type(self).lock_class()
        self._is_closing = False

    @property
    def is_closed(self) -> bool:
        return self._is_closing or self._context.closed

    async def sleep(self, seconds: float) -> None:
        if seconds > 0:
            time.sleep(seconds)

    async def call[T](self, slow: Callable[[], T]) -> T:
        """Call a function that may block."""
        return slow()

    async def ask(
        self, request: dict[str, Any], timeout: float | None = None, attached: Iterable[bytes] = ()
    ) -> dict[str, Any]:
        # A socket that got no reply can never send again, so it is kept only after one.
        try:
            socket = self._idle_controls.pop()
        except IndexError:
            (socket := self._socket(zmq.REQ)).connect(self._bus.endpoint("control"))
        try:
            await result_of(socket.send_multipart([json.dumps(request).encode(), *attached]))
            await self._await_answer(socket, timeout)
            reply: dict[str, Any] = json.loads(await result_of(socket.recv()))
        except BaseException:
            socket.close()
            raise
        self._idle_controls.append(socket)
        if not reply["ok"]:
            raise SopdError(reply["error"])
        return reply

    async def subscribe(self, prefixes: Iterable[str], heartbeats: bool) -> AsyncSubscription:
        """Return a subscription to some topics, once the daemon has registered it."""
        socket = self._socket(zmq.SUB)
        socket.rcvhwm = 100_000
        socket.connect(self._bus.endpoint("events"))
        # Subscriptions take effect in order, so a heartbeat proves that the others have.
        for prefix in (*prefixes, topic("heartbeat")):
            socket.subscribe(prefix)
        try:
            await self._await_answer(socket)
        except BaseException:
            socket.close()
            raise
        return AsyncSubscription(socket, heartbeats)

    async def send(self, chunk: Chunk, check: Callable[[], Awaitable[object]]) -> None:
        """Send audio. While the daemon takes none, `check` is called, and may give up."""
        from sopd.bus.audio import encode

        async with self._sending:
            for message in encode(chunk):
                while not await self._has_room():
                    await check()
                await result_of(self._audio.send_multipart(message))
                await self.sleep(0)

    async def close(self, is_hurried: bool = False) -> None:
        """Wait for queued audio to leave, then disconnect."""
        atexit.unregister(self._context.destroy)
        sockets, audio = list(self._sockets), vars(self).pop("_audio", None)
        self._is_closing = True
        self._idle_controls.clear()
        for socket in sockets:
            socket.close(200 if is_hurried and socket is audio else None)
        await self.call(self._context.term)

    @cached_property
    def _audio(self) -> zmq.Socket[Any]:
        socket = self._socket(zmq.PUSH)
        socket.immediate = True  # Never queue audio for a daemon that is not there.
        socket.sndhwm = 16
        socket.linger = PATIENCE * 1000
        socket.connect(self._bus.endpoint("audio"))
        atexit.register(self._context.destroy)  # Or a program's end would discard what is queued.
        return socket

    async def _has_room(self) -> bool:
        """Wait briefly until audio can be sent. Asking costs far less than polling."""
        is_free = cast(int, self._audio.get(zmq.EVENTS)) & zmq.POLLOUT
        return bool(is_free or await result_of(self._audio.poll(250, zmq.POLLOUT)))

    def _socket(self, kind: int) -> zmq.Socket[Any]:
        if self.is_closed:
            raise SopdError("the client is closed")
        socket: zmq.Socket[Any] = new_socket(self._context, kind, self._bus, self._keys)
        self._sockets.add(socket)
        return socket

    async def _await_answer(self, socket: zmq.Socket[Any], timeout: float | None = None) -> None:
        if not await result_of(socket.poll(round((timeout or self.timeout) * 1000))):
            keys = ", or check that each side has the other's key" * isinstance(self._bus, TcpBus)
            raise AbsentError(f"no daemon answers on {self._bus}; start one with `sopd run`{keys}")
