"""The pipeline's first two steps alone, which turn recordings into embeddings for `fit`."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

import numpy as np

from sopd.atlas.data import Provenance
from sopd.audio.channels import select_channels
from sopd.audio.crops import crops_of
from sopd.audio.files import read_chunks, resampled, warn_of_damage
from sopd.audio.stream import AudioStream
from sopd.audio.windows import to_samples
from sopd.base.errors import SopdError
from sopd.base.events import Error
from sopd.base.records import SAMPLE_RATE, Chunk, Floats, Window
from sopd.config.keys import Config
from sopd.config.sections import PluginChoice
from sopd.host import calls, loading
from sopd.host.host import Host, Plugin
from sopd.pipeline.batching import in_batches
from sopd.pipeline.segmentation import Record, Segmentation

_HOOKS = {"sopd_detect_speech", "sopd_embed"}
_DESCRIBER_HOOKS = {"sopd_describe", "sopd_measures"}


class FileWindows(NamedTuple):
    """One file's windows, with a float32 row for each."""

    embeddings: Floats
    spans: Floats
    """Each one's start and end, in seconds."""
    channels: Floats
    """Each one's channel, from 1, in a single column. It is 0 for their mix."""
    measurements: Floats | None = None
    """A column for each of the describer's measures, if there is a describer."""


@dataclass
class EmbeddedFiles:
    """The windows of the files that worked, and why the first of the others failed."""

    windows: dict[Path, FileWindows] = field(default_factory=dict)
    problem: str | None = None


