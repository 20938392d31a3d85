"""A typed function for each role's hook, which checks the plugin's answer."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from pydantic_core import to_jsonable_python

from sopd.atlas.atlas import Atlas
from sopd.atlas.data import Provenance
from sopd.atlas.hierarchy import Hierarchy
from sopd.audio.windows import to_samples
from sopd.base.messages import Event
from sopd.base.records import (
    Candidate,
    Floats,
    Identity,
    Interpretation,
    Labels,
    Measure,
    Query,
    Recognition,
)
from sopd.host.host import Host, Plugin

_SHORTEST_SECONDS = 0.5


class _Prefetcher:
    """Announces a hook's calls, unless a wrapper may change them or an announcement has failed."""

    def __init__(self, plugin: Plugin, hook: str, announced: str) -> None:
        self._plugin, self._hook, self._announced = plugin, hook, announced
        self._works = True

    def __call__(self, **arguments: Any) -> None:
        if self._works and not self._plugin.wrappers(self._announced):
            self._works = False  # Until it returns, which a call that hangs never does.
            self._plugin.notify(self._hook, **arguments)
            self._works = True


class Detector:
    """Without a plugin, it takes everything for speech."""

    def __init__(self, plugin: Plugin | None = None) -> None:
        self._plugin = plugin
        self._prefetch = plugin and _Prefetcher(
            plugin, "sopd_prefetch_frames", "sopd_detect_speech"
        )

    @classmethod
    def of(cls, host: Host) -> Detector:
        return cls(None if host.config.detector is None else host.plugin("detector"))

    def __call__(self, frames: Floats, state: dict[str, Any]) -> Floats:
        if not self._plugin:
            return np.ones(len(frames))
        check = partial(_finite, rows=len(frames), dimensions=1)
        return self._plugin.call("sopd_detect_speech", check, frames=frames, state=state)

    def prefetch(self, frames: Floats, state: dict[str, Any]) -> None:
        if self._prefetch:
            self._prefetch(frames=frames, state=state)


class Embedder:
    """`width` is the number of dimensions that an atlas expects."""

    def __init__(self, plugin: Plugin, width: int | None = None) -> None:
        def check(identity: Identity) -> Identity:
            options = to_jsonable_python(dict(identity.options))
            return replace(identity, fingerprint=str(identity.fingerprint), options=options)

        self.plugin, self._width = plugin, width
        self._prefetch = _Prefetcher(plugin, "sopd_prefetch", "sopd_embed")
        self.identity: Identity = plugin.call("sopd_identify", check)
        self.provenance = Provenance(
            plugin.short_name, self.identity.options, self.identity.fingerprint
        )

    def __call__(self, windows: Floats) -> Floats:
        def check(result: Any) -> Floats:
            embeddings = _finite(result, len(windows), dimensions=2)
            if self._width not in (None, width := embeddings.shape[1]):
                raise ValueError(f"it returned {width} dimensions, and the atlas has {self._width}")
            return embeddings

        return self.plugin.call("sopd_embed", check, windows=windows)

    def prefetch(self, windows: Sequence[Floats]) -> None:
        self._prefetch(windows=windows)

    def each(self, windows: Sequence[Floats], seconds: float) -> Floats:
        """Embed windows of any lengths, with one call for each length.

        `seconds` is the length of a full window, which some embedders must always be given.
        """
        shortest, full = to_samples(_SHORTEST_SECONDS), to_samples(seconds)
        rows_by_length = defaultdict(list)
        for row, samples in enumerate(windows):
            length = max(len(samples), shortest) if self.identity.any_length else full
            rows_by_length[length].append(row)
        found: dict[int, Floats] = {}
        for length, rows in rows_by_length.items():
            batch = np.stack([_filled(windows[row], length) for row in rows])
            found.update(zip(rows, self(batch), strict=True))
        return np.stack([found[row] for row in range(len(windows))])


def _filled(samples: Floats, length: int) -> Floats:
    return samples if len(samples) == length else np.resize(samples, length)


