"""Conformance checks for plugins. Each takes a plugin object, and raises if it breaks a promise.

They call it exactly as sopd does, on the bundled sample and on awkward inputs.
"""

import time
from collections import Counter
from collections.abc import Callable
from itertools import islice, zip_longest
from threading import Event as Flag
from typing import Any

import numpy as np

from sopd.assets import DEMO_AUDIO
from sopd.atlas.atlas import Atlas
from sopd.audio.files import read_audio
from sopd.audio.windows import FRAME
from sopd.base.events import Error, Heartbeat
from sopd.base.messages import Event, Stamper
from sopd.base.parallel import in_background
from sopd.base.records import SAMPLE_RATE, Chunk, Fault, Floats
from sopd.config.defaults import DEFAULT_STAGES
from sopd.config.keys import Config
from sopd.daemon.guard import Guard
from sopd.daemon.handle import Daemon
from sopd.daemon.inbox import Inbox
from sopd.daemon.status import Status
from sopd.daemon.worker import Worker
from sopd.host import calls
from sopd.host.host import Host, Plugin
from sopd.host.loading import event_models
from sopd.host.roles import all_roles
from sopd.pipeline.engine import Engine
from sopd.pipeline.pipeline import Pipeline
from sopd.tasks import api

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
    others = Heartbeat(streams=1), Error(message="an error with no stream")
    return [*heard, *(Stamper()(each.as_dict()) for each in others)]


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
    detect = calls.Detector(_adopted(plugin, "detector"))
    blocks = read_audio(DEMO_AUDIO)[: 128 * FRAME].reshape(16, 8, FRAME)
    states: list[dict[str, Any]] = [{}, {}, {}, {}]
    alone = np.concatenate([detect(block, states[0]) for block in blocks])
    quiet, mixed = np.hstack([(detect(0 * b, states[1]), detect(b, states[2])) for b in blocks])
    _require(alone.min() >= 0 and alone.max() <= 1, "a probability is not from 0 to 1")
    _require(np.allclose(alone, mixed, atol=1e-4), "one stream's result depends on another")
    for block, expected in zip(blocks, np.split(alone, len(blocks)), strict=True):
        detect.prefetch(block.copy(), states[3])
        detect.prefetch(0 * block, states[1])
        is_same = np.allclose(detect(block, states[3]), expected, atol=1e-4)
        detect(0 * block, states[1])
        _require(is_same, "sopd_prefetch_frames changes the result")
    _require(alone.mean() > quiet.mean(), "it does not tell speech from silence")
    detect(blocks[0, :1], states[0])


def check_embedder(plugin: object) -> None:
    """Its embeddings are finite, tell voices apart, and do not depend on the batch."""
    embed = calls.Embedder(_adopted(plugin, "embedder"))
    speech, length = read_audio(DEMO_AUDIO), 4 * SAMPLE_RATE
    windows = np.stack([speech[SAMPLE_RATE:][:length], speech[-length:], 0 * speech[:length]])
    given = windows.copy()
    embed.prefetch([given[0], given[1, :SAMPLE_RATE]])
    together = embed(given)
    _require(np.array_equal(given, windows), "it changed its input")
    _require(_close(embed(windows[1:2])[0], together[1]), "an embedding depends on its batch")
    _require(not np.allclose(together[0], together[1], atol=0), "two voices have one embedding")
    _require(
        embed.provenance == calls.Embedder(embed.plugin).provenance,
        "its identity changes from call to call",
    )
    embed.each([speech[SAMPLE_RATE:][: round(s * SAMPLE_RATE)] for s in (0.5, 1, 2.3)], 4)


