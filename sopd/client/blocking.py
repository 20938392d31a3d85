"""The client for programs without asyncio."""

# So that `inspect.signature` works, although some of the types are not imported.
from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from os import PathLike
from typing import TYPE_CHECKING, Any, Unpack

from sopd.base.messages import Event
from sopd.client.connection import Connection
from sopd.client.coroutines import complete, iterate
from sopd.client.link import KeyFile, Link
from sopd.client.subscription import Subscription

if TYPE_CHECKING:
    from sopd.base.fields import Channel
    from sopd.base.records import Chunk, Fault, Floats, StreamOptions
    from sopd.client.clips import Clip


class Client(AbstractContextManager["Client"]):
    """Sends audio to a daemon, hears its events, and controls it. Threads may share it.

    `timeout` is how many seconds the daemon may take to answer before it counts as absent.
    `secret` is this client's key file and `server` the daemon's public one, for a CURVE bus.
    """

    def __init__(
        self,
        bus: str | None = None,
        timeout: float = 5.0,
        *,
        secret: KeyFile = None,
        server: KeyFile = None,
    ) -> None:
        self._link = Link(bus, timeout, secret, server)
        self._connection = Connection(self._link)

    def status(self) -> dict[str, Any]:
        return complete(self._connection.status())

    def reload(self) -> dict[str, Any]:
        """Have the daemon read its config and atlas again."""
        return complete(self._connection.reload())

    def ask(self, request: dict[str, Any], timeout: float | None = None) -> dict[str, Any]:
        """Send any control command, such as one that a service plugin adds."""
        return complete(self._connection.ask(request, timeout))

    def send(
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
        complete(self._connection.send(stream, samples, rate, offset, end, live=live, **options))

    def subscribe(
        self, stream: str | None = None, types: Sequence[str] | None = None
    ) -> Subscription:
        """Start to listen, to all types unless some are given. No later event is missed."""
        return Subscription(complete(self._connection.subscribe(stream, types)))

    def analyze(
        self,
        stream: str,
        path: str | PathLike[str],
        realtime: bool = False,
        **options: Unpack[StreamOptions],
    ) -> Iterator[Event]:
        """Send a file and yield its events. Raise `SopdError` unless all of it is answered."""
        return iterate(self._connection.analyze(stream, path, realtime, **options))

    def analyze_clip(
        self,
        audio: Clip,
        rate: int | None = None,
        *,
        channel: Channel | None = None,
    ) -> list[Event]:
        """Return the events of a path, a file's bytes, or samples. They are not published."""
        return complete(self._connection.analyze_clip(audio, rate, channel=channel))

    def forward(
        self,
        source: Iterable[Chunk | Fault],
        claim: str | None = None,
        **options: Unpack[StreamOptions],
    ) -> None:
        """Send a source's audio, across restarts of the daemon. `claim` is an id to reserve."""
        complete(self._connection.forward(source, claim, **options))

    def close(self) -> None:
        """Wait for queued audio to leave, then disconnect."""
        complete(self._link.close())

    def __exit__(self, error_type: object, *_: object) -> None:
        complete(self._link.close(is_hurried=bool(error_type)))  # Ctrl-C waits for no backlog.
