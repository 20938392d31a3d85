"""Lets one coroutine serve both blocking sockets and asyncio's."""

from collections.abc import AsyncGenerator, Awaitable, Iterator
from typing import Any


async def result_of(call: Any) -> Any:
    """Return what a socket's method gave: a blocking socket's value, or an asyncio one's future."""
    return await call if hasattr(call, "__await__") else call


def complete[T](work: Awaitable[T]) -> T:
    """Run a coroutine that blocks instead of suspending, and so needs no event loop."""
    try:
        next(work.__await__())
    except StopIteration as stop:
        result: T = stop.value
        return result
    raise RuntimeError("a blocking client cannot wait for asyncio; use sopd.AsyncClient")


def iterate[T](items: AsyncGenerator[T]) -> Iterator[T]:
    """Like `complete`, for an asynchronous generator."""
    try:
        while True:
            yield complete(anext(items))
    except StopAsyncIteration:
        return
    finally:
        complete(items.aclose())