def check_describer(plugin: object) -> None:
    """It gives only the measures that it names, repeatably, and survives awkward windows."""
    describe = calls.Describer(_adopted(plugin, "describer"))
    speech, length = read_audio(DEMO_AUDIO), 4 * SAMPLE_RATE
    window = speech[SAMPLE_RATE:][:length]
    first = describe(given := window.copy())
    _require(np.array_equal(given, window), "it changed its input")
    _require(not np.isnan(first).all(), "it measures nothing in speech")
    other = describe(speech[-length:])
    _require(not np.array_equal(first, other, equal_nan=True), "two voices measure the same")
    for awkward in (0 * window, np.sign(window), window[:1], window[: SAMPLE_RATE // 2]):
        describe(awkward)
    again = describe(window)
    _require(np.allclose(first, again, equal_nan=True), "a window's values depend on other windows")


def check_clusterer(plugin: object) -> None:
    """Its patterns nest, reach the minimum size, and find two sides that lie far apart."""
    clusterer, points = _adopted(plugin, "clusterer"), sample_atlas().embeddings
    hierarchy = calls.cluster(clusterer, points, min_size=20)
    for pattern in hierarchy.patterns:
        members = [row for row in range(len(points)) if pattern in hierarchy.path(row)]
        _require(len(members) == pattern.size >= 20, f"pattern {pattern.id} has the wrong size")
        is_inside = [end in members for end in pattern.edge]
        _require(is_inside == [True, False], f"the edge of pattern {pattern.id} does not leave it")
    _require(len(hierarchy.patterns) >= 2, "it finds no split between two distant sides")
    calls.cluster(clusterer, points[:2], min_size=2)
    calls.cluster(clusterer, points[:1].repeat(20, axis=0), min_size=2)


def check_interpreter(plugin: object) -> None:
    """It names patterns only with values that it was given, and never with an unknown one."""
    interpreter, atlas = _adopted(plugin, "interpreter"), sample_atlas()
    labels = {**atlas.labels, "blank": [""] * len(atlas)}
    meanings = calls.interpret(interpreter, atlas.hierarchy, labels)
    _require(bool(meanings), "it names no pattern, though each is one class")
    for column, value in (item for meaning in meanings.values() for item in meaning.labels.items()):
        _require(bool(value) and value in labels.get(column, ()), f"it made up {column}={value!r}")
    _require(not calls.interpret(interpreter, atlas.hierarchy, {}), "it names without labels")


def check_recognizer(plugin: object) -> None:
    """A known embedding's whole path applies, widest first, whatever else is in the batch."""
    recognizer, atlas = _adopted(plugin, "recognizer"), sample_atlas()
    recognizer.notify("sopd_prepare", atlas=atlas)
    for row, known in enumerate(calls.recognize(recognizer, atlas.embeddings, atlas)):
        expected = [(pattern.id, True) for pattern in atlas.hierarchy.path(row)]
        found = [(candidate.pattern, candidate.applies) for candidate in known.path]
        _require(found == expected, f"known row {row} gives {found}, and not {expected}")
    unseen = np.vstack([-atlas.embeddings[::30], 0 * atlas.embeddings[:1]])
    together, (alone,) = (calls.recognize(recognizer, x, atlas) for x in (unseen, unseen[1:2]))
    radii = (np.array([r.distance, *(c.radius for c in r.path)]) for r in (together[1], alone))
    _require(_close(*radii), "a recognition depends on its batch")


def check_stage(plugin: object) -> None:
    """It survives gaps and empty streams, declares its events, and keeps its streams apart."""
    engine = Engine(Config(disable=list(DEFAULT_STAGES), people=None))
    engine.stages = [engine.host.adopt(_name_of(plugin), plugin).in_role("stage")]
    event_models([plugin])
    speech = read_audio(DEMO_AUDIO)
    ours = [
        *Chunk("ours", speech[: 6 * SAMPLE_RATE], SAMPLE_RATE, 0).pieces(0.5),
        *Chunk("ours", speech[7 * SAMPLE_RATE :], SAMPLE_RATE, 7 * SAMPLE_RATE, end=True).pieces(
            0.5
        ),
    ]
    theirs = Chunk("theirs", np.roll(speech, 9 * SAMPLE_RATE), SAMPLE_RATE, end=True).pieces(0.5)
    empty = Chunk("empty", speech[:0], SAMPLE_RATE, end=True)
    mixed = [empty, *(chunk for pair in zip_longest(ours, theirs) for chunk in pair if chunk)]
    alone, together = ([e.as_dict() for e in Pipeline(engine).push(x)] for x in (ours, mixed))
    for each in (*alone, *together):
        _require(each["type"] != "error", each.get("message", ""))
    alone, together = ([e for e in run if e.get("stream") == "ours"] for run in (alone, together))
    _require(alone == together, "one stream's events depend on another stream")


def check_sink(plugin: object) -> None:
    """It takes every type of event, and types that it does not know."""
    sink = _adopted(plugin, "sink")
    sink.notify("sopd_open", daemon=_idle_daemon())
    sink.notify("sopd_publish", events=sample_events())
    sink.notify("sopd_publish", events=[Stamper()({"type": "a_later_type"})])
    _soon(lambda: sink.notify("sopd_close"), "did not close")()


def check_service(plugin: object) -> None:
    """It runs beside a daemon without failing, and ends when it is told to."""
    service, daemon = _adopted(plugin, "service"), _idle_daemon()
    service.notify("sopd_open", daemon=daemon)
    ended = _soon(lambda: service.notify("sopd_serve", daemon=daemon), "did not stop")
    time.sleep(0.5)
    daemon.stopping.set()
    ended()


def __getattr__(name: str) -> Callable[[object], None]:
    """Give `check_ROLE` for a role that an installed package adds."""
    role = name.removeprefix("check_")
    if role == name or role not in all_roles() or not (check := all_roles()[role].check):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return lambda plugin: check(_adopted(plugin, role))


def _idle_daemon() -> Daemon:
    engine, inbox = Engine(Config(people=None)), Inbox()
    pipeline, guard = Pipeline(engine), Guard(1)
    status = Status(
        pipeline, inbox, Worker(pipeline, inbox, guard, _ignore), guard, [], [], Counter()
    )
    unused = "publish", "answer", "tap", "subscribe", "reread_people", "analyze", "feed"
    ignored: dict[str, Any] = dict.fromkeys(unused, _ignore)
    return Daemon(
        engine.config,
        engine.host,
        Flag(),
        status,
        lambda: engine.atlas,
        None,
        shared={},
        engine=lambda: engine,
        **ignored,
    )


def _adopted(plugin: object, role: str) -> Plugin:
    return Host(Config()).adopt(_name_of(plugin), plugin).in_role(role)


def _name_of(plugin: object) -> str:
    return getattr(plugin, "__name__", type(plugin).__name__)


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
