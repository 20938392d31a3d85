"""The daemon's events for files and arrays, with no daemon."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import groupby, islice
from os import PathLike
from pathlib import Path

from sopd.audio.channels import select_channels
from sopd.audio.files import read_chunks
from sopd.base.errors import SopdError
from sopd.base.events import EventModel, RecognitionEvent
from sopd.base.fields import Channel
from sopd.base.records import Fault, Floats
from sopd.base.system import keep_freed_memory
from sopd.corpus.sources import Source, as_embeddings, holds_embeddings, open_corpus
from sopd.pipeline.engine import Engine
from sopd.pipeline.pipeline import Pipeline
from sopd.pipeline.segmentation import Close, Input, Record

_ROWS_AT_ONCE = 1024
_INPUTS_AT_ONCE, _JOBS_AHEAD = 4, 3


def expand(source: Source) -> list[Path]:
    """The files to analyse, with each folder and manifest replaced by its recordings."""
    given = map(Path, [source] if isinstance(source, str | PathLike) else source)
    return [
        file
        for path in given
        for file in ([path] if holds_embeddings(path) else open_corpus(path).paths)
    ]


def analyze_files(paths: Iterable[Path], engine: Engine) -> Iterator[EventModel]:
    """Each file is a stream, named by its path. One that cannot be read gives an `error` event."""
    pipeline = cache(lambda: Pipeline(engine))  # Embeddings alone need no embedder.
    for embedded, group in groupby(paths, key=holds_embeddings):
        if embedded:
            for path in group:
                yield from analyze_embeddings(as_embeddings(path), str(path), engine)
        else:
            inputs = (item for path in group for item in _read(path, engine.config.channel))
            yield from analyze_audio(inputs, pipeline())


def analyze_audio(inputs: Iterable[Input], pipeline: Pipeline) -> Iterator[EventModel]:
    """Yield the events of `Pipeline.push`, but read and detect ahead in a second thread."""
    keep_freed_memory()
    if not pipeline.can_overlap:
        return pipeline.push(inputs)
    return pipeline.finish(_segmented_ahead(iter(inputs), pipeline))


def _segmented_ahead(inputs: Iterator[Input], pipeline: Pipeline) -> Iterator[Record]:
    def segment() -> list[Record] | None:
        if not (some := list(islice(inputs, _INPUTS_AT_ONCE))):
            return None
        records = list(pipeline.segment(some))
        return records + pipeline.prefetch(records)

    with ThreadPoolExecutor(1) as pool:
        ahead = deque(pool.submit(segment) for _ in range(_JOBS_AHEAD))
        while (records := ahead.popleft().result()) is not None:
            ahead.append(pool.submit(segment))
            yield from records


def analyze_embeddings(embeddings: Floats, stream: str, engine: Engine) -> Iterator[EventModel]:
    for first in range(0, len(embeddings), _ROWS_AT_ONCE):
        rows = embeddings[first : first + _ROWS_AT_ONCE]
        verdicts = engine.verdicts(dict.fromkeys(engine.window_atlases, rows))
        for row, fields in enumerate(verdicts, start=first):
            yield RecognitionEvent(stream=stream, row=row, start=None, end=None, **fields)


def _read(path: Path, channel: Channel) -> Iterator[Input]:
    streams = {}
    try:
        for chunk in select_channels(read_chunks(path, str(path)), channel):
            streams[chunk.stream] = Close(chunk.stream, "error")
            yield chunk
    except (SopdError, OSError) as error:
        yield Fault(str(error), str(path))
        yield from streams.values()
