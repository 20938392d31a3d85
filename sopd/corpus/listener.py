"""Turns recordings into embeddings, here or on a cluster's worker."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from sopd.atlas.atlas import Maker
from sopd.audio.files import read_chunks
from sopd.audio.stream import windows_of
from sopd.config import Config, PluginChoice
from sopd.errors import SopdError
from sopd.host import loading, stages
from sopd.host.host import Host
from sopd.records import Floats

_NO_WINDOWS = np.empty((0, 1), np.float32)


@dataclass
class Heard:
    """The outcome of some files. One that fails does not cost the others."""

    embeddings: dict[Path, Floats] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)


class Listener:
    """Cuts files into windows exactly as a live stream is cut, and embeds them."""

    def __init__(self, host: Host, speed: float = 1) -> None:
        self.stopped = False
        self._host, self._config, self._speed = host, host.config, speed
        self._detect = stages.detector(self._host)
        self._embedder = stages.Embedder(self._host.plugin("embedder"))
        self.maker = self._embedder.maker()
        self.is_concurrent = all(plugin.is_concurrent for plugin in self._host.loaded)
        self._turn = nullcontext() if self.is_concurrent else Lock()

    @property
    def recipe(self) -> str:
        """Everything but the audio that the embeddings depend on."""
        plugins = [
            (plugin.name, plugin.options, loading.revision(plugin.name, plugin.instance))
            for plugin in self._host.loaded
        ]
        return repr([self.maker, plugins, self._config.window, self._config.speech, self._speed])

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
            chunks = read_chunks(path, str(path), seconds=10)
            played = (replace(chunk, rate=round(chunk.rate * self._speed)) for chunk in chunks)
            try:
                for window in windows_of(played, self._config, self._detect):
                    yield embeddings, window.samples
            except (SopdError, OSError) as error:
                problems.append(str(error))
                del found[path]

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker loads the plugins for itself, wherever its working folder is."""
        plugin = self._embedder.plugin
        choice = PluginChoice().over(plugin.name, {**plugin.options, **self.maker.options})
        config = self._config.model_copy(update={"embedder": choice})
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
            self._listener = self._listener or Listener(Host(config), speed)
        if self._listener.maker.fingerprint != maker.fingerprint:
            raise SopdError(f"a worker has other weights for {maker.name} than this machine")
        return self._listener(paths)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Remote, self._recipe
