"""MQTT discovery: a Home Assistant sensor for each stream and label column."""

import hashlib
import json
from collections.abc import Iterator
from urllib.parse import quote

import sopd

MOST_SENSORS = 200
"""Each is retained by the broker, so ids that never come again must not pile up."""
_UNKNOWN = "None"


class HomeAssistant:
    def __init__(self, discovery: str, prefix: str) -> None:
        self.retained: dict[str, str] = {}
        self._discovery, self._prefix = discovery, prefix
        self._state_topics: dict[tuple[str, str], str] = {}

    def follow(self, event: sopd.Event) -> Iterator[tuple[str, str]]:
        """The retained messages that an event gives rise to. A state is the settled label."""
        if event["type"] not in ("change", "stream_end"):
            return
        stream, labels = event["stream"], event.get("labels", {})
        news: dict[str, str] = {}
        for column in labels:
            if (stream, column) not in self._state_topics and len(
                self._state_topics
            ) < MOST_SENSORS:
                news |= self._announcement(stream, column)
        for (owner, column), topic in self._state_topics.items():
            if owner == stream:
                news[topic] = labels.get(column, _UNKNOWN)
        self.retained = self.retained | news  # Not in place: the network thread reads it.
        yield from news.items()

    def _announcement(self, stream: str, column: str) -> dict[str, str]:
        state = f"{self._prefix}/label/{quote(stream, safe='')}/{quote(column, safe='')}"
        self._state_topics[stream, column] = state
        config = {
            "name": column,
            "unique_id": _id(state),
            "state_topic": state,
            "availability_topic": f"{self._prefix}/status",
            "icon": "mdi:account-voice",
            "device": {"identifiers": [_id(f"{self._prefix}/{stream}")], "name": f"sopd {stream}"},
            "origin": {"name": "sopd"},
        }
        return {f"{self._discovery}/sensor/{_id(state)}/config": json.dumps(config)}


def _id(text: str) -> str:
    return "sopd_" + hashlib.sha256(text.encode()).hexdigest()[:16]
