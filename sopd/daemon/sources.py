"""Runs a source plugin, and tells its state from what it yields."""

import time
from collections.abc import Callable
from threading import Event as Flag
from typing import Any

from sopd.base.errors import SopdError, explain
from sopd.base.events import SourceEvent
from sopd.base.records import Chunk, Fault
from sopd.daemon.inbox import Inbox, Queue
from sopd.host.host import Plugin

UNHEALTHY = ("retrying", "stalled", "failed")


class Source:
    def __init__(
        self,
        plugin: Plugin,
        inbox: Inbox,
        publish: Callable[[SourceEvent], None],
        owners: dict[str, Source],
    ) -> None:
        self._owners = owners
        """Shared by all sources: the source of each open stream."""
        self._plugin, self._inbox, self._publish = plugin, inbox, publish
        self._queue = Queue()
        self._name = plugin.short_name
        self._state, self._message = "starting", ""
        self._stream: str | None = None
        self._expected_since: float | None = None

    def describe(self) -> dict[str, Any]:
        about = {"source": self._name, "state": self._state, "message": self._message}
        return about | {"stream": self._stream}

    def run(self, stopping: Flag) -> None:
        try:
            for item in self._plugin.call("sopd_listen", iter, stopping=stopping):
                self._take(item)
        except (Exception, SystemExit) as error:
            message = f"source {self._name} has stopped: {explain(error)}"
            self._put(Fault(message))
            self._become("failed", message)
        else:
            self._become("finished")
        self._expected_since = None

    def check(self, patience: float) -> None:
        """Mark the source as stalled if it has gone quiet in the middle of a stream."""
        since = self._expected_since
        if since is not None and time.monotonic() - since > patience:
            self._become("stalled", f"it has given no audio for {patience:g} s")

    def _take(self, item: object) -> None:
        if not isinstance(item, Chunk | Fault):
            raise SopdError(f"it yielded a {type(item).__name__}, not a Chunk or a Fault")
        self._stream, self._expected_since = item.stream or self._stream, None
        if isinstance(item, Fault):
            self._become("retrying", str(item))
        elif self._owners.setdefault(item.stream, self) is not self:
            raise SopdError(f"another source has the stream {item.stream!r}; set its `stream`")
        else:
            self._become("listening")
            if item.end:
                del self._owners[item.stream]
        self._put(item)
        self._inbox.wait_for_room(self._queue)
        if isinstance(item, Chunk) and not item.end:
            self._expected_since = time.monotonic()

    def _put(self, item: Chunk | Fault) -> None:
        self._inbox.put(item, self._queue)
        self._inbox.announce()

    def _become(self, state: str, message: str = "") -> None:
        previous, self._state, self._message = self._state, state, message
        if state != previous:
            self._publish(SourceEvent(**self.describe()))
