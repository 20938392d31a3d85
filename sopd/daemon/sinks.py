"""Hands events to a sink plugin, so that a slow or broken one harms nothing else."""

import json
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from threading import Event as Flag
from typing import Any

from sopd.base.errors import DeliveryError, SopdError
from sopd.base.events import Error
from sopd.base.messages import Event
from sopd.host.host import Plugin

BACKLOG = 10_000
"""Beyond this many waiting events the oldest are dropped, which the sink can see from `seq`."""
_RECOVERY_SECONDS = 5
"""A failing sink must go so long without a failure, and take the kinds of event that it dropped."""
_FORGET_SECONDS = 600
"""After so long without a failure, it has recovered even if no such event has come again."""


class Sink:
    def __init__(
        self,
        name: str,
        deliver: Callable[[list[Event]], object],
        publish: Callable[[Error], None],
        finish: Callable[[], object] = lambda: None,
    ) -> None:
        self._name, self._deliver, self._finish, self._publish = name, deliver, finish, publish
        self._waiting: deque[bytes] = deque(maxlen=BACKLOG)
        self._wake = Flag()
        self._open = True
        self._state, self._dropped = "delivering", 0
        self._failed_at = 0.0
        self._failed_types: set[str] = set()
        """A success proves nothing about these, as a sink may ignore the other types."""
        self.problem: str | None = None
        self._busy_since: float | None = None

    @classmethod
    def of(cls, plugin: Plugin, publish: Callable[[Error], None]) -> Sink:
        def deliver(events: list[Event]) -> None:
            plugin.notify("sopd_publish", events=events)

        return cls(plugin.short_name, deliver, publish, partial(plugin.notify, "sopd_close"))

    def describe(self) -> dict[str, Any]:
        queue = {"waiting": len(self._waiting), "dropped": self._dropped}
        return {"sink": self._name, "state": self._state, "message": self.problem or ""} | queue

    def put(self, payload: bytes) -> None:
        """Take an event as JSON, so that each sink has a copy of its own."""
        if len(self._waiting) == BACKLOG:
            self._dropped += 1
            self._trouble("behind", f"sink {self._name} is {BACKLOG} events behind, and loses some")
        self._waiting.append(payload)
        self._wake.set()

    def check(self, patience: float) -> None:
        since = self._busy_since
        if since is not None and time.monotonic() - since > patience:
            self._trouble("stuck", f"sink {self._name} has not returned for {patience:g} s")

    def close(self) -> None:
        self._open = False
        self._wake.set()

    def run(self) -> None:
        while self._open or self._waiting:
            if self._waiting:
                self._try([json.loads(self._waiting.popleft()) for _ in range(len(self._waiting))])
            else:
                self._wake.wait()
                self._wake.clear()
        try:
            self._finish()
        except SopdError as error:
            self._publish(Error(message=str(error)))

    def _try(self, events: list[Event]) -> None:
        self._busy_since = time.monotonic()
        types = {event["type"] for event in events} - {"heartbeat", "error", "source"}
        try:
            self._deliver(events)
            self._failed_types -= types
            patience = _FORGET_SECONDS if self._failed_types else _RECOVERY_SECONDS
            if self._state != "failing" or time.monotonic() - self._failed_at > patience:
                self._state, self.problem = "delivering", None
        except (SopdError, OSError) as error:
            self._failed_at = time.monotonic()
            if isinstance(cause := error.__cause__, DeliveryError):
                self._dropped += cause.dropped
            else:
                self._dropped += len(events)
                self._failed_types = self._failed_types & types or types or self._failed_types
            self._trouble("failing", str(error))
        self._busy_since = None

    def _trouble(self, state: str, message: str) -> None:
        """Publish one error for each spell, because the error event may fail in its turn."""
        is_new = self._state == "delivering"
        if is_new or state == "failing":
            self._state, self.problem = state, message
        if is_new:
            self._publish(Error(message=message))
