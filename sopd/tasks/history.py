"""Reads the turns that a history keeps, sums them, and changes their names."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import batched
from pathlib import Path
from typing import Any

from sopd.base.messages import Event
from sopd.base.records import Query
from sopd.config.defaults import HISTORY
from sopd.config.keys import Config
from sopd.config.sections import PluginChoice
from sopd.host import calls, loading
from sopd.host.host import Host, Plugin

_PAGE = 2000


@dataclass(frozen=True)
class StoredTurns:
    """The `turn_end` events of a sink that has the hook `sopd_history`."""

    keeper: Plugin

    @classmethod
    def of(cls, config: Config, file: Path | None = None) -> StoredTurns:
        """Use a history file, or else the config's history, or else the user's own."""
        keepers = (
            sink
            for sink in (() if file else config.sinks)
            if "sopd_history" in loading.hooks_of(loading.find(str(sink.name)))
        )
        choice = next(keepers, PluginChoice.named(HISTORY, {"path": file}))
        return cls(Host(config).plugin("sink", choice))

    def newest_first(self, query: Query, page: int = _PAGE) -> Iterator[Event]:
        """Yield every turn that matches, whatever the query's `types` and `limit`."""
        query = replace(query, types=["turn_end"], limit=page)
        turns = newest_first(partial(calls.history, self.keeper), query)
        if query.speaker is None:
            return turns
        name = query.speaker.casefold()
        return (turn for turn in turns if turn["labels"].get("speaker", "").casefold() == name)

    def rename(
        self, query: Query, name: str | None, where: Callable[[Event], bool] = lambda _: True
    ) -> int:
        """Give the turns that match another name, or none, and return how many there were."""
        if not self.keeper.implements("sopd_amend"):
            return 0
        turns, count = filter(where, self.newest_first(query)), 0
        for some in batched(turns, _PAGE, strict=False):
            self.keeper.notify("sopd_amend", events=[named(turn, name) for turn in some])
            count += len(some)
        return count


def named(turn: Event, name: str | None) -> Event:
    """Return a turn with the name that a user has given it. Its `scores` no longer apply."""
    labels = {column: value for column, value in turn["labels"].items() if column != "speaker"}
    fields = {key: value for key, value in turn.items() if key != "scores"}
    return fields | {"labels": labels | ({"speaker": name} if name else {})}


def newest_first(history: Callable[[Query], list[Event]], query: Query) -> Iterator[Event]:
    """Yield every event that matches, reading `query.limit` of them at a time."""
    while len(page := history(query)) >= query.limit:
        # The page may have only some of the events of its oldest time, so those are read again.
        oldest = page[0]["time"]
        yield from (event for event in reversed(page) if event["time"] > oldest)
        limit = query.limit * (2 if page[-1]["time"] == oldest else 1)
        query = replace(query, until=math.nextafter(oldest, math.inf), limit=limit)
    yield from reversed(page)


def talk_time(turns: Iterable[Event]) -> list[dict[str, Any]]:
    """Sum `turn_end` events by name, or else by stream and voice. The longest comes first."""
    totals: dict[tuple[str, ...], dict[str, Any]] = {}
    for turn in turns:
        name = turn["labels"].get("speaker")
        who = {"speaker": name} if name else {"stream": turn["stream"], "voice": turn["voice"]}
        total = totals.setdefault(tuple(who.values()), who | {"seconds": 0.0, "turns": 0})
        total["seconds"] = round(total["seconds"] + turn["end"] - turn["start"], 6)
        total["turns"] += 1
    return sorted(totals.values(), key=lambda total: -total["seconds"])