class FileEmbedder:
    """Cuts files into windows as a live stream is cut, and embeds them, here or on a cluster."""

    def __init__(
        self,
        host: Host,
        embedder: calls.Embedder | None = None,
        speed: float = 1,
        describe: bool = False,
    ) -> None:
        self.stopped = False
        # An atlas holds full windows, and not the shorter ones that grow into them.
        full_only = host.config.window.model_copy(update={"first": None})
        self.config, self._speed = host.config.model_copy(update={"window": full_only}), speed
        self._detect = calls.Detector() if self.config.crops else calls.Detector.of(host)
        self._embedder = embedder or calls.Embedder(host.plugin("embedder"))
        self.identity, self.provenance = self._embedder.identity, self._embedder.provenance
        self.describer = calls.Describer(host.plugin("describer")) if describe else None
        self._plugins = [plugin for plugin in host.loaded if _HOOKS & plugin.hooks.keys()]
        self._describers = [
            p for p in host.loaded if describe and _DESCRIBER_HOOKS & p.hooks.keys()
        ]
        self.is_concurrent = all(p.is_concurrent for p in self._plugins + self._describers)
        self._exclusive = nullcontext() if self.is_concurrent else Lock()

    @property
    def recipes(self) -> dict[str, str]:
        """For each field of `FileWindows`, everything but the audio that it depends on."""
        cutting = self.config.window, self.config.speech, self.config.crops, self.config.channel
        recipe = repr([self.provenance, _revisions(self._plugins), cutting, self._speed])
        described = {"measurements": f"{recipe} {_revisions(self._describers)}"}
        always = dict.fromkeys(("embeddings", "spans", "channels"), recipe)
        return always | (described if self.describer else {})

    def at_speed(self, speed: float) -> FileEmbedder:
        """Return one with the same plugins that plays each file faster or slower."""
        return FileEmbedder(self._embedder.plugin.host, self._embedder, speed)

    def __call__(self, paths: Sequence[Path]) -> EmbeddedFiles:
        found: dict[str, list[list[Any]]] = {str(path): [] for path in paths}
        problems: dict[str, str] = {}

        def records() -> Iterator[Record]:
            for path in paths:
                for record in self._records(path):
                    if str(path) in problems:
                        break
                    yield record

        with self._exclusive:
            for result in in_batches(records(), self._embed):
                if self.stopped:
                    return EmbeddedFiles()
                if isinstance(result, tuple):
                    found[result[0]].append(result[1])
                elif isinstance(result, Error) and result.stream:
                    problems.setdefault(result.stream.split(" ", 1)[1], result.message)
        return EmbeddedFiles(
            {
                Path(name): self._stacked(rows)
                for name, rows in found.items()
                if name not in problems
            },
            next(iter(problems.values()), None),
        )

    def _embed(self, windows: Sequence[Window]) -> list[tuple[str, list[Any]]]:
        """Return each window's file, and its row of each field of `FileWindows`."""
        embeddings = self._embedder.each([w.samples for w in windows], self.config.window.seconds)
        channels, paths = zip(*(window.stream.split(" ", 1) for window in windows), strict=True)
        spans = [(window.start, window.end) for window in windows]
        fields: list[Any] = [embeddings, spans, [[int(channel)] for channel in channels]]
        if self.describer:
            fields.append([self.describer(window.samples) for window in windows])
        return [(path, row) for path, *row in zip(paths, *fields, strict=True)]

    def _stacked(self, rows: list[list[Any]]) -> FileWindows:
        if not rows:
            return FileWindows(*np.empty((4 if self.describer else 3, 0, 1), np.float32))
        return FileWindows(*(np.array(field, np.float32) for field in zip(*rows, strict=True)))

    def _records(self, path: Path) -> Iterator[Record]:
        """Yield a file's windows, a channel at a time. Their streams are named `CHANNEL PATH`."""
        try:
            if (channel := self.config.channel) != "each":
                yield from self._of_channel(path, 0 if channel == "mix" else channel)
                return
            for number in range(1, next(read_chunks(path, str(path), seconds=0.1)).channels + 1):
                yield from self._of_channel(path, number)
        except (SopdError, OSError) as error:
            yield Error(stream=f"0 {path}", message=str(error))

    def _of_channel(self, path: Path, channel: int) -> Iterator[Record]:
        stream = f"{channel} {path}"

        def chunks() -> Iterator[Chunk]:
            whole = warn_of_damage(read_chunks(path, str(path), seconds=10))
            for chunk in select_channels(whole, channel or None):
                yield replace(chunk, stream=stream, rate=round(chunk.rate * self._speed))

        def samples() -> Iterator[Floats]:
            return (piece for _, piece in resampled(chunks()))

        if self.config.crops:
            length = to_samples(self.config.window.seconds)
            for start, crop in crops_of(samples, self.config.crops, length):
                yield Window(stream, start / SAMPLE_RATE, (start + len(crop)) / SAMPLE_RATE, crop)
            return
        segmentation = Segmentation(partial(AudioStream, config=self.config, detect=self._detect))
        for chunk in chunks():
            yield from (r for r in segmentation.take(chunk) if isinstance(r, Window | Error))

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the config alone: a cluster's worker loads the plugins for itself."""
        plugin = self._embedder.plugin
        choice = PluginChoice.named(plugin.name, {**plugin.options, **self.provenance.options})
        config = self.config.model_copy(update={"embedder": choice})
        return _OnWorker, (config, self._speed, bool(self.describer), self.provenance)


def _revisions(plugins: Sequence[Plugin]) -> list[object]:
    return [(p.name, p.options, loading.revision(p.name, p.instance)) for p in plugins]


class _OnWorker:
    """An unpickled `FileEmbedder`. It loads on first use, as the scheduler unpickles it too."""

    _loading = Lock()

    def __init__(self, config: Config, speed: float, describe: bool, expected: Provenance) -> None:
        self._arguments = config, speed, describe, expected
        self._embedder: FileEmbedder | None = None

    def __call__(self, paths: Sequence[Path]) -> EmbeddedFiles:
        config, speed, describe, expected = self._arguments
        with self._loading:
            self._embedder = self._embedder or FileEmbedder(Host(config), None, speed, describe)
        if self._embedder.provenance.fingerprint != expected.fingerprint:
            raise SopdError(f"a worker has other weights for {expected.name} than this machine")
        return self._embedder(paths)

    def __reduce__(self) -> tuple[Any, ...]:
        return _OnWorker, self._arguments