class Describer:
    def __init__(self, plugin: Plugin) -> None:
        def check(result: Mapping[str, Measure]) -> dict[str, Measure]:
            if not result:
                raise ValueError("it names no measure")
            return {
                str(name): replace(each, resolution=_number(each.resolution))
                for name, each in result.items()
            }

        self.plugin = plugin
        self.measures: dict[str, Measure] = plugin.call("sopd_measures", check)

    def __call__(self, samples: Floats) -> Floats:
        """Return a window's values in the order of `measures`, with NaN for those it lacks."""

        def check(result: Mapping[str, float]) -> Floats:
            if unknown := result.keys() - self.measures.keys():
                raise ValueError(f"it returned {unknown.pop()!r}, which sopd_measures lacks")
            values = np.array([result.get(name, math.nan) for name in self.measures], np.float32)
            if values.ndim != 1 or np.isinf(values).any():
                raise ValueError("each value must be one finite number")
            return values

        return self.plugin.call("sopd_describe", check, samples=samples)


def provenance(plugin: Plugin) -> Provenance:
    """Return how an atlas records a plugin: by its name and the options that it was given."""
    return Provenance(plugin.short_name, to_jsonable_python(plugin.options, fallback=str))


def cluster(plugin: Plugin, embeddings: Floats, min_size: int) -> Hierarchy:
    def check(result: Any) -> Hierarchy:
        if not isinstance(result, Hierarchy) or len(result.homes) != len(embeddings):
            raise ValueError(f"it must return a Hierarchy of {len(embeddings)} rows")
        return result

    return plugin.call("sopd_cluster", check, embeddings=embeddings, min_size=min_size)


def interpret(plugin: Plugin, hierarchy: Hierarchy, labels: Labels) -> dict[int, Interpretation]:
    def check(result: Mapping[int, Interpretation]) -> dict[int, Interpretation]:
        return {
            hierarchy[id_].id: Interpretation(
                {str(column): str(value) for column, value in meaning.labels.items()},
                _number(meaning.score),
                meaning.limited_by,
            )
            for id_, meaning in result.items()
        }

    return plugin.call("sopd_interpret", check, hierarchy=hierarchy, labels=labels)


def recognize(
    plugin: Plugin, embeddings: Floats, atlas: Atlas, seconds: Floats | None = None
) -> list[Recognition]:
    def plain(c: Candidate) -> Candidate:
        id_ = atlas.hierarchy[c.pattern].id
        return Candidate(id_, _number(c.radius), bool(c.applies), _chance(c.confidence))

    def check(result: list[Recognition]) -> list[Recognition]:
        if len(result) != len(embeddings):
            raise ValueError(f"it returned {len(result)} results for {len(embeddings)} embeddings")
        return [
            Recognition(
                _number(r.distance),
                list(map(plain, r.path)),
                _chance(r.confidence),
                {str(column): str(value) for column, value in r.labels.items()},
                {str(name): _chance(score) or 0.0 for name, score in r.scores.items()},
            )
            for r in result
        ]

    seconds = np.full(len(embeddings), np.inf) if seconds is None else seconds
    return plugin.call("sopd_recognize", check, embeddings=embeddings, atlas=atlas, seconds=seconds)


def history(plugin: Plugin, query: Query) -> list[Event]:
    return plugin.call("sopd_history", list, query=query)


def _number(value: float) -> float:
    if not math.isfinite(value):
        raise ValueError(f"it returned {value}, which JSON cannot hold")
    return float(value)


def _chance(value: float | None) -> float | None:
    if value is not None and not 0 <= value <= 1:
        raise ValueError(f"it returned a confidence of {value}, which is not from 0 to 1")
    return None if value is None else float(value)


def _finite(result: Any, rows: int, dimensions: int) -> Floats:
    array = np.array(result, np.float32)
    if array.ndim != dimensions or len(array) != rows or not array.size:
        wanted = f"({rows},)" if dimensions == 1 else f"({rows}, dimensions)"
        raise ValueError(f"it returned the shape {array.shape}, not {wanted}")
    if not np.isfinite(array).all():
        raise ValueError("it returned NaN or infinity")
    return array
