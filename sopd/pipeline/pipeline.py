"""Joins segmentation, batching and the stages. Files and live streams both go through this."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import NoReturn, cast

from sopd.audio.stream import AudioStream
from sopd.base.events import EventModel
from sopd.base.records import Window
from sopd.pipeline.batching import BATCH, in_batches
from sopd.pipeline.engine import Engine, Recognized
from sopd.pipeline.segmentation import Input, Record, Segmentation, Steps
from sopd.pipeline.stages import Stages
from sopd.pipeline.steps import Perform, Step, perform, reported, without_results
from sopd.pipeline.totals import Totals


class Pipeline:
    """`perform` runs the steps that call hooks. The daemon's gives up on a hook that hangs."""

    def __init__(self, engine: Engine, perform: Perform = perform) -> None:
        engine.warm_up()
        self.engine = engine
        """A reload replaces it, from another thread."""
        self._engine_of_streams = engine
        self.perform = perform
        self.totals = Totals()
        self.segmentation = Segmentation(self._open_stream)
        self.stages = Stages(lambda: self.engine)

    @property
    def streams(self) -> dict[str, AudioStream]:
        return self.segmentation.streams

    @property
    def can_overlap(self) -> bool:
        """Whether `segment` and `prefetch` may run in a thread beside `finish`."""
        early = {"sopd_detect_speech", "sopd_prefetch"}
        return all(each.is_concurrent for each in self.engine.host.loaded if early & {*each.hooks})

    def push(self, inputs: Iterable[Input]) -> Iterator[EventModel]:
        """Yield all the events that these inputs cause, in order."""
        yield from self.finish(self.segment(inputs))
        self.totals.taken, self.totals.refused = self.segmentation.counts

    def segment(self, inputs: Iterable[Input]) -> Iterable[Record]:
        """Run the first half of `push`, which finds windows of speech."""
        return self.perform(step for item in inputs for step in self.steps(item))

    def steps(self, item: Input) -> Steps:
        """Return the steps that segment one input."""
        if (engine := self.engine) is not self._engine_of_streams:
            self._engine_of_streams = engine
            for stream in self.streams.values():
                stream.configure(engine.config, engine.detect)
        return self.segmentation.steps(item)

    def prefetch(self, records: Iterable[object]) -> list[Record]:
        """Have other cores start on the windows among some records, and return any error."""
        windows = [record for record in records if isinstance(record, Window)]
        announce = partial(self.engine.prefetch, windows)
        steps: list[Record | Step[Record]] = [without_results(announce, reported)]
        return list(self.perform(steps)) if windows else []

    def finish(self, records: Iterable[Record]) -> Iterator[EventModel]:
        """Run the second half of `push`, which recognises the windows and calls the stages."""
        records = iter(records)
        while batch := list(in_batches(islice(records, BATCH), self._recognize)):
            steps = (step for record in batch if record for step in self.stages.follow(record))
            events: Iterable[EventModel] = self.perform(steps)
            for event in events:
                self.totals.count_gaps(event)
                yield event

    def _recognize(self, windows: Sequence[Window]) -> list[Recognized | None]:
        step = Step(lambda: self.engine.recognize(windows), _raise)
        return list(self.perform(cast(list[Recognized | Step[Recognized | None] | None], [step])))

    def _open_stream(self, name: str, rate: int) -> AudioStream:
        engine = self.engine
        return AudioStream(name, rate, engine.config, engine.detect)


def _raise(error: Exception) -> NoReturn:
    raise error
