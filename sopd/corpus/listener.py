"""Turns recordings into embeddings, here or on a cluster's worker."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from sopd.atlas.atlas import Maker
from sopd.audio.files import joined, read_chunks
from sopd.audio.stream import windows_of
from sopd.audio.windows import crops_of
from sopd.config.keys import Config
from sopd.config.sections import PluginChoice
from sopd.errors import SopdError
from sopd.host import loading, stages
from sopd.host.host import Host
from sopd.records import Floats

_HOOKS = {"sopd_detect_speech", "sopd_embed"}
_NO_WINDOWS = np.empty((0, 1), np.float32)


@dataclass
class Heard:
    """The outcome of some files. One that fails does not cost the others."""

    embeddings: dict[Path, Floats] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)


class Listener:
    """Cuts files into windows exactly as a live stream is cut, and embeds them."""

    def __init__(
        self, host: Host, embedder: stages.Embedder | None = None, speed: float = 1
    ) -> None:
        self.stopped = False
        self.config, self._speed = host.config, speed
        self._detect = (
            stages.everything_is_speech if self.config.crops else stages.configured_detector(host)
        )
        self._embedder = embedder or stages.Embedder(host.plugin("embedder"))
        self.maker = self._embedder.maker()
        self._plugins = [plugin for plugin in host.loaded if _HOOKS & plugin.hooks.keys()]
        self.is_concurrent = all(plugin.is_concurrent for plugin in self._plugins)
        self._turn = nullcontext() if self.is_concurrent else Lock()

    @property
    def recipe(self) -> str:
        """Everything but the audio that the embeddings depend on."""
        plugins = [
            (plugin.name, plugin.options, loading.revision(plugin.name, plugin.instance))
            for plugin in self._plugins
        ]
        cutting = self.config.window, self.config.speech, self.config.crops
        return repr([self.maker, plugins, cutting, self._speed])

    def __call__(self, paths: Sequence[Path]) -> Heard:
        heard = Heard()
        found: dict[Path, list[Floats]] = {path: [] for path in paths}
        windows = self._windows(found, heard.problems)
        with self._turn:
            while batch := list(islice(windows, stages.BATCH)):
                if self.stopped:
                    return Heard()
                owners, samples = zip(*batch, strict=True)
                for owner, embedding in zip(owners, self._embedder(np.stack(samples)), strict=True):
                    owner.append(embedding)
        heard.embeddings = {path: np.stack(e) if e else _NO_WINDOWS for path, e in found.items()}
        return heard

    def _windows(
        self, found: dict[Path, list[Floats]], problems: list[str]
    ) -> Iterator[tuple[list[Floats], Floats]]:
        for path, embeddings in list(found.items()):
            try:
                for samples in self._cut(path):
                    yield embeddings, samples
            except (SopdError, OSError) as error:
                problems.append(str(error))
                del found[path]

    def _cut(self, path: Path) -> Iterable[Floats]:
        chunks = read_chunks(path, str(path), seconds=10)
        played = (replace(chunk, rate=round(chunk.rate * self._speed)) for chunk in chunks)
        if self.config.crops:
            return crops_of(joined(played), self.config.crops, self.config.window.seconds)
        return (window.samples for window in windows_of(played, self.config, self._detect))

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker loads the plugins for itself, wherever its working folder is."""
        plugin = self._embedder.plugin
        choice = PluginChoice().over(plugin.name, {**plugin.options, **self.maker.options})
        config = self.config.model_copy(update={"embedder": choice})
        return _Remote, (config, self._speed, self.maker)


class _Remote:
    """Loads nothing until it has work, because the scheduler unpacks it too."""

    _loading = Lock()

    def __init__(self, config: Config, speed: float, maker: Maker) -> None:
        self._recipe = config, speed, maker
        self._listener: Listener | None = None

    def __call__(self, paths: Sequence[Path]) -> Heard:
        config, speed, maker = self._recipe
        with self._loading:
            self._listener = self._listener or Listener(Host(config), speed=speed)
        if self._listener.maker.fingerprint != maker.fingerprint:
            raise SopdError(f"a worker has other weights for {maker.name} than this machine")
        return self._listener(paths)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Remote, self._recipe
