"""Events, their topics, and the stamp that each gets on its way out."""

import json
import re
import time
from collections import OrderedDict
from typing import Any, Literal, get_args

Event = dict[str, Any]
"""A JSON object, as docs/protocol.md describes it."""

EventType = Literal[
    "recognition",
    "change",
    "stream_start",
    "stream_end",
    "gap",
    "error",
    "source",
    "groups",
    "group_recognition",
    "heartbeat",
]
STREAM_TYPES = ("recognition", "change", "stream_start", "stream_end", "gap", "error")
"""What the pipeline gives for a stream. The rest come from the daemon."""
TYPES: tuple[str, ...] = get_args(EventType)

_REMEMBERED_TOPICS = 50_000


def event(type_: str, stream: str | None = None, **fields: Any) -> Event:
    return {"type": type_} | ({} if stream is None else {"stream": stream}) | fields


def topic(type_: str, stream: str | None = None) -> str:
    """`TYPE/STREAM/`. A slash in the id is escaped, or `a` would also hear `a/b`."""
    escaped = re.sub("%(?=2F|25)", "%25", stream or "").replace("/", "%2F")
    return f"{type_}/{escaped}/"


def to_json(value: object) -> str:
    return json.dumps(value, allow_nan=False)


class Stamper:
    """Adds `time`, and `seq` counted per topic."""

    def __init__(self) -> None:
        self._next: OrderedDict[str, int] = OrderedDict()

    def __call__(self, unstamped: Event) -> Event:
        key = topic(unstamped["type"], unstamped.get("stream"))
        seq = self._next.pop(key, 0)
        self._next[key] = seq + 1
        if len(self._next) > _REMEMBERED_TOPICS:
            self._next.popitem(last=False)
        return unstamped | {"time": time.time(), "seq": seq}
