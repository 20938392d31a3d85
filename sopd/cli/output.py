"""Text for the terminal."""

import logging
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from typer import Exit

from sopd.base.errors import SopdError
from sopd.base.messages import Event, to_json
from sopd.base.text import fields_text, printable

if TYPE_CHECKING:
    from sopd.base.events import EventModel
    from sopd.config.keys import Config

log = logging.getLogger(__name__)


def say(text: str) -> None:
    print(printable(text), file=sys.__stdout__, flush=True)


def say_json(value: object) -> None:
    print(to_json(value), file=sys.__stdout__, flush=True)


def say_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    cells = [[printable(str(cell)) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        say("  ".join(map(str.ljust, row, widths, strict=False)).rstrip())


class EventPrinter:
    """Prints events as JSON, or in the words of the class that declares each."""

    def __init__(self, config: Config, as_json: bool = False) -> None:
        self._config, self._as_json = config, as_json

    def line(self, event: Event) -> str:
        if self._as_json:
            return to_json(event)
        return printable(f"{event.get('stream') or 'sopd'}  {self.text(event)}")

    def text(self, event: Event) -> str:
        # The daemon may have plugins, or a later version, that this process does not know.
        with suppress(KeyError, ValueError):
            return self.models[event["type"]].model_validate(event).text()
        return fields_text(event)

    def say(self, event: Event) -> None:
        print(self.line(event), file=sys.__stdout__, flush=True)

    def say_all(self, events: Iterable[Event]) -> None:
        """Print events as they come, and fail at the end if any was an error."""
        errors = Errors(as_text=not self._as_json)
        for event in errors.noted(events):
            self.say(event)
        errors.fail_if_any()

    @cached_property
    def models(self) -> Mapping[str, type[EventModel]]:
        from sopd.host import loading

        return loading.event_models(loading.publishers(self._config))


class Errors:
    """A command goes on after an `error` event, and fails at the end.

    Among lines of text, each error is logged as it comes. Data keeps them, and the end sums up.
    """

    def __init__(self, as_text: bool) -> None:
        self._as_text = as_text
        self._first, self._count = "", 0

    def noted(self, events: Iterable[Event]) -> Iterator[Event]:
        for event in events:
            if event["type"] == "error":
                self._first, self._count = self._first or event["message"], self._count + 1
                if self._as_text:
                    log.error(event["message"])
                    continue
            yield event

    def fail_if_any(self) -> None:
        if self._count and self._as_text:
            raise Exit(1)
        if self._count:
            raise SopdError(
                self._first + (f" (and {self._count - 1} more)" if self._count > 1 else "")
            )
