"""Conformance checks for plugins. Each takes a plugin object, and raises if it breaks a promise.

They call it exactly as sopd does, on the bundled sample and on awkward inputs.
"""

import time
from collections import Counter
from collections.abc import Callable
from itertools import islice
from threading import Event as Flag
from typing import Any

import numpy as np

from sopd import api
from sopd.assets import DEMO_AUDIO
from sopd.atlas.atlas import Atlas
from sopd.audio.files import read_audio
from sopd.audio.windows import FRAME
from sopd.config.keys import Config
from sopd.daemon.guard import Guard
from sopd.daemon.handle import Daemon
from sopd.daemon.inbox import Inbox
from sopd.daemon.status import Status
from sopd.daemon.threads import in_background
from sopd.daemon.worker import Worker
from sopd.engine import Engine
from sopd.events import Event, Stamper, event
from sopd.host import stages
from sopd.host.host import Host, Plugin
from sopd.network.estimate import Excerpt, ask_here, estimate, needs_of
from sopd.pipeline import Pipeline
from sopd.records import SAMPLE_RATE, Chunk, Fault, Floats

_PATIENCE = 30


def sample_atlas() -> Atlas:
    """120 embeddings of 12 speakers, in two `side` patterns that each hold two `group` ones."""
    random = np.random.default_rng(0)
    centres = random.normal(size=(2, 32)).repeat(2, axis=0) + random.normal(0, 0.4, (4, 32))
    rows = np.arange(120)
    labels = {
        "side": (rows // 60).tolist(),
        "group": (rows // 30).tolist(),
        "speaker": (rows // 10).tolist(),
    }
    return api.fit(centres[rows // 30] + random.normal(0, 0.1, (120, 32)), labels, min_size=20)


def sample_events() -> list[Event]:
    """What the daemon would publish for the bundled sample, under an awkward id, and more."""
    stream = "hall/+#\n'\"é<b>"
    heard = [each | {"stream": stream} for each in api.analyze(DEMO_AUDIO)]
    others = event("heartbeat", streams=1), event("error", message="an error with no stream")
    return [*heard, *map(Stamper(), others)]


def check_source(plugin: object) -> None:
    """It gives chunks that run forward in time, and ends when it is told to."""
    stopping, clocks = Flag(), dict[str, int]()
    items = _adopted(plugin, "source").call("sopd_listen", iter, stopping=stopping)
    first = _soon(lambda: list(islice(items, 5)), "gave fewer than five items")()
    stopping.set()
    for item in first + _soon(lambda: list(items), "went on after `stopping` was set")():
        _require(isinstance(item, Chunk | Fault), f"it yielded a {type(item).__name__}")
        if isinstance(item, Chunk) and item.offset is not None:
            _require(not 0 < item.offset < clocks.get(item.stream, 0), "an offset went back")
            clocks[item.stream] = item.offset + len(item.samples)
    _require(any(isinstance(item, Chunk) for item in first), f"it gave no audio, only {first}")


def check_detector(plugin: object) -> None:
    """It finds speech and not silence, and keeps what belongs to a stream in `state`."""
    detect = stages.detector(_adopted(plugin, "detector"))
    blocks = read_audio(DEMO_AUDIO)[: 128 * FRAME].reshape(16, 8, FRAME)
    states: list[dict[str, Any]] = [{}, {}, {}]
    alone = np.concatenate([detect(block, states[0]) for block in blocks])
    quiet, mixed = np.hstack([(detect(0 * b, states[1]), detect(b, states[2])) for b in blocks])
    _require(alone.min() >= 0 and alone.max() <= 1, "a probability is not from 0 to 1")
    _require(np.allclose(alone, mixed, atol=1e-4), "one stream's result depends on another")
    _require(alone.mean() > quiet.mean(), "it does not tell speech from silence")
    detect(blocks[0, :1], states[0])


def check_embedder(plugin: object) -> None:
    """Its embeddings are finite, tell voices apart, and do not depend on the batch."""
    embed = stages.Embedder(_adopted(plugin, "embedder"))
    speech, length = read_audio(DEMO_AUDIO), 4 * SAMPLE_RATE
    windows = np.stack([speech[SAMPLE_RATE:][:length], speech[-length:], 0 * speech[:length]])
    given = windows.copy()
    together = embed(given)
    _require(np.array_equal(given, windows), "it changed its input")
    _require(_close(embed(windows[1:2])[0], together[1]), "an embedding depends on its batch")
    _require(not np.allclose(together[0], together[1], atol=0), "two voices have one embedding")
    _require(embed.maker() == embed.maker(), "its identity changes from call to call")


def check_clusterer(plugin: object) -> None:
    """Its patterns nest, reach the minimum size, and find two sides that lie far apart."""
    clusterer, points = _adopted(plugin, "clusterer"), sample_atlas().embeddings
    hierarchy = stages.cluster(clusterer, points, min_size=20)
    for pattern in hierarchy.patterns:
        members = [row for row in range(len(points)) if pattern in hierarchy.path(row)]
        _require(len(members) == pattern.size >= 20, f"pattern {pattern.id} has the wrong size")
        is_inside = [end in members for end in pattern.edge]
        _require(is_inside == [True, False], f"the edge of pattern {pattern.id} does not leave it")
    _require(len(hierarchy.patterns) >= 2, "it finds no split between two distant sides")
    stages.cluster(clusterer, points[:2], min_size=2)
    stages.cluster(clusterer, points[:1].repeat(20, axis=0), min_size=2)


def check_interpreter(plugin: object) -> None:
    """It names patterns only with values that it was given, and never with an unknown one."""
    interpreter, atlas = _adopted(plugin, "interpreter"), sample_atlas()
    labels = {**atlas.labels, "blank": [""] * len(atlas)}
    meanings = stages.interpret(interpreter, atlas.hierarchy, labels)
    _require(bool(meanings), "it names no pattern, though each is one class")
    for column, value in (item for meaning in meanings.values() for item in meaning.labels.items()):
        _require(bool(value) and value in labels.get(column, ()), f"it made up {column}={value!r}")
    _require(not stages.interpret(interpreter, atlas.hierarchy, {}), "it names without labels")


def check_recognizer(plugin: object) -> None:
    """A known embedding's whole path applies, widest first, whatever else is in the batch."""
    recognizer, atlas = _adopted(plugin, "recognizer"), sample_atlas()
    stages.notify(recognizer, "sopd_prepare", atlas=atlas)
    for row, known in enumerate(stages.recognize(recognizer, atlas.embeddings, atlas)):
        expected = [(pattern.id, True) for pattern in atlas.hierarchy.path(row)]
        found = [(candidate.pattern, candidate.applies) for candidate in known.path]
        _require(found == expected, f"known row {row} gives {found}, and not {expected}")
    unseen = np.vstack([-atlas.embeddings[::30], 0 * atlas.embeddings[:1]])
    together, (alone,) = (stages.recognize(recognizer, x, atlas) for x in (unseen, unseen[1:2]))
    radii = (np.array([r.distance, *(c.radius for c in r.path)]) for r in (together[1], alone))
    _require(_close(*radii), "a recognition depends on its batch")


def check_sink(plugin: object) -> None:
    """It takes every type of event, and types that it does not know."""
    sink = _adopted(plugin, "sink")
    stages.notify(sink, "sopd_open")
    stages.publish(sink, sample_events())
    stages.publish(sink, [Stamper()(event("a_later_type"))])
    _soon(lambda: stages.notify(sink, "sopd_close"), "did not close")()


def check_service(plugin: object) -> None:
    """It runs beside a daemon without failing, and ends when it is told to."""
    service, pipeline, inbox = _adopted(plugin, "service"), Pipeline(Engine(Config())), Inbox()
    status = Status(pipeline, inbox, Worker(pipeline, inbox, _ignore), Guard(1), [], [], Counter())
    ignored = dict.fromkeys(["publish", "answer", "tap"], _ignore)
    daemon = Daemon(Config(), Flag(), status, lambda: pipeline.engine.atlas, None, **ignored)
    stages.notify(service, "sopd_open")
    ended = _soon(lambda: stages.notify(service, "sopd_serve", daemon=daemon), "did not stop")
    time.sleep(0.5)
    daemon.stopping.set()
    ended()


def check_grouper(plugin: object) -> None:
    """It keeps apart two rooms with a talker each, though a node fails in the first round."""
    grouper, random = _adopted(plugin, "grouper"), np.random.default_rng(0)
    speech, length = read_audio(DEMO_AUDIO), round(needs_of(grouper).seconds * SAMPLE_RATE)
    rooms = {"a": speech[: 9 * SAMPLE_RATE], "b": speech[10 * SAMPLE_RATE :]}
    excerpts = {
        f"{room}{node}": Excerpt(
            grouper, np.resize(talk, length) + random.normal(0, 1e-3, length).astype("f4")
        )
        for room, talk in rooms.items()
        for node in range(3)
    }
    groups = estimate(grouper, [*excerpts, "absent"], ask_here(grouper, excerpts))
    found = [sorted(group.membership) for group in groups]
    is_pure = all(len({name[0] for name in members}) == 1 for members in found)
    _require(is_pure and len(found) >= 2, f"it groups two rooms as {found}")
    _require(not estimate(grouper, ["absent"], lambda _: {}), "it finds a group with no answers")


def _adopted(plugin: object, role: str) -> Plugin:
    name = getattr(plugin, "__name__", type(plugin).__name__)
    return Host(Config()).adopt(name, plugin, {}).as_the(role)


def _require(condition: object, complaint: str) -> None:
    if not condition:
        raise AssertionError(complaint)


def _close(a: Floats, b: Floats) -> bool:
    return a.shape == b.shape and bool(np.linalg.norm(a - b) <= 0.01 * np.linalg.norm(a))


def _ignore(*_: object) -> None:
    pass


def _soon(work: Callable[[], Any], complaint: str) -> Callable[[], Any]:
    """Start work in a thread. The result waits for it, though not for ever."""
    future = in_background(work)

    def result() -> Any:
        try:
            return future.result(_PATIENCE)
        except TimeoutError:
            raise AssertionError(f"it {complaint} within {_PATIENCE} s") from None

    return result
