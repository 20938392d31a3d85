"""Claims a bus and binds its sockets."""

import asyncio
import fcntl
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import zmq
import zmq.asyncio

from sopd.bus.address import CHANNELS, Bus, IpcBus, is_loopback, new_socket
from sopd.bus.audio import MAX_FRAME_BYTES, MAX_HEADER_BYTES
from sopd.errors import SopdError

_BEHIND_RELAY = "inner"


@dataclass(frozen=True)
class Sockets:
    bus: Bus
    audio: zmq.Socket[bytes]
    """For a thread of its own, which closes it."""
    events: zmq.asyncio.Socket
    control: zmq.asyncio.Socket


@asynccontextmanager
async def bound(bus: Bus) -> AsyncIterator[Sockets]:
    if not isinstance(bus, IpcBus) and not is_loopback(bus.host):
        raise SopdError(
            f"anyone who can reach {bus} could listen and send; "
            "bind tcp://127.0.0.1:PORT, and tunnel to it from other machines"
        )
    async with AsyncExitStack() as stack:
        if isinstance(bus, IpcBus):
            _claim(bus, stack)
        context = stack.enter_context(zmq.asyncio.Context())
        events = stack.enter_context(new_socket(context, zmq.XPUB, bus))
        control = stack.enter_context(new_socket(context, zmq.ROUTER, bus))
        # In another context, so that a thread stuck behind a hook cannot hold up the exit.
        audio = new_socket(zmq.Context(), zmq.PULL, bus)
        audio.maxmsgsize, audio.rcvhwm = MAX_FRAME_BYTES, 16
        events.maxmsgsize = control.maxmsgsize = MAX_HEADER_BYTES
        events.xpub_verbose, events.sndhwm = True, 20_000
        events.linger = control.linger = 300
        try:
            if isinstance(bus, IpcBus):
                audio.bind(f"ipc://{bus.folder / _BEHIND_RELAY}")
                relay = partial(_relay, bus.folder / _BEHIND_RELAY)
                stack.callback((await asyncio.start_unix_server(relay, bus.folder / "audio")).close)
            else:
                audio.bind(bus.endpoint("audio"))
            events.bind(bus.endpoint("events"))
            control.bind(bus.endpoint("control"))
        except zmq.ZMQError as error:
            audio.close()
            raise SopdError(f"cannot listen on {bus}: {error.strerror}") from None
        yield Sockets(bus, audio, events, control)


def _claim(bus: IpcBus, stack: AsyncExitStack) -> None:
    """ZeroMQ would let a second daemon take the sockets over, so a lock keeps it out."""
    bus.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    lock = stack.enter_context((bus.folder / "lock").open("a"))
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise SopdError(f"a daemon is running on {bus} already; choose another --bus") from None
    for path in (bus.folder / name for name in (*CHANNELS, _BEHIND_RELAY)):
        if path.exists() and not path.is_socket():  # Binding would delete it.
            raise SopdError(f"{path} is in the way of a socket; choose another --bus")
        stack.callback(path.unlink, missing_ok=True)


async def _relay(inner: Path, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """Pass one sender's bytes to ZeroMQ, and hang up only when it has read them all.

    When an ipc peer hangs up on a full queue, libzmq discards what is still in the kernel's buffer.
    A sender that outran the daemon and then left would silently lose the end of its audio.
    """
    with suppress(OSError, asyncio.CancelledError), closing(writer):
        inner_reader, inner_writer = await asyncio.open_unix_connection(inner)
        with closing(inner_writer):
            sending = asyncio.create_task(_copy(reader, inner_writer))
            await _copy(inner_reader, writer)
            sending.cancel()


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(OSError):
        while data := await reader.read(2**18):
            writer.write(data)
            await writer.drain()
    with suppress(OSError):
        writer.write_eof()
