"""Errors whose message is all that a user needs."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class SopdError(Exception):
    """A problem that the user can fix. The command line shows it as one line."""


class NoAudioError(SopdError):
    """A video or other container is valid, and has no audio track."""


class StreamTakenError(SopdError):
    """Another sender is using a stream's id."""


class NotFoundError(SopdError):
    """A person, voice, turn or history that was asked for does not exist."""


class TooLargeError(SopdError):
    """A clip is over the limit on its size or its duration."""


class BusyError(SopdError):
    """The daemon cannot take a request now, and may later."""


class PluginError(SopdError):
    """A plugin failed to load, raised, or returned something that its hook does not allow."""


class DeliveryError(SopdError):
    """Raised by a sink with its own queue, to report that delivery is failing.

    `dropped` is the number of events that the sink has discarded.
    """

    def __init__(self, message: str, dropped: int = 0) -> None:
        super().__init__(message)
        self.dropped = dropped


class OutOfTimeError(Exception):
    """The daemon is stopping and has no time left to wait for hooks."""


def explain(error: BaseException) -> str:
    """Return an error's message, with its type unless the message was written for users."""
    return str(error) if isinstance(error, SopdError) else f"{type(error).__name__}: {error}"


def suggest(word: str, choices: Iterable[str]) -> str:
    """Return a hint for an unknown word: the closest choice, or else a list of all of them."""
    known = sorted(choices)
    if close := get_close_matches(word.lower(), known, n=1):
        return f"did you mean {close[0]!r}?"
    return f"choose from {', '.join(known)}" if known else "there are none"


def no_such_event(type_: str, known: Iterable[str]) -> str:
    return f"there are no {type_!r} events; {suggest(type_, known)}"


def first_problem(error: ValidationError) -> str:
    """Return the first error of a pydantic validation as `key: message`."""
    problem = error.errors()[0]
    key = ".".join(str(part) for part in problem["loc"])
    message = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "model_type":
        message = "it must hold `key: value` pairs, with a plain space after each colon"
    return f"{key}: {message}" if key else message
