"""Progress bars for long work."""

import sys
from collections.abc import Iterable, Iterator, Sized
from itertools import repeat
from threading import Lock

_showing = Lock()


def track[T](
    items: Iterable[T],
    description: str,
    total: float | None = None,
    weights: Iterable[float] | None = None,
) -> Iterator[T]:
    """Yield `items`, showing a progress bar on standard error if that is a terminal.

    Each item advances the bar by 1, or by its entry in `weights`. Work within work gets no bar.
    """
    if not sys.stderr.isatty() or _showing.locked():
        yield from items
        return
    from rich.console import Console
    from rich.progress import Progress

    if total is None and isinstance(items, Sized):
        total = len(items)
    bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    with _showing, bar:
        task = bar.add_task(description, total=total)
        for item, weight in zip(items, weights or repeat(1), strict=False):
            yield item
            bar.advance(task, weight)
