"""The client for programs with asyncio."""

import asyncio
from collections.abc import Callable
from typing import Self

import zmq.asyncio

from sopd.base.parallel import in_background
from sopd.client.connection import Connection
from sopd.client.link import KeyFile, Link


class _AsyncLink(Link):
    context_class = zmq.asyncio.Context
    lock_class = asyncio.Lock

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def call[T](self, slow: Callable[[], T]) -> T:
        # Not the loop's own pool, which a few sources that wait for audio would use up.
        return await asyncio.wrap_future(in_background(slow))


class AsyncClient(Connection):
    """Like `Client`, with methods to await. Any number of tasks of one event loop may share it."""

    def __init__(
        self,
        bus: str | None = None,
        timeout: float = 5.0,
        *,
        secret: KeyFile = None,
        server: KeyFile = None,
    ) -> None:
        super().__init__(_AsyncLink(bus, timeout, secret, server))

    async def close(self) -> None:
        """Wait for queued audio to leave, then disconnect."""
        await self._link.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, error_type: object, *_: object) -> None:
        await self._link.close(is_hurried=bool(error_type))
