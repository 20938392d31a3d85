"""Work that calls hooks is yielded as steps, so that the caller chooses where it runs.

A generator that is blocked in a hook can never be resumed. One that has yielded a step can, even
if the daemon has to abandon the thread that runs the step.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Protocol

from sopd.base.errors import OutOfTimeError, SopdError
from sopd.base.events import Error

HOOK_FAILURES = SopdError, OutOfTimeError


@dataclass(slots=True)
class Step[T]:
    run: Callable[[], Iterable[T]]
    recover: Callable[[Exception], Iterable[T]]
    """Gives the remaining results if a hook fails or hangs during `run`."""
    start: Callable[[], None] | None = None
    """Begins the work on another core. Only a caller with other work to do first need call it."""


def without_results[T](
    action: Callable[[], None], recover: Callable[[Exception], Iterable[T]]
) -> Step[T]:
    def run() -> list[T]:
        action()
        return []

    return Step(run, recover)


def reported(error: Exception | None, stream: str | None = None) -> list[Error]:
    """Return the event for a hook's failure. A hook that a shutdown has cut short gets none."""
    return [Error(stream=stream, message=str(error))] if isinstance(error, SopdError) else []


class Perform(Protocol):
    def __call__[T](self, items: Iterable[T | Step[T]], /) -> Iterable[T]: ...


def perform[T](items: Iterable[T | Step[T]]) -> Iterator[T]:
    """Replace each step with its results, and pass the other items on."""
    for item in items:
        if isinstance(item, Step):
            try:
                yield from item.run()
            except HOOK_FAILURES as error:
                yield from item.recover(error)
        else:
            yield item
