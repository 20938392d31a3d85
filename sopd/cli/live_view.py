"""The table that `sopd watch` keeps up to date."""

import sys
import time
from collections import deque
from dataclasses import dataclass, field
from typing import NoReturn

from rich.console import Console
from rich.live import Live
from rich.table import Table
from rich.text import Text

from sopd.bus.subscription import Subscription
from sopd.cli.output import event_text, path_text, span_text
from sopd.events import Event
from sopd.text import labels_text, printable

_REFRESH_SECONDS = 0.2
_SILENT_SECONDS = 3
_MOST_ROWS = 200


@dataclass
class _Row:
    state: str = "listening"
    latest: Event | None = None
    recent: deque[str] = field(default_factory=lambda: deque(maxlen=12))


class LiveView:
    def __init__(self) -> None:
        self._rows: dict[str, _Row] = {}
        self._trouble = ""
        self._heard_at = time.monotonic()

    def update(self, event: Event) -> None:
        self._heard_at = time.monotonic()
        type_, stream = event["type"], event.get("stream")
        if type_ in ("error", "gap"):
            when = time.strftime("%X", time.localtime(event["time"]))
            self._trouble = f"{when}  {stream or 'sopd'}  {event_text(event).strip()}"
        if stream is None:
            return
        if type_ == "stream_start" or stream not in self._rows:
            self._rows[stream] = _Row()
        row = self._rows[stream]
        states = {"stream_end": "ended", "error": "error", "source": event.get("state")}
        row.state = states.get(type_) or "listening"
        if type_ == "recognition":
            row.latest = event
            row.recent.append(next(iter(event["labels"].values()), "·")[:1])
        if len(self._rows) > _MOST_ROWS:
            del self._rows[min(self._rows, key=lambda name: self._rows[name].state == "listening")]

    def table(self) -> Table:
        is_silent = time.monotonic() - self._heard_at > _SILENT_SECONDS
        title = "The daemon is not answering" if is_silent else "sopd is running; Ctrl-C leaves"
        table = Table(title=title, caption=Text(printable(self._trouble), "red"), box=None)
        table.title_justify = table.caption_justify = "left"
        for heading in ("stream", "state", "window", "labels", "recent", "candidate path"):
            table.add_column(heading, no_wrap=heading != "candidate path")
        for name, row in sorted(self._rows.items(), key=lambda item: item[1].state == "ended"):
            cells = [name, row.state]
            if latest := row.latest:
                cells += [span_text(latest).strip(), labels_text(latest["labels"])]
                cells += ["".join(row.recent), path_text(latest)]
            style = "dim" if row.state == "ended" else None
            table.add_row(*(Text(printable(cell)) for cell in cells), style=style)
        return table


def show_live(events: Subscription) -> NoReturn:
    view = LiveView()
    with Live(view.table(), console=Console(file=sys.__stdout__), auto_refresh=False) as live:
        while True:
            deadline = time.monotonic() + _REFRESH_SECONDS
            while (left := deadline - time.monotonic()) > 0 and (event := events.get(left)):
                view.update(event)
            live.update(view.table(), refresh=True)
