"""Text for the terminal."""

import logging
import sys
from collections.abc import Iterable, Sequence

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
    if as_json:
        say_json(event)
    else:
        say(f"{event.get('stream', 'sopd')}  {event_text(event)}")


def say_events(events: Iterable[Event], as_json: bool) -> None:
    """Print every event, then fail if any was an error."""
    errors = []
    for event in events:
        if event["type"] == "error":
            errors.append(event["message"])
        say_event(event, as_json)
    if errors:
        raise SopdError(errors[0] + (f" (and {len(errors) - 1} more)" if errors[1:] else ""))


def event_text(event: Event) -> str:
    match event["type"]:
        case "recognition":
            where = f"row {event['row']}" if "row" in event else span_text(event)
            return f"{where}  {labels_text(event['labels']):<16}  {path_text(event)}"
        case "gap":
            return f"{span_text(event)}  gap in the audio ({event['reason']})"
        case "stream_start":
            return f"started at {event['rate']} Hz"
        case "stream_end":
            reason = "" if event["reason"] == "end" else f" ({event['reason']})"
            return f"ended after {event['seconds']:.1f} s{reason}"
        case "error":
            return f"error: {event['message']}"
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


class _PlainFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return f"sopd: {printable(record.getMessage())}"


def log_to_stderr() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_PlainFormatter())
    logging.basicConfig(handlers=[handler])
    for name in ("sopd", "sopd_plugins"):
        logging.getLogger(name).setLevel(logging.INFO)
