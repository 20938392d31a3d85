"""Each stage as a typed call, with the plugin's answer checked before it travels on."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic_core import to_jsonable_python

from sopd.atlas.atlas import Atlas, Maker
from sopd.atlas.hierarchy import Hierarchy
from sopd.audio.windows import Detect
from sopd.events import Event
from sopd.host.host import Host, Plugin
from sopd.records import Candidate, Floats, Interpretation, Labels, Query, Recognition

BATCH = 16
"""The most windows in one call to an embedder."""


def everything_is_speech(frames: Floats, state: dict[str, Any]) -> Floats:
    return np.ones(len(frames))


def configured_detector(host: Host) -> Detect:
    return (
        everything_is_speech if host.config.detector is None else detector(host.plugin("detector"))
    )


def detector(plugin: Plugin) -> Detect:
    def detect(frames: Floats, state: dict[str, Any]) -> Floats:
        def check(result: Any) -> Floats:
            return _finite(result, len(frames), dimensions=1)

        return plugin.call("sopd_detect_speech", check, frames=frames, state=state)

    return detect


@dataclass(frozen=True)
class Embedder:
    plugin: Plugin
    width: int | None = None
    """The dimensions that an atlas expects."""

    def __call__(self, windows: Floats) -> Floats:
        def check(result: Any) -> Floats:
            embeddings = _finite(result, len(windows), dimensions=2)
            if self.width not in (None, width := embeddings.shape[1]):
                raise ValueError(f"it returned {width} dimensions, and the atlas has {self.width}")
            return embeddings

        return self.plugin.call("sopd_embed", check, windows=windows)

    def maker(self) -> Maker:
        def check(identity: Any) -> Maker:
            options = to_jsonable_python(dict(identity.options))
            return Maker(maker(self.plugin).name, options, str(identity.fingerprint))

        return self.plugin.call("sopd_identify", check)


def maker(plugin: Plugin) -> Maker:
    """How an atlas records a plugin. One in a file is known by the file's name alone."""
    return Maker(Path(plugin.name).name)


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


def recognize(plugin: Plugin, embeddings: Floats, atlas: Atlas) -> list[Recognition]:
    def plain(c: Candidate) -> Candidate:
        id_ = atlas.hierarchy[c.pattern].id
        return Candidate(id_, _number(c.radius), bool(c.applies), _chance(c.confidence))

    def check(result: list[Recognition]) -> list[Recognition]:
        if len(result) != len(embeddings):
            raise ValueError(f"it returned {len(result)} results for {len(embeddings)} embeddings")
        return [
            Recognition(_number(r.distance), list(map(plain, r.path)), _chance(r.confidence))
            for r in result
        ]

    return plugin.call("sopd_recognize", check, embeddings=embeddings, atlas=atlas)


def publish(plugin: Plugin, events: list[Event]) -> None:
    plugin.call("sopd_publish", lambda _: None, events=events)


def notify(plugin: Plugin, hook: str, **arguments: object) -> None:
    """Call an optional hook that returns nothing."""
    if plugin.implements(hook):
        plugin.call(hook, lambda _: None, **arguments)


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
