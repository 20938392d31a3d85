"""The pipeline's second step: windows are processed in batches, and keep their places in order."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import batched

from sopd.base.events import Error, EventModel
from sopd.base.records import Speech, Window
from sopd.pipeline.context import Context
from sopd.pipeline.segmentation import Record, lost
from sopd.pipeline.steps import HOOK_FAILURES

BATCH = 16
"""The most records that wait together, and so the most windows in one call to an embedder."""

type Process[R] = Callable[[Sequence[Window]], Sequence[R]]


def in_batches[R](
    records: Iterable[Record], process: Process[R]
) -> Iterator[EventModel | Context | Speech | R]:
    """Replace each window with its result, or with an `error` and a `gap` if processing fails."""
    for batch in batched(records, BATCH, strict=False):
        windows = [record for record in batch if isinstance(record, Window)]
        outcomes, passing_error = _outcomes(windows, process) if windows else ([], None)
        if passing_error:
            yield Error(message=f"{passing_error}; a second try worked")
        for record in batch:
            if not isinstance(record, Window):
                yield record
            elif isinstance(outcome := outcomes.pop(0), Exception):
                yield from lost(record.stream, record.start, record.end, outcome)
            else:
                yield outcome


def _outcomes[R](
    windows: list[Window], process: Process[R]
) -> tuple[list[R | Exception], Exception | None]:
    """Return each window's result or error, and the batch's error if no window repeats it."""
    try:
        return [*process(windows)], None
    except HOOK_FAILURES as error:
        if len(windows) == 1:
            return [error], None
        # Retry one at a time, so that only the window at fault is lost.
        outcomes = [_outcomes([window], process)[0][0] for window in windows]
        return outcomes, None if any(isinstance(each, Exception) for each in outcomes) else error
