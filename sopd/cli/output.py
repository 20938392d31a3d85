"""Text for the terminal."""

import sys
from collections.abc import Iterable, Iterator, Sequence

from sopd.errors import SopdError
from sopd.events import Event, to_json
from sopd.text import labels_text, printable


def say(text: str) -> None:
    print(printable(text), file=sys.__stdout__, flush=True)


def say_json(value: object) -> None:
    print(to_json(value), file=sys.__stdout__, flush=True)


def say_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    cells = [[printable(str(cell)) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        say("  ".join(map(str.ljust, row, widths)).rstrip())


def say_event(event: Event, as_json: bool) -> None:
    print(to_json(event) if as_json else event_line(event), file=sys.__stdout__, flush=True)


def say_events(events: Iterable[Event], as_json: bool) -> None:
    errors = Errors()
    for event in errors.noted(events):
        say_event(event, as_json)
    errors.fail_if_any()


class Errors:
    """A command goes on after an `error` event, and fails at the end."""

    def __init__(self) -> None:
        self._first, self._count = "", 0

    def noted(self, events: Iterable[Event]) -> Iterator[Event]:
        for event in events:
            if event["type"] == "error":
                self._first, self._count = self._first or event["message"], self._count + 1
            yield event

    def fail_if_any(self) -> None:
        if self._count:
            raise SopdError(
                self._first + (f" (and {self._count - 1} more)" if self._count > 1 else "")
            )


def event_line(event: Event) -> str:
    return printable(f"{event.get('stream') or 'sopd'}  {event_text(event)}")


def event_text(event: Event) -> str:
    match event["type"]:
        case "recognition":
            where = f"row {event['row']}" if "row" in event else span_text(event)
            return f"{where}  {labels_text(event['labels']):<16}  {path_text(event)}"
        case "change":
            return f"{span_text(event)}  settled on {labels_text(event['labels'])}"
        case "groups":
            return "groups: " + (
                " | ".join(" ".join(g["members"]) for g in event["groups"]) or "none"
            )
        case "group_recognition":
            return f"group {event['group']} ({event['reference']}): {labels_text(event['labels'])}"
        case "source":
            return f"source {event['source']} is {event['state']}"
        case "gap":
            return f"{span_text(event)}  gap in the audio ({event['reason']})"
        case "stream_start":
            return f"started at {event['rate']} Hz"
        case "stream_end":
            reason = "" if event["reason"] == "end" else f" ({event['reason']})"
            return f"ended after {event['seconds']:.1f} s{reason}"
        case "error":
            others = f" (one of {event['suppressed']})" if "suppressed" in event else ""
            return f"error: {event['message']}{others}"
    return str(event["type"])


def span_text(event: Event) -> str:
    return f"{event['start']:5.1f} to {event['end']:5.1f} s"


def path_text(recognition: Event) -> str:
    """The distance, then each candidate's id and radius. A filled dot means that it applies."""
    steps = [
        f"{'●' if pattern['applies'] else '○'} #{pattern['id']} {pattern['radius']:.2f}"
        for pattern in recognition["patterns"]
    ]
    return "  ".join([f"distance {recognition['distance']:.2f}", *steps])
